//! The buffers of cudarc that a view can borrow.

use alloc::sync::Arc;

use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop,
};

use super::CudaValue;

/// A buffer on a device.
pub trait Memory: Sync {
    /// The stream that owns it.
    fn stream(&self) -> &Arc<CudaStream>;

    /// Its address, for work on `stream` that is queued before the guard is dropped.
    fn read<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>);
}

/// A buffer that a kernel may write.
pub trait MemoryMut: Memory + Send {
    /// Its address, for work on `stream` that is queued before the guard is dropped.
    fn write<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>);
}

/// cudarc's `CudaSlice`, `CudaView` or `CudaViewMut`. The trait is sealed.
pub trait CudaBuffer<T>: DeviceSlice<T> + Memory {}

/// cudarc's `CudaSlice` or `CudaViewMut`. The trait is sealed.
pub trait CudaBufferMut<T>: CudaBuffer<T> + MemoryMut {}

macro_rules! buffers {
    ($($Buffer:ty),*) => {$(
        impl<T: CudaValue> CudaBuffer<T> for $Buffer {}

        impl<T: CudaValue> Memory for $Buffer {
            fn stream(&self) -> &Arc<CudaStream> {
                DeviceSlice::stream(self)
            }

            fn read<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
                self.device_ptr(stream)
            }
        }
    )*};
}
buffers!(CudaSlice<T>, CudaView<'_, T>, CudaViewMut<'_, T>);

macro_rules! writable {
    ($($Buffer:ty),*) => {$(
        impl<T: CudaValue> CudaBufferMut<T> for $Buffer {}

        impl<T: CudaValue> MemoryMut for $Buffer {
            fn write<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
                self.device_ptr_mut(stream)
            }
        }
    )*};
}
writable!(CudaSlice<T>, CudaViewMut<'_, T>);

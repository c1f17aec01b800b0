//! Assignment uses no heap, little stack, and no byte outside its operands.

mod common;

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
};

use axisfuse::{prelude::*, tuning::Isa};
use common::*;

thread_local! {
    /// Allocations and frees on this thread.
    static COUNTS: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

struct Counting;

// SAFETY: the system allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        COUNTS.set((COUNTS.get().0 + 1, COUNTS.get().1));
        // SAFETY: the caller's contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        COUNTS.set((COUNTS.get().0, COUNTS.get().1 + 1));
        // SAFETY: the caller's contract.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn counts(work: impl FnOnce()) -> (usize, usize) {
    // Reading `AXISFUSE_ISA`, if it is set, allocates once for the process.
    Isa::active();
    COUNTS.set((0, 0));
    work();
    COUNTS.get()
}

#[test]
fn assignment_allocates_nothing() {
    let (a, bytes) = (Tensor::full([70, 50, 90], 1.0f32), Tensor::full([50, 70, 90], 1u8));
    let (mut dst, mut spaced) = (Tensor::zeros([90, 50, 70]), vec![0.0; 2 * a.len()]);
    let prepared = Prepared::new(&dst, a.transpose()).unwrap();
    for tuning in tunings() {
        let work = || {
            dst.assign(swapaxis::<2, 0>(&a));
            dst.assign((&a + &a).transpose() * 2.0 - bytes.permute(perm![2, 0, 1]).cast::<f32>());
            dst += a.transpose().reshape([70, 50, 90]).transpose();
            prepared.try_assign(&mut dst, a.transpose()).unwrap();
            dst.view_mut()
                .into_dyn()
                .try_assign(a.view().into_dyn().permute(&[2, 1, 0]).unwrap())
                .unwrap();
            ViewMut::with_strides([90, 50, 70], [7000, 140, 2], 0, &mut spaced)
                .unwrap()
                .assign(-a.transpose());
        };
        assert_eq!(counts(|| _ = tuning.scope(work)), (0, 0), "{tuning:?}");
    }
    assert_eq!(counts(|| drop(a.transpose().to_tensor())), (1, 1));
}

#[test]
fn a_panic_while_materialising_leaks_nothing() {
    let a = Tensor::full([70, 90], 1);
    let fail = |_| -> i32 { std::panic::resume_unwind(Box::new(())) };
    let (allocated, freed) = counts(|| {
        assert!(std::panic::catch_unwind(|| a.transpose().map(fail).to_tensor()).is_err())
    });
    assert_eq!(allocated, freed);
}

#[test]
fn thirty_two_leaves_fit_in_128_kib_of_stack() {
    fn in_small_thread(work: impl FnOnce() + Send) {
        // An overflow aborts the whole test run.
        std::thread::scope(|scope| {
            std::thread::Builder::new()
                .stack_size(128 << 10)
                .spawn_scoped(scope, work)
                .unwrap()
                .join()
                .unwrap()
        });
    }
    let (a, mut dst) = (Tensor::full([300, 600], 1.0f64), Tensor::zeros([600, 300]));
    let t = a.transpose();
    let eight = ((t + t) + (t + t)) + ((t + t) + (t + t));
    for tuning in tunings() {
        in_small_thread(|| _ = tuning.scope(|| dst.assign(eight)));
        assert_eq!(dst[[599, 299]], 8.0);
        in_small_thread(|| _ = tuning.scope(|| dst.assign((eight + eight) + (eight + eight))));
        assert_eq!(dst[[599, 299]], 32.0);
    }
}

#[cfg(target_os = "linux")]
mod guard_pages {
    use super::*;

    /// Memory with an inaccessible page on each side.
    struct Fenced {
        start: *mut u8,
        bytes: usize,
    }

    impl Fenced {
        const GUARD: usize = 64 << 10;

        fn new(bytes: usize) -> Self {
            let (total, flags) = (bytes + 2 * Self::GUARD, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
            // SAFETY: a fresh mapping, whose middle is then opened.
            unsafe {
                let mapping =
                    libc::mmap(std::ptr::null_mut(), total, libc::PROT_NONE, flags, -1, 0);
                assert_ne!(mapping, libc::MAP_FAILED);
                let start = mapping.add(Self::GUARD);
                assert_eq!(libc::mprotect(start, bytes, libc::PROT_READ | libc::PROT_WRITE), 0);
                Self { start: start.cast(), bytes }
            }
        }

        /// `len` elements against the lower guard or the upper one.
        fn slice<T: bytemuck::Pod>(&mut self, len: usize, upper: bool) -> &mut [T] {
            // SAFETY: the open part of the mapping, which is zeroed and is never unmapped.
            let all: &mut [T] = bytemuck::cast_slice_mut(unsafe {
                std::slice::from_raw_parts_mut(self.start, self.bytes)
            });
            let first = if upper { all.len() - len } else { 0 };
            &mut all[first..][..len]
        }
    }

    fn run<T: Sample + bytemuck::Pod>() {
        let (mut from, mut to) = (Fenced::new(1 << 20), Fenced::new(1 << 20));
        for (short, long) in
            (2..=17).chain([33, 67]).flat_map(|short| [(short, 19), (short, 64), (short, 301)])
        {
            for (shape, upper) in [
                ([short, long], false),
                ([short, long], true),
                ([long, short], false),
                ([long, short], true),
            ] {
                let model = Model::<T>::random(&shape, 1);
                let (expected, src) =
                    (model.permute(&[1, 0]), from.slice::<T>(model.data.len(), upper));
                src.copy_from_slice(&model.data);
                for tuning in tunings() {
                    let dst = to.slice::<T>(src.len(), upper);
                    dst.fill(T::zeroed());
                    let mut target = ViewMut::from_slice([shape[1], shape[0]], dst).unwrap();
                    tuning
                        .scope(|| target.assign(View::from_slice(shape, src).unwrap().transpose()));
                    assert_eq!(dst, expected.data);
                }
            }
        }
    }

    #[test]
    fn kernels_touch_nothing_beyond_either_end() {
        run::<u8>();
        run::<u16>();
        run::<u32>();
        run::<u64>();
        run::<u128>();
    }
}

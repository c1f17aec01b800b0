//! The one piece of memory that holds an assignment's graph, its plan and its buffers.

use core::{marker::PhantomData, mem::MaybeUninit, slice};

use crate::{Error, Result, element::Format, simd::LINE, tensor::reserve_bytes};

/// Why work in an arena ended early.
pub enum Stop {
    /// It needs a larger one.
    Full,
    /// It needs a larger one, and is allowed the heap.
    WantsHeap,
    Refused(Error),
}

impl From<Error> for Stop {
    #[inline]
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

/// The result of work that may outgrow its arena.
pub type Fits<T> = Result<T, Stop>;

/// The sizes that an arena on the stack can have. Larger ones are on the heap.
pub const STACK: [usize; 4] = [6 << 10, 64 << 10, 176 << 10, 448 << 10];

/// Tells the compiler that `'s` lies within `'m`.
pub type Within<'s, 'm> = PhantomData<&'s &'m ()>;

/// Hands out disjoint pieces of one buffer. What is put in them is never dropped.
pub struct Arena<'m> {
    next: *mut u8,
    left: usize,
    on_heap: bool,
    borrow: PhantomData<&'m mut [u8]>,
}

// SAFETY: it is an exclusive borrow of bytes that hold nothing yet.
unsafe impl Send for Arena<'_> {}

impl<'m> Arena<'m> {
    #[inline]
    pub fn over(memory: &'m mut [MaybeUninit<u8>]) -> Self {
        let (next, left) = (memory.as_mut_ptr().cast(), memory.len());
        Self { next, left, on_heap: false, borrow: PhantomData }
    }

    /// Lends `work` an arena on the stack, of the least size that has `bytes`, or else the largest.
    pub fn on_stack(bytes: usize, work: &mut dyn FnMut(Arena<'_>)) {
        #[inline(never)]
        fn sized<const BYTES: usize>(work: &mut dyn FnMut(Arena<'_>)) {
            work(Arena::over(&mut [const { MaybeUninit::uninit() }; BYTES]));
        }
        match STACK.iter().position(|&size| bytes <= size) {
            Some(0) => sized::<{ STACK[0] }>(work),
            Some(1) => sized::<{ STACK[1] }>(work),
            Some(2) => sized::<{ STACK[2] }>(work),
            _ => sized::<{ STACK[3] }>(work),
        }
    }

    /// Runs `work` in an arena of `bytes`, and again in larger ones until it fits.
    pub fn growing(mut bytes: usize, work: &mut dyn FnMut(Arena<'_>) -> Fits<()>) -> Result<()> {
        let largest = STACK[STACK.len() - 1];
        loop {
            let mut result = Ok(());
            if bytes <= largest {
                Self::on_stack(bytes, &mut |arena| result = work(arena));
            } else {
                let mut memory = reserve_bytes(bytes)?;
                result = work(Arena { on_heap: true, ..Arena::over(memory.spare_capacity_mut()) });
            }
            let larger = STACK.into_iter().find(|&size| size > bytes);
            bytes = match result {
                Ok(()) => return Ok(()),
                Err(Stop::Refused(error)) => return Err(error),
                Err(Stop::WantsHeap) => bytes.max(largest + 1),
                Err(Stop::Full) => larger.unwrap_or(bytes.saturating_mul(4)),
            };
        }
    }

    /// The room that is sure to hold a buffer of `bytes` with this alignment.
    pub fn room(bytes: usize, align: usize) -> usize {
        bytes.saturating_add(align.max(LINE))
    }

    #[inline]
    pub fn left(&self) -> usize {
        self.left
    }

    pub fn is_on_heap(&self) -> bool {
        self.on_heap
    }

    /// The free part. Whatever is taken from it is free again afterwards.
    #[inline]
    pub fn lend(&mut self) -> Arena<'_> {
        Arena { borrow: PhantomData, ..*self }
    }

    /// Lends `work` the far four fifths of the free part, while the rest stays in use.
    pub fn with_spare<R>(
        &mut self,
        work: impl for<'s> FnOnce(&mut Self, Arena<'s>, Within<'s, 'm>) -> R,
    ) -> R {
        let lent = self.left / 5 * 4;
        self.left -= lent;
        let border = self.next.wrapping_add(self.left);
        let spare = Arena { next: border, left: lent, borrow: PhantomData, ..*self };
        let result = work(self, spare, PhantomData);
        assert!(self.next.wrapping_add(self.left) == border, "the arena was not replaced");
        self.left += lent;
        result
    }

    #[inline]
    fn take(&mut self, bytes: usize, align: usize) -> Fits<*mut u8> {
        let skipped = self.next.addr().wrapping_neg() & (align - 1);
        self.left = self.left.checked_sub(bytes.saturating_add(skipped)).ok_or(Stop::Full)?;
        let start = self.next.wrapping_add(skipped);
        self.next = start.wrapping_add(bytes);
        Ok(start)
    }

    /// A buffer that starts on a cache line, or on a multiple of `align` if that is larger.
    ///
    /// # Panics
    ///
    /// If there is no room. A plan reserves what its buffers need.
    #[inline]
    pub fn buffer(&mut self, bytes: usize, align: usize) -> *mut u8 {
        reserved(self.take(bytes, align.max(LINE)))
    }

    /// Such a buffer for `count` elements, if there is room.
    #[inline]
    pub fn elements(&mut self, count: usize, format: Format) -> Fits<*mut u8> {
        self.take(count.saturating_mul(format.size), format.align.max(LINE))
    }

    #[inline]
    pub fn uninit<T>(&mut self, len: usize) -> Fits<&'m mut [MaybeUninit<T>]> {
        let start = self.take(len.saturating_mul(size_of::<T>()), align_of::<T>())?;
        // SAFETY: the piece is aligned, large enough, and handed out once.
        Ok(unsafe { slice::from_raw_parts_mut(start.cast(), len) })
    }

    #[inline]
    pub fn put<T>(&mut self, value: T) -> Fits<&'m mut T> {
        Ok(self.uninit(1)?[0].write(value))
    }

    #[inline]
    pub fn collect<T>(&mut self, items: impl IntoIterator<Item = T>) -> Fits<&'m mut [T]> {
        let mut list = self.lend().rest();
        items.into_iter().try_for_each(|item| list.push(item))?;
        let len = list.len;
        // SAFETY: this is the start of the list, whose items have been written.
        Ok(unsafe { slice::from_raw_parts_mut(self.uninit::<T>(len)?.as_mut_ptr().cast(), len) })
    }

    #[inline]
    pub fn copy<T: Copy>(&mut self, items: &[T]) -> Fits<&'m [T]> {
        Ok(self.copy_mut(items)?)
    }

    #[inline]
    pub fn copy_mut<T: Copy>(&mut self, items: &[T]) -> Fits<&'m mut [T]> {
        let room = self.uninit(items.len())?;
        room.iter_mut().zip(items).for_each(|(place, &item)| _ = place.write(item));
        Ok(List { room, len: items.len() }.into_items())
    }

    pub fn list<T>(&mut self, capacity: usize) -> Fits<List<'m, T>> {
        Ok(List { room: self.uninit(capacity)?, len: 0 })
    }

    /// All the free part, as an empty list.
    #[inline]
    pub fn rest<T>(mut self) -> List<'m, T> {
        let capacity = self.left.saturating_sub(align_of::<T>()) / size_of::<T>().max(1);
        List { room: self.uninit(capacity).unwrap_or_default(), len: 0 }
    }
}

/// The result of taking from an arena what a plan has reserved in it.
#[inline]
pub fn reserved<T>(taken: Fits<T>) -> T {
    taken.unwrap_or_else(|_| panic!("the plan reserves room for every buffer"))
}

/// A list in an arena.
pub struct List<'m, T> {
    room: &'m mut [MaybeUninit<T>],
    len: usize,
}

impl<'m, T> List<'m, T> {
    #[inline]
    pub fn push(&mut self, item: T) -> Fits<()> {
        self.room.get_mut(self.len).ok_or(Stop::Full)?.write(item);
        self.len += 1;
        Ok(())
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    #[inline]
    pub fn items(&mut self) -> &mut [T] {
        List { room: self.room, len: self.len }.into_items()
    }

    #[inline]
    pub fn into_items(self) -> &'m mut [T] {
        // SAFETY: the first `len` have been written.
        unsafe { slice::from_raw_parts_mut(self.room.as_mut_ptr().cast(), self.len) }
    }
}

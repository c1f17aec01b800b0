//! The operations that kernels are written in.

use super::halves::Halves;

/// Bytes in a lane. Shuffles never cross lanes, which is what every instruction set does fast.
pub const LANE: usize = 16;

/// Lanes in the widest vector.
pub const MAX_LANES: usize = 4;

/// A register of `LANES` 16-byte lanes.
///
/// # Safety
///
/// Every method needs the implementing type's instruction set. Pointers must be valid for the
/// bytes that they read or write, which must not be padding. Only `stream` needs alignment.
pub trait Vector: Copy {
    const LANES: usize;
    const BYTES: usize = Self::LANES * LANE;
    /// The next narrower vector, or this one if it has one lane.
    type Half: Vector;

    unsafe fn load(from: *const u8) -> Self;
    /// Loads lane `l` from `from[l]`.
    unsafe fn load_lanes(from: [*const u8; MAX_LANES]) -> Self;
    /// Loads the same 16 bytes into every lane.
    unsafe fn load_repeated(from: *const u8) -> Self;
    unsafe fn store(self, to: *mut u8);
    /// Stores lane `l` to `to[l]`, the first lane first.
    unsafe fn store_lanes(self, to: [*mut u8; MAX_LANES]);
    /// Stores past the caches, to an address aligned to `BYTES`. A
    /// [`store_fence`](super::store_fence) must come before anything else touches those bytes.
    unsafe fn stream(self, to: *mut u8);
    /// In each lane, interleaves the `SIZE`-byte elements of the low halves, and of the high halves.
    unsafe fn zip<const SIZE: usize>(self, other: Self) -> (Self, Self);
    /// In each lane, byte `i` becomes byte `indices[i]`, or zero if that is `0x80`.
    unsafe fn shuffle(self, indices: Self) -> Self;
    unsafe fn or(self, other: Self) -> Self;
    /// The lesser and the greater of each pair of `f64`s, which must be positive and normal.
    unsafe fn ordered(self, other: Self) -> (Self, Self);
    /// Lane `l` becomes lane `lanes[l]` of `other`, if that has one. It is fast for constant `lanes`.
    unsafe fn with_lanes(self, other: Self, lanes: [usize; MAX_LANES]) -> Self;

    /// Those of the instruction set, if it has any.
    #[inline(always)]
    unsafe fn halves() -> Option<Halves> {
        None
    }
}

/// Implements [`Vector`] from one expression for each method.
macro_rules! implement {
    (
        $V:ty, lanes: $lanes:literal, half: $Half:ty,
        $($method:ident $(<$size:ident>)? ($($argument:tt)*) $(-> $Output:ty)? = $body:expr;)*
    ) => {
        impl Vector for $V {
            const LANES: usize = $lanes;
            type Half = $Half;
            $(
                #[inline(always)]
                unsafe fn $method $(<const $size: usize>)? ($($argument)*) $(-> $Output)? {
                    // SAFETY: the caller upholds the trait's contract, which is all that the
                    // intrinsics need.
                    #[allow(unused_unsafe)]
                    unsafe { $body }
                }
            )*
        }
    };
}
pub(super) use implement;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{Isa, Task, portable::Portable, store_fence};

    #[repr(align(64))]
    struct Outputs([[u8; 64]; 16]);

    /// Every operation of `V`, on fixed inputs.
    #[inline(always)]
    unsafe fn exercise<V: Vector>(input: &[u8; 128], out: &mut Outputs) {
        let indices: [u8; LANE] =
            core::array::from_fn(|i| if i % 5 == 0 { 0x80 } else { (i * 7 % 16) as u8 });
        let at = |offset: usize| input[offset..].as_ptr();
        let [o0, o1, o2, o3, o4, o5, o6, o7, o8, o9, o10, o11, o12, o13, o14, o15] =
            out.0.each_mut().map(|row| row.as_mut_ptr());
        // SAFETY: the caller has checked the instruction set, and every access is inside `input` or
        // one aligned row of `out`.
        unsafe {
            let (a, b) = (V::load(at(1)), V::load_lanes([at(90), at(3), at(70), at(41)]));
            let zips = [a.zip::<1>(b), a.zip::<2>(b), a.zip::<4>(b), a.zip::<8>(b)];
            for ((low, high), (to_low, to_high)) in
                zips.into_iter().zip([(o0, o1), (o2, o3), (o4, o5), (o6, o7)])
            {
                low.store(to_low);
                high.store(to_high);
            }
            let mixed = a
                .with_lanes(b, [V::LANES - 1, MAX_LANES, 0, 2])
                .with_lanes(b, [MAX_LANES, 0, 7, 7]);
            mixed.shuffle(V::load_repeated(indices.as_ptr())).or(b).store(o8);
            a.store_lanes([o9, o10, o11, o12]);
            b.stream(o13);
            let floats = [3.0, 0.5, 7.0, 7.0, 1e-300, 2.0, 1e300, 9.0, 8.0f64];
            let [left, right] = [floats.as_ptr(), floats[1..].as_ptr()];
            let (least, greatest) = V::load(left.cast()).ordered(V::load(right.cast()));
            least.store(o14);
            greatest.store(o15);
        }
        store_fence();
    }

    struct Compare;

    impl Task for Compare {
        #[inline(always)]
        unsafe fn run<V: Vector>(self) {
            let input = core::array::from_fn(|i| (i * 2 + 1) as u8);
            let (mut real, mut model) = (Outputs([[0; 64]; 16]), Outputs([[0; 64]; 16]));
            // SAFETY: `V` is supported, and the model needs nothing.
            unsafe {
                exercise::<V>(&input, &mut real);
                match V::LANES {
                    1 => exercise::<Portable<1>>(&input, &mut model),
                    2 => exercise::<Portable<2>>(&input, &mut model),
                    _ => exercise::<Portable<4>>(&input, &mut model),
                }
            }
            assert_eq!(real.0, model.0);
        }
    }

    #[test]
    fn every_instruction_set_matches_the_portable_model() {
        for isa in Isa::available() {
            // SAFETY: the task has no requirements of its own.
            unsafe { isa.supported().unwrap().run(Compare) };
        }
    }
}

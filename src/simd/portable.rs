//! Vectors as plain arrays: the fallback, and the definition that the other types are tested against.

use core::mem::transmute;

use super::vector::{LANE, MAX_LANES, Vector, implement};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Portable<const LANES: usize>([[u8; LANE]; LANES]);

impl<const LANES: usize> Portable<LANES> {
    #[inline(always)]
    fn from_fn(byte: impl Fn(usize, usize) -> u8) -> Self {
        Self(core::array::from_fn(|lane| core::array::from_fn(|i| byte(lane, i))))
    }

    #[inline(always)]
    fn zip_from<const SIZE: usize>(self, other: Self, first: usize) -> Self {
        Self::from_fn(|lane, i| {
            let side = if (i / SIZE).is_multiple_of(2) { &self } else { &other };
            side.0[lane][first + i / (2 * SIZE) * SIZE + i % SIZE]
        })
    }
}

macro_rules! portable {
    ($lanes:literal, $half:literal) => {
        implement! {
            Portable<$lanes>, lanes: $lanes, half: Portable<$half>,
            load(from: *const u8) -> Self = from.cast::<Self>().read();
            load_lanes(from: [*const u8; MAX_LANES]) -> Self =
                Self(core::array::from_fn(|lane| from[lane].cast::<[u8; LANE]>().read()));
            load_repeated(from: *const u8) -> Self = Self::load_lanes([from; MAX_LANES]);
            store(self, to: *mut u8) = to.cast::<Self>().write(self);
            store_lanes(self, to: [*mut u8; MAX_LANES]) =
                self.0.into_iter().zip(to).for_each(|(lane, to)| to.cast::<[u8; LANE]>().write(lane));
            stream(self, to: *mut u8) = self.store(to);
            zip<SIZE>(self, other: Self) -> (Self, Self) =
                (self.zip_from::<SIZE>(other, 0), self.zip_from::<SIZE>(other, LANE / 2));
            shuffle(self, indices: Self) -> Self =
                Self::from_fn(|lane, i| self.0[lane].get(indices.0[lane][i] as usize).copied().unwrap_or(0));
            or(self, other: Self) -> Self = Self::from_fn(|lane, i| self.0[lane][i] | other.0[lane][i]);
            ordered(self, other: Self) -> (Self, Self) = {
                let [mut low, mut high] = transmute::<[Self; 2], [[f64; 2 * $lanes]; 2]>([self, other]);
                for k in 0..2 * $lanes {
                    let (a, b) = (low[k], high[k]);
                    (low[k], high[k]) = (if a < b { a } else { b }, if a > b { a } else { b });
                }
                transmute::<[[f64; 2 * $lanes]; 2], [Self; 2]>([low, high]).into()
            };
            with_lanes(self, other: Self, lanes: [usize; MAX_LANES]) -> Self =
                Self(core::array::from_fn(|lane| *other.0.get(lanes[lane]).unwrap_or(&self.0[lane])));
        }
    };
}

portable!(1, 1);
#[cfg(any(test, axisfuse_wide_model))]
portable!(2, 1);
#[cfg(any(test, axisfuse_wide_model))]
portable!(4, 2);

//! Whether the functions of a formula are better in one loop or each in its own.
//!
//! One function that stays scalar keeps the whole loop scalar, and a costly function beside it then takes
//! ten or more times as long.

use super::batch::Batching;
use crate::Element;

/// How far a function can be relied on to vectorise.
#[derive(Clone, Copy)]
pub enum Pace {
    Vector,
    /// A closure, which may call anything.
    Unknown,
    /// It branches or loops, so it vectorises in a very small loop or not at all.
    Halting,
}

/// A function of this cost is many instructions, and only fast in vectors.
const COSTLY: u8 = 14;

/// The cost of the functions that may share a loop with a halting one. With any more, the compiler no longer
/// makes a loop for each of its cases.
const FEW: u8 = 1;

/// The functions of a formula.
#[derive(Clone, Copy)]
pub struct Mix {
    /// Of those that vectorise: in all, and of the costliest.
    cost: u8,
    most: u8,
    halting: u8,
    unknown: bool,
    /// Some function is faster in batches, and some does not vectorise there.
    batched: bool,
    unbatched: bool,
}

impl Mix {
    pub const NONE: Self =
        Self { cost: 0, most: 0, halting: 0, unknown: false, batched: false, unbatched: false };

    pub const fn of(pace: Pace, cost: u8) -> Self {
        match pace {
            Pace::Vector => Self { cost, most: cost, ..Self::NONE },
            Pace::Unknown => Self { unknown: true, ..Self::NONE },
            Pace::Halting => Self { halting: 1, ..Self::NONE },
        }
    }

    /// What it takes to widen a `T` and to narrow a `U`, if either is a 16-bit float.
    pub const fn converting<T: Element, U: Element>(batching: Batching) -> Self {
        let is_half =
            matches!((T::TAG.as_bytes(), U::TAG.as_bytes()), ([b'h', ..], _) | (_, [b'h', ..]));
        let cost = if is_half { FEW } else { 0 };
        Self {
            batched: matches!(batching, Batching::Faster),
            unbatched: is_half && matches!(batching, Batching::Never),
            ..Self::of(Pace::Vector, cost)
        }
    }

    pub const fn and(self, other: Self) -> Self {
        Self {
            cost: self.cost.saturating_add(other.cost),
            most: if self.most > other.most { self.most } else { other.most },
            halting: self.halting.saturating_add(other.halting),
            unknown: self.unknown || other.unknown,
            batched: self.batched || other.batched,
            unbatched: self.unbatched || other.unbatched,
        }
    }

    /// Whether it may be computed on wrong values and then again: it calls no closure, and cannot panic.
    pub const fn is_repeatable(self) -> bool {
        !self.unknown && self.halting == 0
    }

    /// Whether it is faster in batches, where the processor converts `f16`s.
    pub const fn batches(self) -> bool {
        self.batched && !self.unbatched && self.is_repeatable()
    }

    pub const fn fuses(self) -> bool {
        (self.halting == 0 || (self.halting == 1 && self.cost <= FEW))
            && !(self.unknown && self.most >= COSTLY)
    }
}

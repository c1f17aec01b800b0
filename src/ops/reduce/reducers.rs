//! What each reduction computes.

use core::hint::{black_box, select_unpredictable};

use super::numbers::{Number, Ordered, Spread, Term};
use crate::{Element, loops::Fold};

/// The function of a [`Reduce`](super::Reduce) node over elements of `T`. The trait is sealed.
#[diagnostic::on_unimplemented(message = "the reduction `{Self}` cannot take elements of `{T}`")]
pub trait Reducer<T>: Fold<T, Item = <Self as Reducer<T>>::Output> {
    /// The result's element type.
    type Output: Element + Sync;

    /// The operation, as errors call it.
    #[doc(hidden)]
    const NAME: &'static str;

    /// No elements have no result.
    #[doc(hidden)]
    const NEEDS_ELEMENTS: bool;
}

macro_rules! reducers {
    ($($(#[$doc:meta])* $Op:ident $({ $field:ident })?, $name:literal, [$($generics:tt)*] $T:ty => $Output:ty, $needs:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        #[non_exhaustive]
        pub struct $Op { $(pub(super) $field: usize)? }

        impl<$($generics)*> Reducer<$T> for $Op {
            type Output = $Output;
            const NAME: &'static str = $name;
            const NEEDS_ELEMENTS: bool = $needs;
        }
    )*};
}

reducers! {
    /// The sum.
    Sum, "sum", [T: Number] T => T, false;
    /// The product.
    Prod, "prod", [T: Number] T => T, false;
    /// The mean.
    Mean, "mean", [T: Number] T => T::Mean, false;
    /// The variance.
    Var { ddof }, "var", [T: Number] T => Spread<T>, false;
    /// The least element.
    Min, "min", [T: Ordered] T => T, true;
    /// The greatest element.
    Max, "max", [T: Ordered] T => T, true;
    /// The index of the least element.
    ArgMin, "argmin", [T: Ordered] T => usize, true;
    /// The index of the greatest element.
    ArgMax, "argmax", [T: Ordered] T => usize, true;
    /// Whether any element is true.
    Any, "any", [] bool => bool, false;
    /// Whether every element is true.
    All, "all", [] bool => bool, false;
}

/// The functions that every [`Fold`] has.
macro_rules! steps {
    ($T:ty, |$value:ident, $index:pat_param| $lift:expr, |$left:ident, $right:ident| $merge:expr, |$this:pat_param, $total:ident, $count:pat_param| $finish:expr) => {
        #[inline(always)]
        fn lift($value: $T, $index: usize) -> Self::Partial {
            $lift
        }

        #[inline(always)]
        fn merge($left: Self::Partial, $right: Self::Partial) -> Self::Partial {
            $merge
        }

        #[inline(always)]
        fn finish(self, $total: Self::Partial, $count: usize) -> Self::Item {
            let $this = self;
            $finish
        }
    };
}

pub(super) use steps;

macro_rules! arithmetic {
    ($($Op:ident, $identity:ident, $merge:ident;)*) => {$(
        impl<T: Number> Fold<T> for $Op {
            type Partial = T::Wide;
            type Item = T;
            const IDENTITY: T::Wide = T::$identity;
            const ROUNDS: bool = T::ROUNDS;
            steps!(T, |x, _| x.to_wide(), |a, b| Element::$merge(a, b), |_, total, _| T::from_wide(total));
        }
    )*};
}
arithmetic! {
    Sum, ZERO, element_add;
    Prod, ONE, element_mul;
}

impl<T: Number> Fold<T> for Mean {
    type Partial = Term<T>;
    type Item = T::Mean;
    const IDENTITY: Term<T> = T::Mean::ZERO;
    const ROUNDS: bool = true;
    steps!(T, |x, _| x.to_term(), |a, b| a + b, |_, total, count| T::Mean::from_wide(T::per(
        total, count
    )));
}

/// Two passes, as in NumPy: squares of distances from the mean lose nothing to cancellation.
impl<T: Number> Fold<T> for Var {
    type Partial = Term<T>;
    type Item = Spread<T>;
    const IDENTITY: Term<T> = T::Mean::ZERO;
    const ROUNDS: bool = true;
    const CENTRED: bool = true;
    steps!(T, |x, _| x.to_term(), |a, b| a + b, |this, total, count| {
        T::Mean::real_part_of(T::per(total, count.saturating_sub(this.ddof)))
    });

    fn parameter(self) -> usize {
        self.ddof
    }

    #[inline(always)]
    fn centre(total: Term<T>, count: usize) -> Term<T> {
        T::per(total, count)
    }

    #[inline(always)]
    fn lift_about(value: T, centre: Term<T>) -> Term<T> {
        T::Mean::size_squared(value.to_term() - centre)
    }
}

#[inline(always)]
fn is_nan<K: PartialOrd>(key: K) -> bool {
    key.partial_cmp(&key).is_none()
}

/// Folds what `lift` makes of each element of `run` and its position, in any order and some of them twice.
#[inline(always)]
fn fold_freely<T: Copy, P: Copy>(
    run: &[T],
    identity: P,
    lift: impl Fn(T, u32) -> P,
    merge: impl Fn(P, P) -> P,
) -> P {
    const WIDTH: usize = 16;
    let Some(last) = run.last_chunk::<WIDTH>() else {
        return (0..).zip(run).fold(identity, |all, (i, &x)| merge(all, lift(x, i)));
    };
    let first = (run.len() - WIDTH) as u32;
    let mut lanes: [P; WIDTH] = core::array::from_fn(
        #[inline(always)]
        |k| lift(last[k], first + k as u32),
    );
    for (i, chunk) in run[..run.len() - 1].as_chunks::<WIDTH>().0.iter().enumerate() {
        for k in 0..WIDTH {
            lanes[k] = merge(lanes[k], lift(chunk[k], (i * WIDTH) as u32 + k as u32));
        }
    }
    // Hidden from the optimiser, a tree cannot make it choose narrow vectors for the loop before.
    let mut lanes = black_box(lanes);
    let mut halve = core::convert::identity(
        #[inline(always)]
        |half: usize| (0..half).for_each(|k| lanes[k] = merge(lanes[k], lanes[k + half])),
    );
    _ = (halve(8), halve(4), halve(2), halve(1));
    lanes[0]
}

// `|` and `&` in place of `||` and `&&` leave the loops no branches.
macro_rules! extremes {
    ($($Op:ident, $Arg:ident, $beats:tt, $holds:tt, $worst:literal;)*) => {$(
        impl<T: Ordered> Fold<T> for $Op {
            type Partial = T::Key;
            type Item = T;
            const IDENTITY: T::Key = T::BOUNDS[$worst];
            const ROUNDS: bool = false;
            const IS_EXTREME: bool = true;
            // The second choice is one instruction.
            steps!(T, |x, _| x.to_key(), |a, b| {
                let a = if is_nan(b) { b } else { a };
                if b $beats a { b } else { a }
            }, |_, total, _| T::from_key(total));
        }

        impl<T: Ordered> Fold<T> for $Arg {
            type Partial = (T::Key, usize);
            type Item = usize;
            const IDENTITY: Self::Partial = (T::BOUNDS[$worst], usize::MAX);
            const ROUNDS: bool = false;
            const INDEXED: bool = true;
            steps!(T, |x, index| (x.to_key(), index), |a, b| {
                // The usual case, which one well-predicted comparison settles.
                if a.0 $beats b.0 {
                    return a;
                }
                let tied = (a.0 == b.0) | (is_nan(a.0) & is_nan(b.0));
                if if tied { a.1 < b.1 } else { is_nan(a.0) } { a } else { b }
            }, |_, total, _| total.1);

            #[inline(always)]
            fn down<const W: usize>(count: usize, row: impl Fn(usize) -> [T; W]) -> [Self::Partial; W] {
                let (mut keys, mut indices) = ([T::BOUNDS[$worst]; W], [0u32; W]);
                for index in 0..count {
                    let row = row(index);
                    for k in 0..W {
                        let (old, new) = (keys[k], row[k].to_key());
                        let wins = !((old $holds new) | is_nan(old));
                        keys[k] = select_unpredictable(wins, new, old);
                        indices[k] = select_unpredictable(wins, index as u32, indices[k]);
                    }
                }
                // Hidden from the optimiser, pairs cannot make it choose narrow vectors for the loop before.
                let (keys, indices) = black_box((keys, indices));
                core::array::from_fn(#[inline(always)] |k| (keys[k], indices[k] as usize))
            }

            #[inline(always)]
            fn find((best, own): Self::Partial, run: &[T], (least, backwards): (usize, bool)) -> Option<usize> {
                let merge = <$Op as Fold<T>>::merge;
                let key = fold_freely(run, T::BOUNDS[$worst], #[inline(always)] |x, _| x.to_key(), merge);
                if best $beats key || (best == key && own < least) {
                    return None;
                }
                let flip = if backwards { u32::MAX >> 1 } else { 0 };
                let place = fold_freely(run, u32::MAX, #[inline(always)] |x, i| {
                    select_unpredictable((x.to_key() == key) | is_nan(x.to_key()), i ^ flip, u32::MAX)
                }, u32::min);
                Some((place ^ flip) as usize)
            }

            #[inline(always)]
            fn renumber((key, own): Self::Partial, index: impl Fn(usize) -> usize) -> Self::Partial {
                (key, index(own))
            }
        }
    )*};
}
extremes! {
    Min, ArgMin, <, <=, 1;
    Max, ArgMax, >, >=, 0;
}

macro_rules! logic {
    ($($Op:ident, $identity:literal, $merge:tt;)*) => {$(
        impl Fold<bool> for $Op {
            // Bytes vectorise better than bits.
            type Partial = u8;
            type Item = bool;
            const IDENTITY: u8 = $identity;
            const ROUNDS: bool = false;
            steps!(bool, |x, _| u8::from(x), |a, b| a $merge b, |_, total, _| total != 0);
        }
    )*};
}
logic! {
    Any, 0, |;
    All, 1, &;
}

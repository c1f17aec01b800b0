//! Expressions that make their elements from a few numbers, and read no tensor of their own shape.

mod arange;
mod constant;
mod from_index;
mod generated;
mod one_hot;
#[cfg(feature = "rand")]
mod random;

#[cfg(feature = "rand")]
pub use self::random::{normal, random, uniform};
pub use self::{
    arange::arange,
    constant::{Constant, constant},
    from_index::from_index,
    generated::Generated,
    one_hot::{OneHot, OneHotExt},
};

pub mod generator {
    //! The parameters of a [`Generated`](super::Generated) node. Only generic code needs to name
    //! them. All the traits are sealed.

    #[cfg(feature = "rand")]
    pub use super::random::Random;
    pub use super::{
        arange::{Arange, Countable},
        from_index::FromIndex,
        generated::Generator,
    };
}

//! Nodes with a loop nest of their own, such as a contraction or a sort.

use crate::{
    element::Format,
    layout::{Dim, Dims, Span},
    tuning::Tuning,
};

/// What the engine does for a [`Routine`].
///
/// A request for an operand is its elements at `start` plus any steps of `dims`. Both `start` and each
/// `from` count row-major positions in the operand's shape. Several dims may walk one axis, as those
/// of a packed panel do, and each `to` counts bytes.
pub trait Engine {
    /// The first element of a request, if strides can express it in memory. Each `from` then counts
    /// bytes. Otherwise `dims` stay as they are.
    fn locate(&self, operand: usize, start: isize, dims: &mut Dims) -> Option<*const u8>;

    /// The step through an operand's positions along which its elements come fastest.
    #[cfg_attr(not(feature = "matrixmultiply"), allow(dead_code))]
    fn direction(&self, operand: usize) -> isize;

    /// Evaluates a request, whatever the operand is.
    ///
    /// # Safety
    ///
    /// The request must lie in the operand. Its targets must be distinct, aligned and writable.
    unsafe fn read(&mut self, operand: usize, start: isize, dims: &[Dim], to: *mut u8);

    /// Copies a box of memory, in any order of axes. Each `from` counts bytes too.
    ///
    /// # Safety
    ///
    /// The source must hold elements of `format`. The targets must be as for `read`, and apart from it.
    unsafe fn copy(&mut self, from: *const u8, to: *mut u8, dims: &[Dim], format: Format);
}

/// Computes any box of a node from requests for its operands.
///
/// Each element is asked for once. A bare node is one box, straight into the destination, or a few for
/// threads. Under further work it is a box for each block, as large as [`cost`](Self::cost) makes
/// worthwhile, or else is stored whole. An operand of arithmetic and axis moves is computed for each
/// request. Any other is stored first.
pub trait Routine {
    /// As a printed plan calls it.
    fn label(&self) -> &'static str;

    /// The time for a box of these extents, apart from reading the operands. The unit is one element's
    /// share of a vectorised addition in the cache, about a quarter of a cycle.
    fn cost(&self, extents: &[usize]) -> f64;

    /// The bytes of working memory that any box needs, or `usize::MAX` if they cannot be counted.
    fn scratch(&self, tuning: &Tuning) -> usize;

    /// Writes a box, which has a span for each axis of the node. A span may have any step, and its `to`
    /// counts bytes, has either sign, and means nothing if its `len` is 1.
    ///
    /// # Safety
    ///
    /// The box must lie in the node, and `engine` have the operands that it was added with. The targets
    /// must be distinct, aligned and writable. `scratch` must start on a cache line and have the bytes
    /// that were asked for. Neither need be initialised, and both may be read back once written.
    unsafe fn fill(
        &self,
        engine: &mut dyn Engine,
        tuning: &Tuning,
        scratch: *mut u8,
        spans: &[Span],
        out: *mut u8,
    );
}

/// A [`Routine`] with its types.
///
/// # Safety
///
/// Given operands of `Operand` in the shapes that `fits` accepts, `fill` must keep its requests within
/// them, and write an `Elem` to each target and nothing beyond its scratch.
pub unsafe trait TypedRoutine: Routine + 'static {
    type Operand: crate::Element;
    type Elem: crate::Element;

    /// Whether it was made for operands and a result of these shapes.
    fn fits(&self, operands: &[&[usize]], shape: &[usize]) -> bool;
}

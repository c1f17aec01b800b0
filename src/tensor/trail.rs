//! Axis moves on views, which change their strides and copy nothing.

use core::{marker::PhantomData, ptr::NonNull};

use super::{ViewMutOf, ViewOf, raw::Raw};
use crate::{
    Error, Result,
    error::error,
    layout::{AnyRank, AxisVec, IndexMap, Layout, PerAxis, shape, strides},
};

/// Elements that are borrowed as by `B`, part of the way along a chain of axis moves.
///
/// An axis may be several modes here, so only the end of the chain has to have plain strides.
pub struct Trail<T, B> {
    // Unless `shape` is empty, `layout` has its count and reaches only borrowed elements.
    first: NonNull<T>,
    layout: Layout,
    shape: AxisVec<usize>,
    borrow: PhantomData<B>,
}

impl<T, B> Trail<T, B> {
    fn new<R: AnyRank>(raw: &Raw<T, R>) -> Self {
        let mut layout = Layout::default();
        layout.set_strided(raw.shape.as_ref(), raw.strides.as_ref());
        let shape = raw.shape.as_ref().iter().copied().collect();
        Self { first: raw.first, layout, shape, borrow: PhantomData }
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Moves the axes. If strides cannot follow, the error names `operation`.
    pub fn follow(&mut self, operation: &str, map: &IndexMap) -> Result<()> {
        let moved = map.shape();
        let (old, new) = (shape::count(&self.shape)?, shape::count(&moved)?);
        match map {
            _ if new == 0 => {}
            IndexMap::Affine(remap) => {
                self.layout.remap(&self.shape, remap).ok_or_else(|| self.refuse(operation))?;
            }
            IndexMap::Regrouped(_) => {
                assert!(old == new, "a reshape must keep the element count");
                self.layout.coalesce();
            }
        }
        self.shape = moved;
        Ok(())
    }

    /// Keeps invariants 1 and 2 of [`Raw`].
    fn finish<R: AnyRank>(mut self, operation: &str) -> Result<Raw<T, R>> {
        let shape = shape::from_slice::<R>(&self.shape)?;
        if self.shape.contains(&0) {
            let strides = strides::row_major::<R>(&self.shape);
            return Ok(Raw { first: self.first, shape, strides });
        }
        let strides = self.layout.strides(&self.shape).ok_or_else(|| self.refuse(operation))?;
        // SAFETY: the layout is not empty, so its offset is that of a borrowed element.
        let first = unsafe { self.first.offset(self.layout.offset) };
        Ok(Raw { first, shape, strides: PerAxis::build(strides.len(), |axis| strides[axis]) })
    }

    #[cold]
    fn refuse(&self, operation: &str) -> Error {
        let modes = || self.layout.modes.iter().rev();
        let extents: AxisVec<_> = modes().map(|mode| mode.extent).collect();
        let strides: AxisVec<_> = modes().map(|mode| mode.stride).collect();
        error!(
            Layout,
            "{operation}: elements with extents {extents:?} and strides {strides:?} cannot be viewed in shape {:?} without a copy",
            self.shape
        )
    }
}

impl<'a, T> Trail<T, &'a T> {
    pub fn of<R: AnyRank>(view: ViewOf<'a, T, R>) -> Self {
        Self::new(&view.raw)
    }

    pub fn into_view<R: AnyRank>(self, operation: &str) -> Result<ViewOf<'a, T, R>> {
        // SAFETY: some of the elements that were borrowed for `'a`.
        self.finish(operation).map(|raw| unsafe { ViewOf::from_raw(raw) })
    }
}

impl<'a, T, R: AnyRank> ViewMutOf<'a, T, R> {
    /// The view after some axis moves. It is an error if they repeat elements.
    pub(crate) fn follow<S: AnyRank>(
        self,
        operation: &str,
        maps: &[IndexMap],
    ) -> Result<ViewMutOf<'a, T, S>> {
        let mut trail = Trail::<T, &'a mut T>::new(&self.raw);
        maps.iter().try_for_each(|map| trail.follow(operation, map))?;
        let raw = trail.finish::<S>(operation)?;
        strides::check_disjoint(raw.shape.as_ref(), raw.strides.as_ref())?;
        // SAFETY: some of the elements of `self`, which gives up its borrow, and each only once.
        Ok(unsafe { ViewMutOf::from_raw(raw) })
    }

    /// Gives up the right to write, and keeps the whole lifetime.
    #[inline]
    pub fn into_view(self) -> ViewOf<'a, T, R> {
        // SAFETY: `self` is gone, so nothing writes for `'a`.
        unsafe { ViewOf::from_raw(self.raw) }
    }
}

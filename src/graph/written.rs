//! An expression as it was written: one loop, with every axis move folded into its inputs.
//!
//! This is what must not depend on the plan: the order of a sum, the layouts that a `Prepared`
//! accepts, the blocks of a file, and the kernel of a GPU.

use alloc::vec::Vec;

use super::{
    builder::{Body, Graph},
    mention::{Shelve, detach, walk},
    node::{Kind, Node},
};
use crate::{
    Result,
    arena::{Arena, Fits, STACK},
    layout::{Access, AxisVec, Layout, Level, Space, align},
};

/// Visits the tensors and the nodes that fill boxes, as often as `top` mentions them. It says
/// whether `top` only moves the elements of one.
pub fn for_each_input<'g>(
    top: &'g Node<'g>,
    shelve: Shelve<'_>,
    visit: &mut dyn FnMut(&'g Node<'g>, &Access) -> Fits<()>,
) -> Fits<bool> {
    let mut copies = true;
    walk(
        top,
        &|it| {
            matches!(
                it.node.kind,
                Kind::Apply { .. } | Kind::Move(_) | Kind::Reshape | Kind::Cache(_)
            )
        },
        &mut |mention, entered| {
            let computes =
                matches!(mention.node.kind, Kind::Apply { .. } | Kind::Scalar { .. } | Kind::Old);
            copies &= !computes;
            if entered || computes {
                return Ok(());
            }
            let mut access = mention.own_access();
            if top.count() > 0 {
                mention.follow(&mut access, shelve)?;
            }
            visit(mention.node, &access)
        },
    )?;
    Ok(copies)
}

/// A layout of `shape` with its axes in `order`, from the slowest, or else row-major. With a `gap` after
/// each, aligning keeps them apart.
pub fn numbering(shape: &[usize], order: &[usize], gap: bool) -> Layout {
    let mut strides: AxisVec<isize> = shape.iter().map(|_| 0).collect();
    let (mut next, mut layout) = (1isize, Layout::default());
    for axis in (0..shape.len()).rev().map(|k| order.get(k).copied().unwrap_or(k)) {
        strides[axis] = next;
        next = next.saturating_mul(shape[axis] as isize).saturating_add(gap.into());
    }
    layout.set_strided(shape, &strides);
    layout
}

/// Lends `work` aligned accesses: one that keeps the axes of `top` apart, and then its different
/// inputs. Their levels are not kept.
pub fn with_inputs<'g, R>(
    top: &'g Node<'g>,
    arena: &mut Arena<'g>,
    work: impl FnOnce(&[Access], &mut Arena<'g>) -> Fits<R>,
) -> Fits<R> {
    arena.with_spare(|arena, spare, _| {
        let (mut list, layout) = (spare.rest(), numbering(top.shape, &[], true));
        list.push(Access { layout, format: top.format(), space: Space::Node, reshaped: false })?;
        for_each_input(top, &mut |_| Ok(0), &mut |_, access| {
            if list.items()[1..].contains(access) { Ok(()) } else { list.push(access.clone()) }
        })?;
        let accesses = list.into_items();
        align(accesses, &mut |access| _ = detach(access, &[top.count()], &mut |_| Ok(0)));
        work(accesses, arena)
    })
}

/// The layouts of an assignment as it was written.
#[derive(Clone, Debug)]
pub struct Written {
    /// The destination, then each input.
    pub accesses: Vec<Access>,
    pub levels: Vec<Level>,
    /// For each input that is a tensor, the address that its offsets count from.
    #[cfg_attr(
        not(all(feature = "mmap", any(feature = "npy", feature = "safetensors"))),
        expect(dead_code)
    )]
    pub addresses: Vec<Option<usize>>,
    /// There is no arithmetic.
    pub copies: bool,
}

impl Written {
    /// Lowers `body` for a destination, which is row-major if it has no strides.
    pub fn new(body: &dyn Body, shape: &[usize], strides: Option<&[isize]>) -> Result<Self> {
        let (mut written, mut layout) = (None, Layout::default());
        layout.set(shape, strides);
        Arena::growing(STACK[0], &mut |arena| {
            written =
                Some(Self::of(body.lower(&mut Graph::new(arena), Some(shape))?, layout.clone())?);
            Ok(())
        })?;
        Ok(written.expect("lowering succeeded"))
    }

    /// The aligned layouts for a device, unless the destination is empty.
    #[cfg(feature = "cuda")]
    pub fn nonempty(
        body: &dyn Body,
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Result<Option<Self>> {
        let written = Self::new(body, shape, strides)?;
        Ok((!shape.contains(&0)).then(|| written.aligned()))
    }

    pub fn of<'g>(top: &'g Node<'g>, layout: Layout) -> Fits<Self> {
        let destination =
            Access { layout, format: top.format(), space: Space::Memory, reshaped: false };
        let (mut accesses, mut levels, mut addresses) =
            (alloc::vec![destination], Vec::new(), Vec::new());
        let copies = for_each_input(
            top,
            &mut |level| Ok(shelve(&mut levels, level)),
            &mut |node, access| {
                accesses.push(access.clone());
                addresses.push(match node.kind {
                    Kind::Memory { start, .. } => Some(start.addr()),
                    _ => None,
                });
                Ok(())
            },
        )?;
        Ok(Self { accesses, levels, addresses, copies })
    }

    /// Gives all the layouts the same extents. The destination must not be empty.
    #[cfg(any(
        feature = "cuda",
        all(feature = "mmap", any(feature = "npy", feature = "safetensors"))
    ))]
    pub fn aligned(mut self) -> Self {
        let (count, levels) = (self.accesses[0].layout.count(), &mut self.levels);
        align(&mut self.accesses, &mut |access| {
            _ = detach(access, &[count], &mut |level| Ok(shelve(levels, level)))
        });
        self
    }
}

fn shelve(levels: &mut Vec<Level>, level: Level) -> usize {
    levels.push(level);
    levels.len() - 1
}

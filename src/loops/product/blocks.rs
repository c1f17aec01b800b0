//! The blocks of a product, and the layouts of their buffers.

use super::{
    axes::{Axes, Group, List, RESULT},
    followed,
    form::REUSE,
    search::{Estimate, Search},
    tiles::Offsets,
};
use crate::simd::LINE;

#[derive(Clone, Debug)]
pub struct Blocks {
    /// Of a whole block. Of the row's axes, only the last is cut.
    pub extents: List<usize>,
    /// This and the `intensity` are as in an [`Estimate`].
    pub inner: Group,
    /// The strides that the kernels follow: those of a buffer, for a tensor that is packed.
    pub strides: List<Offsets>,
    /// The elements along a whole tile, and the bytes from one tile of a row to the next.
    pub strip: usize,
    pub next_strip: Offsets,
    pub buffers: [usize; 3],
    pub intensity: f64,
    /// The factor that is [`followed`], if one is.
    pub followed: Option<usize>,
    /// As in the [`Search`].
    pub writes_through: bool,
}

impl Blocks {
    pub fn new(search: &Search<'_>) -> Self {
        let (Search { axes, form, limits, .. }, strides) = (*search, List::new());
        let (followed, extents, inner, intensity) = match followed::block(search) {
            Some((t, extents)) => (Some(t), extents, Group::Terms, f64::INFINITY),
            None => {
                let (extents, Estimate { inner, intensity, .. }) = search.choose();
                (None, extents, inner, intensity)
            }
        };
        let strip = form.registers * search.per_register;
        let mut blocks = Self {
            extents,
            inner,
            strides,
            intensity,
            followed,
            writes_through: search.writes_through,
            strip,
            next_strip: [0; 3],
            buffers: [0; 3],
        };
        // The search does not count padding.
        while blocks.lay_out(search) > limits.buffers {
            let may_shrink = |&it: &u8| {
                let is_packed = (0..3).any(|t| form.packed[t] && axes[it].group.is_in(t));
                is_packed && !form.row[..form.row.len() - 1].contains(&it)
            };
            let extent = |&it: &u8| blocks.extents[usize::from(it)];
            // What is followed keeps its long runs.
            let outermost = |t: usize| {
                search.orders[t].iter().copied().filter(may_shrink).rfind(|it| extent(it) > 1)
            };
            let longest = followed
                .and_then(outermost)
                .or_else(|| (0..axes.list.len() as u8).filter(may_shrink).max_by_key(extent));
            let longest =
                &mut blocks.extents[usize::from(longest.expect("the row has a last axis"))];
            assert!(*longest > 1, "the buffers have room for a row");
            *longest = longest.div_ceil(2);
        }
        if form.packed[RESULT] && !blocks.has_all_terms(axes) {
            blocks.inner = Group::Terms;
        }
        blocks
    }

    fn has_all_terms(&self, axes: &Axes) -> bool {
        let mut pairs = axes.list.iter().zip(&self.extents);
        pairs.all(|(axis, &block)| axis.group != Group::Terms || block == axis.extent)
    }

    /// Sets the strides, and gives the bytes of all the buffers.
    fn lay_out(&mut self, &Search { axes, form, orders, .. }: &Search<'_>) -> usize {
        let group = axes[form.row[0]].group;
        self.strides = axes.list.iter().map(|axis| axis.strides).collect();
        self.next_strip =
            [0, 1, RESULT].map(|t| (self.strip * axes.size) as isize * group.is_in(t) as isize);
        for t in (0..3).filter(|&t| form.packed[t]) {
            let row = if group.is_in(t) { &form.row[..] } else { &[] };
            let mut others: List<u8> =
                orders[t].iter().copied().filter(|it| !row.contains(it)).collect();
            // Beside a row come its terms, in the order of their table, and batches come last.
            let place = |it: &u8| match axes[*it].group {
                Group::Batch => (2, orders[t].iter().position(|own| own == it)),
                Group::Terms => (0, orders[form.leader].iter().position(|own| own == it)),
                _ => (1, orders[t].iter().position(|own| own == it)),
            };
            others.sort_unstable_by_key(place);
            // A long row of the second factor is cut into panels, so that a tile reads one run.
            let long = self.extents[usize::from(form.row[0])];
            // A formula is slow on rows so short, which only many readers repay.
            let repays = axes.in_memory[t] || axes.volumes()[Group::Rows as usize] >= REUSE;
            let is_tiled = t == 1 && group == Group::Columns && !form.has_whole_rows && repays;
            let panels = (is_tiled && row.len() == 1 && long > self.strip)
                .then(|| long.div_ceil(self.strip));
            let mut stride = axes.size;
            for (k, &axis) in row.iter().chain(&others).enumerate() {
                // Rows start on lines, and no stride crowds them into a few sets of the cache.
                // But terms have no gaps, so that a kernel takes them as one stretch.
                let continues =
                    k > row.len() && axes[axis].group == Group::Terms && group != Group::Terms;
                if k >= row.len().max(1) && stride > LINE && !continues {
                    stride = stride.next_multiple_of(LINE);
                    stride += LINE * usize::from(stride.is_multiple_of(8 * LINE));
                }
                self.strides[usize::from(axis)][t] = stride as isize;
                let is_cut = k == 0 && panels.is_some();
                stride *= if is_cut { self.strip } else { self.extents[usize::from(axis)] };
            }
            self.buffers[t] = stride.next_multiple_of(LINE);
            if let Some(panels) = panels {
                self.next_strip[t] = self.buffers[t] as isize;
                self.buffers[t] *= panels;
            }
        }
        self.buffers.iter().sum()
    }
}

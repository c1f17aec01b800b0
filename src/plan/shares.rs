//! Cuts a step that is computed all at once into boxes for threads.

use super::{
    limits::GAIN,
    step::{Pass, Step},
    usage::routine_cost,
};
use crate::{graph::Kind, layout::AxisVec, node::request::axis_of};

/// Each cut is along the outermost axis that costs least, and never along the added axis of a scatter.
pub fn shares_of(pass: &Pass<'_>, step: &Step<'_>, shares: usize) -> AxisVec<usize> {
    let mut tile: AxisVec<usize> = pass.dims.iter().map(|dim| dim.extent).collect();
    let axis = |k: usize| axis_of(step.shape, pass.dims[k].from).map(|(axis, _)| axis);
    let cost = |tile: &[usize]| {
        let mut extents: AxisVec<usize> = step.shape.iter().map(|_| 1).collect();
        (0..tile.len()).for_each(|k| axis(k).into_iter().for_each(|axis| extents[axis] *= tile[k]));
        routine_cost(step.node, &extents, &[]).unwrap_or(tile.iter().product::<usize>() as f64)
    };
    for _ in 0..shares.next_power_of_two().ilog2() {
        let is_added = |k| matches!(step.node.kind, Kind::Scatter { axis: added, .. } if axis(k) == Some(added));
        let halves = (0..tile.len()).rev().filter(|&k| tile[k] > 1 && !is_added(k)).map(|k| {
            let mut half = tile.clone();
            half[k] = half[k].div_ceil(2);
            (cost(&half), half)
        });
        match halves.reduce(|a, b| if b.0 < a.0 * (1.0 - GAIN) { b } else { a }) {
            Some((less, half)) if less < 0.8 * cost(&tile) => tile = half,
            _ => break,
        }
    }
    tile
}

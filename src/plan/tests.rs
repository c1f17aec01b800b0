//! Threads write to one destination on the strength of this: the tiles cover each element once.

use super::{tiles::for_each_tile, tiling::Tiling};
use crate::{
    element::Format,
    layout::{
        Access, Layout, Space, align,
        tests::{indices, layout, offsets, orders},
    },
};

/// An operand with elements of `size` bytes. `order` lists its axes from the outermost in memory,
/// and it is broadcast along any that are left out.
fn operand(size: usize, shape: &[usize], order: &[usize]) -> Access {
    let (mut strides, mut stride, mut layout) = (vec![0; shape.len()], 1, Layout::default());
    for &axis in order.iter().rev() {
        strides[axis] = stride;
        stride *= shape[axis] as isize;
    }
    layout.set_strided(shape, &strides);
    let format = Format { size, align: 1 << size.trailing_zeros(), plain: true };
    Access { layout, format, space: Space::Memory, reshaped: false }
}

/// Each operand's first element is `skew` elements into a line.
fn check(tiling: &Tiling, accesses: &[Access], skew: usize) {
    let (steps, target, mut written) = (tiling.steps(), &accesses[0].layout, vec![]);
    for share in [0, steps / 3, steps / 2, steps].windows(2) {
        let address = |operand: usize| 4096 + skew * accesses[operand].format.size;
        for_each_tile(tiling, share[0]..share[1], address, |tile, _| {
            assert!(tile.extents.iter().zip(&tiling.tile).all(|(a, b)| (1..=*b).contains(a)));
            let first = target.modes.iter().zip(&tile.start).map(|(m, &i)| m.stride * i as isize);
            let modes = target.modes.iter().zip(&tile.extents).filter(|(_, extent)| **extent > 1);
            let modes: Vec<_> = modes.map(|(mode, &extent)| (extent, mode.stride)).collect();
            written.extend(offsets(&layout(target.offset + first.sum::<isize>(), &modes)));
            for anchor in &tiling.anchors {
                let (start, size) = (tile.start[anchor.axis], accesses[anchor.operand].format.size);
                assert!(start == 0 || ((start + skew) * size).is_multiple_of(64));
            }
        });
    }
    let mut all = offsets(target);
    all.sort_unstable();
    written.sort_unstable();
    assert!(written == all, "{tiling:?}");
}

#[test]
fn tiles_cover_each_element_once() {
    let shapes: [&[usize]; 4] = [&[300], &[32, 48], &[67, 3], &[5, 16, 9]];
    let (mut count, mut anchored, mut blocked) = (0, 0, 0);
    for (shape, order) in
        shapes.into_iter().flat_map(|s| orders(s.len()).into_iter().map(move |o| (s, o)))
    {
        let natural: Vec<_> = (0..shape.len()).collect();
        for choice in indices(&[3, 3, 2]) {
            count += 1;
            let size = [1, 4, 8, 3, 8][count % 5];
            let accesses = &mut [
                operand(size, shape, &natural),
                operand(size, shape, &order),
                operand(2, shape, &order[1..]),
            ];
            align(accesses, &mut |_| unreachable!("nothing is reshaped"));
            let mut tiling =
                Tiling::new(accesses, [20, 256, 900][choice[1]], [(1, 1), (8, 1)][choice[2]]);
            let backwards: Vec<_> = (0..tiling.tile.len()).rev().collect();
            match choice[0] {
                0 => tiling.anchor(accesses, &backwards),
                1 => tiling.extend_blocks(accesses, &[0], 64),
                _ => {}
            }
            anchored += tiling.anchors.len();
            blocked += tiling.block_axes.len();
            check(&tiling, accesses, count % 11);
        }
    }
    assert!(anchored > 0 && blocked > 0);
}

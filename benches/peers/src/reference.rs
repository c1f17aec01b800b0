//! The answer that contenders are checked against. It shares no code with any of them.

use crate::cases::Layout;

#[derive(Clone, Copy)]
struct Axis {
    extent: usize,
    src_stride: usize,
    dst_stride: usize,
}

/// Calls `visit(dst_index, src_index)` once for each element, in an order kind to the cache.
pub fn for_each(layout: &Layout, mut visit: impl FnMut(usize, usize)) {
    let mut axes = Vec::new();
    let mut dst_stride = layout.len();
    for &axis in &layout.perm {
        let extent = layout.shape[axis];
        let src_stride = layout.shape[axis + 1..].iter().product();
        dst_stride /= extent;
        axes.push(Axis { extent, src_stride, dst_stride });
    }
    let row = axes.pop().expect("a case has at least one axis");
    let column = match axes.iter().position(|axis| axis.src_stride == 1) {
        Some(position) => axes.remove(position),
        None => Axis { extent: 1, ..row },
    };
    walk(&axes, 0, 0, &mut |dst, src| {
        for start in (0..row.extent).step_by(16) {
            for i in 0..column.extent {
                for j in start..row.extent.min(start + 16) {
                    visit(dst + i * column.dst_stride + j, src + i + j * row.src_stride);
                }
            }
        }
    });
}

fn walk(axes: &[Axis], dst: usize, src: usize, plane: &mut impl FnMut(usize, usize)) {
    let Some((axis, inner)) = axes.split_first() else {
        return plane(dst, src);
    };
    for i in 0..axis.extent {
        walk(inner, dst + i * axis.dst_stride, src + i * axis.src_stride, plane);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cases::strides;

    #[test]
    fn agrees_with_the_definition() {
        for perm in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
            let layout = Layout { shape: vec![3, 17, 35], perm: perm.to_vec() };
            let mut sources = vec![None; layout.len()];
            for_each(&layout, |dst, src| assert!(sources[dst].replace(src).is_none()));
            let shape = layout.dst_shape();
            let (from, to) = (strides(&layout.shape), strides(&shape));
            for (dst, src) in sources.into_iter().enumerate() {
                let terms = (0..3).map(|axis| dst / to[axis] % shape[axis] * from[perm[axis]]);
                assert_eq!(src, Some(terms.sum()));
            }
        }
    }
}

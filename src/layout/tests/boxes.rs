use super::*;
use crate::layout::{Dim, Span, for_each_box};

/// Checks that the boxes hold each position once, with its target, and counts them.
fn boxes(shape: &[usize], start: isize, steps: &[(usize, isize)]) -> usize {
    let targets: Vec<_> = steps.iter().zip([1, -100, 9000]).map(|(s, to)| (s.0, to)).collect();
    let (from, to) = (offsets(&layout(start, steps)), offsets(&layout(0, &targets)));
    let mut expected: Vec<_> = from.into_iter().zip(to).collect();
    let dim = |(&(extent, from), &(_, to))| Dim { extent, from, to };
    let dims: Vec<_> = steps.iter().zip(&targets).map(dim).collect();

    let (mut found, mut count) = (Vec::new(), 0);
    for_each_box(shape, start, &dims, &mut |spans, target| {
        count += 1;
        assert!(count <= expected.len());
        let mut places = vec![(0, target)];
        for (&Span { start, len, step, to }, &extent) in spans.iter().zip(shape) {
            assert!(start + (len - 1) * step < extent, "{spans:?} leaves {shape:?}");
            let next = |&(outer, target): &(isize, isize)| {
                let first = outer * extent as isize + start as isize;
                (0..len as isize).map(move |k| (first + k * step as isize, target + k * to))
            };
            places = places.iter().flat_map(next).collect();
        }
        found.extend(places);
    });
    found.sort();
    expected.sort();
    assert_eq!(found, expected, "{steps:?} from {start} in {shape:?}");
    count
}

#[test]
fn boxes_cover_any_positions_once() {
    let steps = [
        (2, 1),
        (7, 1),
        (14, 1),
        (8, -2),
        (5, 3),
        (2, 4),
        (7, 4),
        (3, -12),
        (4, 5),
        (9, 3),
        (11, -4),
        (8, 7),
    ];
    for shape in [&[60][..], &[5, 3, 4], &[2, 1, 5, 6]] {
        for steps in lists(&steps, 2).into_iter().chain([vec![], vec![(3, 1), (3, 4), (3, 12)]]) {
            let all = offsets(&layout(0, &steps));
            let (least, most) = (*all.iter().min().unwrap(), *all.iter().max().unwrap());
            for first in [0, 7].into_iter().filter(|first| first + most - least < 60) {
                boxes(shape, first - least, &steps);
            }
        }
    }
}

/// A node pays for each box, so single elements would be right but useless.
#[test]
fn boxes_are_few() {
    let shape = [5, 6, 8];
    assert_eq!(boxes(&shape, 9, &[(4, 48), (3, 2), (5, 8)]), 1);
    assert_eq!(boxes(&shape, 0, &[(240, 1)]), 1);
    assert_eq!(boxes(&shape, 1, &[(120, 2)]), 1);
    // The rest of a row, whole rows, and the start of one.
    assert_eq!(boxes(&shape, 3, &[(40, 1)]), 3);
    assert_eq!(boxes(&shape, 0, &[(5, 3)]), 2);
    // Steps that divide no axis come back to the same column.
    assert_eq!(boxes(&[200, 3], 0, &[(300, 2)]), 2);
    assert!(boxes(&[300, 3], 1, &[(200, 4)]) <= 6);
    assert!(boxes(&[40, 5, 3], 2, &[(85, 7)]) <= 30);
    // Two dims on one axis are split along the shorter.
    assert_eq!(boxes(&[50], 0, &[(2, 1), (9, 4)]), 2);
    assert_eq!(boxes(&[50], 0, &[(9, 4), (2, 1)]), 2);
}

//! Any text, shape and named extents are refused, or give a result that can be evaluated.

#![no_main]

use axisfuse::prelude::*;

/// Results above this many elements are only lowered.
const EVALUATED: usize = 256;

/// Mostly small, and sometimes near where products overflow.
fn extent(byte: u8) -> usize {
    match byte {
        ..224 => usize::from(byte % 7),
        _ => usize::MAX >> (byte - 224) * 2,
    }
}

/// The engine agrees with the node's definition. Returns the elements, if they are few.
fn evaluate(expr: impl Expr<Elem = u32, Rank = Dyn>) -> Option<Vec<u32>> {
    let shape = expr.shape();
    let count = shape.iter().try_fold(1usize, |count, &extent| count.checked_mul(extent));
    if count.expect("a shape that overflows was accepted") > EVALUATED {
        return None;
    }
    let (elements, plan) = (expr.to_tensor().into_vec(), expr.plan());
    let columns = shape.last().copied().unwrap_or(1);
    for k in (0..elements.len()).step_by(7) {
        assert_eq!(elements[k], plan.eval(k / columns, k % columns));
    }
    Some(elements)
}

// A byte for the rank and the operation, one for each extent, and then lines of text: the pattern,
// and names that are each followed by a byte for their extent.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&head, rest)) = input.split_first() else { return };
    let Some((shape, rest)) = rest.split_at_checked(usize::from(head >> 2) % 33) else { return };
    let shape: Vec<_> = shape.iter().copied().map(extent).collect();
    let mut lines = rest.split(|&byte| byte == b';');
    let Some(Ok(pattern)) = lines.next().map(str::from_utf8) else { return };
    let named = lines.filter_map(|line| {
        let (&last, name) = line.split_last()?;
        Some((str::from_utf8(name).ok()?, extent(last)))
    });
    let named: Vec<_> = named.collect();

    let counting: Vec<u32> = (0..EVALUATED as u32).collect();
    let count = shape.iter().fold(1usize, |count, &extent| count.saturating_mul(extent));
    let source = match counting.get(..count) {
        Some(data) => DynView::from_slice(&shape, data),
        None => DynView::with_strides(&shape, &vec![0; shape.len()], 0, &counting),
    };
    let Ok(source) = source else { return };
    match head & 3 {
        1 => {
            let operands = vec![source; pattern.split(',').count()];
            let Ok(node) = try_einsum(pattern, &operands[..]) else { return };
            // The definition goes through every term.
            let widest =
                shape.iter().fold(1usize, |all, &extent| all.saturating_mul(extent.max(1)));
            if widest.saturating_pow(operands.len() as u32) <= 16 * EVALUATED {
                evaluate(node);
            }
        }
        0 => {
            let Ok(node) = source.try_rearrange(pattern, &named) else { return };
            drop(node.into_view());
            if let Some(mut elements) = evaluate(node) {
                elements.sort_unstable();
                assert_eq!(elements, counting[..count], "each element goes to one place");
            }
        }
        2 => {
            let Ok(node) = source.try_repeat(pattern, &named) else { return };
            drop(node.into_view());
            evaluate(node);
        }
        _ => {
            let Ok(node) = source.try_reduce::<reduction::Sum>(pattern, &named) else { return };
            if let Some(sums) = (count <= EVALUATED).then(|| evaluate(node)).flatten() {
                assert_eq!(sums.iter().sum::<u32>(), counting[..count].iter().sum::<u32>());
            }
        }
    }
});

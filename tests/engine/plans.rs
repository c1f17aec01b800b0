//! A listing of the plans for typical jobs.
//!
//! A worse plan gives the same result more slowly, and no test may depend on timing. So the listing
//! is what shows such a change. If it is meant, `AXISFUSE_PLANS=overwrite` rewrites the listing.

use axisfuse::{
    Element,
    prelude::*,
    tuning::{Isa, Tuning},
};

fn plan<T: Element + Default, const N: usize>(line: impl Expr<Elem = T, Rank = Rank<N>>) -> String {
    let destination = vec![T::default(); line.shape().iter().product()];
    let destination = View::from_slice(line.shape(), &destination).unwrap();
    Prepared::new(destination, line).unwrap().to_string()
}

/// `stringify!` breaks lines where it likes.
fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<String>().replace(',', ", ")
}

fn listing() -> String {
    // Planning reads no element, so these pages are never touched.
    let (floats, bytes) = (vec![0f32; 1 << 25], vec![0u8; 1 << 26]);
    fn view<T: Element, const N: usize>(shape: [usize; N], data: &[T]) -> View<'_, T, N> {
        View::from_slice(shape, &data[..shape.iter().product()]).unwrap()
    }
    let (m, odd, small) =
        (view([2048; 2], &floats), view([4099, 4093], &floats), view([64; 2], &floats));
    let (u, v, q) = (view([256; 3], &floats), view([256; 3], &floats[1..]), view([64; 4], &floats));
    let (w, heads, pixels) =
        (view([1, 2048], &floats), view([2048, 32, 64], &floats), view([1080, 1920, 3], &bytes));
    let (tall, i) = (view([2048, 1280], &floats), Vec::from_iter((0..2048usize).rev()));

    let powers = (m - m.max_axis::<1>().keep_axes()).exp();
    let turned = q.permute(perm![1, 2, 3, 0]);
    let (window, grown) = (Window::new([3, 3]), view([1024; 2], &floats).upsample([2, 2]));
    macro_rules! list {
        ($($line:expr,)*) => { [$(format!("{}\n{}", one_line(stringify!($line)), plan($line))),*].join("\n") };
    }
    list! {
        small.transpose(),
        m.transpose(),
        odd.transpose(),
        view([8192; 2], &bytes).transpose(),
        pixels.permute(perm![2, 0, 1]),
        pixels.permute(perm![2, 0, 1]).cast::<f32>() / 255.0,
        heads.swapaxis::<0, 1>(),
        m + m.transpose(),
        (u + v).swapaxis::<2, 0>() * 2.0,
        (u + v).swapaxis::<2, 0>() - u.permute(perm![1, 2, 0]),
        q + turned + turned.permute(perm![1, 2, 3, 0]) + q.permute(perm![3, 0, 1, 2]),
        u.pad([(1, 1); 3], Border::Constant(0.0)).swapaxis::<2, 0>(),
        m * w.tanh(),
        m.sum_axis::<0>(),
        m - m.mean_axis::<0>().keep_axes(),
        powers / powers.sum_axis::<1>().keep_axes(),
        m.pad([(1, 1); 2], Border::Edge).max_pool(axes![0, 1], window),
        m.max_pool(axes![0, 1], window).max_pool(axes![0, 1], window).max_pool(axes![0, 1], window),
        tall.take::<0>(&i).take::<1>(&i[768..]),
        m.take::<1>(&i),
        m.take::<1>(&i).transpose(),
        odd.transpose().reshape([4099, 4093]).transpose(),
        view([128, 2048], &floats).transpose().upsample([4, 1]),
        u.cumsum::<0>().transpose(),
        view([1080, 1920, 3], &floats).swapaxis::<0, 1>().cumsum::<2>(),
        (u + v.transpose()).cumsum::<2>(),
        m / view([2048, 1], &i).cast::<f32>(),
        (m + w.transpose()).take::<0>(&i[..64]),
        (heads * 2.0).pad([(0, 0), (0, 0), (1, 1)], Border::Constant(0.0)),
        pixels.cast::<f32>().pad([(0, 0), (0, 0), (1, 1)], Border::Wrap),
        (m + m).reshape([1024, 64, 64]).max_pool(axes![0], Window::new([5])),
        view([512; 2], &floats).transpose().upsample([2, 2]).max_pool(axes![0, 1], window),
        heads.max_pool(axes![0, 1], window).pick(&bytes[..2046 * 30]),
        m.max_pool(axes![0, 1], window).roll::<1>(1),
        view([512; 2], &floats).transpose().upsample([2, 2]),
        arange(0.0f32, 4194304.0, 1.0).reshape([2048, 32, 64]).sum_axis::<1>(),
        view([8, 40_000, 6], &bytes).maximum(view([40_000, 8], &bytes).slice::<1>(1..7).expand()),
        view([1024; 2], &floats).upsample([2, 2]).crop([(1, 2), (3, 2)]),
        grown.slice::<1>(1..) - grown.slice::<1>(..2047),
        (heads.roll::<2>(1) - heads).reshape([1 << 20, 4]).pick(&bytes[..1 << 20]),
    }
}

#[test]
fn typical_plans_are_as_listed() {
    // Without vectors nothing is swept.
    let Some(isa) = Isa::available().skip(1).last() else { return };
    let tuning = Tuning::default().isa(isa).tile_bytes(32 << 10).stream_from(8 << 20);
    let (path, actual) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/engine/plans.txt"), tuning.scope(listing).0);
    if std::env::var_os("AXISFUSE_PLANS").is_some_and(|value| value == "overwrite") {
        std::fs::write(path, &actual).unwrap();
    }
    let listed = std::fs::read_to_string(path).unwrap();
    for (line, (actual, listed)) in (1..).zip(actual.lines().zip(listed.lines())) {
        assert_eq!(actual, listed, "line {line}; AXISFUSE_PLANS=overwrite accepts a change");
    }
    assert_eq!(actual.len(), listed.len());
}

/// Neither value fits a static buffer, but a block of it does.
#[test]
#[cfg(any(unix, windows))]
fn what_cannot_be_stored_is_held_only_in_blocks_that_serve_its_reader() {
    let floats = vec![0f32; 1599 * 1314];
    let image = View::from_slice([1599, 1314], &floats).unwrap();
    let pooled = image.max_pool(axes![0, 1], Window::new([5, 5])).transpose();
    let cut_across = plan(pooled.reshape([83578, 25]).transpose());
    assert!(cut_across.contains("move of %0; held for each block"), "{cut_across}");

    let rows = View::from_slice([690, 1099], &floats[..690 * 1099]).unwrap();
    let (windows, firsts) =
        (rows.windows(axes![0], Window::new([7]).stride([7])), vec![0u8; 98 * 1099]);
    let listed =
        plan(windows.pick(&firsts).transpose().insert_axis::<0>().broadcast([2, 1099, 98]));
    assert!(!listed.contains("7]; held for each block"), "{listed}");
}

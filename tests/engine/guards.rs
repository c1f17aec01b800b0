//! Kernels against pages that fault on any access. No sanitizer sees streaming stores or AVX-512.
//!
//! An operand lies flush against the page before it or the one after. One extent then grows by an
//! element at a time, which takes its other end, and its rows, through every place in a cache line.

use std::collections::HashSet;

use axisfuse::{
    prelude::*,
    tuning::{Isa, Path, Tuning},
};

use crate::common::*;

/// A multiple of any page size.
const PAGE: usize = 64 << 10;

/// Zeroed memory with an inaccessible page on each side.
pub struct Fenced {
    start: *mut u8,
    bytes: usize,
}

impl Fenced {
    pub fn new(bytes: usize) -> Self {
        let bytes = bytes.next_multiple_of(PAGE);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a fresh mapping, whose middle is then opened.
        unsafe {
            let all =
                libc::mmap(std::ptr::null_mut(), bytes + 2 * PAGE, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(all, libc::MAP_FAILED);
            let start = all.add(PAGE);
            assert_eq!(libc::mprotect(start, bytes, libc::PROT_READ | libc::PROT_WRITE), 0);
            libc::madvise(start, bytes, libc::MADV_NOHUGEPAGE);
            Self { start: start.cast(), bytes }
        }
    }

    /// `len` elements against the lower guard or the upper one.
    pub fn slice<T: bytemuck::Pod>(&mut self, len: usize, upper: bool) -> &mut [T] {
        let spare = self.bytes.checked_sub(len * size_of::<T>()).unwrap();
        let first = self.start.wrapping_add(if upper { spare } else { 0 });
        // SAFETY: within the open part, and aligned since both of its ends are.
        unsafe { std::slice::from_raw_parts_mut(first.cast(), len) }
    }

    /// Closes every second page, from the second.
    fn stripe(&mut self) {
        for at in (PAGE..self.bytes).step_by(2 * PAGE) {
            // SAFETY: a page of this mapping.
            let done = unsafe { libc::mprotect(self.start.add(at).cast(), PAGE, libc::PROT_NONE) };
            assert_eq!(done, 0);
        }
    }
}

impl Drop for Fenced {
    fn drop(&mut self) {
        // SAFETY: the whole mapping, which no slice borrows any more.
        unsafe { libc::munmap(self.start.sub(PAGE).cast(), self.bytes + 2 * PAGE) };
    }
}

/// A model's buffer, from its lowest element to its highest.
fn tight<T: Sample>(model: &Model<T>, placement: &Placement) -> Buffer<T> {
    let mut buffer = Buffer::of(model, placement);
    let steps = buffer.shape.iter().zip(&buffer.strides);
    buffer.data.truncate(1 + steps.map(|(n, s)| (n - 1) * s.unsigned_abs()).sum::<usize>());
    buffer
}

type Assign<'a, T> = &'a dyn Fn(DynViewMut<'_, T>, DynView<'_, T>);

struct Rig {
    from: Fenced,
    to: Fenced,
    tunings: Vec<Tuning>,
    taken: HashSet<(Isa, Path)>,
}

impl Rig {
    /// Runs `check` with as many extra elements as it takes to reach every place in a line.
    fn sweep<T>(check: impl Fn(&mut Self, usize)) -> Self {
        let mut rig = Self {
            from: Fenced::new(1 << 20),
            to: Fenced::new(1 << 20),
            tunings: tunings(),
            taken: HashSet::new(),
        };
        thinned(0..64 >> size_of::<T>().trailing_zeros()).for_each(|extra| check(&mut rig, extra));
        rig
    }

    fn check<T: Sample + bytemuck::Pod>(
        &mut self,
        (source, from): (&Model<T>, &Placement),
        (expected, to): (&Model<T>, &Placement),
        assign: Assign<'_, T>,
    ) {
        let (source, wanted) = (tight(source, from), tight(expected, to));
        let blank = wanted.blank().data;
        for (upper_source, upper_target) in [(false, true), (true, false)] {
            let src = self.from.slice(source.data.len(), upper_source);
            src.copy_from_slice(&source.data);
            let src =
                DynView::with_strides(&source.shape, &source.strides, source.offset, src).unwrap();
            let dst = self.to.slice(blank.len(), upper_target);
            for &tuning in &self.tunings {
                dst.copy_from_slice(&blank);
                let target =
                    DynViewMut::with_strides(&wanted.shape, &wanted.strides, wanted.offset, dst);
                let (isa, report) = tuning.scope(|| {
                    assign(target.unwrap(), src);
                    Isa::active()
                });
                let bytes = bytemuck::cast_slice::<T, u8>;
                assert!(
                    bytes(dst) == bytes(&wanted.data),
                    "{:?} {from:?} {to:?} {tuning:?}",
                    source.shape
                );
                self.taken.extend(
                    PATHS.iter().filter(|&&path| report.took(path)).map(|&path| (isa, path)),
                );
            }
        }
    }

    /// The first list is for every instruction set, and the second for those with vectors.
    #[track_caller]
    fn assert_took(&self, always: &[Path], with_vectors: &[Path]) {
        for isa in Isa::available() {
            for &path in always.iter().chain(with_vectors.iter().filter(|_| isa != Isa::Portable)) {
                assert!(self.taken.contains(&(isa, path)), "{isa:?} never took {path:?}");
            }
        }
    }
}

/// Every kernel that moves elements, as a plain copy and as the staging of a fused loop.
fn moves<T: Sample + bytemuck::Pod>(with_vectors: &[Path]) {
    let plain = Placement::default();
    let (spaced, reversed) =
        (Placement { gap: 1, ..plain.clone() }, Placement { flips: 2, ..plain.clone() });
    let line = 64 / size_of::<T>();
    let rig = Rig::sweep::<T>(|rig, extra| {
        // Each kernel for a short axis in turn, always with lengths that are not whole vectors.
        let (n, short) = (line + 1 + extra, 2 + extra % 15);
        // Rows of whole lines, with and without a seam between them.
        let rows =
            |length: usize| Placement { pads: vec![length.wrapping_neg() % line], ..plain.clone() };
        let cases: [(&[usize], &[usize], &Placement, &Placement); 15] = [
            (&[n + 128], &[0], &plain, &plain),
            (&[n], &[0], &plain, &plain),
            (&[19, n], &[1, 0], &plain, &plain),
            (&[4 * line + 1 + extra, 17], &[1, 0], &plain, &plain),
            (&[3, 4 * line + extra], &[1, 0], &plain, &plain),
            (&[n, 3], &[1, 0], &plain, &plain),
            (&[short, n], &[1, 0], &plain, &plain),
            (&[n, short], &[1, 0], &plain, &plain),
            (&[3, n], &[0, 1], &reversed, &plain),
            (&[3, 5, 1 + extra], &[1, 0, 2], &plain, &plain),
            (&[3, n], &[0, 1], &spaced, &reversed),
            (&[n, 5], &[1, 0], &plain, &spaced),
            (&[16 * line + extra, 2 * line + 1], &[1, 0], &plain, &rows(extra)),
            (&[16 * line + extra, 2 * line + 1], &[1, 0], &plain, &plain),
            (&[2 * line, 16 * line], &[1, 0], &plain, &plain),
        ];
        // The last three are for sweeps. They are large, and small elements have many places in a line.
        let sweeps = with_vectors.contains(&Path::Swept)
            && extra % if line > 16 { line / 3 } else { 1 } == 0;
        for (shape, order, from, to) in &cases[..if sweeps { 15 } else { 12 }] {
            let (model, axes) = (Model::<T>::random(shape, 1), signed(order));
            let (source, expected) = ((&model, *from), (&model.permute(order), *to));
            rig.check(source, expected, &|mut dst, src| dst.assign(src.permute(&axes).unwrap()));
            rig.check(source, expected, &|mut dst, src| {
                dst.assign(src.permute(&axes).unwrap().map(|x| x))
            });
        }

        // Two inputs make it worth computing in their order, and a third runs yet another way. Rows
        // of whole lines anchor the tiles.
        for (shape, to) in [
            ([n + 3 * line, 1, 256 / size_of::<T>() + 1], &plain),
            ([n + 3 * line, 2, 4 * line], &rows(n)),
        ] {
            let model = Model::<T>::random(&shape, 1);
            rig.check((&model, &plain), (&model.permute(&[2, 1, 0]), to), &|mut dst, src| {
                let third = src.try_reshape(&[shape[0], shape[2], shape[1]]).unwrap();
                let third = third.permute(&[1, 2, 0]).unwrap();
                dst.assign(
                    src.transpose().zip3(
                        src.transpose(),
                        third,
                        |a, b, c| if b == c { b } else { a },
                    ),
                );
            });
        }
        let column = Model::<T>::random(&[3, 1], 1);
        let repeated = column.take(1, &vec![0; n]);
        rig.check((&column, &plain), (&repeated, &plain), &|mut dst, src| {
            dst.assign(src.try_broadcast(&[3, n]).unwrap());
        });
        let model = Model::<T>::random(&[7, n], 1);
        let gathered = model.permute(&[1, 0]).reshape(&[7, n]).permute(&[1, 0]);
        rig.check((&model, &plain), (&gathered, &plain), &|mut dst, src| {
            dst.assign(src.transpose().try_reshape(&[7, n]).unwrap().transpose());
        });
        let widths = [(1, 1), (2, 1)];
        rig.check(
            (&model, &plain),
            (&model.pad(&widths, Border::Reflect), &plain),
            &|mut dst, src| {
                dst.assign(src.try_pad(&widths, Border::Reflect).unwrap());
            },
        );
        for (axis, indices) in [(0, [6, 0, 6]), (1, [n - 1, 0, n - 1])] {
            rig.check((&model, &plain), (&model.take(axis, &indices), &plain), &|mut dst, src| {
                dst.assign(src.try_take(axis as isize, &indices).unwrap());
            });
        }
    });
    rig.assert_took(
        &[Path::Contiguous, Path::Tiled, Path::Streamed, Path::Gathered, Path::Turned],
        with_vectors,
    );
}

/// A formula's loop, where it asks for its inputs and streams its own result: in one long row, in rows with gaps on
/// either side, in short rows that adjoin only in the destination, and between seams.
fn streaming_loops<T: Sample + bytemuck::Pod>() {
    let plain = Placement::default();
    let padded = Placement { pads: vec![3, 0], ..plain.clone() };
    let rig = Rig::sweep::<T>(|rig, extra| {
        let tuning = |isa| Tuning::default().isa(isa).tile_bytes(8192).stream_from(0);
        rig.tunings = Isa::available().map(tuning).collect();
        let [long, short] = [17000, 1200].map(|bytes| bytes / size_of::<T>() + extra);
        for (shape, from, to) in [
            ([3, long], &plain, &plain),
            ([3, long], &padded, &plain),
            ([3, long], &plain, &padded),
            ([40, short], &padded, &plain),
            ([40, short], &plain, &plain),
        ] {
            let model = Model::<T>::random(&shape, 1);
            rig.check((&model, from), (&model, to), &|mut dst, src| dst.assign(src.map(|x| x)));
            // The seams leave gaps between the rows of the interior.
            for widths in [[(0, 0), (1, 1)], [(0, 0), (70, 3)]] {
                rig.check(
                    (&model, from),
                    (&model.pad(&widths, Border::Edge), to),
                    &|mut dst, src| {
                        dst.assign(src.try_pad(&widths, Border::Edge).unwrap().map(|x| x))
                    },
                );
            }
            rig.check((&model, from), (&model, to), &|mut dst, src| {
                dst.assign(src.zip3(src.flip::<0>(), src.slice::<1>(..1), |x, _, _| x))
            });
        }
    });
    rig.assert_took(&[Path::Streamed], &[]);
}

/// The kernels that read their operand's memory themselves.
fn folds<T: Sample + bytemuck::Pod + axisfuse::bounds::Ordered + Ord>() {
    let (plain, greatest) = (Placement::default(), |values: &[T]| *values.iter().max().unwrap());
    Rig::sweep::<T>(|rig, extra| {
        for shape in [[5, 67 + extra], [67 + extra, 3]] {
            let model = Model::<T>::random(&shape, 1);
            for axis in [0, 1] {
                rig.check(
                    (&model, &plain),
                    (&model.reduce(&[axis], greatest), &plain),
                    &|mut dst, src| {
                        dst.assign(src.try_max_axis(axis as isize).unwrap());
                    },
                );
            }
            let stride = [1, 1 + extra % 2];
            let pool = Sliding {
                shape: shape.to_vec(),
                axes: [0, 1],
                size: [2, 3],
                stride,
                dilation: [1; 2],
            };
            rig.check((&model, &plain), (&pool.pool(&model, greatest), &plain), &|mut dst, src| {
                dst.assign(src.try_max_pool(pool.axes(), pool.window()).unwrap());
            });
        }
        // The windows between those of a few channels are folded too.
        let (shape, stride) = (vec![3, 40 + extra, 3], [1, 1 + extra % 3]);
        let model = Model::<T>::random(&shape, 1);
        let pool = Sliding { shape, axes: [0, 1], size: [2, 2], stride, dilation: [1; 2] };
        rig.check((&model, &plain), (&pool.pool(&model, greatest), &plain), &|mut dst, src| {
            dst.assign(src.try_max_pool(pool.axes(), pool.window()).unwrap());
        });
    });
}

/// Pixels of three channels, whose kernel loads and stores more than they hold.
fn triples<T: Sample + bytemuck::Pod>() {
    let plain = Placement::default();
    let (padded, reversed) =
        (Placement { pads: vec![0, 1], ..plain.clone() }, Placement { flips: 2, ..plain.clone() });
    let rig = Rig::sweep::<u32>(|rig, extra| {
        for shape in
            [[16 + extra, 16 + extra % 5, 3], [32 + extra % 3, 33 + extra, 3], [257 + extra, 17, 3]]
        {
            let model = Model::<T>::random(&shape, 1);
            let expected = model.permute(&[1, 0, 2]);
            for (from, to) in [(&plain, &plain), (&reversed, &padded)] {
                rig.check((&model, from), (&expected, to), &|mut dst, src| {
                    dst.assign(src.permute(&[1, 0, 2]).unwrap())
                });
            }
        }
    });
    rig.assert_took(&[], &[Path::Transposed]);
}

/// Some of the channels of each pixel, to planes and back. Nothing follows the last pixel's.
fn gaps<T: Sample + bytemuck::Pod>() {
    let plain = Placement::default();
    let rig = Rig::sweep::<u32>(|rig, extra| {
        let shape = [[64, 67, 1100][extra % 3] + extra, 2 + extra % (15 / size_of::<T>() - 1)];
        let pixels = Model::<T>::random(&shape, 1);
        let spaced =
            Placement { pads: vec![1 + extra % 4; 2], flips: extra as u32 % 2, ..plain.clone() };
        let (gapped, planar) = ((&pixels, &spaced), (&pixels.permute(&[1, 0]), &plain));
        for (from, to) in [(gapped, planar), (planar, gapped)] {
            rig.check(from, to, &|mut dst, src| dst.assign(src.transpose()));
            rig.check(from, to, &|mut dst, src| dst.assign(src.transpose().map(|x| x)));
        }
    });
    rig.assert_took(&[], &[Path::Shuffled]);
}

/// Both sides have a few elements and then go on along the same axis, so no one kernel can copy them.
fn short_sides<T: Sample + bytemuck::Pod>() {
    let plain = Placement::default();
    let rig = Rig::sweep::<u32>(|rig, extra| {
        let (long, flipped) = (129 + 9 * extra, Placement { flips: extra as u32, ..plain.clone() });
        let cases: [(&[usize], &[usize]); 5] = [
            (&[long, 13, 3], &[0, 2, 1]),
            (&[3, long, 7], &[2, 1, 0]),
            (&[5, 2, long, 3], &[3, 2, 0, 1]),
            (&[long, 7, 3], &[1, 0, 2]),
            (&[3, 3, 5, 2 + extra % 3, 7, 5, 3], &[1, 3, 2, 6, 0, 5, 4]),
        ];
        for (shape, order) in cases {
            let (model, axes) = (Model::<T>::random(shape, 1), signed(order));
            let expected = model.permute(order);
            for (from, to) in [(&flipped, &plain), (&plain, &flipped)] {
                rig.check((&model, from), (&expected, to), &|mut dst, src| {
                    dst.assign(src.permute(&axes).unwrap())
                });
            }
        }
    });
    rig.assert_took(&[], &[Path::Transposed, Path::Shuffled]);
}

/// One channel of two to four, or all but one.
fn picks<T: Sample + bytemuck::Pod>() {
    let plain = Placement::default();
    let rig = Rig::sweep::<u32>(|rig, extra| {
        for (channels, gap) in [(1, 1), (1, 2), (1, 3), (2, 1), (3, 1)] {
            let pixels = Model::<T>::random(&[[40, 60, 125, 1100][extra % 4] + extra, channels], 1);
            let spaced = Placement { pads: vec![gap, 0], ..plain.clone() };
            let (gapped, planar) = ((&pixels, &spaced), (&pixels.permute(&[1, 0]), &plain));
            rig.check(gapped, planar, &|mut dst, src| dst.assign(src.transpose()));
        }
    });
    rig.assert_took(&[], &[Path::Shuffled]);
}

/// One channel of two to four, of an image that is turned.
fn turned_picks<T: Sample + bytemuck::Pod>() {
    let plain = Placement::default();
    let rig = Rig::sweep::<u32>(|rig, extra| {
        let image = Model::<T>::random(&[64 + extra, [64, 70, 130][extra % 3] + extra, 1], 1);
        let spaced = Placement { pads: vec![1 + extra / 3 % 3, 0, 0], ..plain.clone() };
        let turned = (&image.permute(&[2, 1, 0]), &plain);
        rig.check((&image, &spaced), turned, &|mut dst, src| dst.assign(src.transpose()));
    });
    rig.assert_took(&[], &[Path::Shuffled]);
}

macro_rules! tests {
    ($($name:ident: $run:expr;)*) => {$(
        #[test]
        fn $name() {
            $run;
        }
    )*};
}
tests! {
    moves_of_1_byte: moves::<u8>(&[Path::Transposed, Path::Shuffled, Path::Swept]);
    moves_of_2_bytes: moves::<u16>(&[Path::Transposed, Path::Shuffled, Path::Swept]);
    moves_of_3_bytes: moves::<Rgb>(&[]);
    moves_of_4_bytes: moves::<u32>(&[Path::Transposed, Path::Shuffled, Path::Swept]);
    moves_of_8_bytes: moves::<u64>(&[Path::Transposed, Path::Swept]);
    moves_of_16_bytes: moves::<u128>(&[Path::Transposed, Path::Swept]);
    streaming_loops_of_bytes: streaming_loops::<u8>();
    streaming_loops_of_3_bytes: streaming_loops::<Rgb>();
    streaming_loops_of_8_bytes: streaming_loops::<u64>();
    turned_picks_of_bytes: turned_picks::<u8>();
    turned_picks_of_4_bytes: turned_picks::<u32>();
    picks_of_bytes: picks::<u8>();
    picks_of_2_bytes: picks::<u16>();
    picks_of_4_bytes: picks::<u32>();
    gaps_in_bytes: gaps::<u8>();
    gaps_in_2_bytes: gaps::<u16>();
    gaps_in_4_bytes: gaps::<u32>();
    short_sides_of_bytes: short_sides::<u8>();
    short_sides_of_2_bytes: short_sides::<u16>();
    short_sides_of_4_bytes: short_sides::<u32>();
    triples_of_bytes: triples::<u8>();
    triples_of_2_bytes: triples::<u16>();
    folds_of_1_byte: folds::<u8>();
    folds_of_4_bytes: folds::<u32>();
}

/// Writing back what was there would pass a comparison, but not these pages.
#[test]
fn the_padding_between_rows_is_neither_read_nor_written() {
    const ROWS: usize = 35;
    let mut memory = Fenced::new(2 * ROWS * PAGE);
    memory.stripe();
    let (memory, page) = (memory.slice::<u32>(2 * ROWS * PAGE / 4, false), PAGE / 4);
    for columns in thinned((1..20).chain(256..272)) {
        let source = Tensor::from_fn([columns, ROWS], |[j, i]| (i * 1000 + j) as u32);
        for (first, tuning) in
            [0, page - columns].into_iter().flat_map(|k| tunings().into_iter().map(move |t| (k, t)))
        {
            let mut rows =
                ViewMut::with_strides([ROWS, columns], [2 * page as isize, 1], first, memory)
                    .unwrap();
            let (back, _) = tuning.scope(|| {
                rows.assign(source.transpose() + 1);
                rows.assign(source.transpose());
                rows += source.transpose();
                rows.view().transpose().to_tensor()
            });
            assert_eq!(back, (&source * 2).to_tensor());
        }
    }
}

/// A fresh page that is read before it is written faults twice.
#[test]
fn plain_assignment_does_not_read_its_destination() {
    const SHAPE: [usize; 2] = [509, 1021];
    let faults = |write: &dyn Fn(&mut [u32])| {
        let so_far = || {
            // SAFETY: the call fills a structure of integers.
            unsafe {
                let mut usage = std::mem::zeroed();
                libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
                usage.ru_minflt
            }
        };
        let once = |_| {
            let (mut fresh, before) = (Fenced::new(4 * SHAPE[0] * SHAPE[1]), so_far());
            write(fresh.slice(SHAPE[0] * SHAPE[1], true));
            so_far() - before
        };
        // The first run also faults in the code and the stack.
        (0..2).map(once).min().unwrap()
    };
    let limit = faults(&|fresh| fresh.fill(1)) * 3 / 2;
    let source = Tensor::full([SHAPE[1], SHAPE[0]], 1u32);
    let assign = |tuning: Tuning, work: &dyn Fn(ViewMut<'_, u32, 2>)| {
        faults(&|fresh| _ = tuning.scope(|| work(ViewMut::from_slice(SHAPE, fresh).unwrap())))
    };
    let reading = |mut dst: ViewMut<'_, u32, 2>| dst.assign_with(source.transpose(), u32::max);
    if assign(Tuning::default(), &reading) <= limit {
        return eprintln!("this system's count of page faults does not show reads");
    }
    for tuning in tunings() {
        assert!(assign(tuning, &|mut dst| dst.assign(source.transpose())) <= limit, "{tuning:?}");
        assert!(
            assign(tuning, &|mut dst| dst.assign(source.transpose() + 1)) <= limit,
            "{tuning:?}"
        );
    }
}

//! Patches to columns and pooling, in both layouts of an image, against Eigen and PyTorch.

use crate::cases::{Case, Layout};
use crate::contender::{Contender, Role};
use crate::{Result, buffers::Buffer, log::Log, options::Options, peers, race::Race, subject};
use bytemuck::cast_slice;

/// In the order of `Work` in cpp/eigen_windows.cpp.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    Columns,
    Max,
    Mean,
}

/// Square windows over square `f32` images, `[images, side, side, depth]`. Channels that come first
/// count as images, and leave a depth of 1.
#[derive(Clone, Copy)]
pub struct Task {
    pub work: Work,
    pub images: usize,
    pub side: usize,
    pub depth: usize,
    pub size: usize,
    pub stride: usize,
}

/// The table, the name, the work, and then the numbers of the [`Task`].
const TASKS: [(&str, &str, Work, [usize; 5]); 10] = [
    ("columns", "nchw-3x3", Work::Columns, [8 * 64, 56, 1, 3, 1]),
    ("columns", "nchw-3x3-stride-2", Work::Columns, [32 * 64, 56, 1, 3, 2]),
    ("columns", "nchw-7x7-stride-2", Work::Columns, [8 * 3, 224, 1, 7, 2]),
    ("columns", "nhwc-3x3", Work::Columns, [8, 56, 64, 3, 1]),
    ("columns", "nhwc-7x7-stride-2", Work::Columns, [8, 224, 3, 7, 2]),
    ("pool-2x2", "nchw-max", Work::Max, [48 * 64, 112, 1, 2, 2]),
    ("pool-2x2", "nchw-mean", Work::Mean, [48 * 64, 112, 1, 2, 2]),
    ("pool-2x2", "nhwc-max", Work::Max, [48, 112, 64, 2, 2]),
    ("pool-2x2", "nhwc-mean", Work::Mean, [48, 112, 64, 2, 2]),
    ("pool-3x3", "nchw-max-stride-2", Work::Max, [16 * 64, 112, 1, 3, 2]),
];

impl Task {
    fn new(work: Work, [images, side, depth, size, stride]: [usize; 5]) -> Self {
        Self { work, images, side, depth, size, stride }
    }

    pub fn numbers(self) -> [usize; 5] {
        [self.images, self.side, self.depth, self.size, self.stride]
    }

    pub fn src_len(self) -> usize {
        self.images * self.side * self.side * self.depth
    }

    /// Along each side.
    pub fn positions(self) -> usize {
        (self.side - self.size) / self.stride + 1
    }

    /// Columns are as PyTorch's `unfold` has them if channels come first, and otherwise as Eigen's
    /// `extract_image_patches` does.
    pub fn dst_shape(self) -> Vec<usize> {
        let (n, within) = (self.positions(), self.size * self.size);
        match (self.work, self.depth) {
            (Work::Columns, 1) => vec![self.images, within, n * n],
            (Work::Columns, depth) => vec![self.images, n * n, within * depth],
            (_, depth) => vec![self.images, n, n, depth],
        }
    }

    fn reference(self, src: &[f32]) -> Vec<f32> {
        let Self { work, images, side, depth, size, stride } = self;
        let (n, within) = (self.positions(), size * size);
        let mut dst = vec![0.0; self.dst_shape().iter().product()];
        for window in 0..images * n * n {
            let (image, y, x) = (window / (n * n), window / n % n, window % n);
            for (i, j) in (0..size).flat_map(|i| (0..size).map(move |j| (i, j))) {
                let (pixel, t) =
                    ((image * side + y * stride + i) * side + x * stride + j, i * size + j);
                for (c, &value) in src[pixel * depth..][..depth].iter().enumerate() {
                    let pooled = window * depth + c;
                    match (work, depth) {
                        (Work::Columns, 1) => dst[((image * within + t) * n + y) * n + x] = value,
                        (Work::Columns, _) => dst[(window * within + t) * depth + c] = value,
                        (Work::Max, _) => dst[pooled] = value.max(dst[pooled]),
                        (Work::Mean, _) => dst[pooled] += value / within as f32,
                    }
                }
            }
        }
        dst
    }
}

pub fn run(options: &Options, log: &mut Log) -> Result<()> {
    let tasks = TASKS.map(|(table, name, work, numbers)| {
        let task = Task::new(work, numbers);
        let layout = Layout { shape: task.dst_shape(), perm: Vec::new() };
        (task, Case { table, name, element: "f32", layout, src_offset: 0, dst_offset: 0 })
    });
    let len =
        tasks.iter().map(|(task, case)| task.src_len().max(case.layout.len())).fold(0, usize::max);
    // Whole numbers that are not negative: every order of a sum gives the same bits.
    let mut src = Buffer::random(4 * len, 1);
    src.floats_mut(len).iter_mut().for_each(|value| *value = f32::from(value.to_bits() as u16));
    let mut dst = Buffer::resident(4 * len);
    let torch = ["torch", "torch-slices"].into_iter().any(|name| options.wants_contender(name));
    let python =
        peers::python::start(&["torch"][..usize::from(torch)], src.bytes(0, 4 * len), 1, log)?;

    let wanted = tasks.iter().filter(|(_, case)| options.wants_case(&case.label()));
    for &(task, ref case) in wanted.step_by(options.every) {
        let images = src.floats(task.src_len());
        let expected = if options.check { task.reference(images) } else { Vec::new() };
        let mut contenders = vec![
            peers::memcpy::contender(src.bytes(0, case.bytes()), 1),
            Contender::new("axisfuse", Role::Subject, |dst: &mut [f32], batch| {
                subject::windows(task, images, dst, batch)
            }),
        ];
        #[cfg(feature = "eigen-windows")]
        contenders.extend(peers::eigen_windows::contenders(task, images));
        contenders.extend(python.iter().flat_map(|python| python.window_contenders(task)));
        let dst = dst.bytes_mut(0, case.bytes());
        let race = Race { dst, initial: None, expected: cast_slice(&expected) };
        log.record(case, &race.run(contenders, options))?;
    }
    Ok(())
}

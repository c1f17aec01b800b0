//! `permute_in_place` on one thread, from 64 MiB, as a fraction of memcpy's speed. Matrices are also
//! given to `transpose::transpose_inplace`.
//!
//! An argument selects cases by name, such as `u8`.

use std::{any::type_name, hint::black_box};

use axisfuse::prelude::*;

const ROUNDS: usize = 5;

/// This thread's time on the processor, which other programs disturb less than the clock.
#[cfg(target_os = "linux")]
fn now() -> f64 {
    let mut time = libc::timespec::default();
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

#[cfg(not(target_os = "linux"))]
fn now() -> f64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

fn seconds(work: impl FnOnce()) -> f64 {
    let start = now();
    work();
    now() - start
}

/// Compares a sample of `result` with the definition.
fn check<T: PartialEq>(source: &[T], result: &[T], shape: &[usize], order: &[usize]) {
    let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>();
    for position in (0..result.len()).rev().step_by(211) {
        let (_, from) = order.iter().rev().fold((position, 0), |(rest, from), &axis| {
            (rest / shape[axis], from + rest % shape[axis] * stride(axis))
        });
        assert!(result[position] == source[from], "a wrong answer for {shape:?} by {order:?}");
    }
}

struct Bench {
    filter: Option<String>,
    fractions: Vec<f64>,
    /// How many times faster than the peer.
    leads: Vec<f64>,
}

impl Bench {
    /// Takes turns with a memcpy into the same buffer, and keeps the best of each.
    fn case<T>(&mut self, shape: &[usize], order: &[usize])
    where
        T: Element + Default + PartialEq + TryFrom<u64>,
    {
        let name = format!("{} {shape:?} by {order:?}", type_name::<T>()).replace(", ", ",");
        if self.filter.as_ref().is_some_and(|filter| !name.contains(filter)) {
            return;
        }
        let (mut source, mut t) = (DynTensor::<T>::zeros(shape), DynTensor::zeros(shape));
        for (k, element) in (0u64..).zip(source.iter_mut()) {
            let bits = k.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - 8 * size_of::<T>().min(8));
            *element = T::try_from(bits).unwrap_or_default();
        }
        let axes: Vec<isize> = order.iter().map(|&axis| axis as isize).collect();
        let (source, mut copy, mut ours) = (source.as_slice(), f64::MAX, f64::MAX);
        for _ in 0..ROUNDS {
            t = DynTensor::from_vec(shape, t.into_vec()).unwrap();
            copy = copy.min(seconds(|| black_box(t.as_mut_slice()).copy_from_slice(source)));
            ours = ours.min(seconds(|| t.try_permute_in_place(&axes).unwrap()));
        }
        check(source, t.as_slice(), shape, order);
        self.fractions.push(copy / ours);
        print!("{name:<56} {:>6.1} {:>6.2}", ours * 1e3, copy / ours);

        // The peer takes a second or more, so it runs once.
        if let [height, width] = *shape {
            let (data, mut scratch) = (t.as_mut_slice(), vec![T::default(); height.max(width)]);
            data.copy_from_slice(source);
            let peer = seconds(|| transpose::transpose_inplace(data, &mut scratch, width, height));
            check(source, data, shape, order);
            self.leads.push(peer / ours);
            print!(" {:>9.3}", copy / peer);
        }
        println!();
    }
}

fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

fn main() {
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let mut bench = Bench { filter, fractions: Vec::new(), leads: Vec::new() };
    println!("{:<56} {:>6} {:>6} {:>9}", "fraction of memcpy", "ms", "ours", "transpose");

    // Prime extents.
    bench.case::<u8>(&[8191, 8209], &[1, 0]);
    bench.case::<u16>(&[5003, 7001], &[1, 0]);
    bench.case::<u32>(&[4099, 4111], &[1, 0]);
    bench.case::<u64>(&[2897, 2903], &[1, 0]);
    bench.case::<u128>(&[2053, 2063], &[1, 0]);
    bench.case::<u32>(&[10007, 13001], &[1, 0]);
    // Round extents.
    bench.case::<u8>(&[4096, 16384], &[1, 0]);
    bench.case::<u32>(&[4096, 4096], &[1, 0]);
    bench.case::<u32>(&[3000, 6000], &[1, 0]);
    bench.case::<u64>(&[4000, 3000], &[1, 0]);
    // Skinny matrices.
    bench.case::<u32>(&[5_592_407, 3], &[1, 0]);
    bench.case::<u8>(&[3, 22_369_622], &[1, 0]);
    bench.case::<u32>(&[167_009, 101], &[1, 0]);
    bench.case::<u32>(&[101, 167_009], &[1, 0]);
    // Volumes and images.
    bench.case::<u32>(&[256, 256, 256], &[2, 1, 0]);
    for order in [[0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        bench.case::<u32>(&[251, 257, 263], &order);
    }
    bench.case::<u8>(&[401, 409, 419], &[2, 1, 0]);
    bench.case::<u8>(&[4001, 6007, 3], &[1, 0, 2]);
    // Higher ranks.
    bench.case::<u32>(&[22, 64, 112, 112], &[0, 2, 3, 1]);
    bench.case::<u16>(&[16, 1024, 32, 64], &[0, 2, 1, 3]);
    bench.case::<u32>(&[61, 67, 59, 71], &[1, 3, 0, 2]);
    bench.case::<u64>(&[23, 29, 19, 31, 22], &[2, 0, 4, 1, 3]);
    bench.case::<u32>(&[13, 17, 19, 11, 23, 16], &[5, 4, 3, 2, 1, 0]);
    bench.case::<u16>(&[13, 17, 19, 11, 23, 32], &[3, 5, 1, 0, 4, 2]);
    bench.case::<u32>(&[8; 8], &[7, 6, 5, 4, 3, 2, 1, 0]);

    println!("geometric mean: {:.3} of memcpy", geometric_mean(&bench.fractions));
    if !bench.leads.is_empty() {
        println!("matrices: {:.0} times the speed of the peer", geometric_mean(&bench.leads));
    }
}

//! `einsum` on one thread against TBLIS, PyTorch and NumPy, and on all threads against itself.
//!
//! ```text
//! PYTHON=python cargo bench --bench contractions --features matrixmultiply,num-complex,rayon -- [name ..]
//! ```
//!
//! `PYTHON` must have `numpy`, `torch` and `pytblis`. Without it only our own times are given. A name
//! picks a list in `cases`, or the cases that start with it. `--seed=N` puts a hundred random cases
//! in place of the lists. Every answer is checked: at sampled elements against the definition, and by a
//! weighted sum of all of them against the peers.

mod random;

use std::{
    env,
    io::{BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
    sync::LazyLock,
    time::Instant,
};

use axisfuse::{bounds::Factor, prelude::*};
use num_complex::Complex;

const LISTS: [(&str, &str); 3] = [
    ("tccg24", include_str!("cases/tccg24.tsv")),
    ("everyday", include_str!("cases/everyday.tsv")),
    ("assorted", include_str!("cases/assorted.tsv")),
];

/// A time is the best of at least so many runs, which take at least so long, as in peers.py.
const ROUNDS: usize = 2;
const SECONDS: f64 = 0.03;

/// Each side takes this many turns, so that a noisy moment hits neither alone.
const TURNS: usize = 4;

trait Number: Factor + PartialEq + std::fmt::Debug {
    fn new(re: i8, im: i8) -> Self;
    fn wide(self) -> Complex<f64>;
}

macro_rules! numbers {
    ($($T:ty),*) => {$(
        impl Number for $T {
            fn new(re: i8, _: i8) -> Self {
                re.into()
            }
            fn wide(self) -> Complex<f64> {
                f64::from(self).into()
            }
        }

        impl Number for Complex<$T> {
            fn new(re: i8, im: i8) -> Self {
                Self::new(re.into(), im.into())
            }
            fn wide(self) -> Complex<f64> {
                Complex::new(self.re.into(), self.im.into())
            }
        }
    )*};
}
numbers!(f32, f64);

/// From -3 to 4, as in peers.py. Sums of their products are exact in any order.
fn whole_number(position: usize, seed: u32) -> i8 {
    let hashed = (position as u32 + seed).wrapping_mul(2_654_435_761);
    ((hashed ^ hashed >> 15).wrapping_mul(2_246_822_519) >> 29) as i8 - 3
}

/// In memory that the crate has allocated, which is on huge pages as NumPy's is.
fn operand<T: Number>(shape: &[usize], seed: u32) -> DynTensor<T> {
    let mut tensor = DynTensor::full(shape, T::new(0, 0));
    for (k, element) in tensor.as_mut_slice().iter_mut().enumerate() {
        *element = T::new(whole_number(k, seed), whole_number(k, seed + 77));
    }
    tensor
}

/// Seconds on the wall clock.
fn wall() -> f64 {
    static BEGUN: LazyLock<Instant> = LazyLock::new(Instant::now);
    BEGUN.elapsed().as_secs_f64()
}

/// The seconds that this thread has run, which other programs disturb less.
#[cfg(target_os = "linux")]
fn running() -> f64 {
    // SAFETY: zeros are a time, and the call writes only to it.
    let time = unsafe {
        let mut time = std::mem::zeroed();
        assert_eq!(libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time), 0);
        time
    };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}
#[cfg(not(target_os = "linux"))]
use wall as running;

/// In milliseconds.
fn best_time(clock: fn() -> f64, mut work: impl FnMut()) -> f64 {
    let (begun, mut best, mut rounds) = (clock(), f64::INFINITY, 0);
    while rounds < ROUNDS || clock() - begun < SECONDS {
        let start = clock();
        work();
        (best, rounds) = (best.min((clock() - start) * 1e3), rounds + 1);
    }
    best
}

/// The peers' times, and their weighted sum.
fn ask(peers: &mut Child, case: &[&str]) -> ([f64; 3], Complex<f64>) {
    writeln!(peers.stdin.as_ref().unwrap(), "{}", case.join("\t")).unwrap();
    let mut line = String::new();
    BufReader::new(peers.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    let numbers: Vec<f64> = line.split_whitespace().map(|it| it.parse().unwrap()).collect();
    let [tblis, torch, numpy, re, im] = numbers[..] else { panic!("peers.py failed on {case:?}") };
    ([tblis, torch, numpy], Complex::new(re, im))
}

/// Our time on one thread and on all, and then those of the peers.
fn measure<T: Number>(case: &[&str], peers: &mut Option<Child>) -> [f64; 5] {
    let (pattern, extents) = (case[1], case[2]);
    let extent = |name: &str| -> usize {
        let mut pairs = extents.split(',').flat_map(|pair| pair.split_once('='));
        pairs.find(|pair| pair.0 == name).expect("an extent for each axis").1.parse().unwrap()
    };
    let shape = |term: &str| term.split_whitespace().map(extent).collect();
    let shapes: Vec<Vec<usize>> = pattern.replace("->", ",").split(',').map(shape).collect();
    let (a, b) = (operand::<T>(&shapes[0], 1), operand::<T>(&shapes[1], 1000));
    let [mut alone, mut shared] = [2, 3].map(|seed| operand::<T>(&shapes[2], seed));
    let product = try_einsum(pattern, (&a, &b)).unwrap();

    let mut best = [f64::INFINITY; 5];
    for _ in 0..TURNS {
        best[0] = best[0].min(best_time(running, || alone.assign(product)));
        best[1] = best[1].min(best_time(wall, || shared.par_assign(product)));
        if let Some((times, total)) = peers.as_mut().map(|peers| ask(peers, case)) {
            let weighted = |(k, x): (usize, &T)| x.wide() * f64::from(whole_number(k, 5));
            assert_eq!(
                alone.as_slice().iter().enumerate().map(weighted).sum::<Complex<f64>>(),
                total
            );
            (0..3).for_each(|k| best[2 + k] = best[2 + k].min(times[k]));
        }
    }
    assert!(alone.as_slice() == shared.as_slice(), "threads change the answer");
    let (values, columns) = (alone.as_slice(), shapes[2].last().copied().unwrap_or(1));
    for k in [0, values.len() / 3, values.len() - 1].into_iter().take(values.len().div_ceil(20)) {
        assert_eq!(values[k], product.plan().eval(k / columns, k % columns), "at {k}");
    }
    best
}

/// Keeps this thread, and the programs that it starts, on the core with this number among those allowed.
#[cfg(target_os = "linux")]
fn pin(number: usize) {
    // SAFETY: zeros are an empty set, and each call has a set of the size that it is told.
    unsafe {
        let (mut cores, size) = (std::mem::zeroed(), size_of::<libc::cpu_set_t>());
        assert_eq!(libc::sched_getaffinity(0, size, &mut cores), 0);
        let allowed = (0..8 * size).filter(|&core| libc::CPU_ISSET(core, &cores));
        let own = allowed.cycle().nth(number).unwrap();
        libc::CPU_ZERO(&mut cores);
        libc::CPU_SET(own, &mut cores);
        assert_eq!(libc::sched_setaffinity(0, size, &cores), 0);
    }
}
#[cfg(not(target_os = "linux"))]
fn pin(_: usize) {}

fn main() {
    // Some schedulers leave new threads on one core for longer than a case runs.
    rayon::broadcast(|thread| pin(thread.index()));
    // The cores of a shared host differ in speed, so the peers get the one that we are timed on.
    pin(0);
    let names: Vec<_> = env::args().skip(1).filter(|it| !it.starts_with("--")).collect();
    let seed = env::args().find_map(|it| it.strip_prefix("--seed=").map(str::to_owned));
    let drawn = seed.map(|seed| {
        random::list(seed.parse().unwrap_or_else(|_| panic!("the seed {seed:?} is not a number")))
    });
    let lists = drawn.as_deref().map_or(LISTS.to_vec(), |text| vec![("random", text)]);
    let mut peers = env::var_os("PYTHON").map(|python| {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/contractions/peers.py");
        let mut command = Command::new(python);
        command
            .arg(script)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("PYTHON runs")
    });
    println!("{:18}     ours  threads    TBLIS  PyTorch    NumPy  best/ours", "milliseconds");
    for (list, text) in lists {
        let mut ratios = Vec::new();
        for line in text.lines().filter(|line| !line.starts_with('#')).skip(1) {
            let fields: Vec<_> = line.split('\t').collect();
            let (name, case) = (fields[0], &fields[1..]);
            if !names.is_empty() && !names.iter().any(|it| it == list || name.starts_with(it)) {
                continue;
            }
            let times = match case[0] {
                "f32" => measure::<f32>(case, &mut peers),
                "f64" => measure::<f64>(case, &mut peers),
                "c64" => measure::<Complex<f32>>(case, &mut peers),
                "c128" => measure::<Complex<f64>>(case, &mut peers),
                other => panic!("{other} is not an element type"),
            };
            print!("{name:18}");
            times.iter().filter(|it| it.is_finite()).for_each(|time| print!(" {time:8.3}"));
            if peers.is_some() {
                ratios.push(times[2].min(times[3]).min(times[4]) / times[0]);
                print!(" {:10.2}", ratios[ratios.len() - 1]);
            }
            if drawn.is_some() {
                print!("  {}", case.join("  "));
            }
            println!();
        }
        if let Some(least) = ratios.iter().copied().reduce(f64::min) {
            let mean = (ratios.iter().map(|it| it.ln()).sum::<f64>() / ratios.len() as f64).exp();
            println!("{list}: geometric mean {mean:.2}, least {least:.2}\n");
        }
    }
    if let Some(peers) = peers {
        assert!(peers.wait_with_output().unwrap().status.success());
    }
}

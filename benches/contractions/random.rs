//! Draws contractions that no list has.

use std::ops::RangeInclusive;

use rand::{
    Rng, SeedableRng,
    rngs::SmallRng,
    seq::{IndexedRandom, SliceRandom},
};

const CASES: usize = 100;

/// The elements of the largest tensor, and the most multiplications.
const ELEMENTS: RangeInclusive<f64> = 1e5..=8e6;
const WORK: f64 = 1e9;

/// Which of the two factors and the result have an axis: of the batch, the rows, the terms or the columns.
const ROLES: [[bool; 3]; 4] =
    [[true; 3], [true, false, true], [true, true, false], [false, true, true]];

/// A list in the form of those in `cases`.
pub fn list(seed: u64) -> String {
    let mut rng = SmallRng::seed_from_u64(seed);
    let cases = std::iter::repeat_with(|| case(&mut rng)).flatten().take(CASES);
    let lines: String = cases.enumerate().map(|(k, it)| format!("random-{k:02}\t{it}\n")).collect();
    format!("name\telem\tpattern\textents\n{lines}")
}

/// As many of them are tiny as are large, and a third are powers of two.
fn extent(rng: &mut SmallRng) -> usize {
    let bits: f64 = rng.random_range(1.0..11.0);
    (if rng.random_ratio(1, 3) { bits.round() } else { bits }).exp2() as usize
}

/// None if it is too large or too small.
fn case(rng: &mut SmallRng) -> Option<String> {
    let (mut names, mut axes) = ('a'..='z', Vec::new());
    for role in ROLES {
        for name in names.by_ref().take(*[0, 1, 1, 2].choose(rng)?) {
            axes.push((name, extent(rng), role));
        }
    }
    let tensors = [0, 1, 2].map(|tensor| {
        let mut own: Vec<_> = axes.iter().filter(|axis| axis.2[tensor]).collect();
        if rng.random() {
            own.shuffle(rng);
        }
        let names: Vec<_> = own.iter().map(|axis| axis.0.to_string()).collect();
        (names.join(" "), own.iter().map(|axis| axis.1 as f64).product::<f64>())
    });
    let largest = tensors.iter().map(|tensor| tensor.1).fold(0.0, f64::max);
    let work: f64 = axes.iter().map(|axis| axis.1 as f64).product();
    let [left, right, result] = tensors.map(|tensor| tensor.0);
    if left.is_empty() || right.is_empty() || !ELEMENTS.contains(&largest) || work > WORK {
        return None;
    }
    let element = ["f32", "f32", "f32", "f64", "f64", "c64", "c128"].choose(rng)?;
    let extents: Vec<_> = axes.iter().map(|(name, extent, _)| format!("{name}={extent}")).collect();
    Some(format!("{element}\t{left}, {right} -> {result}\t{}", extents.join(",")))
}

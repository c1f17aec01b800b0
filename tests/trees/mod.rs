//! Random expression trees against index loops.
//!
//! This is a module of the library's unit tests, because erasing an expression's type takes the
//! sealed traits. `AXISFUSE_TREES=0..1000000` chooses the seeds.

mod erased;
mod grower;
mod mixes;
mod moves;
mod nodes;
#[cfg(feature = "matrixmultiply")]
mod products;
mod sharing;
mod values;

use std::{
    collections::HashMap,
    iter::repeat_with,
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
};

use self::{
    grower::{Grower, Tree},
    values::Value,
};
use crate::{
    common::*,
    prelude::*,
    tuning::{Isa, Path, Report, Tuning},
};

#[derive(Clone, Copy, Debug)]
enum Way {
    Assign,
    Update,
    Prepared,
    ToTensor,
    #[cfg(feature = "rayon")]
    Threads(usize),
}

const WAYS: &[Way] = &[
    Way::Assign,
    Way::Assign,
    Way::Assign,
    Way::Update,
    Way::Prepared,
    Way::ToTensor,
    Way::ToTensor,
    #[cfg(feature = "rayon")]
    Way::Threads(2),
    #[cfg(feature = "rayon")]
    Way::Threads(5),
];

impl Grower {
    fn tuning(&mut self) -> Tuning {
        let isas: Vec<_> = Isa::available().collect();
        let mut tuning = Tuning::default().isa(self.dice.pick(&isas));
        if !self.dice.one_in(4) {
            let bytes = self.dice.pick(&[0, 1, 1, 2, 4, 8, 1000]) * self.limit / 2;
            tuning = tuning.tile_bytes(bytes + self.dice.below(64));
        }
        if self.wide || self.dice.one_in(2) { tuning.stream_from(0) } else { tuning }
    }

    /// What must be equal in two right answers.
    fn key<T: Value>(&self, value: T) -> u64 {
        if value.is_zero() && !self.signed_zeros { 0 } else { value.key() }
    }

    fn keys<T: Value>(&self, buffer: Buffer<T>) -> Buffer<u64> {
        let Buffer { shape, strides, offset, data } = buffer;
        Buffer { shape, strides, offset, data: data.into_iter().map(|x| self.key(x)).collect() }
    }

    /// `None` if the tree has more than one right answer.
    fn check<T: Value>(&mut self, tree: Tree<T>) -> Option<Report> {
        let Tree { expr, model } = self.exact.then_some(tree)?;
        assert_eq!(expr.shape(), model.shape);
        if !model.data.is_empty() {
            let (k, columns) =
                (self.dice.below(model.data.len()), model.shape.last().unwrap_or(&1));
            let (actual, wanted) = (expr.plan().eval(k / columns, k % columns), model.data[k]);
            assert!(
                self.key(actual) == self.key(wanted),
                "eval: {actual:?}, not {wanted:?}, at {k}"
            );
        }
        let (tuning, way) = (self.tuning(), self.dice.pick(WAYS));
        let mut placement = self.dice.placement(model.shape.len());
        if self.wide && !self.dice.one_in(4) {
            placement = Placement { lead: placement.lead, ..Placement::default() };
        }
        self.note(format_args!("{way:?} to {placement:?} with {tuning:?}"));

        let old = Model::<T>::random(&model.shape, 1 << 21);
        let mut actual = Buffer::of(&old, &placement);
        let mut dst = actual.view_mut();
        let ((), report) = match way {
            Way::Assign => tuning.scope(|| dst.assign(expr)),
            Way::Update => tuning.scope(|| dst -= expr),
            Way::Prepared => tuning
                .scope(|| Prepared::new(&dst, expr).unwrap().try_assign(&mut dst, expr).unwrap()),
            Way::ToTensor => {
                let (tensor, report) = tuning.scope(|| expr.to_tensor());
                let result = Model { shape: tensor.shape().to_vec(), data: tensor.into_vec() };
                assert_eq!(result.shape, model.shape);
                actual = Buffer::of(&result, &placement);
                ((), report)
            }
            #[cfg(feature = "rayon")]
            Way::Threads(count) => {
                pool(count).install(|| tuning.threads_from(0).scope(|| dst.par_assign(expr)))
            }
        };
        let expected = match way {
            Way::Update => old.zip(&model, T::minus),
            _ => model,
        };
        self.keys(actual).assert_same(&self.keys(Buffer::of(&expected, &placement)), &way);
        Some(report)
    }

    fn grow_and_check<T: Value>(&mut self) -> Option<Report> {
        (self.exact, self.signed_zeros, self.earlier) = (true, true, Vec::new());
        let depth = if self.wide { 0 } else { self.dice.pick(&[0, 1, 1, 1, 2, 2, 2, 3, 4]) };
        match self.dice.below(if self.wide { 4 } else { 5 }) {
            0 => {
                let tree = self.mixed::<T>(depth.min(2));
                self.check(tree)
            }
            1 => {
                let tree = self.layered::<T>(depth.min(1));
                self.check(tree)
            }
            4 => {
                let tree = self.shared::<T>(depth.min(2));
                self.check(tree)
            }
            _ => {
                let tree = self.any::<T>(depth);
                self.check(tree)
            }
        }
    }
}

/// The paths that a seed's tree took. Or, if it failed and `described`, how it was made.
fn run(seed: u64, described: bool) -> Result<Report, Vec<String>> {
    // SAFETY: the tree is checked and dropped within the call below.
    let mut grower = unsafe { Grower::new(seed) };
    grower.recipe = described.then(Vec::new);
    let checks: [fn(&mut Grower) -> Option<Report>; 6] = [
        Grower::grow_and_check::<u8>,
        Grower::grow_and_check::<u16>,
        Grower::grow_and_check::<u32>,
        Grower::grow_and_check::<u64>,
        Grower::grow_and_check::<f32>,
        Grower::grow_and_check::<f64>,
    ];
    let check = grower.dice.pick(&checks);
    catch_unwind(AssertUnwindSafe(|| repeat_with(|| check(&mut grower)).flatten().next().unwrap()))
        .map_err(|_| grower.recipe.take().unwrap_or_default())
}

/// How many of the trees took each path.
fn run_all(seeds: Range<u64>) -> HashMap<Path, u64> {
    let mut counts = HashMap::new();
    for seed in seeds {
        let Ok(report) = run(seed, false) else {
            let recipe = run(seed, true).err().unwrap_or_default().join("\n");
            panic!("seed {seed} fails; AXISFUSE_TREES={seed}..{} runs it alone\n{recipe}", seed + 1)
        };
        for path in PATHS.into_iter().filter(|&path| report.took(path)) {
            *counts.entry(path).or_default() += 1;
        }
    }
    counts
}

#[test]
fn random_trees_match_index_loops() {
    const QUICK: u32 = 30_000;
    let chosen = std::env::var("AXISFUSE_TREES").ok().map(|seeds| {
        let (first, end) = seeds.split_once("..").expect("AXISFUSE_TREES is FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let seeds = chosen.unwrap_or(0..scaled(QUICK).into());
    let thread = std::thread::Builder::new().stack_size(STACK);
    let counts = thread.spawn({
        let seeds = seeds.clone();
        || run_all(seeds)
    });
    let counts = counts.unwrap().join().unwrap();
    println!("seeds {seeds:?} took {counts:?}");

    // The generator must keep reaching the engine's paths.
    let vectors = Isa::available().count() > 1;
    let expected = |path: &Path| match path {
        Path::Transposed | Path::Shuffled | Path::Swept => vectors,
        Path::Threaded => cfg!(feature = "rayon"),
        _ => true,
    };
    if seeds.end - seeds.start >= QUICK.into() {
        let missed: Vec<_> =
            PATHS.into_iter().filter(|path| expected(path) && !counts.contains_key(path)).collect();
        assert!(missed.is_empty(), "no tree took {missed:?}");
    }
}

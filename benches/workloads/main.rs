//! Fused work on one thread, against the same work in steps, memcpy, loops by hand and compilers.
//!
//! ```sh
//! cargo bench --features matrixmultiply --bench workloads -- [FILTER] [--compilers PYTHON]
//! ```
//!
//! `FILTER` selects the cases whose names contain it, such as `cliffs/` or `softmax`. `PYTHON` is an
//! interpreter that has `jax` and `torch`. Every answer is checked, and times are in milliseconds.

mod answers;
mod cliffs;
mod compilers;
mod hand;
mod images;
mod mixes;
mod race;
mod rivals;
mod stencils;
mod table;
mod transformer;
mod workloads;

use std::process::exit;

use table::{Column::*, Table};

#[derive(Default)]
struct Options {
    filter: String,
    python: Option<String>,
}

impl Options {
    fn parse(mut arguments: impl Iterator<Item = String>) -> Option<Self> {
        let mut options = Self::default();
        while let Some(argument) = arguments.next() {
            match argument.as_str() {
                "--compilers" => options.python = Some(arguments.next()?),
                _ if argument.starts_with('-') || !options.filter.is_empty() => return None,
                _ => options.filter = argument,
            }
        }
        Some(options)
    }

    fn select<C: Copy>(
        &self,
        section: &str,
        cases: &[(&'static str, C)],
    ) -> Vec<(&'static str, C)> {
        let wanted = |name| format!("{section}/{name}").contains(&self.filter);
        cases.iter().copied().filter(|&(name, _)| wanted(name)).collect()
    }
}

/// Each section returns how many cases it ran.
fn run_workloads(options: &Options) -> usize {
    let cases = options.select("workloads", workloads::ALL);
    let columns =
        [Time("fused"), Time("steps"), Time("floor"), Ratio("steps/fused"), Ratio("floor/fused")];
    let (mut table, mut ours) = (Table::new("workloads", columns), Vec::new());
    for (name, run) in &cases {
        let [fused, steps, floor] = run();
        table.row(name, [fused, steps, floor, steps / fused, floor / fused]);
        ours.push(fused);
    }
    table.geometric_means();

    if let Some(python) = options.python.as_ref().filter(|_| !cases.is_empty()) {
        let names: Vec<_> = cases.iter().map(|&(name, _)| name).collect();
        let theirs = compilers::times(python, &names).unwrap_or_else(|error| fail(&error));
        let columns = [Time("fused"), Time("XLA"), Time("torch"), Ratio("faster/fused")];
        let mut table = Table::new("compilers", columns);
        for ((name, fused), [xla, torch]) in names.iter().zip(ours).zip(theirs) {
            table.row(name, [fused, xla, torch, xla.min(torch) / fused]);
        }
        table.geometric_means();
    }
    cases.len()
}

fn run_cliffs(options: &Options) -> usize {
    let mut cases = options.select("cliffs", cliffs::ALL);
    if options.filter.contains("five") {
        cases.extend(options.select("cliffs", &[cliffs::FIVE_POOLS]));
    }
    let mut table = Table::new("cliffs", [Time("fused"), Time("steps"), Ratio("steps/fused")]);
    for (name, run) in &cases {
        let [fused, steps] = run();
        table.row(name, [fused, steps, steps / fused]);
    }
    cases.len()
}

fn run_rivals(options: &Options) -> usize {
    let cases = options.select("rivals", rivals::ALL);
    let mut table = Table::new("rivals", [Time("ours"), Time("rival"), Ratio("rival/ours")]);
    for (name, run) in &cases {
        let [ours, rival] = run();
        table.row(name, [ours, rival, rival / ours]);
    }
    cases.len()
}

fn run_mixes(options: &Options) -> usize {
    let cases = options.select("mixes", mixes::ALL);
    let columns = ["4-64 KiB", "to 128 KiB", "to 2 MiB", "to 16 MiB", "to 64 MiB"].map(Ratio);
    let mut table = Table::new("mixes, steps/fused", columns);
    for &(name, form) in &cases {
        table.row(name, mixes::SIZES.map(|size| mixes::speed(form, size)));
    }
    table.geometric_means();
    cases.len()
}

fn fail(message: &str) -> ! {
    eprintln!("{message}");
    exit(2)
}

fn main() {
    // Cargo adds `--bench`.
    let arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let options = Options::parse(arguments)
        .unwrap_or_else(|| fail("usage: workloads [FILTER] [--compilers PYTHON]"));
    if [run_workloads, run_cliffs, run_rivals, run_mixes].map(|run| run(&options)) == [0; 4] {
        fail(&format!("no case has {:?} in its name", options.filter));
    }
}

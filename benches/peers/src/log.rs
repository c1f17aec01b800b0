//! Prints a line for each case and the means at the end, and saves the raw results.

use crate::Result;
use crate::cases::{Case, Layout, join};
use crate::contender::Role;
use crate::options::Options;
use crate::race::{Answer, Outcome, best_peer};
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs::File;
use std::io::{self, Write};

const COLUMNS: &str =
    "table\tcase\ttype\tshape\tperm\tbytes\tcontender\trole\tanswer\trounds\tseconds";

pub struct Log {
    file: Box<dyn Write>,
    /// For each table and rival, axisfuse's speed over the rival's on each case.
    ratios: BTreeMap<(&'static str, &'static str), Vec<(f64, &'static str)>>,
    cases: usize,
    wrong: Vec<String>,
}

impl Log {
    pub fn new(options: &Options) -> Result<Self> {
        let mut file: Box<dyn Write> = match &options.out {
            Some(path) => Box::new(
                File::create(path).map_err(|error| format!("{}: {error}", path.display()))?,
            ),
            None => Box::new(io::sink()),
        };
        writeln!(file, "{COLUMNS}")?;
        Ok(Self { file, ratios: BTreeMap::new(), cases: 0, wrong: Vec::new() })
    }

    /// Records a fact about the run, such as a version.
    pub fn note(&mut self, key: &str, value: &str) -> io::Result<()> {
        if key == "isa" {
            println!("instruction set: {value}; ratios are axisfuse's speed over the other's");
        }
        writeln!(self.file, "#{key}\t{value}")
    }

    pub fn record(&mut self, case: &Case, outcomes: &[Outcome]) -> io::Result<()> {
        self.cases += 1;
        let (shape, perm) = (join(&case.layout.shape), join(&case.layout.perm));
        let Case { table, name, element, .. } = case;
        for outcome in outcomes {
            writeln!(
                self.file,
                "{table}\t{name}\t{element}\t{shape}\t{perm}\t{}\t{}\t{}\t{}\t{}\t{:e}",
                case.bytes(),
                outcome.name,
                word(outcome.role),
                word(outcome.answer),
                outcome.rounds,
                outcome.seconds,
            )?;
            if outcome.answer == Answer::Wrong {
                println!("WRONG ANSWER from {} on {}", outcome.name, case.label());
                if outcome.role != Role::Peer {
                    self.wrong.push(case.label());
                }
            }
        }
        self.print(case, outcomes);
        Ok(())
    }

    fn print(&mut self, case: &Case, outcomes: &[Outcome]) {
        print!("{:<30}", case.label());
        let Some(subject) = outcomes.iter().find(|outcome| outcome.role == Role::Subject) else {
            for outcome in outcomes {
                print!("  {} {}", outcome.name, duration(outcome.seconds));
            }
            return println!();
        };
        print!("{:>10}", duration(subject.seconds));
        let baselines = outcomes.iter().filter(|outcome| outcome.role == Role::Baseline);
        let rivals = baselines.map(|baseline| (baseline.name, baseline));
        for (title, rival) in rivals.chain(best_peer(outcomes).map(|peer| ("best peer", peer))) {
            let ratio = rival.seconds / subject.seconds;
            self.ratios.entry((case.table, title)).or_default().push((ratio, case.name));
            print!("  {title} {ratio:5.2}");
            if rival.role == Role::Peer {
                print!(" {:<13}{:6}", rival.name, if ratio < 0.95 { "BEHIND" } else { "" });
            }
        }
        let Layout { shape, perm } = &case.layout;
        let arrow = if perm.is_empty() { "" } else { " -> " };
        println!("  {} {}{arrow}{}", case.element, join(shape), join(perm));
    }

    /// Prints the means. A peer's wrong answer is only reported; any other fails the run.
    pub fn finish(self) -> Result<()> {
        for ((table, rival), ratios) in &self.ratios {
            let logs: f64 = ratios.iter().map(|(ratio, _)| ratio.ln()).sum();
            let mean = (logs / ratios.len() as f64).exp();
            if let Some((worst, name)) = ratios.iter().min_by(|a, b| a.0.total_cmp(&b.0)) {
                println!(
                    "{table} against {rival}: geometric mean {mean:.3} of {} cases, worst {worst:.2} ({name})",
                    ratios.len()
                );
            }
        }
        if self.cases == 0 {
            return Err("no case matches the filter".into());
        }
        if !self.wrong.is_empty() {
            return Err(format!("wrong answers on {}", self.wrong.join(", ")).into());
        }
        Ok(())
    }
}

/// A variant's name as the results spell it.
pub fn word(variant: impl Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..1e-6 => format!("{:.1} ns", seconds * 1e9),
        1e-6..1e-3 => format!("{:.1} µs", seconds * 1e6),
        _ => format!("{:.2} ms", seconds * 1e3),
    }
}

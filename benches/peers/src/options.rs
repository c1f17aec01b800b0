//! The command line.

use crate::Result;
use std::path::PathBuf;

pub const USAGE: &str = "\
usage: axisfuse-peers permute|accumulate|fused|image|windows [options]

  --threads N     threads for each contender (permute only; default 1)
  --only A,B      these contenders only: axisfuse, axisfuse-serial, memcpy, unpermuted, hptt,
                  strided-perm, ndarray, transpose, eigen, libyuv, numpy, torch, hand, hand-clamped,
                  eigen-slices, torch-slices
  --filter A,B    cases whose table/name contains one of these
  --every K       every Kth case of each table
  --rounds N      timed rounds, of which the best counts (default 5)
  --no-check      do not check the answers
  --out FILE      save the raw results

AXISFUSE_ISA caps the instruction set. PYTHON names the interpreter for NumPy and PyTorch.";

const CONTENDERS: [&str; 16] = [
    "axisfuse",
    "axisfuse-serial",
    "memcpy",
    "unpermuted",
    "hptt",
    "strided-perm",
    "ndarray",
    "transpose",
    "libyuv",
    "eigen",
    "numpy",
    "torch",
    "hand",
    "hand-clamped",
    "eigen-slices",
    "torch-slices",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Suite {
    Permute,
    Accumulate,
    Fused,
    Image,
    Windows,
}

pub struct Options {
    pub suite: Suite,
    pub threads: usize,
    pub every: usize,
    pub rounds: usize,
    pub check: bool,
    pub out: Option<PathBuf>,
    only: Vec<String>,
    filters: Vec<String>,
}

impl Options {
    pub fn parse(arguments: &[String]) -> Result<Self> {
        let mut words = arguments.iter().map(String::as_str);
        let suite = match words.next().ok_or("name a suite")? {
            "permute" => Suite::Permute,
            "accumulate" => Suite::Accumulate,
            "fused" => Suite::Fused,
            "image" => Suite::Image,
            "windows" => Suite::Windows,
            other => return Err(format!("no suite is called {other}").into()),
        };
        let mut options = Self {
            suite,
            threads: 1,
            every: 1,
            rounds: 5,
            check: true,
            out: None,
            only: Vec::new(),
            filters: Vec::new(),
        };
        while let Some(flag) = words.next() {
            let mut value = || words.next().ok_or(format!("{flag} needs a value"));
            let count = |text: &str| match text.parse() {
                Ok(0) | Err(_) => Err(format!("{flag} needs a positive number, not {text}")),
                Ok(count) => Ok(count),
            };
            let list = |text: &str| text.split(',').map(String::from).collect();
            match flag {
                "--threads" => options.threads = count(value()?)?,
                "--every" => options.every = count(value()?)?,
                "--rounds" => options.rounds = count(value()?)?,
                "--only" => options.only = list(value()?),
                "--filter" => options.filters = list(value()?),
                "--out" => options.out = Some(value()?.into()),
                "--no-check" => options.check = false,
                _ => return Err(format!("unknown option {flag}").into()),
            }
        }
        if let Some(name) = options.only.iter().find(|name| !CONTENDERS.contains(&name.as_str())) {
            return Err(format!("no contender is called {name}").into());
        }
        if options.threads > 1 && suite != Suite::Permute {
            return Err("only the permute suite takes --threads".into());
        }
        Ok(options)
    }

    pub fn wants_contender(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|wanted| wanted == name)
    }

    pub fn wants_case(&self, label: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| label.contains(filter))
    }
}

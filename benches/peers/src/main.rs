//! Times axisfuse beside its peers. A suite turns each case into contenders, `race` checks and
//! times them on the same buffers, and `log` prints and saves the outcome.

mod buffers;
mod cases;
mod contender;
mod log;
mod machine;
mod options;
mod peers;
mod race;
mod reference;
mod subject;
mod suites;

use options::{Options, Suite, USAGE};
use std::process::ExitCode;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if arguments.iter().any(|word| word == "--help") {
        println!("{USAGE}");
        return ExitCode::SUCCESS;
    }
    match run(&arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &[String]) -> Result<()> {
    let options = Options::parse(arguments).map_err(|error| format!("{error}\n\n{USAGE}"))?;
    rayon::ThreadPoolBuilder::new().num_threads(options.threads).build_global()?;
    let mut log = log::Log::new(&options)?;
    for (key, value) in machine::describe(&options) {
        log.note(key, &value)?;
    }
    match options.suite {
        Suite::Permute => suites::permute::run(&options, &mut log)?,
        Suite::Accumulate => suites::accumulate::run(&options, &mut log)?,
        Suite::Fused => suites::fused::run(&options, &mut log)?,
        Suite::Image => suites::image::run(&options, &mut log)?,
        Suite::Windows => suites::windows::run(&options, &mut log)?,
    }
    log.finish()
}

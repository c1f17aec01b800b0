//! What a reader needs to know about a run: the hardware, the settings and the versions.

use crate::{log::word, options::Options, subject};

pub fn describe(options: &Options) -> Vec<(&'static str, String)> {
    let mut facts = vec![
        ("suite", word(options.suite)),
        ("threads", options.threads.to_string()),
        ("rounds", options.rounds.to_string()),
        ("cpu", cpu().unwrap_or("an unknown CPU".into())),
        ("isa", subject::isa()),
        ("version rustc", env!("RUSTC_VERSION").into()),
        ("version ndarray", locked_version("ndarray")),
        ("version strided-perm", locked_version("strided-perm")),
        ("version transpose", locked_version("transpose")),
    ];
    if cfg!(feature = "hptt") {
        facts.push(("version hptt", locked_version("hptt")));
    }
    #[cfg(feature = "eigen")]
    facts.push(("version Eigen", crate::peers::eigen::version()));
    facts
}

fn cpu() -> Option<String> {
    let info = std::fs::read_to_string("/proc/cpuinfo").ok()?;
    let field = |name: &str| {
        let mut fields = info.lines().filter_map(|line| line.split_once(':'));
        Some(fields.find(|(key, _)| key.trim() == name)?.1.trim())
    };
    // Virtual machines often hide the product name, but not these numbers.
    let (name, family, model) = (field("model name")?, field("cpu family")?, field("model")?);
    Some(format!("{name} (family {family}, model {model})"))
}

fn locked_version(package: &str) -> String {
    let heading = format!("name = \"{package}\"");
    let mut lines = include_str!("../Cargo.lock").lines().skip_while(|line| *line != heading);
    let version = lines.nth(1).and_then(|line| line.split('"').nth(1));
    version.unwrap_or("unknown").into()
}

//! NumPy and PyTorch, in a child process that times itself. scripts/worker.py has the protocol.

use crate::Result;
use crate::cases::{Case, join};
use crate::contender::{Batch, Contender, Role};
use crate::log::{Log, word};
use crate::suites::windows::{Task, Work};
use std::cell::RefCell;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

pub struct Python {
    child: Child,
    pipes: RefCell<(ChildStdin, BufReader<ChildStdout>)>,
    /// The libraries that could be imported, with their versions.
    libraries: Vec<(&'static str, String)>,
}

/// Starts a worker if any library is wanted and Python runs, and notes the versions.
pub fn start(
    wanted: &[&'static str],
    source: &[u8],
    threads: usize,
    log: &mut Log,
) -> Result<Option<Python>> {
    if wanted.is_empty() {
        return Ok(None);
    }
    let python = Python::start(wanted, source, threads)
        .inspect_err(|error| eprintln!("skipping the Python peers (set PYTHON): {error}"))
        .ok();
    for (library, version) in python.iter().flat_map(|python| &python.libraries) {
        log.note(&format!("version {library}"), version)?;
    }
    Ok(python)
}

impl Python {
    /// Starts the worker and gives it a copy of the source buffer.
    fn start(wanted: &[&'static str], source: &[u8], threads: usize) -> Result<Self> {
        let mut child = Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()))
            .args(["-c", include_str!("../../scripts/worker.py")])
            .args([source.len().to_string(), threads.to_string()])
            .args(wanted)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let input = child.stdin.take().expect("piped above");
        let output = BufReader::new(child.stdout.take().expect("piped above"));
        let mut python =
            Self { child, pipes: RefCell::new((input, output)), libraries: Vec::new() };
        let (input, output) = python.pipes.get_mut();
        for &library in wanted {
            match read_line(output)?.as_str() {
                "missing" => eprintln!("skipping {library}: Python cannot import it"),
                version => python.libraries.push((library, version.into())),
            }
        }
        input.write_all(source)?;
        Ok(python)
    }

    pub fn contenders<'a>(&'a self, case: &'a Case) -> impl Iterator<Item = Contender<'a>> {
        self.libraries.iter().map(move |&(library, _)| {
            let job = format!(
                "permute {} {} {} {},{}",
                case.element_size(),
                join(&case.layout.shape),
                join(&case.layout.perm),
                case.src_offset,
                case.dst_offset,
            );
            self.contender(library, library, job)
        })
    }

    /// PyTorch by its own operation, and by shifted slices.
    pub fn window_contenders(&self, task: Task) -> Vec<Contender<'_>> {
        let mut ways = vec![("torch", "operation"), ("torch-slices", "slices")];
        // `unfold` only makes columns whose channels come first.
        ways.retain(|&(_, way)| way == "slices" || task.work != Work::Columns || task.depth == 1);
        ways.retain(|_| self.libraries.iter().any(|&(library, _)| library == "torch"));
        let job = |way| format!("windows {way} {} {}", word(task.work), join(&task.numbers()));
        ways.into_iter().map(|(name, way)| self.contender(name, "torch", job(way))).collect()
    }

    fn contender(&self, name: &'static str, library: &'static str, job: String) -> Contender<'_> {
        Contender::new(name, Role::Peer, move |dst: &mut [u8], batch| {
            self.request(library, &job, dst, batch).expect("the Python worker failed")
        })
    }

    fn request(&self, library: &str, job: &str, dst: &mut [u8], batch: Batch) -> Result<Duration> {
        let (input, output) = &mut *self.pipes.borrow_mut();
        let request = format!("{library} {} {} {job}\n", batch.calls, u8::from(batch.checked));
        input.write_all(request.as_bytes())?;
        let nanoseconds = read_line(output)?.parse()?;
        if batch.checked {
            output.read_exact(dst)?;
        }
        Ok(Duration::from_nanos(nanoseconds))
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        // Both fail only if the worker has gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn read_line(output: &mut impl BufRead) -> Result<String> {
    Ok(output.lines().next().ok_or("the worker has stopped")??)
}

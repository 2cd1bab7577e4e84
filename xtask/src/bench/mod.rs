//! Benchmarks the release build against other servers (*peers*), and reports whether each target is met.

mod figure;
mod host;
mod peers;
mod rows;
mod server;
mod wrk;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};
use tempfile::TempDir;

use self::figure::Figure;
use self::host::Launch;
use crate::cargo::{self, Profile};

const PROGRAMS: [&str; 5] = ["agentwire", "agentwire-conformance", "openbot-cli", "agent_cron", "bare-axum"];

#[derive(clap::Args)]
pub struct Options {
    /// The rows to measure; all by default.
    #[arg(value_name = "ROW", value_parser = names())]
    only: Vec<String>,
    /// Another host to compare with, as a command like that of the suite's --spawn. The host must play scripts.
    #[arg(long, value_name = "COMMAND")]
    other_host: Option<Launch>,
}

fn names() -> PossibleValuesParser {
    rows::ALL.iter().map(|row| PossibleValue::new(row.name).help(row.summary)).into()
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let bench = Bench { other_host: options.other_host.clone() };
    let wanted = |name: &str| options.only.is_empty() || options.only.iter().any(|only| only == name);
    // Build first, before printing the table and reading the machine's load.
    if options.only != ["first_command"] {
        program(PROGRAMS[0])?;
    }
    println!("{}\n\n{}", machine()?, Figure::HEADER);
    let mut missed = Vec::new();
    for row in rows::ALL.iter().filter(|row| wanted(row.name)) {
        let figures = (row.measure)(&bench).inspect_err(|error| eprintln!("cannot measure {}: {error:#}", row.name));
        figures.iter().flatten().for_each(|figure| println!("{figure}"));
        if !figures.is_ok_and(|figures| figures.iter().all(|figure| figure.holds() != Some(false))) {
            missed.push(row.name);
        }
    }
    ensure!(missed.is_empty(), "to repeat what missed its target or failed: cargo xtask bench {}", missed.join(" "));
    Ok(ExitCode::SUCCESS)
}

fn machine() -> Result<String> {
    let wanted =
        RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()).with_memory(MemoryRefreshKind::everything());
    let system = System::new_with_specifics(wanted)?;
    Ok(format!(
        "{} × {}, {} GiB, {}, load {:.2}",
        system.cpus().len(),
        system.cpus().first().map_or("CPU", |cpu| cpu.brand()),
        system.total_memory() >> 30,
        System::long_os_version().unwrap_or_default(),
        System::load_average()?.one,
    ))
}

/// What the rows share.
pub struct Bench {
    other_host: Option<Launch>,
}

impl Bench {
    /// Measures the other host, if there is one.
    fn on_other_host<T>(&self, measure: impl FnOnce(&Launch) -> Result<T>) -> Result<Option<T>> {
        self.other_host.as_ref().map(measure).transpose().context("on the other host")
    }
}

/// One of [`PROGRAMS`], built for release. They are built together, so that no build runs between two measurements.
fn program(name: &str) -> Result<&'static Path> {
    static BUILT: OnceLock<[PathBuf; PROGRAMS.len()]> = OnceLock::new();
    let built = match BUILT.get() {
        Some(built) => built,
        None => cargo::build(Profile::Release, PROGRAMS).map(|built| BUILT.get_or_init(|| built))?,
    };
    Ok(&built[PROGRAMS.iter().position(|known| *known == name).expect("it is one of ours")])
}

/// A new folder under `target/`. The system's temporary folder may be in memory, where a flush costs nothing.
fn scratch() -> Result<TempDir> {
    let parent = crate::root().join("target").join("bench");
    std::fs::create_dir_all(&parent)?;
    Ok(tempfile::tempdir_in(parent)?)
}

/// How many milliseconds `work` takes.
fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    let result = work()?;
    let taken = start.elapsed();
    // Drop the result after the timing, so that stopping a returned server is not measured.
    drop(result);
    Ok(taken.as_secs_f64() * 1e3)
}

fn median_of(times: usize, mut measure: impl FnMut() -> Result<f64>) -> Result<f64> {
    (0..times).map(|_| measure()).collect::<Result<_>>().map(median)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// A name that this process has not used yet.
fn fresh_name() -> String {
    static USED: AtomicUsize = AtomicUsize::new(0);
    format!("bench-{}", USED.fetch_add(1, Ordering::Relaxed))
}

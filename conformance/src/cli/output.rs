//! The flags that say how a report is judged and where it goes.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::report::{Baseline, Report};

type Render = fn(&Report) -> String;

#[derive(Args)]
#[command(next_help_heading = "The report")]
pub struct OutputFlags {
    /// Treat a broken `should` as a failure.
    #[arg(long)]
    pub strict: bool,
    /// Fail if anything is skipped, even one part of a requirement that otherwise passes.
    #[arg(long)]
    no_skips: bool,
    /// A file of known failures and skips. The run fails if one of them now passes, or if there is a new skip.
    #[arg(long, value_name = "FILE", value_parser = super::path())]
    baseline: Option<PathBuf>,
    /// Write this run's failures and skips as a baseline, and use it for this run.
    #[arg(long, value_name = "FILE", value_parser = super::path(), conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
    /// Print a line for every requirement, not just for every section.
    #[arg(short, long)]
    verbose: bool,
    /// Write the report as JSON; `-` is standard output.
    #[arg(long, value_name = "FILE", value_parser = super::path())]
    json: Option<PathBuf>,
    /// Write the report as JUnit XML.
    #[arg(long, value_name = "FILE", value_parser = super::path())]
    junit: Option<PathBuf>,
    /// Write the report as one HTML page.
    #[arg(long, value_name = "FILE", value_parser = super::path())]
    html: Option<PathBuf>,
}

impl OutputFlags {
    /// Prepares the output before the run. It removes the previous reports, so that none is mistaken for this run's. It
    /// also reads the baseline, or verifies that it can be written, so that a mistake there does not waste a run.
    pub fn prepare(&self, is_known_id: impl Fn(&str) -> bool) -> Result<Option<Baseline>> {
        for path in [&self.json, &self.junit, &self.html].into_iter().flatten().filter(|path| path.is_file()) {
            // A link may be `/dev/stdout`, so keep the link and empty its target.
            let cleared = if path.is_symlink() { fs::write(path, "") } else { fs::remove_file(path) };
            cleared.or_else(|_| fs::write(path, "")).with_context(|| format!("cannot write {}", path.display()))?;
        }
        if let Some(path) = self.write_baseline.as_deref().filter(|path| !is_standard_output(path)) {
            try_to_write(path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        let parse = |text: &str| {
            let baseline: Baseline = text.parse()?;
            let unknown = baseline.ids().find(|id| !is_known_id(id)).map(str::to_owned);
            unknown.map_or(Ok(baseline), |id| Err(anyhow::anyhow!("there is no requirement `{id}`")))
        };
        self.baseline.as_deref().map(|path| super::read(path, parse)).transpose()
    }

    /// Applies the baseline, writes the report in every requested form, and returns the exit code.
    pub fn deliver(&self, mut report: Report, mut baseline: Option<Baseline>) -> Result<ExitCode> {
        let new_baseline = self.write_baseline.clone().filter(|_| report.has_run());
        if new_baseline.is_some() {
            baseline = Some(report.baseline().parse()?);
        }
        if let Some(baseline) = &baseline {
            report.compare_with(baseline);
        }
        if self.no_skips {
            report.forbid_skips();
        }

        let files: [(_, Render); 4] = [
            (&self.json, Report::json),
            (&self.junit, Report::junit),
            (&self.html, Report::html),
            (&new_baseline, Report::baseline),
        ];
        let text = if self.verbose { report.terminal_in_full() } else { report.terminal() };
        if files.iter().any(|(path, _)| path.as_deref().is_some_and(is_standard_output)) {
            anstream::eprint!("{text}{}", annotations(&report));
        } else {
            super::print(&(text + &annotations(&report)));
        }
        // If one file cannot be written, the others are still written.
        let written = files.map(|(path, render)| path.as_deref().map_or(Ok(()), |path| write(path, &render(&report))));
        written.into_iter().chain([summarise_job(&report)]).collect::<Result<()>>()?;
        ensure!(!report.results.is_empty(), "nothing ran, since this host does not serve the API that was asked for");
        ensure!(report.has_run(), "nothing ran; each skip above says what it needs");
        Ok(if report.is_success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-")
}

/// Verifies that a file can be written, without changing it.
fn try_to_write(path: &Path) -> std::io::Result<()> {
    let was_there = path.symlink_metadata().is_ok();
    fs::create_dir_all(path.with_file_name(""))?;
    fs::OpenOptions::new().create(true).append(true).open(path)?;
    if was_there { Ok(()) } else { fs::remove_file(path) }
}

pub fn write(path: &Path, text: &str) -> Result<()> {
    if is_standard_output(path) {
        super::print(text);
        return Ok(());
    }
    let written = fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}

fn annotations(report: &Report) -> String {
    let is_on_github = env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true");
    if is_on_github { report.github_annotations() } else { String::new() }
}

fn summarise_job(report: &Report) -> Result<()> {
    if let Some(path) = env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) {
        let summary = fs::OpenOptions::new().create(true).append(true).open(path);
        summary
            .and_then(|mut file| file.write_all(report.github_summary().as_bytes()))
            .context("cannot write the job summary")?;
    }
    Ok(())
}

//! `run` and `replay`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use agentwire_spec::Requirement;
use anyhow::Result;
use clap::Args;

use super::output::OutputFlags;
use super::subject::{SubjectFlags, span};
use crate::Options;
use crate::report::Finding;

#[derive(Args)]
pub struct Run {
    /// Check only these requirements: an id, a part of one, or a pattern such as 'openbot.guard.*'. May be repeated.
    #[arg(long, value_name = "PATTERN", conflicts_with = "write_baseline")]
    only: Vec<String>,
    /// The seed of the generated cases. The same seed gives the same cases.
    #[arg(long, value_name = "N", default_value_t = Options::default().seed)]
    seed: u64,
    /// Scales the number of generated cases of each property.
    #[arg(long, value_name = "N", default_value_t = Options::default().cases)]
    cases: NonZeroUsize,
    /// How long a scripted task stays silent. Use more than the host's heartbeat and idle timeouts, such as 35s.
    #[arg(long, value_name = "T", value_parser = span, default_value_t = Options::default().silence.into())]
    silence: humantime::Duration,
    /// Where the steps of a generated failure are saved, for `replay`.
    #[arg(long, value_name = "DIR", value_parser = super::path(), default_value = "agentwire-failures")]
    failures: PathBuf,
    #[command(flatten)]
    subject: SubjectFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Run {
    pub async fn execute(self) -> Result<ExitCode> {
        let Self { only, seed, cases, silence, failures, subject, output } = self;
        let options =
            || Ok(Options { only, seed, cases, silence: *silence, failures: Some(failures), ..subject.options()? });
        execute(&subject, &output, options, None).await
    }
}

#[derive(Args)]
pub struct Replay {
    /// The file that a failed run saved.
    #[arg(value_parser = super::path())]
    file: PathBuf,
    #[command(flatten)]
    subject: SubjectFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Replay {
    pub async fn execute(self) -> Result<ExitCode> {
        let options = || Ok(Options { replay: Some(super::read(&self.file, str::parse)?), ..self.subject.options()? });
        execute(&self.subject, &self.output, options, Some(self.file.display().to_string())).await
    }
}

async fn execute(
    subject: &SubjectFlags,
    output: &OutputFlags,
    options: impl FnOnce() -> Result<Options>,
    replayed: Option<String>,
) -> Result<ExitCode> {
    let baseline = output.prepare(|id| Requirement::find(id).is_some())?;
    let options = Options { strict: output.strict, ..options()? };
    let mut report = crate::run(subject.subject()?, options.clone()).await?;
    for finding in report.results.iter_mut().flat_map(|verdict| &mut verdict.findings) {
        finding.replay = finding.replay.take().or(replayed.clone());
        finding.repeat = Some(repeat(finding, subject, &options));
        finding.needs_fresh_host = subject.uses_up_the_host();
    }
    output.deliver(report, baseline)
}

/// The command that reproduces a finding.
fn repeat(finding: &Finding, subject: &SubjectFlags, options: &Options) -> String {
    let mut words = vec![super::program()];
    if let Some(file) = &finding.replay {
        words.extend(["replay".into(), file.clone()]);
    } else {
        words.push("run".into());
        words.extend(finding.only.iter().flat_map(|id| ["--only".into(), id.clone()]));
        let usual = Options::default();
        if (options.seed, options.cases) != (usual.seed, usual.cases) {
            words.extend(["--seed".into(), options.seed.to_string(), "--cases".into(), options.cases.to_string()]);
        }
        if options.silence != usual.silence {
            words.extend(["--silence".into(), humantime::format_duration(options.silence).to_string()]);
        }
    }
    words.extend(options.strict.then(|| "--strict".to_owned()));
    shell_words::join(words.into_iter().chain(subject.words()))
}

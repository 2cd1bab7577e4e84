//! `client`.

use std::process::ExitCode;

use agentwire_spec::Api;
use anyhow::Result;
use clap::{ArgGroup, Args};
use humantime::{Duration, format_duration};

use super::output::OutputFlags;
use super::subject::{span, timeout};
use crate::client::{self, Options};
use crate::wire::Secrets;

#[derive(Args)]
#[command(group = ArgGroup::new("api").required(true))]
pub struct Client {
    /// COMMAND sends the agent Ada (agent-1) a new message and waits. It finds the host through OPENBOT_AUTOMATION_DIR.
    #[arg(long, group = "api")]
    openbot: bool,
    /// COMMAND posts one task. It finds the host through WINCLAW_LOCAL_BASE_URL.
    #[arg(long, group = "api")]
    winclaw: bool,
    /// Run only these scenarios: an id, a part of one, or a pattern with `*`. The first scenario always runs. May be
    /// repeated.
    #[arg(long, value_name = "PATTERN", conflicts_with = "write_baseline")]
    only: Vec<String>,
    /// How long one run of COMMAND may take.
    #[arg(long, value_name = "T", value_parser = timeout, default_value_t = Options::default().timeout.into())]
    timeout: Duration,
    /// How long a WinClaw stream sends nothing in the `silence` scenario; 0s skips that scenario.
    #[arg(long, value_name = "T", value_parser = span, default_value_t = Options::default().silence.into())]
    silence: Duration,
    /// The client, run with no shell. It prints the answer on standard output, and exits with 0 only on success.
    #[arg(last = true, required = true)]
    command: Vec<String>,
    #[command(flatten)]
    output: OutputFlags,
}

impl Client {
    pub async fn execute(self) -> Result<ExitCode> {
        let api = if self.openbot { Api::OpenBot } else { Api::WinClaw };
        let baseline = self.output.prepare(|id| client::ids(api).any(|known| known == id))?;
        let options = Options {
            only: self.only.clone(),
            strict: self.output.strict,
            timeout: *self.timeout,
            silence: *self.silence,
        };
        let mut report = client::run(api, &self.command, options).await?;
        for finding in report.results.iter_mut().flat_map(|verdict| &mut verdict.findings) {
            finding.repeat = Some(self.repeat(api, &finding.only));
        }
        self.output.deliver(report, baseline)
    }

    /// The command that reproduces a finding.
    fn repeat(&self, api: Api, only: &[String]) -> String {
        let usual = Options::default();
        let mut words = vec![super::program(), "client".into(), format!("--{}", api.slug())];
        words.extend(only.iter().flat_map(|id| ["--only".into(), id.clone()]));
        for (flag, time, usual) in
            [("--timeout", *self.timeout, usual.timeout), ("--silence", *self.silence, usual.silence)]
        {
            words.extend([flag.to_owned(), format_duration(time).to_string()].into_iter().filter(|_| time != usual));
        }
        words.extend(self.output.strict.then(|| "--strict".to_owned()));
        words.push("--".into());
        let secrets = Secrets::of_command(&shell_words::join(&self.command));
        shell_words::join(words.into_iter().chain(self.command.iter().map(|word| secrets.mask(word))))
    }
}

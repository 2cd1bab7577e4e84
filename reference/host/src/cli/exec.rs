//! `agentwire exec`

use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::ExitCode;

use agentwire_spec::control::Control;
use anyhow::{Context, Result};

use super::ctl::{TOKEN_VARIABLE, URL_VARIABLE};
use super::host_args::HostArgs;
use super::serve::environment;
use crate::host::Host;
use crate::platform::child::{self, Signals};

// The same exit codes as `env` and `timeout`, so that a failure of the host is not mistaken for a failed test.
const HOST_FAILED: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(clap::Args)]
// Log less by default, because the command shares standard error with the host.
#[command(mut_arg("log", |log| log.default_value("warn")))]
pub struct Exec {
    #[command(flatten)]
    host: HostArgs,
    /// The program to run, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Exec {
    pub async fn run(self) -> ExitCode {
        self.run_with_host().await.unwrap_or_else(|error| {
            eprintln!("agentwire: {error:#}");
            HOST_FAILED.into()
        })
    }

    async fn run_with_host(self) -> Result<ExitCode> {
        let _log = self.host.start_logging()?;
        // From here on, only SIGKILL can end this process before it has cleaned up.
        let signals = Signals::catch().context("cannot catch signals")?;
        let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
        let data_dir = folder.path().join("agentwire");
        let host = Host::start(self.host.options(data_dir.clone())?).await?;

        let ready = host.ready();
        let Control { url, token, .. } = ready.control.clone().expect("the reference has a control API");
        let (program, arguments) = self.command.split_first().expect("the command is required");
        let mut command = child::command(program);
        command.args(arguments).envs(environment(&ready, &data_dir)).env(URL_VARIABLE, url).env(TOKEN_VARIABLE, token);
        let outcome = child::run(command, signals, folder.path()).await;

        host.stop().await;
        Ok(outcome.unwrap_or_else(|error| {
            eprintln!("agentwire: cannot run {}: {error}", program.display());
            if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN }.into()
        }))
    }
}

//! `agentwire serve`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use agentwire_spec::Route;
use agentwire_spec::control::{DATA_DIR_VARIABLE, ReadyLine};
use agentwire_spec::openbot::AUTOMATION_DIR_VARIABLE;
use agentwire_spec::openbot::routes::ListAgents;
use agentwire_spec::winclaw::{BASE_URL_VARIABLE, DEFAULT_PORT};
use agentwire_support::input::expand_home;
use agentwire_support::process::stop_requested;
use anyhow::{Context, Result, anyhow};

use super::DataDirArg;
use super::host_args::HostArgs;
use crate::error::StartError;
use crate::host::Host;
use crate::host::Options;
use crate::platform::Shell;

/// The variable that holds the automation folder in the vendor's examples.
const EXAMPLE_VARIABLE: &str = "OPENBOT_AUTOMATION";

#[derive(clap::Args)]
pub struct Serve {
    #[command(flatten)]
    data_dir: DataDirArg,
    #[command(flatten)]
    host: HostArgs,
    /// The port of WinClaw's API; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = DEFAULT_PORT)]
    winclaw_port: u16,
    /// Where OpenBot's three files go [default: `automation` in the data folder]
    #[arg(long, value_name = "DIR")]
    automation_dir: Option<PathBuf>,
    /// Print only one line of JSON, when the ports are ready
    #[arg(long)]
    json: bool,
}

impl Serve {
    pub async fn run(self) -> Result<ExitCode> {
        let Self { data_dir, host, winclaw_port, automation_dir, json } = self;
        let _log = host.start_logging()?;
        let stop_requested = stop_requested().context("cannot catch signals")?;
        let data_dir = std::path::absolute(data_dir.path()?)?;
        let automation_dir = automation_dir.map(expand_home);
        let options = Options { winclaw_port, automation_dir, ..host.options(data_dir.clone())? };
        let host = Host::start(options).await.map_err(|error| match error {
            StartError::Listen { port, .. } if port != 0 => anyhow!("{error}; choose another with --winclaw-port"),
            error => error.into(),
        })?;
        let announced = announce(&host, &data_dir, json);
        if announced.is_ok() {
            stop_requested.await;
        }
        host.stop().await;
        announced.context("cannot print the host's addresses")?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The variables through which clients and `agentwire ctl` find a host.
pub fn environment(ready: &ReadyLine, data_dir: &Path) -> [(&'static str, String); 4] {
    let automation = ready.automation_dir.clone().unwrap_or_default().display().to_string();
    [
        (AUTOMATION_DIR_VARIABLE, automation.clone()),
        (EXAMPLE_VARIABLE, automation),
        (BASE_URL_VARIABLE, ready.winclaw_url.clone().unwrap_or_default()),
        (DATA_DIR_VARIABLE, data_dir.display().to_string()),
    ]
}

fn announce(host: &Host, data_dir: &Path, json: bool) -> Result<()> {
    let (ready, console) = (&host.ready(), host.console_link());
    let text = if json {
        serde_json::to_string(ready)?
    } else {
        let exports = environment(ready, data_dir).map(|(name, value)| Shell::NATIVE.export(name, &value)).join("\n");
        let first = Shell::NATIVE.openbot_get(EXAMPLE_VARIABLE, ListAgents::INFO.path);
        format!(
            "# agentwire is ready; Ctrl-C stops it. Its console: {console}\n# Paste this into another terminal:\n{exports}\n{first}"
        )
    };
    Ok(writeln!(io::stdout(), "{text}")?)
}

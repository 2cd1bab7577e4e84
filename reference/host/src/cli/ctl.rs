//! `agentwire ctl`

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use agentwire_spec::control::{ACTIONS_PATH, Action, Control, DATA_DIR_VARIABLE};
use agentwire_spec::openbot::{Acknowledgement, ErrorReply};
use agentwire_support::http::loopback_client;
use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::DataDirArg;
use crate::data_dir::CONTROL_FILE;

pub const URL_VARIABLE: &str = "AGENTWIRE_CONTROL_URL";
/// There is no flag for the token, since other users can read a process's arguments.
pub const TOKEN_VARIABLE: &str = "AGENTWIRE_CONTROL_TOKEN";

/// The request timeout, which is long enough to prune a large history.
const TIMEOUT: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
pub struct Ctl {
    #[command(flatten)]
    data_dir: DataDirArg,
    #[command(subcommand)]
    action: Action,
}

impl Ctl {
    pub async fn run(self) -> Result<ExitCode> {
        let (control, location) = find_host(self.data_dir)?;
        let client = loopback_client().timeout(TIMEOUT);
        let url = format!("{}{ACTIONS_PATH}", control.url.trim_end_matches('/'));
        let response = match client.build()?.post(url).bearer_auth(control.token).json(&self.action).send().await {
            Err(error) if error.is_connect() => bail!(not_running(&location)),
            response => response?,
        };
        let status = response.status();
        if !status.is_success() {
            bail!(
                response
                    .json()
                    .await
                    .map_or_else(|_| format!("the host replied {status}"), |ErrorReply { error }| error)
            );
        }
        let reply: Value = response.json().await?;
        if reply != json!(Acknowledgement::OK) {
            let text = reply.as_str().map_or_else(|| format!("{reply:#}"), str::to_owned);
            match writeln!(io::stdout(), "{text}") {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
                written => written?,
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Returns the control API, and a description of its location for error messages. A given data folder has priority over
/// a URL.
fn find_host(data_dir: DataDirArg) -> Result<(Control, String)> {
    if let (None, Ok(url)) = (&data_dir.data_dir, env::var(URL_VARIABLE)) {
        let token = env::var(TOKEN_VARIABLE).with_context(|| format!("{URL_VARIABLE} needs {TOKEN_VARIABLE}"))?;
        return Ok((Control { url: url.clone(), token, actions: Vec::new() }, url));
    }
    let folder = data_dir.path()?;
    let (file, location) = (folder.join(CONTROL_FILE), folder.display().to_string());
    let control = match fs::read(&file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => bail!(not_running(&location)),
        bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
    };
    Ok((control.with_context(|| format!("cannot read {}", file.display()))?, location))
}

fn not_running(location: &str) -> String {
    format!(
        "a host is not running at {location}; start one with `agentwire serve`, or set {DATA_DIR_VARIABLE} to its folder"
    )
}

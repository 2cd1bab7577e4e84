//! The command line.

mod catalogue;
mod client;
mod output;
mod puppet;
mod run;
mod snapshot;
mod spec;
mod subject;

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use agentwire_support::input::{decode_text, expand_home};
use agentwire_support::process::stop_requested;
use anyhow::{Context, Result, ensure};
use clap::Parser;
use clap::builder::{PathBufValueParser, TypedValueParser};

use crate::report::visible;

/// The exit code for wrong usage, a host that cannot be reached, or a run in which nothing ran.
const UNUSABLE: u8 = 2;
/// The size limit of an input file. Any real baseline, target or saved failure is far smaller.
const FILE_BYTES: u64 = 4 << 20;

/// Tests an implementation of OpenBot's Local scripts API or WinClaw's task API.
///
/// Exits with 0 if nothing failed, 1 if something did, and 2 for wrong usage, a host that cannot be reached, or a run
/// in which nothing ran.
#[derive(Parser)]
#[command(name = "agentwire-conformance", version)]
enum Command {
    /// Checks a host against the requirements.
    Run(run::Run),
    /// Replays the saved steps of a failure on a host.
    Replay(run::Replay),
    /// Checks a client: runs a command against mock hosts.
    Client(client::Client),
    /// Plays scripts as an ACP agent or a model endpoint, for a host that cannot play them itself.
    Puppet(puppet::Puppet),
    /// Lists the requirements. `list client` lists the scenarios for clients.
    List(catalogue::List),
    /// Explains a requirement or a scenario for clients: what it requires, why, and how it is checked.
    Explain(catalogue::Explain),
    /// Plays fixed scenarios on a host, and writes the transcripts or shows how they differ from others.
    Snapshot(snapshot::Snapshot),
    /// Writes the OpenAPI documents, JSON Schemas, requirements and limits.
    Spec(spec::Spec),
}

/// Runs the command that this process was given.
pub fn main() -> ExitCode {
    let command = Command::parse();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    // An interruption drops the command, and with it every process that it started.
    let result = runtime.context("cannot start").and_then(|runtime| {
        runtime.block_on(async {
            tokio::select! {
                biased;
                code = stop_requested()? => Ok(ExitCode::from(code)),
                result = command.execute() => result,
            }
        })
    });
    result.unwrap_or_else(|error| {
        // The error may quote text from a host, so control characters are escaped.
        anstream::eprintln!("error: {}", visible(&format!("{error:#}")).replace('\n', "\n  | "));
        ExitCode::from(UNUSABLE)
    })
}

impl Command {
    async fn execute(self) -> Result<ExitCode> {
        match self {
            Command::Run(run) => run.execute().await,
            Command::Replay(replay) => replay.execute().await,
            Command::Client(client) => client.execute().await,
            Command::Puppet(puppet) => puppet.execute().await,
            Command::List(list) => list.execute(),
            Command::Explain(explain) => explain.execute(),
            Command::Snapshot(snapshot) => snapshot.execute().await,
            Command::Spec(spec) => spec.execute(),
        }
    }
}

/// The path by which this program was started. Its bare name may not be on the `PATH`.
fn program() -> String {
    std::env::args_os().next().map_or(env!("CARGO_PKG_NAME").into(), |name| name.to_string_lossy().into_owned())
}

/// Reads the value of any flag that names a file or a folder.
fn path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().map(expand_home)
}

/// Reads and parses a text file that a person may have edited. Any error names the file.
fn read<T, E: Into<anyhow::Error>>(path: &Path, parse: impl FnOnce(&str) -> Result<T, E>) -> Result<T> {
    let text = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(FILE_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= FILE_BYTES, "it is over the limit of {FILE_BYTES} bytes");
        Ok(decode_text(&bytes)?)
    };
    let parsed = text().and_then(|text| parse(&text).map_err(Into::into));
    parsed.with_context(|| format!("cannot read {}", path.display()))
}

/// Writes to standard output. A reader that closes the pipe early, such as `head`, is not an error.
fn print(text: &str) {
    let _ = anstream::stdout().write_all(text.as_bytes());
}

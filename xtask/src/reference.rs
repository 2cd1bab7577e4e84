//! The tasks that start the reference host.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::Result;

use crate::cargo::{self, Profile};

pub fn serve(arguments: Vec<OsString>) -> Result<ExitCode> {
    let [host] = cargo::build(Profile::Dev, ["agentwire"])?;
    let mut serve = Command::new(host);
    serve.arg("serve");
    if !arguments.iter().any(|argument| argument.to_string_lossy().starts_with("--data-dir")) {
        serve.arg("--data-dir").arg(crate::root().join("target").join("reference"));
    }
    cargo::hand_over(serve.args(arguments))
}

pub fn conform(arguments: Vec<OsString>) -> Result<ExitCode> {
    let [host, suite] = cargo::build(Profile::Dev, ["agentwire", "agentwire-conformance"])?;
    cargo::hand_over(Command::new(suite).args(suite_arguments(&host)).args(arguments))
}

/// The arguments that make the suite test the reference whose program is at `host`.
pub fn suite_arguments(host: &Path) -> [String; 4] {
    let host = shell_words::quote(&host.to_string_lossy()).into_owned();
    let spawn = format!("{host} serve --world conformance --winclaw-port 0 --data-dir {{dir}} --json");
    ["run".into(), "--scripted".into(), "--spawn".into(), spawn]
}

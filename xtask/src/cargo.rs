//! Builds and starts the workspace's programs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The profile to build with.
#[derive(Clone, Copy)]
pub enum Profile {
    Dev,
    Release,
}

/// A cargo command that runs at the root of the workspace.
pub fn command() -> Command {
    let mut cargo = crate::process::command(env!("CARGO"));
    // These variables describe xtask itself. ring's build script watches them, so they would cause half of the
    // workspace to be rebuilt.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|start| name.to_string_lossy().starts_with(start)) {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// Builds the named binaries and returns their paths, wherever the target folder is.
pub fn build<const N: usize>(profile: Profile, binaries: [&str; N]) -> Result<[PathBuf; N]> {
    let mut cargo = command();
    // `--workspace` gives every task the same features, so that no dependency is built twice.
    cargo.args(["build", "--workspace", "--message-format=json-render-diagnostics", "--profile"]);
    cargo.arg(match profile {
        Profile::Dev => "dev",
        Profile::Release => "release",
    });
    cargo.args(binaries.iter().flat_map(|binary| ["--bin", binary]));
    let output = cargo.stderr(Stdio::inherit()).output().context("cannot start cargo")?;
    ensure!(output.status.success(), "the build failed");

    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().flatten();
    let built: HashMap<String, PathBuf> = messages
        .filter_map(|message| {
            Some((message["target"]["name"].as_str()?.into(), message["executable"].as_str()?.into()))
        })
        .collect();
    Ok(binaries.map(|binary| built[binary].clone()))
}

/// Replaces this process with `program`, so that the program receives the signals and sets the exit code.
pub fn hand_over(program: &mut Command) -> Result<ExitCode> {
    #[cfg(unix)]
    let status: std::io::Result<std::process::ExitStatus> = Err(std::os::unix::process::CommandExt::exec(program));
    #[cfg(not(unix))]
    let status = program.status();
    let status = status.with_context(|| format!("cannot start {}", program.get_program().display()))?;
    Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}

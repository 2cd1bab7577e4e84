//! Runs cargo-mutants with the settings in .cargo/mutants.toml.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::{cargo, process};

const VERSION: &str = "27.1.0";

pub fn run(arguments: Vec<OsString>) -> Result<ExitCode> {
    let tools = crate::root().join("target").join("tools");
    let program = tools.join("bin").join(format!("cargo-mutants{}", std::env::consts::EXE_SUFFIX));
    if !program.exists() {
        let mut install = cargo::command();
        install.args(["install", "cargo-mutants", "--locked", "--debug", "--version", VERSION, "--root"]).arg(&tools);
        ensure!(install.status()?.success(), "cannot install cargo-mutants");
    }
    let mut mutants = process::command(program);
    // Skip the baseline, because it would run the reference's own tests and not the suite.
    mutants.args(["mutants", "--package", "agentwire", "--baseline", "skip", "--timeout", "120"]);
    cargo::hand_over(mutants.args(arguments))
}

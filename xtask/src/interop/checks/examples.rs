//! The examples pass their tests when run as users run them, and `agentwire exec` handles a terminal correctly.

use std::env;
use std::path::PathBuf;

use anyhow::Result;

use crate::cargo::{self, Profile};
use crate::interop::tools;
use crate::process::{Run, command};

pub const PYTEST: &str = "pytest==9.2.0";

pub fn check() -> Result<()> {
    let python = tools::python(&[PYTEST])?;
    let [agentwire] = cargo::build(Profile::Dev, ["agentwire"])?;
    let jq = PathBuf::from(tools::conda("jq", "jq=1.8.1")?.get_program());
    let inherited = env::var_os("PATH").unwrap_or_default();
    let folders = [&agentwire, &jq].map(|program| program.with_file_name(""));
    let path = env::join_paths(folders.into_iter().chain(env::split_paths(&inherited)))?;
    let mut exec = command(agentwire);
    exec.args(["exec", "--"]).arg(python.command("pytest").get_program());
    exec.args(["-p", "no:cacheprovider", "examples", "xtask/interop/test_exec.py"]).env("PATH", path).run().map(drop)
}

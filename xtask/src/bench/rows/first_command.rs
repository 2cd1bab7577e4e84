//! The README's first commands on a fresh clone. Nearly all of their time is the build.

use std::process::{Command, Stdio};

use anyhow::Result;

use crate::bench::{Bench, Figure, scratch, timed};
use crate::cargo;
use crate::process::{Background, Run};

pub fn measure(_: &Bench) -> Result<Vec<Figure>> {
    let host = on_empty_target(|xtask| {
        let data = scratch()?;
        xtask.args(["run-reference", "--json", "--winclaw-port", "0", "--data-dir"]).arg(data.path());
        Background::start(xtask.stderr(Stdio::null())).map(drop)
    })?;
    let verdict = on_empty_target(|xtask| xtask.arg("conform").run().map(drop))?;
    Ok(vec![
        Figure::new("From a fresh clone to a running host", host, " s").at_most(150.0),
        Figure::new("From a fresh clone to a verdict", verdict, " s").at_most(210.0),
    ])
}

/// The seconds that `run` takes with an empty target folder. The crates are already downloaded.
fn on_empty_target(run: impl FnOnce(&mut Command) -> Result<()>) -> Result<f64> {
    let (target, mut xtask) = (scratch()?, cargo::command());
    xtask.arg("xtask").env("CARGO_TARGET_DIR", target.path()).env_remove("RUSTC_WRAPPER");
    Ok(timed(|| run(&mut xtask))? / 1e3)
}

//! Times the whole suite on the reference, including its restarts and clock changes.

use std::process::Command;

use anyhow::Result;

use crate::bench::host::Launch;
use crate::bench::{Bench, Figure, median_of, program, scratch, timed};
use crate::process::Run;

pub fn measure(_: &Bench) -> Result<Vec<Figure>> {
    let mut suite = on(&Launch::reference(&["--world", "conformance"])?)?;
    let folder = scratch()?;
    suite.current_dir(&folder).env("TMPDIR", folder.path()).args(["--strict", "--no-skips"]);
    let milliseconds = median_of(5, || timed(|| suite.run()))?;
    Ok(vec![Figure::new("The whole suite", milliseconds / 1e3, " s").at_most(2.0)])
}

/// A command that runs the suite, which starts its own hosts with `host`.
pub fn on(host: &Launch) -> Result<Command> {
    let mut suite = Command::new(program("agentwire-conformance")?);
    suite.args(["run", "--scripted", "--spawn", &host.command_line()]);
    Ok(suite)
}

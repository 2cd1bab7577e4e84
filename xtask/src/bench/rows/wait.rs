//! `openbot-cli run --wait`, from its launch to its exit.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::bench::host::{Launch, script};
use crate::bench::{Bench, Figure, median_of, program, timed};
use crate::process::Run;

pub fn measure(_: &Bench) -> Result<Vec<Figure>> {
    let host = Launch::reference(&[])?.start()?;
    let mut run = host.command(program("openbot-cli")?);
    run.args(["run", &host.agents[0], &script(json!([{ "sleep": 100 }, { "say": "Done" }])), "--wait"]);
    let mut answered = || {
        ensure!(run.run()?.trim() == "Done", "openbot-cli did not print the answer");
        Ok(())
    };
    let milliseconds = median_of(11, || timed(&mut answered))?;
    Ok(vec![Figure::new("`openbot-cli run --wait` on a 100 ms turn", milliseconds, " ms").at_most(200.0)])
}

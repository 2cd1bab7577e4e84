//! Generated cases per second, for our suite and for Schemathesis, on the same host and from the same schemas.

use std::fs;

use agentwire_spec::Api;
use agentwire_spec::requirements::openbot::{agents, answer, approval, message, run, settings};
use anyhow::{Context, Result};
use serde_json::Value;

use super::suite;
use crate::bench::host::Launch;
use crate::bench::{Bench, Figure, median_of, scratch, timed};
use crate::interop::schemathesis;
use crate::process::Run;

pub fn measure(_: &Bench) -> Result<Vec<Figure>> {
    let refusals = [agents::UNKNOWN, message::FIELDS, run::FIELDS, settings::FIELDS, answer::FIELDS, approval::FIELDS];
    let (invalid, all) = (ours(&refusals.map(|requirement| requirement.id), 1000)?, ours(&["openbot.*"], 200)?);
    let figure = |what, ours, mode| {
        anyhow::Ok(Figure::new(what, ours, "/s").beside("Schemathesis", theirs(mode)?).at_least(50.0))
    };
    Ok(vec![
        figure("Generated cases, invalid", invalid, "negative")?,
        figure("Generated cases, of every kind", all, "all")?,
    ])
}

/// The time covers the whole run, including the checks that generate nothing and the startup of hosts.
fn ours(only: &[&str], cases: usize) -> Result<f64> {
    let (mut suite, folder) = (suite::on(&Launch::reference(&["--world", "conformance"])?)?, scratch()?);
    suite.current_dir(&folder).env("TMPDIR", folder.path()).args(only.iter().flat_map(|id| ["--only", id]));
    suite.args(["--cases", &cases.to_string(), "--json", "report.json"]);
    median_of(3, || {
        let milliseconds = timed(|| suite.run())?;
        let report: Value = serde_json::from_slice(&fs::read(folder.path().join("report.json"))?)?;
        Ok(report["generatedInputs"].as_f64().context("the report counts no inputs")? / milliseconds * 1e3)
    })
}

fn theirs(mode: &str) -> Result<f64> {
    let (host, folder) = (Launch::unlimited()?.start()?, scratch()?);
    let mut schemathesis = schemathesis::command(Api::OpenBot, &host.openbot.url, &host.openbot.token)?;
    schemathesis.current_dir(&folder).args(["--mode", mode, "--phases", "coverage,fuzzing", "--max-examples", "100"]);
    let output = schemathesis.run()?;
    // The output ends with lines such as `812 generated, 812 passed` and `No issues found in 9.61s`.
    let words: Vec<_> = output.split_whitespace().collect();
    let cases = words.windows(2).rfind(|pair| pair[1].starts_with("generated")).and_then(|pair| pair[0].parse().ok());
    let seconds = words.iter().rev().find_map(|word| word.strip_suffix('s')?.parse().ok());
    let (cases, seconds): (f64, f64) = cases.zip(seconds).with_context(|| format!("no totals in:\n{output}"))?;
    Ok(cases / seconds)
}

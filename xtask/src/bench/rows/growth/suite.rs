//! The suite's commands that take input of any size.

use std::fs;

use anyhow::Result;
use serde_json::json;

use super::Scaling::Tenfold;
use super::Timings;
use super::scene::Scene;
use crate::bench::host::Launch;
use crate::bench::scratch;
use crate::process::Run;

/// The usual size.
const CASES: usize = 24;
const REPLAYED_STEPS: usize = 100;

pub fn time_once(scene: &Scene, timings: &mut Timings) -> Result<()> {
    let (folder, host) = (scratch()?, Launch::reference(&["--config", &scene.config])?.command_line());
    let mut time = |name, arguments: &[&str]| {
        let mut suite = scene.command("agentwire-conformance")?;
        suite.current_dir(&folder).env("TMPDIR", folder.path()).args(arguments).args(["--scripted", "--spawn", &host]);
        timings.time(name, Tenfold, || suite.run())
    };
    let cases = (CASES * scene.scale).to_string();
    time("agentwire-conformance run", &["run", "--only", "generated", "--only", "fields", "--cases", &cases])?;

    let steps = vec![json!({ "do": "run", "agent": 0, "plays": "say" }); REPLAYED_STEPS * scene.scale];
    let replay =
        json!({ "format": 1, "property": "openbot.generated.sequences.any-sequence-is-lawful", "steps": steps });
    fs::write(folder.path().join("replay.json"), replay.to_string())?;
    time("agentwire-conformance replay", &["replay", "replay.json"])
}

//! Real opencode, on a scripted model, stands behind both APIs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use agentwire_spec::Route;
use agentwire_spec::winclaw::routes::StreamTask;
use agentwire_spec::winclaw::{ToolCallEvent, ToolResultEvent, data_of};
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::cargo::{self, Profile};
use crate::interop::host::Reference;
use crate::interop::tools;
use crate::process::{Background, Run, command};

const AGENT: &str = "ada";

pub fn check() -> Result<()> {
    let opencode = tools::npm(&["opencode-ai@1.19.5"])?.command("opencode");
    let [cli] = cargo::build(Profile::Dev, ["openbot-cli"])?;
    let (_model, url) =
        Background::start(tools::system(tools::PYTHON)?.arg("xtask/interop/model.py").stderr(Stdio::null()))?;
    let home = tempfile::tempdir()?;
    let config = configure(home.path(), &opencode.get_program().to_string_lossy(), &url)?;
    let rig = Rig { host: Reference::start(&["--config", &config.to_string_lossy()])?, cli };

    let touch = call("bash", json!({ "command": "echo made > made.txt", "description": "Make a file" }));
    for (decision, is_made) in [("decline", false), ("approve", true)] {
        rig.decide(&touch, decision, "made.txt")?;
        ensure!(home.path().join("work/made.txt").exists() == is_made, "after `{decision}` the file is wrong");
    }

    let opened = rig.cli(&["run", AGENT, &call("openbot_await_event", json!({ "note": "the job" })), "--wait"])?;
    let opened: Value = serde_json::from_str(opened["answer"].as_str().unwrap_or_default()).context(opened)?;
    let wake = call("bash", json!({ "command": opened["wakeCommand"], "description": "Wake me" }));
    let woke = rig.decide(&wake, "approve", "/run")?;
    let receipt: Value = serde_json::from_str(woke["answer"].as_str().unwrap_or_default()).context(woke)?;
    let woken = rig.wait(&receipt["deliveryId"])?["answer"].to_string();
    ensure!(woken.contains("the job"), "the run did not bring back the note: {woken}");

    let task = json!({ "prompt": call("read", json!({ "filePath": "made.txt" })) }).to_string();
    let url = format!("{}{}", rig.host.winclaw_url(), StreamTask::INFO.path);
    let mut curl = tools::system("curl")?;
    let stream = curl.envs(rig.host.variables()).args(["-sS", "--max-time", "120", "--json", &task, &url]).run()?;
    let events: Vec<Value> = stream.lines().filter_map(data_of).flat_map(serde_json::from_str).collect();
    for (kind, field) in [(ToolCallEvent::NAME, "arguments"), (ToolResultEvent::NAME, "output")] {
        let is_it = |event: &Value| event["type"] == kind && event[field].to_string().contains("made");
        ensure!(events.iter().any(is_it), "no `{kind}` event shows the file:\n{stream}");
    }
    Ok(())
}

fn call(name: &str, arguments: Value) -> String {
    format!("#call {}", json!({ "name": name, "arguments": arguments }))
}

/// It says nothing of permissions: opencode must ask because the host has started it so.
fn configure(home: &Path, opencode: &str, url: &str) -> Result<PathBuf> {
    let provider =
        json!({ "npm": "@ai-sdk/openai-compatible", "options": { "baseURL": url }, "models": { "model": {} } });
    let settings = json!({ "model": "scripted/model", "provider": { "scripted": provider }, "autoupdate": false });
    let own_folders = ["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"]
        .map(|variable| format!("env.{variable} = {}", json!(home)));
    let config = format!(
        "engine = 'opencode'
        agents = [{{ id = '{AGENT}', local_scripts = true, routines = [{{ id = 'wake', instruction = 'Report.' }}] }}]
        [engines.acp.opencode]
        command = {}
        workspace = 'work'
        tasks.allow = ['read']
        env.OPENCODE_DISABLE_MODELS_FETCH = '1'
        env.OPENCODE_CONFIG_CONTENT = '{settings}'
        {}",
        json!(shell_words::join([opencode, "acp"])),
        own_folders.join("\n"),
    );
    fs::create_dir(home.join("work"))?;
    let file = home.join("agentwire.toml");
    Ok(fs::write(&file, config).map(|()| file)?)
}

struct Rig {
    host: Reference,
    cli: PathBuf,
}

impl Rig {
    fn cli(&self, arguments: &[&str]) -> Result<Value> {
        let output = command(&self.cli).args(arguments).arg("--json").envs(self.host.variables()).output()?;
        serde_json::from_slice(&output.stdout).with_context(|| format!("openbot-cli {arguments:?} printed no JSON"))
    }

    /// Runs a turn that must stop for a command with `word` in it, and returns the turn's delivery.
    fn decide(&self, text: &str, decision: &str, word: &str) -> Result<Value> {
        let mut turn = self.cli(&["run", AGENT, text, "--wait", "--timeout", "3m"])?;
        ensure!(turn["state"] == "needs-person", "the turn did not stop for an approval: {turn}");
        let delivery = turn["deliveryId"].clone();
        // opencode asks once more for a command that names a file outside its workspace.
        while turn["status"] != "completed" {
            let approval = &turn["pending"]["approvals"][0];
            ensure!(
                approval["command"].to_string().contains(word),
                "the turn stopped, but not for its command: {turn}"
            );
            self.cli(&[decision, AGENT, approval["requestId"].as_str().unwrap_or_default()])?;
            turn = self.wait(&delivery)?;
        }
        Ok(turn)
    }

    fn wait(&self, delivery: &Value) -> Result<Value> {
        self.cli(&["status", AGENT, delivery.as_str().unwrap_or_default(), "--wait", "--timeout", "3m"])
    }
}

//! A host and an `agent_cron` folder that have been in use for a while.

use std::fs;
use std::process::Command;

use agentwire_spec::Route;
use agentwire_spec::control::DATA_DIR_VARIABLE;
use agentwire_spec::openbot::routes::ListPending;
use anyhow::Result;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::bench::host::{Host, Launch, read_body, script, until};
use crate::bench::{program, scratch};
use crate::process::Run;

/// The usual size.
const AGENTS: usize = 100;
const MESSAGES: usize = 500;
const CONVERSATIONS: usize = 200;
pub const JOBS: usize = 20;
const LOG_MEGABYTES: usize = 10;

/// The agent, the conversation and the job that have the long history.
pub const AGENT: &str = "agent-1";
pub const CONVERSATION: &str = "long";
pub const JOB: &str = "long";

pub struct Scene {
    pub host: Host,
    pub config: String,
    /// The size of this scene, as a multiple of the usual size.
    pub scale: usize,
    folder: TempDir,
}

impl Scene {
    pub fn build(scale: usize) -> Result<Self> {
        let folder = scratch()?;
        let config = folder.path().join("world.toml").display().to_string();
        let routines = "[{ id = 'wake', instruction = 'Wake up.' }]";
        let agents =
            format!("count = {}\nid = 'agent-{{n}}'\nlocal_scripts = true\nroutines = {routines}", AGENTS * scale);
        fs::write(&config, format!("hourly_limit = 1000000\n[[agents]]\n{agents}"))?;
        let host = Launch::reference(&["--config", &config])?.start_in(folder.path())?;

        let text = "word ".repeat(200);
        (0..MESSAGES * scale).try_for_each(|_| host.send(AGENT, &text).map(drop))?;
        host.complete(AGENT, &text)?;
        for task in [json!({ "prompt": text }), json!({ "prompt": text, "conversation_id": CONVERSATION })] {
            (0..CONVERSATIONS * scale).try_for_each(|_| read_body(host.task(&task)?).map(drop))?;
        }

        let scene = Self { host, config, scale, folder };
        (0..JOBS * scale).try_for_each(|number| scene.add_job(&format!("job-{number}"), "@yearly", "Hello"))?;
        scene.add_job(JOB, "@yearly", &script(json!([{ "repeat": { "times": 1000, "steps": [{ "say": text }] } }])))?;
        (0..LOG_MEGABYTES * scale).try_for_each(|_| scene.run("agent_cron", &["job", "run", JOB]).map(drop))?;
        Ok(scene)
    }

    pub fn add_job(&self, name: &str, cron: &str, prompt: &str) -> Result<()> {
        self.run("agent_cron", &["job", "add", "--name", name, "--cron", cron, "--prompt", prompt]).map(drop)
    }

    /// A command for one of our programs, set up to use this scene's host and folder.
    pub fn command(&self, name: &str) -> Result<Command> {
        let mut command = self.host.command(program(name)?);
        command.env(DATA_DIR_VARIABLE, self.folder.path()).env("AGENT_CRON_HOME", self.folder.path().join("cron"));
        Ok(command)
    }

    pub fn run(&self, name: &str, arguments: &[&str]) -> Result<String> {
        self.command(name)?.args(arguments).run()
    }

    /// Makes the agent wait for a person, and returns the id of the pending request in `list`.
    fn hold(&self, step: Value, list: &str) -> Result<String> {
        self.host.send(AGENT, &script(json!([step])))?;
        until("the agent to ask", || {
            let pending: Value = serde_json::from_str(&self.host.get(&ListPending::INFO.path_to(&[AGENT]))?)?;
            Ok(pending[list][0]["requestId"].as_str().map(str::to_owned))
        })
    }

    pub fn question(&self) -> Result<String> {
        self.hold(json!({ "ask": { "id": "build", "question": "Which build?" } }), "prompts")
    }

    pub fn approval(&self) -> Result<String> {
        self.hold(json!({ "approve": "make" }), "approvals")
    }
}

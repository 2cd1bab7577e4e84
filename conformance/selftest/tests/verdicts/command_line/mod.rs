//! The binary, as people and CI systems run it.

mod action;
mod baseline;
mod generated;
mod reports;
mod spawn;
mod typed;
mod usage;

use std::path::PathBuf;
use std::process::Stdio;

use agentwire_conformance::{Launcher, Running};
use agentwire_selftest::front::{Front, Port};
use agentwire_spec::Api;
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

use crate::support::PATIENT;

const SUITE: &str = env!("CARGO_BIN_EXE_selftest-conformance");
const REFERENCE: &str = env!("CARGO_BIN_EXE_selftest-agentwire");

/// A working directory, and perhaps a running host.
struct Desk {
    host: Option<Box<dyn Running>>,
    folder: TempDir,
}

#[derive(Debug)]
struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Desk {
    fn new() -> Self {
        Self { host: None, folder: tempfile::Builder::new().prefix("it's 我的 ").tempdir().unwrap() }
    }

    async fn with(front: Front) -> Self {
        let mut desk = Self::new();
        desk.host = Some(front.launch(desk.folder.path(), PATIENT).await.unwrap());
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).stdin(Stdio::null()).kill_on_drop(true);
        command.env_remove("GITHUB_ACTIONS").env_remove("GITHUB_STEP_SUMMARY").env_remove("CLICOLOR_FORCE");
        command
    }

    /// The suite with these words, and then the flags that name the running host.
    fn suite(&self, words: &str) -> Command {
        let mut command = self.command(SUITE);
        command.args(shell_words::split(words).unwrap());
        if let Some(ready) = self.host.as_ref().map(|host| host.ready()) {
            command.arg("--openbot").arg(ready.automation_dir.as_ref().unwrap());
            command.args(["--winclaw", ready.winclaw_url.as_ref().unwrap(), "--timeout", "30"]);
        }
        command
    }

    async fn run(&self, words: &str) -> Ran {
        ran(&mut self.suite(words)).await
    }

    /// Runs the last command that a report offers, as if it were pasted into a shell.
    async fn repeat(&self, earlier: &Ran) -> Ran {
        let line = earlier.stdout.lines().rev().find_map(|line| line.trim().strip_prefix("repeat ")).unwrap();
        ran(self.command("sh").args(["-c", line])).await
    }
}

async fn ran(command: &mut Command) -> Ran {
    let output = command.output().await.unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code().unwrap(), stdout, stderr }
}

impl Ran {
    /// Expects this exit code, and these words on either output.
    #[track_caller]
    fn ends(self, code: i32, words: &str) -> Self {
        let Self { stdout, stderr, .. } = &self;
        assert!(
            self.code == code && [stdout, stderr].iter().any(|it| it.contains(words)),
            "exit {}\n{stdout}{stderr}",
            self.code
        );
        self
    }
}

/// A host that fails `openbot.guard.origin`, and is warned of `openbot.http.no-store`.
fn careless() -> Front {
    Front::serving(async |call| {
        let is_openbot = call.port == Port::Of(Api::OpenBot);
        let mut reply = if is_openbot { call.without("origin") } else { call }.forward().await;
        reply.headers.remove("cache-control");
        reply
    })
}

/// The ids in a JSON report that have this outcome.
fn with_outcome<'a>(report: &'a Value, outcome: &str) -> Vec<&'a str> {
    let results = report["results"].as_array().unwrap().iter().filter(|result| result["outcome"] == outcome);
    results.map(|result| result["requirement"].as_str().unwrap()).collect()
}

//! Load from wrk: one thread and 32 connections, for a fixed time.

use std::process::Command;

use agentwire_spec::openbot::routes::SendMessage;
use agentwire_spec::{JSON, Route};
use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::host::bearer;
use super::server::Server;
use crate::interop::tools;
use crate::process::Run;

/// A server to put under load. Every server gets the same headers, whether or not it reads them.
pub struct Load<'a> {
    pub server: &'a Server,
    pub url: &'a str,
    pub token: &'a str,
}

/// The result of one run of wrk, in which every reply was a success.
pub struct Sample {
    pub replies: f64,
    seconds: f64,
    cpu_seconds: f64,
}

impl Sample {
    pub fn per_second(&self) -> f64 {
        self.replies / self.seconds
    }

    pub fn per_cpu_second(&self) -> f64 {
        self.replies / self.cpu_seconds
    }
}

impl Load<'_> {
    pub fn read(&self, path: &str, seconds: u32) -> Result<Sample> {
        self.apply(self.wrk(seconds)?.arg(format!("{}{path}", self.url)))
    }

    /// Posts new messages to `agent-1` and the agents after it, in turn.
    pub fn send_messages(&self, agents: usize, seconds: u32) -> Result<Sample> {
        let mut wrk = self.wrk(seconds)?;
        wrk.args(["--header", &format!("Content-Type: {JSON}"), self.url, "--"]);
        self.apply(wrk.args([SendMessage::INFO.path, &agents.to_string(), &super::fresh_name()]))
    }

    fn wrk(&self, seconds: u32) -> Result<Command> {
        let mut wrk = tools::system("wrk")?;
        wrk.args(["--threads=1", "--connections=32", "--timeout=10", "--script=xtask/bench/load.lua"]);
        wrk.args([format!("--duration={seconds}"), format!("--header=Authorization: {}", bearer(self.token))]);
        Ok(wrk)
    }

    fn apply(&self, wrk: &mut Command) -> Result<Sample> {
        let before = self.server.cpu_seconds()?;
        let output = wrk.run()?;
        let cpu_seconds = self.server.cpu_seconds()? - before;
        let totals: Value = serde_json::from_str(output.lines().last().unwrap_or_default())?;
        let total = |name| totals[name].as_f64().context("wrk printed no totals");
        ensure!(total("errors")? == 0.0, "some requests failed:\n{output}");
        Ok(Sample { replies: total("replies")?, seconds: total("microseconds")? / 1e6, cpu_seconds })
    }
}

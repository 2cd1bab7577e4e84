//! The host as a process, and the ways to it.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use agentwire_clients::{Error, OpenBot, WinClaw};
use agentwire_spec::Route;
use agentwire_spec::control::{Action, ReadyLine};
use agentwire_spec::openbot::Delivery;
use agentwire_spec::openbot::routes::ReadDelivery;
use agentwire_spec::winclaw::routes::StreamTask;
use reqwest::{Client, RequestBuilder};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::{bounded, poll_pause};

/// No program of a trial may take more memory than this.
const MEMORY_CAP: usize = 512 << 20;

/// Runs `program` under the memory cap and any more `limits` of `prlimit`.
pub fn capped(program: &str, limits: &[&str]) -> Command {
    let mut command = Command::new("prlimit");
    command.arg(format!("--data={MEMORY_CAP}")).args(limits).arg(program);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

pub fn serve(folder: &Path, limits: &[&str]) -> Command {
    let mut command = capped(env!("CARGO_BIN_EXE_selftest-agentwire"), limits);
    command.args(["serve", "--json", "--winclaw-port=0", "--hourly-limit=1000000", "--log=off", "--data-dir"]);
    command.arg(folder);
    command
}

pub struct Host {
    pub process: Child,
    pub door: Door,
}

impl Host {
    pub async fn start(folder: &Path) -> Self {
        Self::try_start(&mut serve(folder, &[])).await.unwrap()
    }

    /// A host that does not start must exit with 1. The error is what it said.
    pub async fn try_start(serve: &mut Command) -> Result<Self, String> {
        let mut process = serve.spawn().expect("`prlimit` is on PATH");
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        if let Some(ready) = bounded(lines.next_line()).await.unwrap() {
            return Ok(Self { process, door: Door::new(serde_json::from_str(&ready).unwrap()) });
        }
        let output = process.wait_with_output().await.unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{said}");
        Err(said)
    }

    pub async fn kill(mut self) {
        assert_eq!(self.process.try_wait().unwrap(), None, "the host has died by itself");
        self.process.kill().await.unwrap();
    }

    /// Stops it cleanly, so that all that it has stored is in the one file.
    pub async fn stop(mut self) {
        let pid = nix::unistd::Pid::from_raw(self.process.id().unwrap().cast_signed());
        nix::sys::signal::kill(pid, nix::sys::signal::SIGTERM).unwrap();
        assert!(bounded(self.process.wait()).await.unwrap().success());
    }

    /// The most memory that it has had resident.
    pub fn peak_mib(&self) -> usize {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id().unwrap())).unwrap();
        let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).expect("the host is alive");
        kib.trim_end_matches("kB").trim().parse::<usize>().unwrap() >> 10
    }
}

/// Clients of a host's three ports.
pub struct Door {
    pub ready: ReadyLine,
    pub openbot: OpenBot,
    pub winclaw: WinClaw,
    pub http: Client,
}

impl Door {
    pub fn new(ready: ReadyLine) -> Self {
        Self {
            openbot: OpenBot::new(ready.automation_dir.clone().unwrap()).unwrap(),
            winclaw: WinClaw::new(ready.winclaw_url.as_ref().unwrap()).unwrap(),
            http: Client::builder().no_proxy().build().unwrap(),
            ready,
        }
    }

    pub async fn perform<T: DeserializeOwned>(&self, action: Action) -> T {
        let control = self.ready.control.as_ref().unwrap();
        let request = self.http.post(format!("{}/actions", control.url)).bearer_auth(&control.token).json(&action);
        bounded(request.send()).await.unwrap().error_for_status().unwrap().json().await.unwrap()
    }

    pub async fn ended(&self, agent: &str, delivery: &str) -> Result<Delivery, Error> {
        loop {
            let delivery = self.openbot.call::<ReadDelivery>(&[agent, delivery], &()).await?.value;
            if delivery.status.has_ended() {
                return Ok(delivery);
            }
            poll_pause().await;
        }
    }

    /// For bodies that the client library would not send.
    pub fn raw_task(&self) -> RequestBuilder {
        let url = format!("{}{}", self.winclaw.base_url(), StreamTask::INFO.path);
        self.http.post(url).header("content-type", agentwire_spec::JSON)
    }
}

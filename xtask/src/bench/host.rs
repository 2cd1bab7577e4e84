//! A host of both APIs (ours or another), and the calls that the benchmarks make to it.

use std::path::Path;
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::thread::sleep;
use std::time::{Duration, Instant};

use agentwire_spec::control::{ACTIONS_PATH, DATA_DIR_PLACEHOLDER, DATA_DIR_VARIABLE, ReadyLine};
use agentwire_spec::openbot::routes::{ListAgents, ReadDelivery, SendMessage};
use agentwire_spec::openbot::{AUTOMATION_DIR_VARIABLE, AgentList, Delivery, Discovery, MessageReceipt};
use agentwire_spec::winclaw::BASE_URL_VARIABLE;
use agentwire_spec::winclaw::routes::StreamTask;
use agentwire_spec::{JSON, Route, script};
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use ureq::http::Response;
use ureq::{Agent, Body};

use super::server::Server;
use super::wrk::Load;

/// The timeout of each request and each wait.
const TIMEOUT: Duration = Duration::from_secs(120);

/// The words of a command that starts a host, as the suite's `--spawn` takes them.
#[derive(Clone)]
pub struct Launch(Vec<String>);

impl FromStr for Launch {
    type Err = anyhow::Error;

    fn from_str(command: &str) -> Result<Self> {
        let words = shell_words::split(command)?;
        ensure!(!words.is_empty(), "the command is empty");
        Ok(Self(words))
    }
}

impl Launch {
    /// Our host, with extra `options` for `agentwire serve`.
    pub fn reference(options: &[&str]) -> Result<Self> {
        let program = super::program("agentwire")?.display().to_string();
        let serve =
            [&program, "serve", "--json", "--log", "warn", "--winclaw-port", "0", "--data-dir", DATA_DIR_PLACEHOLDER];
        Ok(Self(serve.iter().chain(options).map(|&word| word.into()).collect()))
    }

    /// Our host with the agents of the conformance world, and an hourly limit that no load reaches.
    pub fn unlimited() -> Result<Self> {
        Self::reference(&["--world", "conformance", "--hourly-limit", "100000000"])
    }

    pub fn command_line(&self) -> String {
        shell_words::join(&self.0)
    }

    /// Starts the host in a new folder.
    pub fn start(&self) -> Result<Host> {
        let folder = super::scratch()?;
        let host = self.start_in(folder.path())?;
        Ok(Host { _folder: Some(folder), ..host })
    }

    /// Starts the host in `folder`, and returns once it has listed its agents.
    pub fn start_in(&self, folder: &Path) -> Result<Host> {
        let words: Vec<_> =
            self.0.iter().map(|word| word.replace(DATA_DIR_PLACEHOLDER, &folder.to_string_lossy())).collect();
        let mut command = Command::new(&words[0]);
        let mut server =
            Server::spawn(command.args(&words[1..]).env(DATA_DIR_VARIABLE, folder).stdout(Stdio::piped()))?;
        let mut lines =
            server.process.lines().map_while(Result::ok).filter_map(|line| serde_json::from_str(&line).ok());
        let (automation, winclaw_url, ready) = lines
            .find_map(|ready: ReadyLine| Some((ready.automation_dir.clone()?, ready.winclaw_url.clone()?, ready)))
            .context("the host printed no ready line that names both APIs")?;
        let openbot = Discovery::read(&automation)?;
        let mut host =
            Host { server, openbot, agents: Vec::new(), winclaw_url, ready, client: client(), _folder: None };
        let AgentList(agents) = serde_json::from_str(&host.get(ListAgents::INFO.path)?)?;
        ensure!(!agents.is_empty(), "the host lists no agent");
        host.agents = agents.into_iter().map(|agent| agent.id).collect();
        Ok(host)
    }
}

pub struct Host {
    pub server: Server,
    pub openbot: Discovery,
    /// The ids of the host's agents. There is at least one.
    pub agents: Vec<String>,
    winclaw_url: String,
    ready: ReadyLine,
    client: Agent,
    _folder: Option<TempDir>,
}

impl Host {
    /// A command with the environment variables that point to this host.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.envs(self.ready.automation_dir.iter().map(|folder| (AUTOMATION_DIR_VARIABLE, folder)));
        command.env(BASE_URL_VARIABLE, &self.winclaw_url);
        command
    }

    /// The host's OpenBot API, as a target for wrk.
    pub fn load(&self) -> Load<'_> {
        Load { server: &self.server, url: &self.openbot.url, token: &self.openbot.token }
    }

    pub fn get(&self, path: &str) -> Result<String> {
        let request = self.client.get(format!("{}{path}", self.openbot.url));
        Ok(request.header("Authorization", bearer(&self.openbot.token)).call()?.into_body().read_to_string()?)
    }

    /// Returns the id of the delivery.
    pub fn send(&self, agent: &str, text: &str) -> Result<String> {
        let url = format!("{}{}", self.openbot.url, SendMessage::INFO.path_to(&[agent]));
        let message = json!({ "text": text, "clientMessageId": super::fresh_name() });
        let receipt: MessageReceipt =
            serde_json::from_slice(&read_body(self.post(&url, &self.openbot.token, &message)?)?)?;
        Ok(receipt.deliveries.into_iter().next().context("the receipt has no delivery")?.id)
    }

    /// Sends a message, waits until its delivery (and so every earlier one) has ended, and returns the delivery's id.
    pub fn complete(&self, agent: &str, text: &str) -> Result<String> {
        let delivery = self.send(agent, text)?;
        let path = ReadDelivery::INFO.path_to(&[agent, &delivery]);
        until("the turn to end", || {
            Ok(serde_json::from_str::<Delivery>(&self.get(&path)?)?.status.has_ended().then_some(()))
        })?;
        Ok(delivery)
    }

    /// Returns once every agent's queue is empty.
    pub fn drain(&self) -> Result<()> {
        self.agents.iter().try_for_each(|agent| self.complete(agent, "Are you done?").map(drop))
    }

    /// Opens the stream of a WinClaw task.
    pub fn task(&self, request: &Value) -> Result<Response<Body>> {
        self.post(&format!("{}{}", self.winclaw_url, StreamTask::INFO.path), "", request)
    }

    /// Performs a control action, and returns its reply.
    pub fn perform(&self, action: &Value) -> Result<Vec<u8>> {
        let control = self.ready.control.as_ref().context("the host has no control API")?;
        read_body(
            self.post(&format!("{}{ACTIONS_PATH}", control.url), &control.token, action).context(action.to_string())?,
        )
    }

    fn post(&self, url: &str, token: &str, body: &Value) -> Result<Response<Body>> {
        let request = self.client.post(url).header("Authorization", bearer(token)).content_type(JSON);
        Ok(request.send(body.to_string())?)
    }
}

/// An HTTP client for loopback, which treats any status except a success as an error.
pub fn client() -> Agent {
    Agent::config_builder().proxy(None).max_redirects(0).timeout_global(Some(TIMEOUT)).build().into()
}

pub fn bearer(token: &str) -> String {
    format!("Bearer {token}")
}

pub fn read_body(response: Response<Body>) -> Result<Vec<u8>> {
    Ok(response.into_body().into_with_config().read_to_vec()?)
}

/// The input that makes an agent play `steps`.
pub fn script(steps: Value) -> String {
    format!("{}{steps}", script::PREFIX)
}

/// Calls `poll` until it returns a value, or until the timeout.
pub fn until<T>(expected: &str, mut poll: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(seen) = poll()? {
            return Ok(seen);
        }
        ensure!(start.elapsed() < TIMEOUT, "waited {TIMEOUT:?} for {expected}");
        sleep(start.elapsed() / 50);
    }
}

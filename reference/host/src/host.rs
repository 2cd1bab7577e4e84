//! A running host. This module starts and stops all of its parts.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use agentwire_spec::Refusal;
use agentwire_spec::control::{Action, Control, ReadyLine};
use serde_json::Value;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::AbortOnDropHandle;

use crate::console::Console;
use crate::control::{ControlApi, Controls, Links};
use crate::core::{Core, Running};
use crate::data_dir::DataDir;
use crate::engine::{Engine, Engines, HostFiles, runner};
use crate::error::StartError;
use crate::http::{Listener, Port, Traffic};
use crate::ids;
use crate::openbot::OpenBotEndpoint;
use crate::winclaw::{Access, WinClaw};
use crate::world::World;

/// How long a stopping host waits for its last replies to be read.
const LAST_REPLIES: Duration = Duration::from_millis(500);

/// How to start a host. Begin with [`Options::new`].
#[derive(Clone)]
pub struct Options {
    /// The folder for the host's database and files. Only one host at a time may use a folder.
    pub data_dir: PathBuf,
    /// The host's agents, models and knowledge bases.
    pub world: World,
    /// The port of WinClaw's API; 0 picks a free one.
    pub winclaw_port: u16,
    /// Where OpenBot's three files go, if not in `automation` under the data folder.
    pub automation_dir: Option<PathBuf>,
    /// How many messages and runs an agent accepts in an hour. This overrides the world's limit.
    pub hourly_limit: Option<usize>,
    /// Engines that the world may name, besides the scripted one.
    pub engines: HashMap<String, Arc<dyn Engine>>,
    /// The path of the `agentwire` command. An ACP agent that does not support MCP over HTTP runs it to get the wait
    /// tools.
    pub program: Option<PathBuf>,
}

impl Options {
    /// The demo world, on free ports.
    pub fn new(data_dir: impl Into<PathBuf>) -> Self {
        Self::with_world(data_dir, World::demo())
    }

    /// Any world, on free ports.
    pub fn with_world(data_dir: impl Into<PathBuf>, world: World) -> Self {
        Self {
            data_dir: data_dir.into(),
            world,
            winclaw_port: 0,
            automation_dir: None,
            hourly_limit: None,
            engines: HashMap::new(),
            program: None,
        }
    }
}

/// A host of both APIs, on the tokio runtime that started it.
///
/// Dropping the host is like killing its process: streams are cut, the files remain, and the data folder is unlocked
/// immediately.
pub struct Host {
    _cut: DropGuard,
    listeners: [Listener; 3],
    turns: AbortOnDropHandle<()>,
    writer: Running,
    data_dir: DataDir,
    controls: Arc<Controls>,
    traffic: Traffic,
    stopping: CancellationToken,
    winclaw_url: String,
    control: Control,
}

impl Host {
    /// Starts a host. Its ports accept requests by the time this returns.
    pub async fn start(options: Options) -> Result<Self, StartError> {
        let Options { data_dir, mut world, winclaw_port, automation_dir, hourly_limit, engines, program } = options;
        world.hourly_limit = hourly_limit.unwrap_or(world.hourly_limit);
        let data_dir = DataDir::claim(&data_dir)?;
        let automation_dir = automation_dir.unwrap_or_else(|| data_dir.automation());
        let automation_dir = std::path::absolute(&automation_dir).map_err(StartError::folder(&automation_dir))?;
        let (winclaw_port, control_port, console_port) = (Port::bind(winclaw_port)?, Port::bind(0)?, Port::bind(0)?);
        let traffic = Traffic::default();
        let tokens = traffic.interceptor.journal.tokens.clone();
        let files =
            HostFiles { data_dir: data_dir.path().into(), automation_dir: automation_dir.clone(), program, tokens };
        let engines = Engines::new(&world, engines, &files)?;
        let access = Access::new(&world, winclaw_port.address, data_dir.path())?;

        let database = data_dir.database();
        let opening = tokio::task::spawn_blocking(move || (Core::start(world, &database), data_dir));
        let (opened, data_dir) = opening.await.expect("opening the database does not panic");
        let (core, jobs, writer) = opened?;
        files.delete_unused_indexes(&core.world).map_err(StartError::folder(data_dir.path()))?;

        let cut = traffic.cut.clone().drop_guard();
        let endpoint = OpenBotEndpoint::new(Arc::clone(&core), traffic.clone(), automation_dir).await?;
        let console = Links::new(console_port.url(), core.world.is_scripted());
        let controls = Arc::new(Controls {
            core: Arc::clone(&core),
            endpoint,
            interceptor: Arc::clone(&traffic.interceptor),
            console,
        });
        let actions = controls.offered().map(str::to_owned).collect();
        let control = Control { url: control_port.url(), token: ids::token(), actions };
        [&control.token, &controls.console.key]
            .into_iter()
            .chain(access.token())
            .for_each(|token| files.tokens.add(token));
        data_dir.publish_control(&control).map_err(StartError::folder(data_dir.path()))?;

        let stopping = CancellationToken::new();
        Ok(Self {
            _cut: cut,
            winclaw_url: winclaw_port.url(),
            listeners: [
                winclaw_port.serve(WinClaw::new(Arc::clone(&core), access), &traffic),
                control_port.serve(ControlApi::new(Arc::clone(&controls), control.token.clone()), &traffic),
                console_port.serve(Console::new(Arc::clone(&controls)), &traffic),
            ],
            turns: AbortOnDropHandle::new(tokio::spawn(runner::run(core, engines, jobs, stopping.clone()))),
            writer,
            data_dir,
            controls,
            traffic,
            stopping,
            control,
        })
    }

    /// The host's addresses, and the facts that a test cannot learn through its APIs.
    pub fn ready(&self) -> ReadyLine {
        let core = &self.controls.core;
        let off_agent = core.state().agents.iter().position(|agent| !agent.local_scripts);
        ReadyLine {
            automation_dir: Some(self.controls.endpoint.folder().into()),
            winclaw_url: Some(self.winclaw_url.clone()),
            control: Some(self.control.clone()),
            target: Some(core.world.target(off_agent.map(|agent| core.world.agents[agent].id.clone()))),
        }
    }

    /// A link that opens the console in a browser. Unless the host is scripted, the link works only once.
    pub fn console_link(&self) -> String {
        self.controls.console.issue(Instant::now())
    }

    /// Does what a person would do in the app, and returns the action's reply.
    pub async fn perform(&self, action: Action) -> Result<Value, Refusal> {
        self.controls.perform(action).await
    }

    /// Stops cleanly: each stream gets an `error` event, the engines shut down, and the discovery files are removed.
    pub async fn stop(mut self) {
        self.listeners.iter().for_each(Listener::close);
        // If this cannot be stored, the next start recovers the unfinished work as it does after a kill.
        let _ = self.controls.core.write(|rules| rules.shut_down()).await;
        for result in [self.controls.endpoint.close().await, self.data_dir.withdraw_control()] {
            if let Err(error) = result {
                tracing::warn!("cannot remove the host's files: {error}");
            }
        }
        self.stopping.cancel();
        self.traffic.connections.close();
        let replies = timeout(LAST_REPLIES, self.traffic.connections.wait());
        let _ = tokio::join!(replies, timeout(runner::GRACE * 2, &mut self.turns));
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // Stop the writer before cutting the connections. Otherwise it would record their tasks as cancelled by the
        // client.
        self.writer.halt();
        self.controls.endpoint.abandon();
    }
}

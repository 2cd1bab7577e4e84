//! Any agent that speaks the Agent Client Protocol. Each thread has a process of its own, which lives between turns.

mod agent;
mod calls;
mod forms;
pub mod mcp;
mod options;
mod prompt;
mod session;
mod tools;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

use agentwire_spec::winclaw::Engine::PcManager;
use futures_util::future::join_all;
use tokio::sync::{OnceCell, Semaphore};

use self::agent::Agent;
use self::mcp::ToolServer;
use self::session::Session;
use super::{BoxFuture, Context, Engine, Halt, Origin, Site, Turn};
use crate::platform;
use crate::world::AcpConfig;

/// How many conversations keep their process while idle. OpenBot's agents all do, since they leave jobs running.
const IDLE_CONVERSATIONS: usize = 4;

/// The same for an agent that cannot load a session, and so forgets a conversation with its process.
const IDLE_UNLOADABLE: usize = 32;

pub struct Acp {
    config: AcpConfig,
    site: Site,
    /// Longest idle first. A turn holds its session itself, so that one that is dropped takes its process along.
    idle: Mutex<Vec<Idle>>,
    task_slots: Semaphore,
    tools: OnceCell<ToolServer>,
}

struct Idle {
    thread: String,
    is_conversation: bool,
    session: Session,
}

impl Engine for Acp {
    fn perform<'a>(&'a self, turn: &'a Turn, context: &'a Context) -> BoxFuture<'a, Result<(), Halt>> {
        Box::pin(async move {
            let is_conversation = matches!(turn.origin, Origin::Task(_));
            let _slot = match is_conversation {
                true => Some(
                    context.cancelled().run_until_cancelled(self.task_slots.acquire()).await.ok_or(Halt::Cancelled)?,
                ),
                false => None,
            };
            let mut session = match self.take(&turn.thread) {
                Some(session) => session,
                None => self.start(turn, context).await?,
            };
            let result = session.perform(turn, context, &self.config).await;
            let spent = match session.agent.is_fit() {
                true => self.keep(Idle { thread: turn.thread.clone(), is_conversation, session }),
                false => Some(session),
            };
            if let Some(spent) = spent {
                spent.agent.end().await;
            }
            result
        })
    }

    fn shut_down(&self) -> BoxFuture<'_, ()> {
        let ending = join_all(self.idle().drain(..).map(|idle| idle.session.agent.end()));
        Box::pin(async { drop(ending.await) })
    }
}

impl Acp {
    pub fn new(config: AcpConfig, site: Site) -> Self {
        let task_slots = Semaphore::new(config.tasks.at_once.get().min(Semaphore::MAX_PERMITS));
        Self { config, site, idle: Mutex::default(), task_slots, tools: OnceCell::new() }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Idle>> {
        self.idle.lock().expect("nothing panics under this lock")
    }

    fn take(&self, thread: &str) -> Option<Session> {
        let mut session = self.idle().extract_if(.., |idle| idle.thread == thread).next()?.session;
        session.agent.is_fit().then_some(session)
    }

    /// Returns the session that has to make way.
    fn keep(&self, kept: Idle) -> Option<Session> {
        let most = if kept.session.can_be_reloaded() { IDLE_CONVERSATIONS } else { IDLE_UNLOADABLE };
        let mut idle = self.idle();
        idle.push(kept);
        let surplus = idle.iter().enumerate().rev().filter(|(_, idle)| idle.is_conversation).nth(most)?.0;
        Some(idle.remove(surplus).session)
    }

    async fn start(&self, turn: &Turn, context: &Context) -> Result<Session, Halt> {
        let workspace = self.workspace(turn, context)?;
        let pass = match &turn.origin {
            Origin::Agent { id, .. } => {
                Some(self.tools.get_or_try_init(async || ToolServer::start(&self.site)).await?.issue_pass(id))
            }
            Origin::Task(_) => None,
        };
        Ok(Session::new(Agent::spawn(&self.config, &workspace)?, workspace, pass))
    }

    fn workspace(&self, turn: &Turn, context: &Context) -> Result<PathBuf, Halt> {
        let world = &context.core.world;
        let (named, own) = match &turn.origin {
            Origin::Agent { id, .. } => (
                world.agent_index(id).and_then(|agent| world.agents[agent].workspace.as_ref()),
                self.site.path("workspaces", id),
            ),
            // No id is written with a dot.
            Origin::Task(_) => (None, self.site.path("workspaces", PcManager.as_str()).with_extension("winclaw")),
        };
        let folder = named.or(self.config.workspace.as_ref()).cloned().unwrap_or(own);
        match platform::create_private_folder(&folder) {
            Ok(()) => Ok(folder),
            Err(error) => Err(Halt::Failed(format!("Cannot use the workspace {}: {error}.", folder.display()))),
        }
    }
}

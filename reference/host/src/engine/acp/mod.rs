//! The engine for agents that use the Agent Client Protocol. Each thread has its own process, which is kept between
//! turns.

mod agent;
mod calls;
mod ending;
mod environment;
mod forms;
mod idle;
mod known;
mod late;
pub mod mcp;
mod options;
mod pipes;
mod prompt;
mod requests;
mod session;
mod setup;
mod tools;
mod updates;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use agentwire_spec::winclaw::Engine::PcManager;
use tokio::sync::{OnceCell, Semaphore, SemaphorePermit};

use self::agent::Agent;
use self::environment::Environment;
use self::idle::IdleAgents;
use self::mcp::ToolServer;
use self::prompt::Prompt;
use self::requests::Asker;
use self::session::Session;
use self::setup::Setup;
use super::{BoxFuture, Context, Engine, Halt, HostFiles, Origin, Turn};
use crate::platform;
use crate::world::AcpConfig;
use crate::world::World;

pub struct Acp {
    config: AcpConfig,
    environment: Environment,
    files: HostFiles,
    idle: Arc<IdleAgents>,
    agent_slots: Semaphore,
    task_slots: Semaphore,
    tools: OnceCell<ToolServer>,
}

impl Engine for Acp {
    fn perform<'a>(&'a self, turn: &'a Turn, context: &'a Context) -> BoxFuture<'a, Result<(), Halt>> {
        Box::pin(async move {
            let slots = if matches!(turn.origin, Origin::Task(_)) { &self.task_slots } else { &self.agent_slots };
            let slot = context.cancelled().run_until_cancelled(slots.acquire()).await.ok_or(Halt::Cancelled)?;
            let (mut agent, mut session) = match self.idle.take(&turn.thread) {
                Some(process) => process,
                None => self.start(turn, context).await?,
            };
            agent.begin_turn();
            let result = self.prompt(&mut agent, &mut session, turn, context, slot.expect("it is never closed")).await;
            agent.end_turn(context);
            match agent.is_ready() {
                true => self.idle.keep((agent, session), turn, context, self.config.idle_timeout).await,
                false => agent.end().await,
            }
            result
        })
    }

    fn shut_down(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.idle.end_all())
    }
}

impl Acp {
    pub fn new(config: AcpConfig, world: &World, files: HostFiles) -> Self {
        let slots = |most: NonZeroUsize| Semaphore::new(most.get().min(Semaphore::MAX_PERMITS));
        let (agent_slots, task_slots) = (slots(config.at_once), slots(config.tasks.at_once));
        let environment = Environment::new(&config, world);
        Self { config, environment, files, idle: Arc::default(), agent_slots, task_slots, tools: OnceCell::new() }
    }

    async fn start(&self, turn: &Turn, context: &Context) -> Result<(Agent, Session), Halt> {
        let (workspace, is_own_folder) = self.workspace(turn, context)?;
        let grant = match &turn.origin {
            Origin::Agent { id, .. } => {
                Some(self.tools.get_or_try_init(async || ToolServer::start(&self.files)).await?.grant(id))
            }
            Origin::Task(_) => None,
        };
        let agent = Agent::spawn(&self.config, &self.environment, &workspace, is_own_folder)?;
        // Mask the host's tokens, because a command that the agent runs can read the files that contain them.
        agent.secrets().add_all(&self.files.tokens);
        grant.iter().for_each(|grant| agent.secrets().add(grant.token()));
        Ok((agent, Session::new(workspace, grant)))
    }

    async fn prompt(
        &self,
        agent: &mut Agent,
        session: &mut Session,
        turn: &Turn,
        context: &Context,
        slot: SemaphorePermit<'_>,
    ) -> Result<(), Halt> {
        let Self { config, environment, .. } = self;
        let _bound = session.grant.as_ref().map(|grant| grant.bind(context));
        let id =
            session.prepare(turn, config, &mut Setup { agent, context, environment, timeout: config.timeout }).await?;
        let asker = Asker { turn, context, config, session };
        Prompt::new(&id, asker, &agent.secrets().clone(), slot).run(agent, environment).await
    }

    /// Returns the turn's workspace, and whether it is the host's default folder and not one that the user chose.
    fn workspace(&self, turn: &Turn, context: &Context) -> Result<(PathBuf, bool), Halt> {
        let world = &context.core.world;
        let (named, own) = match &turn.origin {
            Origin::Agent { id, .. } => (
                world.agent_index(id).and_then(|agent| world.agents[agent].workspace.as_ref()),
                self.files.path("workspaces", id),
            ),
            // Dots in ids are percent-encoded, so this name cannot collide with an agent's folder.
            Origin::Task(_) => (None, self.files.path("workspaces", PcManager.as_str()).with_extension("winclaw")),
        };
        let named = named.or(self.config.workspace.as_ref());
        let folder = named.cloned().unwrap_or(own);
        match platform::create_private_folder(&folder) {
            Ok(()) => Ok((folder, named.is_none())),
            Err(error) => Err(Halt::Failed(format!("Cannot use the workspace {}: {error}.", folder.display()))),
        }
    }
}

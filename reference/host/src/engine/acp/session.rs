//! Bringing an agent to where it can take a turn's prompt.

use std::path::PathBuf;
use std::time::Duration;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES as METHOD, AgentCapabilities, InitializeResponse, LoadSessionResponse, NewSessionResponse,
    SetSessionConfigOptionResponse,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::agent::Agent;
use super::mcp::Pass;
use super::options::{Options, Wish};
use super::prompt::{AFTERMATH, Prompt, wind_down};
use crate::engine::{Context, Halt, Turn};
use crate::world::AcpConfig;

/// The longest that a step before the prompt may take. `npx` may have to download the agent first.
const SETUP: Duration = Duration::from_secs(60);

pub struct Session {
    pub agent: Agent,
    workspace: PathBuf,
    pass: Option<Pass>,
    /// `None` until it has been initialized.
    capabilities: Option<AgentCapabilities>,
    id: Option<String>,
    options: Options,
}

/// The turn that a session is being prepared for.
#[derive(Clone, Copy)]
struct Setup<'a> {
    context: &'a Context,
    patience: Duration,
}

impl Session {
    pub fn new(agent: Agent, workspace: PathBuf, pass: Option<Pass>) -> Self {
        Self { agent, workspace, pass, capabilities: None, id: None, options: Options::default() }
    }

    pub fn can_be_reloaded(&self) -> bool {
        self.capabilities.as_ref().and_then(reload_method).is_some()
    }

    pub async fn perform(&mut self, turn: &Turn, context: &Context, config: &AcpConfig) -> Result<(), Halt> {
        let _bound = self.pass.as_ref().map(|pass| pass.bind(context));
        self.agent.heed(true);
        let result = async {
            let id = self.prepare(turn, Setup { context, patience: config.timeout.min(SETUP) }).await?;
            Prompt::new(&id, turn, context, config, &self.workspace).run(&mut self.agent).await
        };
        let result = result.await;
        self.agent.heed(false);
        result
    }

    async fn prepare(&mut self, turn: &Turn, setup: Setup<'_>) -> Result<String, Halt> {
        let capabilities = match self.capabilities.clone() {
            Some(known) => known,
            None => self.initialize(setup).await?,
        };
        let id = match self.id.clone().filter(|id| turn.session.as_ref() == Some(id)) {
            Some(id) => id,
            None => self.open(turn, &capabilities, setup).await?,
        };
        self.id = Some(id.clone());
        // The efforts on offer depend on the model.
        for wish in Wish::of(&turn.origin) {
            if let Some((option, value)) = self.options.change_for(&wish).map_err(|why| self.agent.failure(&why))? {
                let params = json!({ "sessionId": id, "configId": option, "value": value });
                let set: SetSessionConfigOptionResponse =
                    self.call(METHOD.session_set_config_option, params, setup).await?;
                self.options.update(set.config_options);
            }
        }
        Ok(id)
    }

    async fn initialize(&mut self, setup: Setup<'_>) -> Result<AgentCapabilities, Halt> {
        // Only OpenBot can put a question to a person.
        let abilities = self.pass.as_ref().map_or(json!({}), |_| json!({ "elicitation": { "form": {}, "url": {} } }));
        let client = json!({ "name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION") });
        let version = ProtocolVersion::V1;
        let params = json!({ "protocolVersion": version, "clientCapabilities": abilities, "clientInfo": client });
        let agent: InitializeResponse = self.call(METHOD.initialize, params, setup).await?;
        if agent.protocol_version != version {
            return Err(self.agent.failure(&format!("speaks ACP {}, not {version}.", agent.protocol_version)));
        }
        self.capabilities = Some(agent.agent_capabilities.clone());
        Ok(agent.agent_capabilities)
    }

    /// Takes up the thread's session where it can, and else starts a new one.
    async fn open(&mut self, turn: &Turn, can: &AgentCapabilities, setup: Setup<'_>) -> Result<String, Halt> {
        if let Some(last) = self.id.take().filter(|_| can.session_capabilities.close.is_some()) {
            self.attempt::<Value>(METHOD.session_close, json!({ "sessionId": last }), setup).await?;
        }
        let tools = self.pass.as_ref().and_then(|pass| pass.server(can.mcp_capabilities.http));
        let place = json!({ "cwd": self.workspace.display().to_string(), "mcpServers": Vec::from_iter(tools) });
        if let (Some(id), Some(method)) = (&turn.session, reload_method(can)) {
            let mut params = place.clone();
            params["sessionId"] = id.as_str().into();
            let loaded = self.attempt::<Option<LoadSessionResponse>>(method, params, setup).await;
            if matches!(loaded, Err(Halt::Failed(_))) {
                // A session that breaks the agent must not break the next turn too.
                setup.context.save_session(crate::ids::fresh()).await?;
            }
            if let Some(loaded) = loaded? {
                self.options = Options::new(loaded.and_then(|loaded| loaded.config_options));
                // Some agents are still replaying a session's history after they have said that it is loaded.
                let _ = timeout(AFTERMATH, wind_down(&mut self.agent)).await;
                return Ok(id.clone());
            }
        }
        let new: NewSessionResponse = self.call(METHOD.session_new, place, setup).await?;
        self.options = Options::new(new.config_options);
        setup.context.save_session(new.session_id.to_string()).await?;
        if turn.session.is_some() {
            tracing::warn!(turn = turn.id, "the agent's session could not be loaded, so its context is lost");
            setup.context.remark("The agent's session could not be loaded, so its context is lost.").await?;
        }
        Ok(new.session_id.to_string())
    }

    /// A call that the agent may refuse, as long as it stays fit.
    async fn attempt<T: DeserializeOwned>(
        &mut self,
        method: &str,
        params: Value,
        setup: Setup<'_>,
    ) -> Result<Option<T>, Halt> {
        match self.call(method, params, setup).await {
            Err(Halt::Failed(_)) if self.agent.is_fit() => Ok(None),
            result => result.map(Some),
        }
    }

    async fn call<T: DeserializeOwned>(&mut self, method: &str, params: Value, setup: Setup<'_>) -> Result<T, Halt> {
        let agent = &mut self.agent;
        agent.request(method, params);
        let answered = async {
            loop {
                match agent.receive().await? {
                    response if response.method.is_none() => return agent.outcome(response),
                    message => agent.dismiss(message),
                }
            }
        };
        let result = setup.context.cancelled().run_until_cancelled(timeout(setup.patience, answered)).await;
        let Ok(result) = result.ok_or(Halt::Cancelled)? else {
            let span = humantime::format_duration(setup.patience);
            return Err(agent.breakdown(&format!("did not answer `{method}` within {span}, as an ACP agent does")));
        };
        serde_json::from_value(result?)
            .map_err(|error| agent.failure(&format!("answered `{method}` wrongly: {error}.")))
    }
}

fn reload_method(can: &AgentCapabilities) -> Option<&'static str> {
    let resume = can.session_capabilities.resume.as_ref().map(|_| METHOD.session_resume);
    can.load_session.then_some(METHOD.session_load).or(resume)
}

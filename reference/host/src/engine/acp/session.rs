//! Prepares an agent and its session for a turn's prompt.

use std::path::PathBuf;

use serde_json::{Value, json};
use tokio::time::timeout;

use super::agent::LATE_OUTPUT;
use super::known;
use super::mcp::Grant;
use super::options::{Options, Select};
use super::setup::Setup;
use crate::engine::{Halt, Origin, Turn};
use crate::world::{AcpConfig, DEFAULT_MODEL};

const PROTOCOL_VERSION: u64 = 1;

pub struct Session {
    pub workspace: PathBuf,
    pub grant: Option<Grant>,
    /// The reply to `initialize`, or null before it.
    agent_info: Value,
    id: Option<String>,
    options: Options,
    /// The options at the start of the session.
    initial: Options,
}

impl Session {
    pub fn new(workspace: PathBuf, grant: Option<Grant>) -> Self {
        let (agent_info, options, initial) = Default::default();
        Self { workspace, grant, agent_info, id: None, options, initial }
    }

    pub fn agent_name(&self) -> &str {
        self.agent_info["agentInfo"]["name"].as_str().unwrap_or_default()
    }

    /// The ACP method with which a new process can resume the session, if the agent has one.
    pub fn load_method(&self) -> Option<&'static str> {
        let load = self.can("loadSession").then_some("session/load");
        load.or(self.can("sessionCapabilities/resume").then_some("session/resume"))
    }

    fn can(&self, capability: &str) -> bool {
        self.agent_info
            .pointer(&format!("/agentCapabilities/{capability}"))
            .is_some_and(|it| it.is_object() || it == true)
    }

    /// Returns the id of the session.
    pub async fn prepare(&mut self, turn: &Turn, config: &AcpConfig, setup: &mut Setup<'_>) -> Result<String, Halt> {
        if self.agent_info.is_null() {
            self.agent_info = self.initialize(setup).await?;
        }
        let id = match self.id.clone().filter(|id| turn.session.as_ref() == Some(id)) {
            Some(id) => id,
            None => {
                let id = self.open(turn, setup).await?;
                let lacks_tools = self.grant.as_ref().is_some_and(|grant| !grant.has_connected());
                if let Some(why) = known::why_no_tools(self.agent_name()).filter(|_| lacks_tools) {
                    setup.context.warn(&why).await?;
                }
                id
            }
        };
        self.id = Some(id.clone());
        if setup.agent.has_changed_options() {
            // The agent may have changed its model or mode, so force both to be set again.
            let Options { model, mode, .. } = &mut self.options;
            let model = model.as_mut().filter(|_| turn.origin.model().is_some_and(|wanted| wanted != DEFAULT_MODEL));
            [model, mode.as_mut()].into_iter().flatten().for_each(|select| select.current.clear());
        }
        // Set the model first, because the available efforts and modes depend on it.
        let model = self.choose_model(turn, setup).map_err(|why| setup.agent.failure(&why))?;
        self.set(|options| &mut options.model, model, &id, setup).await?;
        self.set(|options| &mut options.effort, self.choose_effort(turn), &id, setup).await?;
        let mode = self.choose_mode(config).map_err(|why| setup.agent.failure(&why))?;
        self.set(|options| &mut options.mode, mode, &id, setup).await?;
        // Clear the flag, because the agent also announces the changes that we just made.
        setup.agent.has_changed_options();
        Ok(id)
    }

    async fn initialize(&self, setup: &mut Setup<'_>) -> Result<Value, Halt> {
        // Only OpenBot's API can ask a person a question.
        let capabilities =
            self.grant.as_ref().map_or(json!({}), |_| json!({ "elicitation": { "form": {}, "url": {} } }));
        let client = json!({ "name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION") });
        let params =
            json!({ "protocolVersion": PROTOCOL_VERSION, "clientCapabilities": capabilities, "clientInfo": client });
        let agent_info = setup.call("initialize", params).await?;
        match &agent_info["protocolVersion"] {
            version if version == PROTOCOL_VERSION => Ok(agent_info),
            version => Err(setup.agent.failure(&format!("speaks ACP {version}, not {PROTOCOL_VERSION}."))),
        }
    }

    /// Resumes the thread's session if possible, and otherwise starts a new one.
    async fn open(&mut self, turn: &Turn, setup: &mut Setup<'_>) -> Result<String, Halt> {
        if let Some(last) = self.id.take().filter(|_| self.can("sessionCapabilities/close")) {
            let _ = setup.try_call("session/close", json!({ "sessionId": last })).await?;
        }
        let tools = self.grant.as_ref().and_then(|grant| grant.server(self.can("mcpCapabilities/http")));
        let session_params =
            json!({ "cwd": self.workspace.display().to_string(), "mcpServers": Vec::from_iter(tools) });
        let auth_methods = &self.agent_info["authMethods"].clone();
        if let (Some(id), Some(method)) = (&turn.session, self.load_method()) {
            let mut params = session_params.clone();
            params["sessionId"] = id.as_str().into();
            let loaded = setup.try_signed_in(method, params, auth_methods).await;
            if matches!(loaded, Err(Halt::Failed(_))) && !setup.agent.is_ready() {
                // Loading this session broke the agent. Replace the saved id, so that the next turn does not fail too.
                setup.context.save_session(crate::ids::fresh()).await?;
            }
            if let Ok(loaded) = loaded? {
                self.begin(&loaded);
                // Some agents are still replaying a session's history after they have said that it is loaded.
                let _ = timeout(LATE_OUTPUT, setup.agent.drain()).await;
                return Ok(id.clone());
            }
        }
        let new = setup
            .try_signed_in("session/new", session_params, auth_methods)
            .await?
            .map_err(|error| setup.agent.refusal(&error))?;
        let id = new["sessionId"].as_str().ok_or_else(|| setup.agent.failure("gave its new session no id."))?;
        self.begin(&new);
        setup.context.save_session(id.into()).await?;
        if turn.session.is_some() {
            setup.context.warn("The agent's session could not be loaded, so its context is lost.").await?;
        }
        Ok(id.into())
    }

    fn begin(&mut self, opened: &Value) {
        self.options = Options::new(opened);
        self.initial = self.options.clone();
    }

    /// Fails if the requested model is not available. There is never a fallback to another model.
    fn choose_model(&self, turn: &Turn, setup: &Setup<'_>) -> Result<Option<String>, String> {
        let Some(wanted) = turn.origin.model().filter(|&model| model != DEFAULT_MODEL) else {
            return Ok(self.initial.model.as_ref().map(|select| select.current.clone()));
        };
        // If a model in the config names its own engine, the model is only an alias for that engine.
        let catalogue = &setup.context.core.world.catalogue;
        let names_engine =
            matches!(&turn.origin, Origin::Agent { settings, .. } if catalogue.model_of(settings).engine.is_some());
        match &self.options.model {
            Some(select) => select
                .find(wanted)
                .map(Some)
                .ok_or_else(|| format!("has no model `{wanted}`. Its models include: {}.", select.listing())),
            None if names_engine || known::has_no_model(self.agent_name()) => Ok(None),
            None => Err(format!("offers no choice of models, so it cannot use `{wanted}`. Ask for `{DEFAULT_MODEL}`.")),
        }
    }

    fn choose_effort(&self, turn: &Turn) -> Option<String> {
        let wanted = match &turn.origin {
            Origin::Agent { settings, .. } => settings.effort.as_str(),
            Origin::Task(_) => &self.initial.effort.as_ref()?.current,
        };
        self.options.effort.as_ref()?.find(wanted)
    }

    /// Returns the mode in the config, or else a mode in which the agent asks before it acts.
    fn choose_mode(&self, config: &AcpConfig) -> Result<Option<String>, String> {
        let Some(select) = &self.options.mode else {
            return config
                .mode
                .as_ref()
                .map_or(Ok(None), |_| Err("has no modes. Remove `mode` from its engine's config.".into()));
        };
        let initial = self.initial.mode.as_ref().map_or("", |initial| &initial.current);
        let (chosen, fault) = match &config.mode {
            Some(wanted) => (select.find(wanted), format!("has no mode `{wanted}`")),
            None => {
                let asking = known::asking_mode(self.agent_name(), initial, &select.values()).map(str::to_owned);
                (asking, "has modes, and agentwire does not know in which of them it asks before it acts".into())
            }
        };
        chosen
            .map(Some)
            .ok_or_else(|| format!("{fault}. In the config, set its engine's `mode` to one of: {}.", select.listing()))
    }

    /// Returns the request that undoes a mode change announced by the agent, or `None` if the new mode is acceptable.
    pub fn undo_mode_change(&self, update: &Value, config: &AcpConfig) -> Option<(&'static str, Value)> {
        let announced =
            update["currentModeId"].as_str().map(str::to_owned).or_else(|| Some(Options::new(update).mode?.current))?;
        let select =
            self.options.mode.as_ref().filter(|select| select.current != announced && config.mode.is_none())?;
        let asks = known::asking_mode(self.agent_name(), &announced, &select.values()) == Some(&announced);
        (!asks).then_some(select.request(self.id.as_ref()?, &select.current))
    }

    async fn set(
        &mut self,
        option: fn(&mut Options) -> &mut Option<Select>,
        value: Option<String>,
        id: &str,
        setup: &mut Setup<'_>,
    ) -> Result<(), Halt> {
        let (Some(select), Some(value)) = (option(&mut self.options), value) else { return Ok(()) };
        if select.current == value || value.is_empty() {
            return Ok(());
        }
        let (method, params) = select.request(id, &value);
        let reply = setup.call(method, params).await?;
        select.current.clone_from(&value);
        self.options.update(&reply);
        match option(&mut self.options) {
            Some(Select { current, .. }) if *current != value => {
                Err(setup.agent.failure(&format!("was told to use `{value}`, and uses `{current}`.")))
            }
            _ => Ok(()),
        }
    }
}

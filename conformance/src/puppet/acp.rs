//! The puppet as an agent of the Agent Client Protocol.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agentwire_spec::openbot::Decision;
use agentwire_spec::script::{Ask, Effect, Player, Response};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::peer::{Error, INTERNAL_ERROR, METHOD_NOT_FOUND, Peer};
use super::{steps_for, text_of, waits};

/// The workspace folder that has a file for each session. The length of a file is the number of turns so far.
const MEMORY: &str = ".agentwire-puppet";

#[derive(Clone)]
struct Session {
    id: String,
    memory: PathBuf,
    mcp_servers: Value,
    cancelled: CancellationToken,
    host: Arc<Peer>,
}

/// Serves until the host closes standard input.
pub async fn serve() {
    let (host, mut messages) = (Arc::new(Peer::default()), Peer::listen());
    let mut sessions = HashMap::<String, Session>::new();
    while let Some(message) = messages.recv().await {
        let (id, params) = (message["id"].clone(), &message["params"]);
        let session = params["sessionId"].as_str().and_then(|id| sessions.get_mut(id));
        let result = match (message["method"].as_str(), session) {
            (None, _) => {
                host.take_response(message);
                continue;
            }
            (Some("initialize"), _) => Ok(json!({
                "protocolVersion": 1,
                "agentCapabilities": { "loadSession": true, "mcpCapabilities": { "http": true } },
                "agentInfo": { "name": "agentwire-puppet", "version": env!("CARGO_PKG_VERSION") },
            })),
            (Some("session/new" | "session/load"), _) => Session::open(params, &host).map(|session| {
                let opened = json!({ "sessionId": session.id });
                sessions.insert(session.id.clone(), session);
                opened
            }),
            (Some("session/prompt"), Some(session)) => {
                session.cancelled = CancellationToken::new();
                tokio::spawn(session.clone().prompt(id, text_of(&params["prompt"])));
                continue;
            }
            (Some("session/cancel"), Some(session)) => {
                session.cancelled.cancel();
                continue;
            }
            (Some(method), _) => Err((METHOD_NOT_FOUND, format!("`{method}` or its session is unknown"))),
        };
        if !id.is_null() {
            host.respond(&id, result);
        }
    }
}

impl Session {
    fn open(params: &Value, host: &Arc<Peer>) -> Result<Self, Error> {
        let known = params["sessionId"].as_str().and_then(|id| Uuid::parse_str(id).ok());
        let id = known.unwrap_or_else(Uuid::new_v4).to_string();
        let folder = Path::new(params["cwd"].as_str().unwrap_or_default()).join(MEMORY);
        let memory = folder.join(&id);
        let opened = match params.get("sessionId") {
            Some(_) => fs::metadata(&memory).map(drop),
            None => fs::create_dir_all(folder).and_then(|()| fs::write(&memory, "")),
        };
        opened.map_err(|error| (INTERNAL_ERROR, format!("cannot use {}: {error}", memory.display())))?;
        let (mcp_servers, cancelled) = (params["mcpServers"].clone(), CancellationToken::new());
        Ok(Self { id, memory, mcp_servers, cancelled, host: Arc::clone(host) })
    }

    async fn prompt(self, request: Value, input: String) {
        let result = match self.cancelled.run_until_cancelled(self.play(&input)).await {
            Some(Ok(())) => Ok(json!({ "stopReason": "end_turn" })),
            Some(Err(error)) => Err((INTERNAL_ERROR, error.to_string())),
            None => Ok(json!({ "stopReason": "cancelled" })),
        };
        self.host.respond(&request, result);
    }

    async fn play(&self, input: &str) -> anyhow::Result<()> {
        let memory = fs::File::options().write(true).open(&self.memory)?;
        let earlier_turns = memory.metadata()?.len();
        memory.set_len(earlier_turns + 1)?;
        let steps = steps_for(input)?;
        let mut player = Player::new(&steps, input, earlier_turns);
        while let Some(effect) = player.next() {
            if let Some(response) = self.carry_out(effect?).await.map_err(anyhow::Error::msg)? {
                player.resume(response);
            }
            // Yield, so that a cancel can stop a script that never waits.
            tokio::task::consume_budget().await;
        }
        Ok(())
    }

    async fn carry_out(&self, effect: Effect<'_>) -> Result<Option<Response>, String> {
        let content = |text: &str| json!({ "content": { "type": "text", "text": text } });
        match effect {
            Effect::Say(text) => self.update("agent_message_chunk", content(&text)),
            Effect::Think(text) => self.update("agent_thought_chunk", content(text)),
            Effect::Tool(tool) => {
                let (id, mut output) = (Uuid::new_v4().to_string(), content(&tool.output));
                output["type"] = "content".into();
                self.update("tool_call", json!({ "toolCallId": id, "title": tool.name, "status": "in_progress" }));
                self.update(
                    "tool_call_update",
                    json!({ "toolCallId": id, "status": "completed", "content": [output] }),
                );
            }
            Effect::Sleep(span) => tokio::time::sleep(span).await,
            Effect::Takeover(why) => {
                let id = Uuid::new_v4().to_string();
                let page = json!({ "mode": "url", "elicitationId": id, "url": "about:blank", "message": why });
                self.request("elicitation/create", page).await?;
            }
            Effect::Ask(ask) => return self.ask(ask).await.map(Response::Answered).map(Some),
            Effect::Approve(command) => return self.approve(command).await.map(Response::Decided).map(Some),
            Effect::Await(wait) => {
                return waits::open(&self.mcp_servers, wait).await.map(Response::WaitOpened).map(Some);
            }
        }
        Ok(None)
    }

    async fn ask(&self, ask: &Ask) -> Result<Vec<String>, String> {
        let mut field = json!({ "type": "string" });
        if let Some(options) = &ask.options {
            field["enum"] = json!(options);
        }
        if ask.secret {
            field["writeOnly"] = true.into();
        }
        let schema = json!({ "type": "object", "properties": { &ask.id: field } });
        let form = json!({ "mode": "form", "message": ask.question, "requestedSchema": schema });
        let reply = self.request("elicitation/create", form).await?;
        Ok(Vec::from_iter(reply["content"][&ask.id].as_str().map(str::to_owned)))
    }

    async fn approve(&self, command: &str) -> Result<Decision, String> {
        let id = Uuid::new_v4().to_string();
        let call = json!({ "toolCallId": id, "title": command, "kind": "execute", "rawInput": { "command": command } });
        let options = [(Decision::Accept, "allow_once"), (Decision::Decline, "reject_once")]
            .map(|(decision, kind)| json!({ "optionId": decision, "name": decision, "kind": kind }));
        let reply = self.request("session/request_permission", json!({ "toolCall": call, "options": options })).await?;
        Ok(reply["outcome"]["optionId"].as_str().and_then(|id| id.parse().ok()).unwrap_or(Decision::Decline))
    }

    async fn request(&self, method: &str, mut params: Value) -> Result<Value, String> {
        params["sessionId"] = json!(self.id);
        self.host.ask(method, params).await
    }

    fn update(&self, kind: &str, mut update: Value) {
        update["sessionUpdate"] = kind.into();
        self.host.send(json!({ "method": "session/update", "params": { "sessionId": self.id, "update": update } }));
    }
}

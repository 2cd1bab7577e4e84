//! The puppet as an agent of the Agent Client Protocol.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use agentwire_spec::openbot::Decision;
use agentwire_spec::script::{Ask, Effect, Player, Response};
use agentwire_support::jsonrpc::{Error, Message};
use serde_json::{Value, json};
use tokio::task::{LocalSet, spawn_local};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::peer::Peer;
use super::{steps_for, text_of, waits};

/// The workspace folder that has a file for each session. The length of a file is the number of turns so far.
const MEMORY: &str = ".agentwire-puppet";

#[derive(Clone)]
struct Session {
    id: String,
    memory: PathBuf,
    mcp_servers: Value,
    cancelled: CancellationToken,
    host: Rc<Peer>,
}

/// Serves until the host closes standard input.
pub async fn serve() {
    LocalSet::new().run_until(handle_messages()).await;
}

async fn handle_messages() {
    let (host, mut messages) = (Rc::new(Peer::default()), Peer::listen());
    let mut sessions = HashMap::<String, Session>::new();
    while let Some(message) = messages.recv().await {
        let (id, method, params) = match message {
            Message::Request { id, method, params } => (id, method, params),
            Message::Notification { method, params } => (Value::Null, method, params),
            Message::Response { id, result } => {
                host.take_response(&id, result);
                continue;
            }
        };
        let session = params["sessionId"].as_str().and_then(|id| sessions.get_mut(id));
        let result = match (method.as_str(), session) {
            ("initialize", _) => Ok(json!({
                "protocolVersion": 1,
                "agentCapabilities": { "loadSession": true, "mcpCapabilities": { "http": true } },
                "agentInfo": { "name": "agentwire-puppet", "version": env!("CARGO_PKG_VERSION") },
            })),
            ("session/new" | "session/load", _) => Session::open(&params, &host).map(|session| {
                let opened = json!({ "sessionId": session.id });
                sessions.insert(session.id.clone(), session);
                opened
            }),
            ("session/prompt", Some(session)) => {
                session.cancelled = CancellationToken::new();
                spawn_local(session.clone().prompt(id, text_of(&params["prompt"])));
                continue;
            }
            ("session/cancel", Some(session)) => {
                session.cancelled.cancel();
                continue;
            }
            _ => Err(Error::new(Error::METHOD_NOT_FOUND, format!("`{method}` or its session is unknown"))),
        };
        if !id.is_null() {
            host.send(Message::Response { id, result });
        }
    }
}

impl Session {
    fn open(params: &Value, host: &Rc<Peer>) -> Result<Self, Error> {
        let known = params["sessionId"].as_str().and_then(|id| Uuid::parse_str(id).ok());
        let id = known.unwrap_or_else(Uuid::new_v4).to_string();
        let folder = Path::new(params["cwd"].as_str().unwrap_or_default()).join(MEMORY);
        let memory = folder.join(&id);
        let opened = match params.get("sessionId") {
            Some(_) => fs::metadata(&memory).map(drop),
            None => fs::create_dir_all(folder).and_then(|()| fs::write(&memory, "")),
        };
        opened.map_err(|error| Error::new(Error::INTERNAL, format!("cannot use {}: {error}", memory.display())))?;
        let (mcp_servers, cancelled) = (params["mcpServers"].clone(), CancellationToken::new());
        Ok(Self { id, memory, mcp_servers, cancelled, host: Rc::clone(host) })
    }

    async fn prompt(self, id: Value, input: String) {
        let result = match self.cancelled.run_until_cancelled(self.play(&input)).await {
            Some(Ok(())) => Ok(json!({ "stopReason": "end_turn" })),
            Some(Err(error)) => Err(Error::new(Error::INTERNAL, error.to_string())),
            None => Ok(json!({ "stopReason": "cancelled" })),
        };
        self.host.send(Message::Response { id, result });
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
        let params = json!({ "sessionId": self.id, "update": update });
        self.host.send(Message::Notification { method: "session/update".into(), params });
    }
}

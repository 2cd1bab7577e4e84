//! What the suite does to a host from outside its APIs: control actions and restarts.

use std::cell::Cell;
use std::time::Duration;

use agentwire_spec::Api;
use agentwire_spec::control::{ACTIONS_PATH, Action, AgentHistory, ConversationHistory};
use agentwire_spec::requirements::openbot::files;
use agentwire_spec::winclaw::TaskEvent;
use http::Method;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Agent;
use crate::host::Ending;
use crate::runner::{Checked, Cx, Restart, skip};
use crate::wire;

const REPLY_BYTES: usize = 16 << 20;

/// Whether an action of the control API has timed out.
#[derive(Default)]
struct Hangs(Cell<bool>);

impl Cx {
    pub async fn act(&self, action: Action) -> Checked {
        self.ask_control::<Value>(action, None).await.map(drop)
    }

    /// A task's conversation from the host's history, if it is there.
    pub async fn conversation(&self, ids: &TaskEvent) -> Checked<Option<ConversationHistory>> {
        self.ask_control(Action::ConversationHistory { conversation: ids.conversation_id.clone() }, Some(None)).await
    }

    /// Performs a control action. The control API is not under test, so the check is skipped if the action fails. A 404
    /// returns `if_not_found` if that is given, and otherwise counts as a failure.
    async fn ask_control<T: DeserializeOwned>(&self, action: Action, if_not_found: Option<T>) -> Checked<T> {
        let needs = format!("needs a control API whose `{}` works", action.name());
        let Some(endpoint) = self.run.host.endpoints().control.clone() else { return skip(needs) };
        if self.run.notes.get::<Hangs>().0.get() {
            return skip("needs a control API that replies");
        }
        let exchange = self.record(endpoint.request(Method::POST, ACTIONS_PATH).json(&action));
        let reply = async {
            let mut response = wire::send(exchange).await?;
            let body = response.body(REPLY_BYTES).await?;
            if let Some(nothing) = if_not_found.filter(|_| response.status == 404) {
                return Ok(nothing);
            }
            anyhow::ensure!(response.status.is_success(), "status {}", response.status.as_u16());
            Ok(serde_json::from_slice(&body)?)
        };
        let _slot = self.run.in_flight.acquire().await;
        let cause = match tokio::time::timeout(self.run.options.timeout, reply).await {
            Ok(Ok(reply)) => return Ok(reply),
            Ok(Err(error)) => error.to_string(),
            Err(_) => {
                self.run.notes.get::<Hangs>().0.set(true);
                "no reply".to_owned()
            }
        };
        self.ensure_alive().await?;
        self.run.state_is_unknown.set(true);
        skip(self.run.host.secrets.mask(&format!("{needs} ({cause})")))
    }

    pub async fn advance_clock(&self, by: Duration) -> Checked {
        self.act(Action::AdvanceClock { by: by.into() }).await
    }

    /// Ends the host in the way that the check's row says, and starts it again on the same data.
    pub async fn restart(&self) -> Checked<Restart> {
        let restart = self.restart_host().await?;
        if self.api() == Api::WinClaw {
            return Ok(restart);
        }
        let was_killed = self.ending() == Ending::Kill || !restart.was_as_asked;
        match self.under(if was_killed { files::REPLACED } else { files::TOKEN }).send(self.list_request()).await? {
            reply if reply.status == 401 => {
                Err(reply.mismatch("the restarted host to accept the token in its new files"))
            }
            _ => Ok(restart),
        }
    }
}

impl Agent {
    pub async fn set_local_scripts(&self, enabled: bool) -> Checked {
        self.cx.act(Action::LocalScripts { agent: self.id.clone(), enabled }).await
    }

    pub async fn history(&self) -> Checked<AgentHistory> {
        self.cx.ask_control(Action::AgentHistory { agent: self.id.clone() }, None).await
    }

    pub async fn reach_usage_limit(&self, resets_in: Duration) -> Checked {
        self.cx.act(Action::SetUsageLimit { agent: self.id.clone(), resets_in: resets_in.into() }).await
    }

    pub async fn lift_usage_limit(&self) -> Checked {
        self.cx.act(Action::LiftUsageLimit { agent: self.id.clone() }).await
    }
}

//! What the suite does to a host from outside its APIs: control actions and restarts.

use std::time::Duration;

use agentwire_spec::control::{ACTIONS_PATH, Action, AgentHistory};
use agentwire_spec::requirements::openbot::{files, host};
use http::Method;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Agent;
use crate::host::Ending;
use crate::runner::{Checked, Cx, skip};
use crate::wire;

const REPLY_BYTES: usize = 16 << 20;

impl Cx {
    pub async fn act(&self, action: Action) -> Checked {
        self.ask_control::<Value>(action).await.map(drop)
    }

    /// The control API is no part of what is judged: if it does not do as it offered, the check is skipped.
    pub async fn ask_control<T: DeserializeOwned>(&self, action: Action) -> Checked<T> {
        let needs = format!("needs a control API whose `{}` works", action.name());
        let Some(endpoint) = self.run.host.endpoints().control.clone() else { return skip(needs) };
        if self.run.control_hangs.get() {
            return skip("needs a control API that replies");
        }
        let exchange = self.record(endpoint.request(Method::POST, ACTIONS_PATH).json(&action));
        let reply = async {
            let mut response = wire::send(exchange).await?;
            let body = response.body(REPLY_BYTES).await?;
            anyhow::ensure!(response.status.is_success(), "status {}", response.status.as_u16());
            Ok(serde_json::from_slice(&body)?)
        };
        let _slot = self.run.in_flight.acquire().await;
        let cause = match tokio::time::timeout(self.run.options.timeout, reply).await {
            Ok(Ok(reply)) => return Ok(reply),
            Ok(Err(error)) => error.to_string(),
            Err(_) => {
                self.run.control_hangs.set(true);
                "no reply".to_owned()
            }
        };
        self.ensure_alive().await?;
        self.run.unsettled.set(true);
        skip(self.run.host.secrets.mask(&format!("{needs} ({cause})")))
    }

    pub async fn advance_clock(&self, by: Duration) -> Checked {
        self.act(Action::AdvanceClock { by: by.into() }).await
    }

    /// Ends the host and starts it again on the same data.
    pub async fn restart(&self, ending: Ending) -> Checked {
        if self.run.host.end(ending).await || ending == Ending::Kill {
            return self.start_again(ending).await;
        }
        self.start_again(Ending::Kill).await?;
        self.doubt_restart("needs a host that exits on SIGTERM");
        Ok(())
    }

    /// Starts a host that has been ended.
    pub async fn start_again(&self, after: Ending) -> Checked {
        let cx = self.under(if after == Ending::Kill { files::REPLACED } else { host::ANSWERS });
        if let Err(failure) = self.run.host.start().await {
            let miss = cx.miss("the host to start again on its data folder", "that it did not");
            self.run.unsettled.set(true);
            return Err(
                miss.amend(|miss| miss.finding.detail = Some(self.run.host.secrets.mask(&format!("{failure:#}"))))
            );
        }
        match cx.send(self.list_request()).await? {
            reply if reply.status == 401 => Err(reply.mismatch("the new files to open the new host")),
            _ => Ok(()),
        }
    }
}

impl Agent {
    pub async fn set_local_scripts(&self, enabled: bool) -> Checked {
        self.cx.act(Action::LocalScripts { agent: self.id.clone(), enabled }).await
    }

    pub async fn history(&self) -> Checked<AgentHistory> {
        self.cx.ask_control(Action::AgentHistory { agent: self.id.clone() }).await
    }

    pub async fn reach_usage_limit(&self, resets_in: Duration) -> Checked {
        self.cx.act(Action::SetUsageLimit { agent: self.id.clone(), resets_in: resets_in.into() }).await
    }

    pub async fn lift_usage_limit(&self) -> Checked {
        self.cx.act(Action::LiftUsageLimit { agent: self.id.clone() }).await
    }
}

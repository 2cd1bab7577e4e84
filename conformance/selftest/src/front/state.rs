//! The state of a front, which is kept until the host restarts.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

use agentwire_spec::Api;
use agentwire_spec::control::{ACTIONS_PATH, Action, ReadyLine};
use agentwire_spec::openbot::Discovery;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::Port;

/// When [`Front::meddle`](super::Front::meddle) is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// The listener is about to be bound. Returning an error makes the start fail.
    Opening,
    /// The files have been written.
    Published,
    /// The files have been removed, since the last agent was turned off.
    Closed,
    /// The files have been removed, since the host exits.
    Stopped,
}

/// Where the front serves OpenBot's API.
#[derive(Clone, Default)]
pub struct Site {
    /// The automation folder.
    pub folder: PathBuf,
    /// The port, or 0 before it is bound.
    pub port: u16,
    /// The token.
    pub token: String,
    /// Whether the front also listens on 127.0.0.2, as it would if it were bound to every address.
    pub is_wide_open: bool,
    /// The site of the previous start on the same data folder.
    pub earlier: Option<Box<Site>>,
}

impl Site {
    /// The contents of the discovery files.
    pub fn discovery(&self) -> Discovery {
        Discovery { url: format!("http://127.0.0.1:{}", self.port), token: self.token.clone() }
    }
}

/// The state that all requests share until the host restarts.
pub struct State {
    pub(super) client: reqwest::Client,
    pub(super) behind: ReadyLine,
    pub(super) openbot_behind: Mutex<Option<Discovery>>,
    pub(super) site: Mutex<Site>,
    pub(super) winclaw: SocketAddr,
    pub(super) memory: Mutex<HashMap<String, Value>>,
    pub(super) ended: CancellationToken,
}

impl State {
    /// Where OpenBot's API is served now.
    pub fn site(&self) -> MutexGuard<'_, Site> {
        self.site.lock().expect("no holder panics")
    }

    /// Closes every listener and connection, as a kill does.
    pub fn die(&self) {
        self.ended.cancel();
    }

    /// Whether the host has been started before on this data folder.
    pub fn is_restarted(&self) -> bool {
        self.site().earlier.is_some()
    }

    /// The `Host` under which the front serves a port.
    pub fn authority(&self, port: Port) -> String {
        match port {
            Port::Of(Api::OpenBot) => format!("127.0.0.1:{}", self.site().port),
            _ => self.winclaw.to_string(),
        }
    }

    /// The reference's URL for a port and, for OpenBot, its token.
    pub(super) fn behind(&self, port: Port) -> Option<(String, Option<String>)> {
        match port {
            Port::Of(Api::OpenBot) => {
                self.openbot_behind.lock().expect("no holder panics").clone().map(|it| (it.url, Some(it.token)))
            }
            Port::Of(Api::WinClaw) => Some((self.behind.winclaw_url.clone()?, None)),
            Port::Control => Some((self.behind.control.clone()?.url, None)),
        }
    }

    /// Reads and writes what is remembered under `key`, which is null at first.
    pub fn memory<T>(&self, key: &str, with: impl FnOnce(&mut Value) -> T) -> T {
        with(self.memory.lock().expect("no holder panics").entry(key.to_owned()).or_default())
    }

    /// What is remembered under `key`, or null.
    pub fn recall(&self, key: &str) -> Value {
        self.memory(key, |value| value.clone())
    }

    /// Remembers `value` under `key`, and returns the previous value.
    pub fn remember(&self, key: &str, value: impl Into<Value>) -> Value {
        self.memory(key, |old| std::mem::replace(old, value.into()))
    }

    /// Performs an action on the reference, and returns its reply, or null if it is refused.
    pub async fn perform(&self, action: Action) -> Value {
        let control = self.behind.control.as_ref().expect("the reference has a control API");
        let request = self.client.post(format!("{}{ACTIONS_PATH}", control.url)).bearer_auth(&control.token);
        match request.json(&action).send().await {
            Ok(reply) if reply.status().is_success() => reply.json().await.unwrap_or_default(),
            _ => Value::Null,
        }
    }
}

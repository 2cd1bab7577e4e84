//! A job: a task, and when to send it.

use std::time::Duration;

use agentwire_spec::winclaw::{Engine, TaskRequest};
use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::schedule::Schedule;

/// A job as the store has it.
pub struct Job {
    /// An id is never reused, but a name may be.
    pub id: i64,
    pub definition: Definition,
    pub paused: bool,
    /// The first time of its schedule that has not been run or logged. It never moves back, even if the clock does.
    pub next_run: Timestamp,
}

/// The arguments of `job add`.
#[derive(Serialize, Deserialize)]
pub struct Definition {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub cron: String,
    pub tz: String,
    pub prompt: String,
    pub engine: Engine,
    pub config_id: String,
    pub metadata: Option<Map<String, Value>>,
    pub timeout_seconds: Option<f64>,
}

/// The one type of job that WinClaw's page describes.
#[derive(Clone, Copy, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Kind {
    ExternalTask,
}

impl Definition {
    pub fn schedule(&self) -> Result<Schedule> {
        Schedule::new(&self.cron, &self.tz)
    }

    pub fn timeout(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.timeout_seconds?).ok()
    }

    pub fn request(&self, request_id: &str) -> TaskRequest {
        TaskRequest {
            engine: Some(self.engine),
            config_id: Some(self.config_id.clone()),
            metadata: self.metadata.clone(),
            request_id: Some(request_id.to_owned()),
            ..TaskRequest::new(&self.prompt)
        }
    }
}

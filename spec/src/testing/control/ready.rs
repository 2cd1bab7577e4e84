//! What a host tells the program that started it.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The line of JSON that a host prints once its ports answer. It names at least one API.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadyLine {
    /// The folder that holds OpenBot's three files.
    pub automation_dir: Option<PathBuf>,
    /// The base URL of WinClaw's API.
    pub winclaw_url: Option<String>,
    /// The host's control API.
    pub control: Option<Control>,
    /// What the APIs cannot tell about the host.
    pub target: Option<Target>,
}

/// A control API. It has a port and a token of its own, since a script may not change permissions.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Control {
    /// Its base URL.
    pub url: String,
    /// Its bearer token.
    pub token: String,
    /// The names of the actions on offer.
    pub actions: Vec<String>,
}

impl fmt::Debug for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Control").field("url", &self.url).field("actions", &self.actions).finish_non_exhaustive()
    }
}

/// Facts about a host that its APIs cannot tell. Each one lets more checks run.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Target {
    /// The id of an agent that has Local scripts off.
    pub off_agent: Option<String>,
    /// The models on offer. A provider's first one is its default.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<Model>,
    /// An account besides a provider's own sign-in.
    pub spare_account: Option<Account>,
    /// The ids of all routines that skip a run at a usage limit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipping_routines: Vec<String>,
    /// The hourly limit, if the host is set to another than the specification's.
    pub hourly_limit: Option<usize>,
    /// The `config_id` of a knowledge base.
    pub knowledge_base: Option<String>,
    /// The script steps that the host cannot play, by name. `secret` stands for secret questions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unplayable_steps: Vec<String>,
}

/// A model on offer.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Model {
    /// Its provider.
    pub provider: String,
    /// Its id.
    pub model: String,
    /// All the efforts that it supports.
    pub efforts: Vec<String>,
    /// The effort that it falls back to.
    pub default_effort: Option<String>,
}

/// A provider account.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Account {
    /// Its provider.
    pub provider: String,
    /// Its `providerAccountId`.
    pub id: String,
}

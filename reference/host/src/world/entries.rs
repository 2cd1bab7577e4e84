//! The structure of a config file, before validation.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use agentwire_spec::openbot::Effort;
use agentwire_spec::script::Step;
use serde::Deserialize;
use toml::Spanned;

use super::engines::{AcpConfig, ChatConfig};
use super::values::AnyCase;
use super::{Agent, Routine};
use crate::turn::Settings;

pub type Text = Spanned<String>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub hourly_limit: Option<NonZeroUsize>,
    pub engine: Option<Text>,
    pub pc_manager_engine: Option<Text>,
    pub winclaw_admits: Option<AnyCase<Admits>>,
    pub engines: EngineEntries,
    pub providers: Vec<ProviderEntry>,
    pub agents: Vec<AgentEntry>,
    pub knowledge: Vec<KnowledgeEntry>,
    pub replies: Vec<ReplyEntry>,
}

/// Who may use WinClaw's port.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Admits {
    User,
    Token,
    Anyone,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EngineEntries {
    pub acp: BTreeMap<Text, AcpConfig>,
    pub chat: BTreeMap<Text, ChatConfig>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnowledgeEntry {
    pub id: Text,
    pub engine: Option<Text>,
    pub folder: Option<Spanned<PathBuf>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProviderEntry {
    pub id: Text,
    pub engine: Option<Text>,
    pub models: Vec<ModelEntry>,
    #[serde(default)]
    pub accounts: Vec<AccountEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelEntry {
    pub id: Text,
    pub engine: Option<Text>,
    pub efforts: Option<Vec<AnyCase<Effort>>>,
    pub default_effort: Option<AnyCase<Effort>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AccountEntry {
    pub id: Text,
    pub engine: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentEntry {
    pub id: Text,
    pub name: Option<String>,
    pub count: Option<NonZeroUsize>,
    #[serde(default)]
    pub local_scripts: bool,
    pub provider: Option<Text>,
    pub model: Option<Text>,
    pub effort: Option<Spanned<AnyCase<Effort>>>,
    pub account: Option<Text>,
    pub workspace: Option<Spanned<PathBuf>>,
    #[serde(default)]
    pub routines: Vec<RoutineEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RoutineEntry {
    pub id: Text,
    pub name: Option<String>,
    pub instruction: String,
    pub active: Option<bool>,
    pub at_usage_limit: Option<AnyCase<AtUsageLimit>>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AtUsageLimit {
    Wait,
    Skip,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReplyEntry {
    pub when: Text,
    pub steps: Vec<Step>,
}

impl AgentEntry {
    /// Builds one of the `count` agents that this entry declares.
    pub fn numbered(&self, number: usize, settings: Settings, workspace: Option<PathBuf>) -> Agent {
        let number = number.to_string();
        let fill = |text: &String| if self.count.is_some() { text.replace("{n}", &number) } else { text.clone() };
        let routine = |entry: &RoutineEntry| Routine {
            id: fill(entry.id.get_ref()),
            name: fill(entry.name.as_ref().unwrap_or(entry.id.get_ref())),
            instruction: fill(&entry.instruction),
            active: entry.active.unwrap_or(true),
            skips_at_usage_limit: entry.at_usage_limit == Some(AnyCase(AtUsageLimit::Skip)),
        };
        Agent {
            id: fill(self.id.get_ref()),
            name: fill(self.name.as_ref().unwrap_or(self.id.get_ref())),
            local_scripts: self.local_scripts,
            settings,
            workspace,
            routines: self.routines.iter().map(routine).collect(),
        }
    }
}

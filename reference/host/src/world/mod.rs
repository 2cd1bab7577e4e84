//! What a host offers: its agents, models and knowledge bases. A world never changes while its host runs.

mod catalogue;
mod config;
mod engines;
mod entries;
mod shorthand;
mod source;
mod target;
mod values;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use agentwire_fixtures::worlds;
use agentwire_spec::script::Step;
use agentwire_support::input::expand_home;
pub use catalogue::Catalogue;
#[cfg(feature = "engines")]
pub use engines::{AcpConfig, ChatConfig, DEFAULT_MODEL, ToolKind};
pub use engines::{ChatUrl, CommandLine, Declared};
pub use entries::Admits;
use regex::Regex;
pub use shorthand::Shorthand;
pub use source::ConfigError;

use crate::turn::{Origin, SCRIPTED, Settings, TaskOptions};

/// The agents, models and knowledge bases of a host, as a TOML config declares them.
#[derive(Clone, Debug)]
pub struct World {
    pub(crate) hourly_limit: usize,
    pub(crate) catalogue: Catalogue,
    /// False if the providers are built-in placeholders and not from the user's config.
    has_own_providers: bool,
    pub(crate) agents: Vec<Agent>,
    agent_by_id: HashMap<String, usize>,
    pub(crate) knowledge: Vec<Knowledge>,
    pub(crate) replies: Vec<Reply>,
    /// The default engine.
    pub(crate) engine: String,
    pub(crate) pc_manager_engine: Option<String>,
    pub(crate) engines: BTreeMap<String, Declared>,
    pub(crate) winclaw_admits: Option<Admits>,
    /// Each engine that the config names, with the error to give if the host has no such engine.
    pub(crate) named_engines: Vec<(String, ConfigError)>,
}

#[derive(Clone, Debug)]
pub struct Agent {
    pub id: String,
    pub name: String,
    pub local_scripts: bool,
    pub settings: Settings,
    pub routines: Vec<Routine>,
    #[cfg_attr(not(feature = "engines"), allow(dead_code))]
    pub workspace: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Routine {
    pub id: String,
    pub name: String,
    pub instruction: String,
    pub active: bool,
    pub skips_at_usage_limit: bool,
}

#[derive(Clone, Debug)]
pub struct Knowledge {
    pub id: String,
    pub engine: Option<String>,
    /// `None` for the built-in handbook.
    pub folder: Option<PathBuf>,
}

/// The steps that the scripted engine plays for matching input that has no `#script` line.
#[derive(Clone, Debug)]
pub struct Reply {
    pub when: Regex,
    pub steps: Vec<Step>,
}

impl World {
    /// Three agents, for trying the APIs.
    pub fn demo() -> Self {
        Self::built_in(worlds::DEMO)
    }

    /// Enough agents, models and routines for every check of the suite.
    pub fn conformance() -> Self {
        Self::built_in(worlds::CONFORMANCE)
    }

    fn built_in(toml: &str) -> Self {
        Self { has_own_providers: false, ..Self::parse("", toml).expect("a built-in world is valid") }
    }

    /// Reads a config file.
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let path = &expand_home(path);
        let file = path.display().to_string();
        match source::read(path) {
            Ok(text) => Self::parse(&file, &text),
            Err(error) => Err(ConfigError { file, line: None, cause: error.to_string() }),
        }
    }

    /// Parses the text of a config. `file` is its name in errors, and its paths are relative to the folder of `file`.
    pub fn parse(file: &str, toml: &str) -> Result<Self, ConfigError> {
        // The parser would keep the CRs inside a multi-line string.
        config::read(&source::Source::new(file, &toml.replace("\r\n", "\n")))
    }

    /// Whether the world has no real engines or documents. Only then may a test use actions such as moving the clock.
    pub(crate) fn is_scripted(&self) -> bool {
        self.engine == SCRIPTED
            && self.named_engines.iter().all(|(name, _)| name == SCRIPTED)
            && self.knowledge.iter().all(|knowledge| knowledge.folder.is_none())
    }

    /// The name of the engine for a turn. The most specific config entry that names an engine wins.
    pub(crate) fn engine_for(&self, origin: &Origin) -> &str {
        match origin {
            Origin::Agent { settings, .. } => self.agent_engine(settings),
            Origin::Task(TaskOptions { knowledge: Some(id), .. }) => {
                let knowledge = self.knowledge.iter().find(|knowledge| knowledge.id == *id);
                knowledge.map_or(&self.engine, |knowledge| self.knowledge_engine(knowledge))
            }
            Origin::Task(_) => self.task_engine(),
        }
    }

    /// A knowledge base never inherits an ACP engine, because a document must not control an agent that runs commands.
    pub(crate) fn knowledge_engine<'a>(&'a self, knowledge: &'a Knowledge) -> &'a str {
        let is_acp = matches!(self.engines.get(&self.engine), Some(Declared::Acp(_)));
        knowledge.engine.as_deref().unwrap_or(if is_acp { SCRIPTED } else { &self.engine })
    }

    /// The engine of an agent that has these settings.
    pub(crate) fn agent_engine(&self, settings: &Settings) -> &str {
        self.catalogue.engine_of(settings).unwrap_or(&self.engine)
    }

    /// The engine of WinClaw's `pc_manager`.
    pub(crate) fn task_engine(&self) -> &str {
        self.pc_manager_engine.as_ref().unwrap_or(&self.engine)
    }

    /// The environment variables that hold the keys of the chat endpoints.
    #[cfg(feature = "engines")]
    pub(crate) fn key_variables(&self) -> impl Iterator<Item = &str> {
        self.engines.values().filter_map(|engine| match engine {
            Declared::Chat(config) => Some(config.key_variable.as_str()),
            Declared::Acp(_) => None,
        })
    }

    /// The index of an agent in [`Self::agents`].
    pub(crate) fn agent_index(&self, id: &str) -> Option<usize> {
        self.agent_by_id.get(id).copied()
    }
}

impl Agent {
    pub fn routine(&self, id: &str) -> Option<&Routine> {
        self.routines.iter().find(|routine| routine.id == id)
    }
}

/// The absolute path of a folder. The folder must exist, so that a typo is not treated as an empty folder.
fn folder(base: &Path, path: &Path) -> Result<PathBuf, String> {
    let whole = std::path::absolute(base.join(expand_home(path))).and_then(|whole| fs::read_dir(&whole).map(|_| whole));
    whole.map_err(|error| match path.to_string_lossy() {
        // For example, the `\t` in "C:\temp" is read as a tab.
        path if path.contains(char::is_control) => format!("cannot use the folder {path:?}: {}", source::BACKSLASHES),
        path => format!("cannot use the folder {path}: {error}"),
    })
}

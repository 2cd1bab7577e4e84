//! The real engines, as a config declares them or flags stand for them.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use hyper::Uri;
use serde::{Deserialize, Deserializer, de};

/// The model that leaves the choice to the engine.
pub const DEFAULT_MODEL: &str = "default";

#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "engines"), allow(dead_code))]
pub enum Declared {
    Acp(AcpConfig),
    Chat(ChatConfig),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "engines"), allow(dead_code))]
pub struct AcpConfig {
    #[serde(deserialize_with = "parsed")]
    pub command: CommandLine,
    pub workspace: Option<PathBuf>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default = "minutes::<10>", deserialize_with = "span")]
    pub timeout: Duration,
    #[serde(default)]
    pub tasks: TaskRules,
}

/// How an agent serves WinClaw, whose API has no way to approve.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TaskRules {
    pub allow: Vec<ToolKind>,
    #[serde(deserialize_with = "span")]
    pub decline_after: Duration,
    pub at_once: NonZeroUsize,
}

/// The kinds of tool call that ACP knows.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    Read,
    Edit,
    Delete,
    Move,
    Search,
    Execute,
    Think,
    Fetch,
    SwitchMode,
    Other,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "engines"), allow(dead_code))]
pub struct ChatConfig {
    #[serde(deserialize_with = "parsed")]
    pub url: ChatUrl,
    pub model: Option<String>,
    #[serde(default = "key_variable")]
    pub key_variable: String,
    pub instructions: Option<String>,
    #[serde(default)]
    pub send_effort: bool,
    #[serde(default = "history_bytes")]
    pub history_bytes: usize,
    #[serde(default = "minutes::<5>", deserialize_with = "span")]
    pub timeout: Duration,
}

impl AcpConfig {
    pub fn new(command: CommandLine, workspace: Option<PathBuf>) -> Self {
        Self { command, workspace, env: BTreeMap::new(), timeout: minutes::<10>(), tasks: TaskRules::default() }
    }
}

impl Default for TaskRules {
    fn default() -> Self {
        Self { allow: Vec::new(), decline_after: minutes::<2>(), at_once: NonZeroUsize::new(32).expect("it is not 0") }
    }
}

impl ChatConfig {
    pub fn new(url: ChatUrl) -> Self {
        Self {
            url,
            model: None,
            key_variable: key_variable(),
            instructions: None,
            send_effort: false,
            history_bytes: history_bytes(),
            timeout: minutes::<5>(),
        }
    }
}

fn minutes<const N: u64>() -> Duration {
    Duration::from_mins(N)
}

fn key_variable() -> String {
    "OPENAI_API_KEY".into()
}

fn history_bytes() -> usize {
    128 << 10
}

fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err: std::fmt::Display>>(text: D) -> Result<T, D::Error> {
    String::deserialize(text)?.parse().map_err(de::Error::custom)
}

fn span<'de, D: Deserializer<'de>>(text: D) -> Result<Duration, D::Error> {
    parsed(text).map(|span: humantime::Duration| *span)
}

/// A program and its arguments, split as a POSIX shell would. No shell runs it.
#[derive(Clone, Debug)]
pub struct CommandLine(pub(crate) Vec<String>);

impl FromStr for CommandLine {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match shell_words::split(text) {
            Ok(words) if words.is_empty() => Err("the command is empty".into()),
            Ok(words) => Ok(Self(words)),
            Err(error) => Err(format!("cannot split the command into words: {error}")),
        }
    }
}

impl CommandLine {
    /// Ties the files that it names to `base`, since it will run in a workspace. A bare word is left to `PATH`.
    pub(super) fn anchor(&mut self, base: &Path) {
        for word in &mut self.0 {
            let path = base.join(&word);
            if word.contains(['.', '/', '\\']) && path.is_file() {
                *word = path.display().to_string();
            }
        }
    }
}

/// Where an OpenAI-compatible endpoint takes its chat completions.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "engines"), allow(dead_code))]
pub struct ChatUrl(pub(crate) Uri);

impl FromStr for ChatUrl {
    type Err = &'static str;

    /// Takes the base URL or the whole one.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const ROUTE: &str = "/chat/completions";
        let (base, query) = text.split_at(text.find('?').unwrap_or(text.len()));
        let url = format!("{}{ROUTE}{query}", base.trim().trim_end_matches('/').trim_end_matches(ROUTE)).parse::<Uri>();
        match url.ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https"))) {
            None => Err("this is not a URL like http://127.0.0.1:8080/v1"),
            Some(url) if url.authority().is_some_and(|authority| authority.as_str().contains('@')) => {
                Err("a key belongs in an environment variable, not in the URL")
            }
            Some(url) => Ok(Self(url)),
        }
    }
}

//! The settings of the real engines, from a config or from command-line flags.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use agentwire_support::input::expand_home;
use hyper::Uri;
use serde::Deserialize;

use super::values::{AnyCase, optional_span, parsed, span, variable_name, variables};

/// The model name that lets the engine choose the model.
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
    pub command: CommandLine,
    pub workspace: Option<PathBuf>,
    /// `None` selects a mode in which the agent asks before it acts.
    pub mode: Option<String>,
    #[serde(default, deserialize_with = "variables")]
    pub env: BTreeMap<String, String>,
    /// Variables that the agent inherits even though they contain a secret of the host.
    #[serde(default)]
    pub pass_env: Vec<String>,
    /// How many turns of OpenBot's agents may run concurrently.
    #[serde(default = "at_once")]
    pub at_once: NonZeroUsize,
    #[serde(default, deserialize_with = "optional_span")]
    pub idle_timeout: Option<Duration>,
    #[serde(default = "minutes::<10>", deserialize_with = "span")]
    pub timeout: Duration,
    #[serde(default)]
    pub tasks: TaskRules,
}

/// How an agent handles WinClaw's tasks. That API has no way to approve a tool call.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TaskRules {
    pub allow: Vec<AnyCase<ToolKind>>,
    #[serde(deserialize_with = "span")]
    pub decline_after: Duration,
    pub at_once: NonZeroUsize,
}

/// The kinds of tool call that ACP defines.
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
    #[serde(default = "key_variable", deserialize_with = "variable_name")]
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
        Self {
            command,
            workspace,
            mode: None,
            env: BTreeMap::new(),
            pass_env: Vec::new(),
            at_once: at_once(),
            idle_timeout: None,
            timeout: minutes::<10>(),
            tasks: TaskRules::default(),
        }
    }
}

impl Default for TaskRules {
    fn default() -> Self {
        Self { allow: Vec::new(), decline_after: minutes::<2>(), at_once: at_once() }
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

fn at_once() -> NonZeroUsize {
    NonZeroUsize::new(32).expect("it is not 0")
}

/// A program and its arguments, split as a POSIX shell would split them. The command is not run through a shell.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct CommandLine(pub(crate) Vec<String>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "a command is a string, or a list of its words")]
enum Written {
    Line(String),
    Words(Vec<String>),
}

impl TryFrom<Written> for CommandLine {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let words = match written {
            Written::Words(words) => words,
            Written::Line(line) => {
                shell_words::split(&line).map_err(|error| format!("cannot split the command into words: {error}"))?
            }
        };
        if words.is_empty() { Err("the command is empty".into()) } else { Ok(Self(words)) }
    }
}

impl FromStr for CommandLine {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Written::Line(text.into()).try_into()
    }
}

impl CommandLine {
    /// Resolves the file paths in the command against `base`, because the command will run in another folder. A plain
    /// name is left unchanged, to be found on `PATH`.
    pub(super) fn resolve_paths(&mut self, base: &Path) {
        for word in &mut self.0 {
            let path = base.join(expand_home(&word));
            if word.starts_with("~/") || word.contains(['.', '/', '\\']) && path.is_file() {
                *word = path.display().to_string();
            }
        }
    }
}

/// The URL of an OpenAI-compatible endpoint's chat completions.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "engines"), allow(dead_code))]
pub struct ChatUrl(pub(crate) Uri);

impl FromStr for ChatUrl {
    type Err = &'static str;

    /// Accepts the base URL or the full URL, with or without a scheme.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const ROUTE: &str = "/chat/completions";
        let text = text.trim();
        if !text.contains("://") {
            let plain: Self = format!("http://{text}").parse()?;
            return if plain.is_local_network() { Ok(plain) } else { format!("https://{text}").parse() };
        }
        let (base, query) = text.split_at(text.find('?').unwrap_or(text.len()));
        let url = format!("{}{ROUTE}{query}", base.trim_end_matches('/').trim_end_matches(ROUTE)).parse::<Uri>();
        match url.ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https"))) {
            None => Err("this is not a URL like http://127.0.0.1:8080/v1"),
            Some(url) if url.authority().is_some_and(|authority| authority.as_str().contains('@')) => {
                Err("a key belongs in an environment variable, not in the URL")
            }
            Some(url) => Ok(Self(url)),
        }
    }
}

impl ChatUrl {
    /// Whether the host is on this machine or a private network. Other hosts default to HTTPS, to protect the key.
    fn is_local_network(&self) -> bool {
        let host = self.0.host().unwrap_or_default().trim_matches(['[', ']']);
        match host.parse() {
            Ok(IpAddr::V4(address)) => address.is_loopback() || address.is_private() || address.is_unspecified(),
            Ok(IpAddr::V6(address)) => address.is_loopback() || address.is_unique_local(),
            Err(_) => !host.contains('.') || host.ends_with(".local"),
        }
    }
}

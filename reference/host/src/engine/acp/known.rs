//! All that we know of particular agents. `cargo xtask interop` tries each row on the real agent.

use serde_json::Value;

pub struct Known {
    /// Part of the name that it gives in `initialize`, in lower case.
    name: &'static str,
    /// The modes in which it asks before it acts. It is put in the first, unless it is in one already.
    asks_in: &'static [&'static str],
    /// Some of its other modes. By these we also know a fork that has another name.
    acts_in: &'static [&'static str],
    /// A variable that makes it ask in every mode. It is set before the agent says who it is, so each agent gets it.
    asks_with: Option<(&'static str, &'static str)>,
    /// A variable that makes it trust its workspace. Without that it starts no MCP server, and so lacks the host's tools.
    trusts_with: Option<(&'static str, &'static str)>,
    /// Its way to sign in with a key, and the variables in which it looks for the key.
    key_sign_in: Option<(&'static str, &'static [&'static str])>,
    /// Where in a tool call it names the tool, and how that begins for the host's own tools.
    own_tool: Option<(&'static str, &'static str)>,
    /// Where in an update, and by what value, it tells that a turn has failed which it then ends as if it had not.
    failure_sign: Option<(&'static str, &'static str)>,
    /// Where in an update it tells that it drops its message so far, and asks its model again.
    retry_sign: Option<&'static str>,
    /// Whether a new message id only means that its model has gone on after a limit of tokens.
    continues_under_new_id: bool,
    /// Where in an update of a tool call it puts the next piece of a command's output.
    output_piece: Option<&'static str>,
    /// Where in a field of a form it marks a secret.
    secret_sign: Option<&'static str>,
    /// Whether it runs no model, so that the choice of one means nothing.
    has_no_model: bool,
}

const PLAIN: Known = Known {
    name: "",
    asks_in: &[],
    acts_in: &[],
    asks_with: None,
    trusts_with: None,
    key_sign_in: None,
    own_tool: None,
    failure_sign: None,
    retry_sign: None,
    continues_under_new_id: false,
    output_piece: None,
    secret_sign: None,
    has_no_model: false,
};

const AGENTS: &[Known] = &[
    Known {
        name: "claude-agent-acp",
        asks_in: &["default", "plan"],
        acts_in: &["auto", "acceptEdits", "bypassPermissions"],
        continues_under_new_id: true,
        own_tool: Some(("/name", "mcp__openbot__")),
        ..PLAIN
    },
    Known {
        name: "codex-acp",
        asks_in: &["read-only"],
        acts_in: &["agent", "auto", "workspace-write", "agent-full-access"],
        key_sign_in: Some(("api-key", &["CODEX_API_KEY", "OPENAI_API_KEY"])),
        failure_sign: Some(("/_meta/codex/threadStatus/type", "systemError")),
        output_piece: Some("/_meta/terminal_output_delta/data"),
        secret_sign: Some("/_meta/codex/isSecret"),
        ..PLAIN
    },
    Known {
        name: "gemini-cli",
        asks_in: &["default", "plan"],
        acts_in: &["autoEdit", "yolo"],
        trusts_with: Some(("GEMINI_CLI_TRUST_WORKSPACE", "true")),
        key_sign_in: Some(("gemini-api-key", &["GEMINI_API_KEY"])),
        retry_sign: Some("/_meta/retry"),
        own_tool: Some(("/toolCallId", "mcp_openbot_")),
        ..PLAIN
    },
    Known {
        name: "opencode",
        // It does not pass on the requests of a sub-agent, which would wait for ever.
        asks_with: Some(("OPENCODE_PERMISSION", r#"{"*": "ask", "task": "deny", "openbot_*": "allow"}"#)),
        ..PLAIN
    },
    Known { name: "agentwire-puppet", has_no_model: true, ..PLAIN },
];

fn named(name: &str) -> Option<&'static Known> {
    AGENTS.iter().find(|known| name.to_lowercase().contains(known.name))
}

/// The mode in which an agent asks: `current` if that is one. `None` if we know none of those `offered` to be.
pub fn asking_mode<'a>(name: &str, current: &'a str, offered: &[&'a str]) -> Option<&'a str> {
    let has_its_modes = |known: &&Known| {
        known.asks_in.first().is_some_and(|mode| offered.contains(mode))
            && known.acts_in.iter().any(|mode| offered.contains(mode))
    };
    let known = named(name).or_else(|| AGENTS.iter().find(has_its_modes))?;
    match known.asks_with.is_some() || known.asks_in.contains(&current) {
        true => Some(current),
        false => known.asks_in.iter().copied().find(|mode| offered.contains(mode)),
    }
}

pub fn asking_variables() -> impl Iterator<Item = (&'static str, &'static str)> {
    AGENTS.iter().filter_map(|known| known.asks_with)
}

/// Trust also lets the files of a workspace run commands, so these are only for a folder that the host has made.
pub fn trusting_variables() -> impl Iterator<Item = (&'static str, &'static str)> {
    AGENTS.iter().filter_map(|known| known.trusts_with)
}

/// What to tell the user of an agent that has not connected to the host's tools, if we know why.
pub fn why_no_tools(name: &str) -> Option<String> {
    let (variable, value) = named(name)?.trusts_with?;
    Some(format!(
        "The agent lacks `await_event`, since it does not trust its workspace. If you trust the files there, \
         start the host with {variable}={value}."
    ))
}

pub fn output_piece(update: &Value) -> Option<&str> {
    AGENTS.iter().filter_map(|known| known.output_piece).find_map(|place| update.pointer(place)?.as_str())
}

/// The variables of which one must hold a key for this way to sign in. There are none if it takes a person.
pub fn key_variables(method: &str) -> &'static [&'static str] {
    AGENTS
        .iter()
        .filter_map(|known| known.key_sign_in)
        .find(|(id, _)| *id == method)
        .map_or(&[], |(_, variables)| variables)
}

/// The end of the tool's name, if `call` is to the host's own MCP server. A model cannot choose what stands there.
pub fn own_tool<'a>(name: &str, call: &'a Value) -> Option<&'a str> {
    let (place, prefix) = named(name)?.own_tool?;
    let name = call.pointer(place)?.as_str()?.strip_prefix(prefix)?;
    // An id goes on with the name once more.
    Some(name.split_once(&format!("__{prefix}")).map_or(name, |(name, _)| name))
}

pub fn is_failure_sign(update: &Value) -> bool {
    AGENTS
        .iter()
        .filter_map(|known| known.failure_sign)
        .any(|(place, sign)| update.pointer(place).is_some_and(|it| it == sign))
}

pub fn is_retry_sign(update: &Value) -> bool {
    AGENTS.iter().filter_map(|known| known.retry_sign).any(|place| update.pointer(place).is_some_and(|it| it == true))
}

pub fn continues_under_new_id(name: &str) -> bool {
    named(name).is_some_and(|known| known.continues_under_new_id)
}

pub fn is_marked_secret(field: &Value) -> bool {
    AGENTS.iter().filter_map(|known| known.secret_sign).any(|place| field.pointer(place).is_some_and(|it| it == true))
}

pub fn has_no_model(name: &str) -> bool {
    named(name).is_some_and(|known| known.has_no_model)
}

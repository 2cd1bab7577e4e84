//! All special handling of particular agents. `cargo xtask interop` tests each entry with the real agent.

use serde_json::Value;

pub struct Known {
    /// Part of the name that the agent reports in `initialize`, in lower case.
    name: &'static str,
    /// The modes in which the agent asks before it acts. The host selects the first, unless one is already selected.
    asks_in: &'static [&'static str],
    /// Some modes in which the agent acts without asking. They also help to recognise a fork that has another name.
    acts_in: &'static [&'static str],
    /// An environment variable that makes the agent ask in every mode. It has to be set before the agent reports its
    /// name, so every agent gets it.
    asks_with: Option<(&'static str, &'static str)>,
    /// An environment variable that makes the agent trust its workspace. Without it the agent starts no MCP server, and
    /// so cannot use the host's tools.
    trusts_with: Option<(&'static str, &'static str)>,
    /// The agent's method of signing in with an API key, and the variables from which it reads the key.
    key_sign_in: Option<(&'static str, &'static [&'static str])>,
    /// A JSON pointer to the tool's name in a tool call, and the prefix of that name for the host's own tools.
    own_tool: Option<(&'static str, &'static str)>,
    /// A JSON pointer into an update, and the value there that means the turn has failed. The agent still ends such a
    /// turn normally.
    failure_sign: Option<(&'static str, &'static str)>,
    /// A JSON pointer to the flag in an update that means the agent discards its partial message and retries.
    retry_sign: Option<&'static str>,
    /// Whether a new message id only means that the model has continued after reaching a token limit.
    continues_under_new_id: bool,
    /// A JSON pointer to the next chunk of a command's output, in an update of a tool call.
    output_piece: Option<&'static str>,
    /// A JSON pointer to the flag that marks a form field as secret.
    secret_sign: Option<&'static str>,
    /// Whether the agent uses no model, so that the model setting is ignored.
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
        // Deny `task`, because opencode does not forward a sub-agent's requests, so the sub-agent would hang.
        asks_with: Some(("OPENCODE_PERMISSION", r#"{"*": "ask", "task": "deny", "openbot_*": "allow"}"#)),
        ..PLAIN
    },
    Known { name: "agentwire-puppet", has_no_model: true, ..PLAIN },
];

fn named(name: &str) -> Option<&'static Known> {
    AGENTS.iter().find(|known| name.to_lowercase().contains(known.name))
}

/// Returns a mode in which the agent asks before it acts, preferring `current`. Returns `None` if none of the `offered`
/// modes is known to ask.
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

/// A trusted workspace can run commands through its files, so use these only for a folder that the host created.
pub fn trusting_variables() -> impl Iterator<Item = (&'static str, &'static str)> {
    AGENTS.iter().filter_map(|known| known.trusts_with)
}

/// Explains to the user why an agent has not connected to the host's tools, if the reason is known.
pub fn why_no_tools(name: &str) -> Option<String> {
    let (variable, value) = named(name)?.trusts_with?;
    Some(format!(
        "The agent lacks `await_event`, since it does not trust its workspace. If you trust the files there, \
         start the host with {variable}={value}."
    ))
}

pub fn output_piece(update: &Value) -> Option<&str> {
    AGENTS.iter().filter_map(|known| known.output_piece).find_map(|pointer| update.pointer(pointer)?.as_str())
}

/// The variables that can hold the key for this sign-in method. Empty if the method needs a person.
pub fn key_variables(method: &str) -> &'static [&'static str] {
    AGENTS
        .iter()
        .filter_map(|known| known.key_sign_in)
        .find(|(id, _)| *id == method)
        .map_or(&[], |(_, variables)| variables)
}

/// The tool's name without its prefix, if `call` is to the host's own MCP server. A model cannot forge this field.
pub fn own_tool<'a>(name: &str, call: &'a Value) -> Option<&'a str> {
    let (pointer, prefix) = named(name)?.own_tool?;
    let name = call.pointer(pointer)?.as_str()?.strip_prefix(prefix)?;
    // A call id repeats the name after `__`, so cut that part off.
    Some(name.split_once(&format!("__{prefix}")).map_or(name, |(name, _)| name))
}

pub fn is_failure_sign(update: &Value) -> bool {
    AGENTS
        .iter()
        .filter_map(|known| known.failure_sign)
        .any(|(pointer, sign)| update.pointer(pointer).is_some_and(|it| it == sign))
}

pub fn is_retry_sign(update: &Value) -> bool {
    is_flag_set(update, |known| known.retry_sign)
}

pub fn continues_under_new_id(name: &str) -> bool {
    named(name).is_some_and(|known| known.continues_under_new_id)
}

pub fn is_marked_secret(field: &Value) -> bool {
    is_flag_set(field, |known| known.secret_sign)
}

fn is_flag_set(json: &Value, flag: fn(&Known) -> Option<&str>) -> bool {
    AGENTS.iter().filter_map(flag).any(|pointer| json.pointer(pointer).is_some_and(|it| it == true))
}

pub fn has_no_model(name: &str) -> bool {
    named(name).is_some_and(|known| known.has_no_model)
}

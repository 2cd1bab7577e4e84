//! A scripted agent for hosts that cannot be made to play scripts, but that accept an ACP agent or a model endpoint.

pub mod acp;
pub mod openai;
mod peer;
mod waits;

use agentwire_spec::script::{self, ScriptError, Step};

/// How a host reaches the puppet.
#[derive(Clone, Copy)]
pub enum Route {
    Acp,
    OpenAi,
}

impl Route {
    /// The steps that this mode does not support on every host, by their names in a target.
    pub fn unplayable_steps(self) -> &'static [&'static str] {
        match self {
            // ACP forbids asking for secrets in a form.
            Route::Acp => &["secret"],
            // The host would run a model's tool call itself, which is not what these steps mean.
            Route::OpenAi => &["tool", "ask", "approve", "takeover", "await"],
        }
    }
}

fn steps_for(input: &str) -> Result<Vec<Step>, ScriptError> {
    script::find(input).unwrap_or_else(|| Ok(vec![Step::Say("I am a puppet, and I was given no script.".into())]))
}

/// The text of a message. In both protocols, a message is a string or a list of parts, some of which have `text`.
fn text_of(content: &serde_json::Value) -> String {
    let parts = content.as_array().into_iter().flatten().map(|part| &part["text"]);
    parts.chain([content]).filter_map(serde_json::Value::as_str).collect::<Vec<_>>().join("\n")
}

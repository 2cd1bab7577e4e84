//! The one place that decides how an agent's turn has ended. Only a whole answer is a success.

use agentwire_support::jsonrpc::Error;
use serde_json::Value;

use super::agent::Agent;
use super::environment::Environment;
use super::setup::{needs_sign_in, sign_in_failure};
use crate::engine::Halt;

/// What has happened in a turn, besides the response to its prompt.
#[derive(Default)]
pub struct Events {
    /// It has said something, used a tool or asked a person.
    pub has_acted: bool,
    /// One of its requests was declined, or could not be put to anyone.
    pub was_declined: bool,
    /// It has given its own sign of a failure.
    pub has_failed: bool,
    /// It has dropped a message of which a part was out already. It does not say whether the next try was whole.
    pub has_started_over: bool,
    /// It still had text to send long after it had ended the turn.
    pub was_cut_off: bool,
    /// The start of its last message.
    pub last_message: String,
}

/// A success may come with a warning.
pub fn judge(
    response: Result<Value, Error>,
    events: &Events,
    agent: &Agent,
    environment: &Environment,
) -> Result<Option<&'static str>, Halt> {
    let response = response.map_err(|error| match needs_sign_in(&error) {
        true => sign_in_failure(agent, environment, &error),
        false => agent.refusal(&error),
    })?;
    let fail = |what: &str| Err(agent.failure(what));
    match response["stopReason"].as_str() {
        _ if events.has_failed => fail(&format!("reported an error: {}", events.last_message.trim())),
        _ if events.has_started_over => {
            fail("lost its model in mid-answer and started over, so the answer may be cut or doubled.")
        }
        _ if events.was_cut_off => fail("went on with its answer long after it had ended its turn."),
        Some("end_turn") if events.has_acted => Ok(None),
        Some("end_turn") if agent.last_output().is_empty() => Ok(Some("The agent ended its turn with no answer.")),
        Some("end_turn") => Err(agent.failure_with_output("ended its turn with no answer")),
        // That is how some agents take a no.
        Some("cancelled") if events.was_declined => Ok(Some("The agent stopped, since its request was declined.")),
        Some("cancelled") => Err(agent.failure_with_output("gave up the turn without being told to")),
        Some("refusal") => fail("refused to go on."),
        Some("max_tokens") => fail("reached its limit of tokens. Ask for less, or start a new chat."),
        Some("max_turn_requests") => fail("reached its limit of steps for one turn. Tell it to go on."),
        _ => fail(&format!("ended its turn for a reason that ACP does not have: {}.", response["stopReason"])),
    }
}

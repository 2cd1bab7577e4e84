//! The only place that decides how an agent's turn has ended. Only a complete answer is a success.

use agentwire_support::jsonrpc::Error;
use serde_json::Value;

use super::agent::Agent;
use super::environment::Environment;
use super::setup::{needs_sign_in, sign_in_failure};
use crate::engine::Halt;

/// What has happened in a turn, besides the response to its prompt.
#[derive(Default)]
pub struct Events {
    /// The agent has sent text, used a tool or asked a person.
    pub has_acted: bool,
    /// One of the agent's requests was declined, or there was no one to ask.
    pub was_declined: bool,
    /// The agent has signalled a failure in its own, non-standard way.
    pub has_failed: bool,
    /// The agent has retried a message after sending part of it. It does not report whether the retry was complete.
    pub has_started_over: bool,
    /// The agent was still sending text long after it had ended the turn.
    pub was_cut_off: bool,
    /// The start of the agent's last message.
    pub last_message: String,
}

/// Decides whether the turn succeeded. A success may include a warning.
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
            fail("lost the connection to its model and started over, so the answer may be incomplete or repeated.")
        }
        _ if events.was_cut_off => fail("kept sending its answer long after it had ended its turn."),
        Some("end_turn") if events.has_acted => Ok(None),
        Some("end_turn") if agent.last_output().is_empty() => Ok(Some("The agent ended its turn with no answer.")),
        Some("end_turn") => Err(agent.failure_with_output("ended its turn with no answer")),
        // Some agents cancel the turn when a request is declined.
        Some("cancelled") if events.was_declined => Ok(Some("The agent stopped, since its request was declined.")),
        Some("cancelled") => Err(agent.failure_with_output("cancelled the turn, though the host did not ask it to")),
        Some("refusal") => fail("refused to continue."),
        Some("max_tokens") => fail("reached its limit of tokens. Ask for less, or start a new chat."),
        Some("max_turn_requests") => fail("reached its limit of steps for one turn. Tell it to continue."),
        _ => fail(&format!("ended its turn for a reason that ACP does not define: {}.", response["stopReason"])),
    }
}

//! The routes.

use super::*;
use crate::Api;
use crate::requirements::openbot::{agents, answer, approval, clear, delivery, message, pending, run, settings};
use crate::route::routes;

type Cause = (u16, &'static str);

const BAD_BODY: Cause = (400, "The body is not a JSON object that fits the schema.");
const NO_TOKEN: Cause = (401, "The token is absent or wrong.");
const FORBIDDEN: Cause = (403, "An `Origin` header, a foreign `Host`, or Local scripts is off for the agent.");
const NO_AGENT: Cause = (404, "There is no such agent.");
const NO_WORK: Cause = (409, "The agent can take no work now.");
const NOT_OPEN: Cause = (409, "The request is unknown, expired, secret or another agent's.");
const TOO_LARGE: Cause = (413, "The body is over its limit.");
const NOT_JSON: Cause = (415, "The media type is not `application/json`.");
const SPENT: Cause = (429, "The agent's hourly limit is spent.");

routes! {
    Api::OpenBot, mod openbot, enum OpenBotRoute, macro each_openbot_route;

    /// Lists the agents that allow local scripts, with their routines.
    ListAgents: GET "/v1/agents" () -> OK AgentList,
    promise: agents::LIST,
    spends_limit: false,
    refusals: [NO_TOKEN, (403, "An `Origin` header or a foreign `Host`.")];

    /// Queues a run of a routine, paused or not, and wakes the waits that it matches.
    RunRoutine: POST "/v1/agents/{agentId}/routines/{routineId}/run" (RunRequest) -> ACCEPTED RunReceipt,
    promise: run::RECEIPT,
    unknown_id: run::UNKNOWN_ROUTINE,
    spends_limit: true,
    refusals: [
        BAD_BODY,
        NO_TOKEN,
        FORBIDDEN,
        (404, "There is no such agent, or the agent has no such routine."),
        NO_WORK,
        (413, "The body or the payload is over its limit."),
        NOT_JSON,
        SPENT,
    ];

    /// Queues a message. A retry under the same key returns the first receipt.
    SendMessage: POST "/v1/agents/{agentId}/messages" (MessageRequest) -> ACCEPTED MessageReceipt,
    promise: message::RECEIPT,
    spends_limit: true,
    refusals: [BAD_BODY, NO_TOKEN, FORBIDDEN, NO_AGENT, NO_WORK, TOO_LARGE, NOT_JSON, SPENT];

    /// Reads the state of a delivery, and its answer once it has ended.
    ReadDelivery: GET "/v1/agents/{agentId}/deliveries/{deliveryId}" () -> OK Delivery,
    promise: delivery::REPLY,
    unknown_id: delivery::UNKNOWN,
    spends_limit: false,
    refusals: [NO_TOKEN, FORBIDDEN, (404, "There is no such agent, or the agent has no such delivery.")];

    /// Changes an agent's provider, model, reasoning effort or account.
    ChangeSettings: POST "/v1/agents/{agentId}/settings" (SettingsRequest) -> OK AgentSettings,
    promise: settings::REPLY,
    spends_limit: false,
    refusals: [
        BAD_BODY,
        NO_TOKEN,
        FORBIDDEN,
        NO_AGENT,
        (409, "The value is not on offer, or the provider or account of a working agent would change."),
        TOO_LARGE,
        NOT_JSON,
    ];

    /// Starts a new chat: the agent forgets the conversation and keeps its setup.
    ClearContext: POST "/v1/agents/{agentId}/context/clear" () -> OK Acknowledgement,
    promise: clear::ACCEPTED,
    spends_limit: false,
    refusals: [NO_TOKEN, FORBIDDEN, NO_AGENT, (409, "The agent is working or has work queued.")];

    /// Lists what an agent needs a person for.
    ListPending: GET "/v1/agents/{agentId}/pending" () -> OK Pending,
    promise: pending::REPLY,
    spends_limit: false,
    refusals: [NO_TOKEN, FORBIDDEN, NO_AGENT];

    /// Answers a pending question, and so resumes the agent.
    AnswerPrompt: POST "/v1/agents/{agentId}/prompts/{requestId}/answer" (AnswerRequest) -> OK Acknowledgement,
    promise: answer::RESUMES,
    unknown_id: answer::NOT_OPEN,
    spends_limit: false,
    refusals: [BAD_BODY, NO_TOKEN, FORBIDDEN, NO_AGENT, NOT_OPEN, TOO_LARGE, NOT_JSON];

    /// Accepts or declines a pending approval, this once.
    RespondToApproval: POST "/v1/agents/{agentId}/approvals/{requestId}/respond" (DecisionRequest) -> OK Acknowledgement,
    promise: approval::RESUMES,
    unknown_id: approval::NOT_OPEN,
    spends_limit: false,
    refusals: [BAD_BODY, NO_TOKEN, FORBIDDEN, NO_AGENT, NOT_OPEN, TOO_LARGE, NOT_JSON];
}

//! The routes. The vendor states no status for a refusal, so these are the reference's.

use super::*;
use crate::Api;
use crate::requirements::winclaw::{cancel, request};
use crate::route::routes;

type Cause = (u16, &'static str);

const BAD_BODY: Cause = (400, "The body is not a JSON object that fits the schema.");
const FORBIDDEN: Cause = (403, "An `Origin` header, or a `Host` that is not loopback.");
const TOO_LARGE: Cause = (413, "The body is over its limit.");
const NOT_JSON: Cause = (415, "The media type is not `application/json`.");

routes! {
    Api::WinClaw, mod winclaw, enum WinClawRoute, macro each_winclaw_route;

    /// Starts a task and streams its events as they happen.
    StreamTask: POST "/api/external/tasks/stream" (TaskRequest) -> OK Event,
    promise: request::DEFAULTS,
    spends_limit: false,
    refusals: [
        BAD_BODY,
        FORBIDDEN,
        (404, "There is no knowledge base with that `config_id`."),
        (409, "The `request_id` is that of a running task, or the conversation belongs to another topic."),
        TOO_LARGE,
        NOT_JSON,
    ];

    /// Cancels a running task.
    CancelTask: POST "/api/external/tasks/cancel" (CancelRequest) -> OK CancelReply,
    promise: cancel::REPLY,
    spends_limit: false,
    refusals: [BAD_BODY, FORBIDDEN, TOO_LARGE, NOT_JSON];
}

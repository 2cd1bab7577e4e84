//! Which of two faults is reported, and with what status where the page names none.

use agentwire_conformance::Options;
use agentwire_conformance::report::Outcome;
use agentwire_selftest::front::{Body, Call, Front, Reply, event_line};
use agentwire_spec::limits::BODY_BYTES;
use agentwire_spec::openbot::routes::*;
use agentwire_spec::winclaw::EVENT_STREAM;
use agentwire_spec::winclaw::routes::{CancelTask, StreamTask};
use agentwire_spec::{Api, JSON};
use serde_json::{Value, json};

use super::{is_authorised, is_local, openbot, winclaw};
use crate::support::{PATIENT, assert_outcome, only, running};

fn has_json_type(call: &Call) -> bool {
    call.header("content-type").split(';').next() == Some(JSON)
}

fn reads_a_body(call: &Call) -> bool {
    call.route().is_some_and(|route| route.request.is_some() && route.method == call.method)
}

/// Looks at the body and then at the ids, and only then at the token.
fn token_last() -> Front {
    Front::serving(async |call| match () {
        () if !is_local(&call) => call.forward().await,
        () if reads_a_body(&call) && call.body.len() > BODY_BYTES => Reply::refusal(413),
        () if reads_a_body(&call) && !has_json_type(&call) => Reply::refusal(415),
        () if reads_a_body(&call) && !call.json().is_object() => Reply::refusal(400),
        () if call.is::<SendMessage>() && reads_a_body(&call) && call.json()["text"].is_null() => Reply::refusal(400),
        () => ids_first(call).await,
    })
}

/// Looks up every id before anything else.
async fn ids_first(call: Call) -> Reply {
    if !is_local(&call) || call.route().is_none_or(|route| route.method != call.method) || call.id(0).is_empty() {
        return call.forward().await;
    }
    let pending = call.to::<ListPending>(&call.id(0), "").forward().await;
    let is_open = pending.json().to_string().contains(&json!(call.id(1)).to_string());
    let is_routine = ["wake-", "triage-", "digest-"].iter().any(|stem| call.id(1).starts_with(stem));
    match () {
        () if pending.status == 404 => pending,
        () if pending.status == 200 && call.is::<RunRoutine>() && !is_routine => Reply::refusal(404),
        () if pending.status == 200 && (call.is::<AnswerPrompt>() || call.is::<RespondToApproval>()) && !is_open => {
            Reply::refusal(409)
        }
        () => call.forward().await,
    }
}

#[tokio::test]
async fn the_token_is_looked_at_last() {
    openbot(token_last()).warns(&["openbot.status.bad-request"]).passes().await;
}

#[tokio::test]
async fn ids_are_looked_at_first_on_a_host_that_may_not_be_touched() {
    let options = Options { timeout: PATIENT, ..Options::default() };
    let report = running(only(Api::OpenBot, Front::serving(ids_first)), options).await;
    assert_outcome(&report, Outcome::Fail, &[]);
    assert_outcome(&report, Outcome::Warn, &[]);
    // A request that would do nothing anyway never gets as far as these rules.
    for hidden in ["openbot.run.fields", "openbot.run.payload-limit", "openbot.answer.fields"] {
        assert!(report.with_outcome(Outcome::Skip).contains(&hidden), "{report}");
    }
}

#[tokio::test]
async fn other_statuses_and_plain_text_where_the_page_is_silent() {
    let front = Front::editing_replies(|call, reply| {
        if !is_local(call) || reply.is_success() {
            return;
        }
        let is_tabled = call.is::<RunRoutine>() || call.is::<ReadDelivery>();
        reply.status = match reply.status {
            400 | 415 if !is_tabled && !call.is::<ChangeSettings>() => 422,
            404 if !is_tabled => 403,
            405 => 404,
            status => status,
        };
        reply.body = Body::Whole(reply.json()["error"].as_str().unwrap().to_owned().into());
        reply.headers.clear();
    });
    let warns = &[
        "openbot.http.error-body",
        "openbot.http.json-replies",
        "openbot.http.no-store",
        "openbot.status.bad-request",
        "openbot.status.not-found",
        "openbot.status.method",
        "openbot.status.media-type",
        "openbot.message.not-blank",
        "openbot.answer.size",
    ];
    openbot(front).warns(warns).passes().await;
}

#[tokio::test]
async fn a_router_that_tidies_paths_with_a_redirect() {
    let front = Front::serving(async |call| {
        match is_local(&call) && [call.id(0), call.id(1)].iter().any(|id| id.contains("//") || id.contains("/..")) {
            true => Reply::refusal(308),
            false => call.forward().await,
        }
    });
    let mut host = openbot(front);
    host.options =
        Options { only: vec!["openbot.agents.unknown".into()], cases: 200.try_into().unwrap(), ..host.options };
    host.passes().await;
}

#[tokio::test]
async fn empty_bodies_and_null_payloads_are_refused() {
    let front = Front::serving(async |call| match () {
        () if !is_authorised(&call) => call.forward().await,
        () if call.is::<ClearContext>() && call.body.len() > BODY_BYTES => Reply::refusal(413),
        () if reads_a_body(&call) && call.body.is_empty() => Reply::refusal(400),
        () if call.is::<RunRoutine>() && call.json().get("payload") == Some(&Value::Null) => Reply::refusal(400),
        () => call.forward().await,
    });
    openbot(front).passes().await;
}

/// Where the vendor's server is recorded to differ from its page, or from the reference.
#[tokio::test]
async fn the_vendors_quirks() {
    let front = Front::serving(async |mut call| {
        if !is_authorised(&call) {
            return call.forward().await;
        }
        if reads_a_body(&call) && !has_json_type(&call) {
            return Reply::refusal(415);
        }
        call.body = String::from_utf8_lossy(&call.body).into_owned().into();
        let mut reply = call.forward().await;
        let (cause, settings) = (reply.json()["error"].to_string(), format!("settings of {}", call.id(0)));
        match reply.status {
            200 if call.is::<ChangeSettings>() => drop(call.state.remember(&settings, reply.json())),
            409 if call.is::<ChangeSettings>() && cause.contains("working") => {
                reply = Reply::new(200, &call.state.recall(&settings));
            }
            400 if call.is::<AnswerPrompt>() && cause.contains("question") => reply.status = 500,
            _ => {}
        }
        reply.edit(|json| {
            if let Some(answer) = json.get("answer").and_then(Value::as_str) {
                json["answer"] = answer.replace("Bearer ", "[redacted] ").into();
            }
        });
        reply.set_header("content-type", JSON);
        reply
    });
    openbot(front).warns(&["openbot.body.utf8"]).passes().await;
}

#[tokio::test]
async fn a_task_is_refused_with_200_and_an_error_event() {
    let front = Front::editing_replies(|call, reply| {
        if call.is::<StreamTask>() && !reply.is_success() {
            *reply = Reply::new(200, &Value::Null);
            reply.set_header("content-type", EVENT_STREAM);
            reply.body = Body::Whole(event_line(&json!({ "type": "error", "message": "No.", "error": "No." })).into());
        }
    });
    winclaw(front).passes().await;
}

#[tokio::test]
async fn refusals_are_html_and_an_unknown_task_gets_404() {
    let front = Front::editing_replies(|call, reply| {
        if !reply.is_success() || (call.is::<CancelTask>() && reply.json()["success"] == false) {
            (reply.status, reply.body) = (404, Body::Whole("<h1>Not Found</h1>".into()));
            reply.set_header("content-type", "text/html");
        }
    });
    winclaw(front).passes().await;
}

#[tokio::test]
async fn an_id_of_any_type_is_taken_and_comes_back() {
    let front = Front::serving(async |call| {
        let is_odd =
            |field: &&str| call.is::<StreamTask>() && !matches!(call.json()[field], Value::String(_) | Value::Null);
        let Some(field) = ["topic_id", "conversation_id", "request_id"].into_iter().find(is_odd) else {
            return call.forward().await;
        };
        let mut reply = call.without_field(field).forward().await;
        reply.edit_events(move |mut event| {
            event[field] = call.json()[field].take();
            event_line(&event)
        });
        reply
    });
    let mut host = winclaw(front).warns(&["winclaw.request.malformed"]);
    host.options.cases = 40.try_into().unwrap();
    host.passes().await;
}

#[tokio::test]
async fn any_cancel_is_confirmed() {
    let front = Front::editing_replies(|call, reply| {
        if call.is::<CancelTask>() && reply.is_success() {
            reply.edit(|json| json["success"] = true.into());
        }
    });
    winclaw(front).passes().await;
}

/// All that the vendor's page shows, and nothing that it does not.
#[tokio::test]
async fn no_guard_against_browsers_and_errors_as_in_the_pages_table() {
    let front = Front::serving(async |call| {
        let call = call.without("origin").with_header("host", &call.state.authority(call.port));
        let mut reply = call.with_header("content-type", JSON).forward().await;
        reply.edit_events(|mut event| {
            event.as_object_mut().unwrap().shift_remove("error");
            event_line(&event)
        });
        reply
    });
    let warns =
        &["winclaw.guard.origin", "winclaw.guard.host", "winclaw.guard.media-type", "winclaw.event.error-fields"];
    winclaw(front).warns(warns).passes().await;
}

//! Who may call, and HTTP itself.

use agentwire_spec::requirements::openbot::*;

use crate::kit::*;

fn token(call: &Call) -> String {
    call.state.site().token.clone()
}

pub fn faults() -> Vec<Fault> {
    [
        lax("a run with no token", &[guard::TOKEN], |call| {
            (call.is::<RunRoutine>() && call.header("authorization").is_empty()).then(|| call.with_token())
        }),
        lax("a decision with more than the token", &[guard::TOKEN], |call| {
            (call.is::<RespondToApproval>() && call.header("authorization").contains(&token(call)))
                .then(|| call.with_token())
        }),
        fault(
            "takes the start of the token",
            &[guard::TOKEN],
            Front::editing_calls(|call| {
                if call.header("authorization").len() > 20
                    && format!("Bearer {}", token(call)).starts_with(call.header("authorization"))
                {
                    *call = call.with_token();
                }
            }),
        ),
        fault(
            "serves its documentation to anyone",
            &[guard::OTHER_PATHS],
            Front::serving(async |call| match call.path == "/openapi.json" {
                true => Reply::new(200, &json!({ "openapi": "3.1.0" })),
                false => call.forward().await,
            }),
        ),
        lax("a new chat from origin null", &[guard::ORIGIN], |call| {
            (call.is::<ClearContext>() && call.header("origin") == "null").then(|| call.without("origin"))
        }),
        fault(
            "takes its own origin",
            &[guard::ORIGIN],
            Front::editing_calls(|call| {
                if call.header("origin").starts_with("http://127.0.0.1") {
                    *call = call.without("origin");
                }
            }),
        ),
        lax("a change sent to localhost", &[guard::HOST], |call| {
            (call.is::<ChangeSettings>() && call.header("host").starts_with("localhost:")).then(|| call.without("host"))
        }),
        fault(
            "takes any host that begins rightly",
            &[guard::HOST],
            Front::editing_calls(|call| {
                if call.header("host").starts_with("127.0.0.1") {
                    *call = call.without("host");
                }
            }),
        ),
        fault(
            "looks at the token first",
            &[guard::BEFORE_TOKEN],
            Front::serving(async |call| {
                let is_stranger =
                    call.port != Port::Control && call.header("authorization") != format!("Bearer {}", token(&call));
                if is_stranger { Reply::refusal(401) } else { call.forward().await }
            }),
        ),
        lax_by("a message for an agent that is off", &[guard::LOCAL_SCRIPTS], async |call| {
            let is_off =
                call.is::<SendMessage>() && call.to::<ListPending>(&call.id(0), "").forward().await.status == 403;
            is_off.then_some(())?;
            call.state.perform(Action::LocalScripts { agent: call.id(0), enabled: true }).await;
            let reply = call.forward().await;
            call.state.perform(Action::LocalScripts { agent: call.id(0), enabled: false }).await;
            Some(reply)
        }),
        fault(
            "tells the agent the token",
            &[guard::TOKEN_KEPT_SECRET],
            Front::editing_replies(|call, reply| {
                let heading = agentwire_spec::openbot::EVENT_HEADING;
                let with_token = format!("Wake me with {}.\n{heading}", token(call));
                if call.is::<ReadDelivery>() {
                    reply.edit(|delivery| {
                        retext(&mut delivery["answer"], |input| input.replacen(heading, &with_token, 1))
                    });
                }
            }),
        ),
        fault(
            "garbles a character that a chunk cuts",
            &[http::FRAMING],
            Front::editing_calls(|call| {
                if call.header("transfer-encoding") == "chunked" && call.body.len() < BODY_BYTES / 2 {
                    call.body = call.body.chunks(2).map(String::from_utf8_lossy).collect::<String>().into();
                }
            }),
        ),
        fault(
            "acknowledges a new chat with success",
            &[http::ACKNOWLEDGEMENT],
            replying::<ClearContext>(|_, reply| *reply = json!({ "success": true })),
        ),
        lax("a get for a post", &[http::METHOD], |call| {
            (call.is::<ClearContext>() && call.method.is_safe())
                .then(|| Call { method: ::http::Method::POST, ..call.clone() })
        }),
    ]
    .concat()
}

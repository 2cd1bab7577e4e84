//! Request bodies.

use agentwire_spec::JSON;
use agentwire_spec::requirements::openbot::*;

use crate::kit::*;

pub fn faults() -> Vec<Fault> {
    [
        lax("an answer as plain text", &[body::MEDIA_TYPE], |call| {
            call.is::<AnswerPrompt>().then(|| call.with_header("content-type", JSON))
        }),
        fault(
            "refuses a charset",
            &[body::MEDIA_TYPE],
            refusing(415, |call| call.header("content-type").contains("charset")),
        ),
        fault("refuses a run of the wrong type with 400", &[body::MEDIA_TYPE], restatus::<RunRoutine>(415, 400)),
        lax("a message with garbage after it", &[body::JSON], |call| {
            let first = serde_json::Deserializer::from_slice(&call.body).into_iter::<Value>().next()?.ok()?;
            (call.is::<SendMessage>() && call.json().is_null() && first.is_object()).then(|| call.with_json(&first))
        }),
        lax("a run that is an array", &[body::JSON], |call| {
            (call.is::<RunRoutine>() && call.json().is_array()).then(|| call.with_json(&json!({})))
        }),
        lax("a large change if it is chunked", &[body::SIZE], |call| {
            (call.is::<ChangeSettings>() && call.header("transfer-encoding") == "chunked")
                .then(|| call.with_json(&call.json()))
        }),
        fault("refuses the largest body", &[body::SIZE], refusing(413, |call| call.body.len() == BODY_BYTES)),
        fault(
            "counts a body in characters",
            &[body::SIZE],
            Front::editing_calls(|call| {
                if call.body.len() > BODY_BYTES && String::from_utf8_lossy(&call.body).chars().count() <= BODY_BYTES {
                    *call = call.with_json(&json!({ "text": "Shortened.", "clientMessageId": "shortened" }));
                }
            }),
        ),
    ]
    .concat()
}

//! Any body is refused with a status that its route lists, or is a request that is valid when written out again.

#![no_main]

use std::fmt::Debug;

use agentwire_spec::openbot::routes::*;
use agentwire_spec::winclaw::routes::*;
use agentwire_spec::{JSON, Route, Wire, decode};
use serde::Serialize;

fn check<R: Route<Request: Wire + Serialize + Debug>>(body: &[u8]) {
    let decode = |body: &[u8]| decode::<R>(Some(JSON.as_bytes()), body);
    match decode(body) {
        Ok(request) => drop(decode(&serde_json::to_vec(&request).unwrap()).unwrap()),
        Err(refusal) => assert!(R::INFO.refusals.iter().any(|&(status, _)| refusal.status == status), "{refusal}"),
    }
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    check::<RunRoutine>(body);
    check::<SendMessage>(body);
    check::<ChangeSettings>(body);
    check::<AnswerPrompt>(body);
    check::<RespondToApproval>(body);
    check::<StreamTask>(body);
    check::<CancelTask>(body);
});

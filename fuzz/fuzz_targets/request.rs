//! Any body is refused with a status that its route lists, or is a request that is valid when written out again.

#![no_main]

use std::fmt::Debug;

use agentwire_spec::{JSON, Route, Wire, decode, each_openbot_route, each_winclaw_route};
use serde::Serialize;

fn check<R: Route<Request = B>, B: Wire + Serialize + Debug>(body: &[u8]) {
    let decode = |body: &[u8]| decode::<R>(Some(JSON.as_bytes()), body);
    match decode(body) {
        Ok(request) => drop(decode(&serde_json::to_vec(&request).unwrap()).unwrap()),
        Err(refusal) => assert!(R::INFO.refusals.iter().any(|&(status, _)| refusal.status == status), "{refusal}"),
    }
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    for check in each_openbot_route!(check, bodies).into_iter().chain(each_winclaw_route!(check, bodies)) {
        check(body);
    }
});

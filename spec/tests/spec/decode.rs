use agentwire_spec::limits::{ANSWER_VALUES, ANSWERED_QUESTIONS, BODY_BYTES, KEY_CHARS, PAYLOAD_CHARS, WAIT_ID_CHARS};
use agentwire_spec::openbot::routes::{AnswerPrompt, ChangeSettings, RespondToApproval, RunRoutine, SendMessage};
use agentwire_spec::openbot::{AccountId, RunRequest};
use agentwire_spec::requirements::openbot::{answer, approval, body, message, run, settings};
use agentwire_spec::winclaw::TaskRequest;
use agentwire_spec::winclaw::routes::StreamTask;
use agentwire_spec::{JSON, Patch, Refusal, Requirement, Route, Wire, decode, each_openbot_route, each_winclaw_route};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn bytes<R: Route<Request: Wire>>(body: impl AsRef<[u8]>) -> Result<R::Request, Refusal> {
    decode::<R>(Some(JSON.as_bytes()), body.as_ref())
}

fn value<R: Route<Request: Wire>>(body: Value) -> Result<R::Request, Refusal> {
    bytes::<R>(body.to_string())
}

#[track_caller]
fn assert_refused<T>(decoded: Result<T, Refusal>, status: u16, requirement: Requirement, cause: &str) {
    let refusal = decoded.err().expect("a refusal");
    assert_eq!((refusal.status.as_u16(), refusal.requirement), (status, requirement.id), "{refusal}");
    assert!(refusal.message.contains(cause), "{refusal}");
}

#[test]
fn the_media_type_may_have_any_case_and_parameters() {
    for accepted in ["Application/JSON", "application/json; charset=utf-8", " application/json ;x"] {
        assert_eq!(decode::<RunRoutine>(Some(accepted.as_bytes()), b"{}"), Ok(RunRequest::default()));
    }
    for refused in [None, Some("text/plain"), Some("application/json-seq"), Some("text/plain; application/json")] {
        assert_refused(decode::<RunRoutine>(refused.map(str::as_bytes), b"{}"), 415, body::MEDIA_TYPE, "Content-Type");
    }
}

#[test]
fn the_body_limit_is_exact_and_comes_before_the_content() {
    let padded = |size: usize| " ".repeat(size - 2) + "{}";
    assert!(bytes::<RunRoutine>(padded(BODY_BYTES)).is_ok());
    for body in [padded(BODY_BYTES + 1), "x".repeat(BODY_BYTES + 1)] {
        assert_refused(bytes::<RunRoutine>(body), 413, body::SIZE, &BODY_BYTES.to_string());
    }
}

#[test]
fn a_body_that_cannot_be_read_is_refused_with_the_cause() {
    let utf16: Vec<u8> = "{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (body, cause) in [
        (&b"{\"payload\": \"\xc4\xe3\"}"[..], "not UTF-8"),
        (&utf16, "not UTF-8"),
        ("\u{feff}{}".as_bytes(), "byte order mark"),
        (br#"{"payload": "\ud83d"}"#, "surrogate"),
        (b"{", "not JSON"),
        (b"{} {}", "not JSON"),
        ("[".repeat(1000).as_bytes(), "not JSON"),
        (b"[]", "JSON object"),
        (b"null", "JSON object"),
    ] {
        assert_refused(bytes::<RunRoutine>(body), 400, body::JSON, cause);
    }
}

#[test]
fn each_api_forgives_what_its_clients_send() {
    assert_eq!(bytes::<RunRoutine>(""), Ok(RunRequest::default()));
    assert_eq!(value::<RunRoutine>(json!({ "payload": null, "unknown": 1 })), Ok(RunRequest::default()));
    assert_eq!(bytes::<StreamTask>("\u{feff}{\"prompt\": \"hi\",\r\n\"engine\": null}"), Ok(TaskRequest::new("hi")));
}

#[test]
fn lengths_count_utf16_units_and_have_a_status_of_their_own() {
    let run_with = |field: &str, text: String| value::<RunRoutine>(json!({ field: text }));
    assert!(run_with("payload", "我".repeat(PAYLOAD_CHARS)).is_ok());
    assert!(run_with("payload", "🙂".repeat(PAYLOAD_CHARS / 2)).is_ok());
    for long in ["x".repeat(PAYLOAD_CHARS + 1), "🙂".repeat(PAYLOAD_CHARS / 2 + 1)] {
        assert_refused(run_with("payload", long), 413, run::PAYLOAD_LIMIT, &PAYLOAD_CHARS.to_string());
    }
    assert!(run_with("waitId", "x".repeat(WAIT_ID_CHARS)).is_ok());
    assert_refused(run_with("waitId", "x".repeat(WAIT_ID_CHARS + 1)), 400, run::WAIT_ID, "`waitId`");

    let keyed = |length| value::<SendMessage>(json!({ "text": "hi", "clientMessageId": "k".repeat(length) }));
    assert!(keyed(KEY_CHARS).is_ok());
    assert_refused(keyed(KEY_CHARS + 1), 400, message::KEY_LENGTH, "`clientMessageId`");
}

#[test]
fn a_wrong_shape_names_the_field() {
    assert_refused(value::<RunRoutine>(json!({ "payload": 1 })), 400, run::FIELDS, "`payload`");
    assert_refused(value::<RunRoutine>(json!({ "waitId": null })), 400, run::FIELDS, "`waitId`");
    assert_refused(
        value::<SendMessage>(json!({ "text": "hi" })),
        400,
        message::FIELDS,
        "`clientMessageId` is required",
    );
    let blank = json!({ "text": " \n", "clientMessageId": "k" });
    assert_refused(value::<SendMessage>(blank), 400, message::FIELDS, "`text` must not be blank");
    assert_refused(value::<ChangeSettings>(json!({})), 400, settings::FIELDS, "at least one of `provider`");
    assert_refused(value::<RespondToApproval>(json!({ "decision": "Accept" })), 400, approval::FIELDS, "decline");
}

#[test]
fn answers_are_bounded_both_ways() {
    let answers = |keys: usize, values: usize| {
        let answers: Value = (0..keys).map(|key| (key.to_string(), vec!["yes"; values])).collect();
        value::<AnswerPrompt>(json!({ "answers": answers }))
    };
    assert!(answers(ANSWERED_QUESTIONS, ANSWER_VALUES).is_ok());
    assert_refused(answers(ANSWERED_QUESTIONS + 1, 1), 400, answer::FIELDS, "`answers`");
    assert_refused(answers(1, ANSWER_VALUES + 1), 400, answer::FIELDS, "An entry of `answers`");
}

#[test]
fn an_account_may_be_absent_null_or_set() {
    let account = |body| value::<ChangeSettings>(body).unwrap().provider_account_id;
    assert_eq!(account(json!({ "model": "m" })), Patch::Absent);
    assert_eq!(account(json!({ "providerAccountId": null })), Patch::Null);
    let default = AccountId(AccountId::DEFAULT.into());
    assert_eq!(account(json!({ "providerAccountId": default })), Patch::Value(default));
}

#[test]
fn a_whole_number_may_be_spelled_with_a_decimal_point() {
    // JSON Schema counts it as an integer, and PowerShell and Python write one for any float.
    assert_eq!(bytes::<StreamTask>(r#"{"prompt": "hi", "max_tokens": 2000.0}"#).unwrap().max_tokens, Some(2000));
    assert!(bytes::<StreamTask>(r#"{"prompt": "hi", "max_tokens": 2000.5}"#).is_err());
}

const SECRET: &str = "hunter2";

/// Objects of real and secret keys, whose values are of any type and hold the secret.
fn bodies() -> impl Strategy<Value = Value> {
    let keys = || {
        let fields =
            ["payload", "text", "clientMessageId", "answers", "decision", "providerAccountId", "engine", SECRET];
        proptest::sample::select(fields.to_vec())
    };
    let leaves = prop_oneof![Just(Value::Null), any::<i64>().prop_map(Value::from), Just(SECRET.into())];
    let values = leaves.prop_recursive(2, 8, 3, move |inner| {
        prop_oneof![
            proptest::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            proptest::collection::vec((keys(), inner), 0..3).prop_map(Value::from_iter),
        ]
    });
    proptest::collection::vec((keys(), values), 0..4).prop_map(Value::from_iter)
}

fn agrees_with_its_schema<R: Route<Request = B>, B: Wire>(body: &Value) {
    let decoded = value::<R>(body.clone());
    assert_eq!(decoded.is_ok(), B::schema().validator().is_valid(body), "{}", R::INFO.name);
    if let Err(refusal) = decoded {
        assert!(!refusal.message.contains(SECRET), "{refusal}");
        assert!(R::INFO.refusals.iter().any(|(status, _)| refusal.status == *status), "{refusal}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_schema_decides_and_a_refusal_quotes_nothing(body in bodies()) {
        let openbot = each_openbot_route!(agrees_with_its_schema, bodies);
        for agrees in openbot.into_iter().chain(each_winclaw_route!(agrees_with_its_schema, bodies)) {
            agrees(&body);
        }
    }
}

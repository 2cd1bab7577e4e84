use std::time::Duration;

use agentwire_spec::limits::{SCRIPT_OUTPUT_BYTES, SCRIPT_STEPS};
use agentwire_spec::openbot::Decision;
use agentwire_spec::script::{self, Effect, PREFIX, Player, Response, ScriptError, Step};
use serde_json::{Value, json};

fn steps(script: Value) -> Vec<Step> {
    script::parse(&script.to_string()).unwrap()
}

fn repeat(times: u64, steps: Value) -> Value {
    json!({ "repeat": { "times": times, "steps": steps } })
}

/// All that the script says, with a fixed response to each request.
fn answer(script: Value) -> Result<String, ScriptError> {
    let steps = steps(script);
    let mut player = Player::new(&steps, "the input", 7);
    let mut said = String::new();
    while let Some(effect) = player.next() {
        match effect? {
            Effect::Say(text) => said += &text,
            Effect::Ask(_) => player.resume(Response::Answered(vec!["red".into(), "blue".into()])),
            Effect::Approve(_) => player.resume(Response::Decided(Decision::Decline)),
            Effect::Await(_) => player.resume(Response::WaitOpened("wait-1".into())),
            _ => {}
        }
    }
    Ok(said)
}

#[test]
fn the_first_line_with_the_prefix_is_the_script() {
    let [first, second] = ["a\nb", "c"].map(|text| vec![Step::Say(text.into())]);
    let input = format!("see {PREFIX}[]\r\n{}\r\n{}", script::line(&first), script::line(&second));
    assert_eq!(script::find(&input), Some(Ok(first)));
    assert_eq!(script::find("no script"), None);
}

#[test]
fn a_malformed_step_is_named_by_its_place() {
    for step in [json!({ "shout": "x" }), json!({ "sleep": -1 }), json!({ "ask": { "id": "q" } }), json!("say")] {
        let parsed = script::parse(&json!([{ "say": "fine" }, step]).to_string());
        assert!(matches!(parsed, Err(ScriptError::Malformed { number: 2, .. })), "{parsed:?}");
    }
    assert!(matches!(script::parse("{}"), Err(ScriptError::NotAnArray(_))));
}

#[test]
fn each_step_yields_its_effect_in_order() {
    let steps = steps(json!([{ "think": "hm" }, { "sleep": 5 }, { "takeover": "log in" }, { "say": "done" }]));
    let effects: Result<Vec<_>, _> = Player::new(&steps, "", 0).collect();
    let sleep = Effect::Sleep(Duration::from_millis(5));
    assert_eq!(effects, Ok(vec![Effect::Think("hm"), sleep, Effect::Takeover("log in"), Effect::Say("done".into())]));
}

#[test]
fn responses_and_echoes_are_said() {
    for (step, said) in [
        (json!({ "ask": { "id": "colour", "question": "Which?" } }), "red, blue"),
        (json!({ "approve": "ls" }), "decline"),
        (json!({ "await": { "note": "later" } }), "wait-1"),
        (json!({ "echo": "input" }), "the input"),
        (json!({ "echo": "turns" }), "7"),
    ] {
        assert_eq!(answer(json!([step, { "say": "." }])), Ok(format!("{said}.")));
    }
}

#[test]
fn loops_nest_and_may_be_empty() {
    let inner = json!([{ "say": "a" }, repeat(3, json!([{ "say": "b" }])), repeat(0, json!([{ "fail": "never" }]))]);
    assert_eq!(answer(json!([repeat(2, inner), repeat(u64::MAX, json!([])), { "say": "." }])), Ok("abbbabbb.".into()));
}

#[test]
fn nothing_follows_a_failure() {
    let steps = steps(json!([repeat(2, json!([{ "fail": "no disk" }])), { "say": "late" }]));
    assert_eq!(Vec::from_iter(Player::new(&steps, "", 0)), [Err(ScriptError::Failed("no disk".into()))]);
}

#[test]
fn an_endless_script_starts_at_once_and_stops_at_the_step_limit() {
    let steps = steps(json!([repeat(u64::MAX, json!([{ "sleep": 0 }]))]));
    let mut player = Player::new(&steps, "", 0);
    // The `repeat` itself is the first step.
    assert!(matches!(player.nth(SCRIPT_STEPS - 2), Some(Ok(Effect::Sleep(_)))));
    assert_eq!(player.next(), Some(Err(ScriptError::TooManySteps)));
}

#[test]
fn output_of_every_kind_counts_against_its_limit() {
    let text = "x".repeat(1024);
    let fitting = (SCRIPT_OUTPUT_BYTES / text.len()) as u64;
    for step in [json!({ "say": text }), json!({ "think": text }), json!({ "tool": { "name": "", "output": text } })] {
        assert!(answer(json!([repeat(fitting, json!([step]))])).is_ok());
        assert_eq!(answer(json!([repeat(fitting + 1, json!([step]))])), Err(ScriptError::TooMuchOutput));
    }
}

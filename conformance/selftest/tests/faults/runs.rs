//! Runs, usage limits and waits.

use agentwire_spec::openbot::EVENT_HEADING;
use agentwire_spec::requirements::openbot::*;

use crate::kit::*;

/// Edits the input of runs, as far as the suite can see it: in the answers that echo it.
fn echoing(edit: fn(&Call, &str) -> String) -> Front {
    Front::editing_replies(move |call, reply| {
        if call.is::<ReadDelivery>() {
            reply.edit(|delivery| {
                retext(&mut delivery["answer"], |input| {
                    if input.contains(EVENT_HEADING) { edit(call, input) } else { input.into() }
                })
            });
        }
    })
}

fn without_lines(input: &str, goes: impl Fn(usize, &str) -> bool) -> String {
    input
        .split('\n')
        .enumerate()
        .filter(|(number, line)| !goes(*number, line))
        .map(|(_, line)| line)
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn faults() -> Vec<Fault> {
    [runs(), usage_limits(), waits()].concat().concat()
}

fn runs() -> Vec<Vec<Fault>> {
    vec![
        fault("accepts a run with 200", &[run::RECEIPT], restatus::<RunRoutine>(202, 200)),
        fault("leaves out the run id", &[run::RECEIPT], replying::<RunRoutine>(|_, receipt| remove(receipt, "runId"))),
        fault(
            "wants a payload",
            &[run::RECEIPT],
            refusing(400, |call| {
                call.is::<RunRoutine>() && call.id(1).starts_with("triage") && call.json() == json!({})
            }),
        ),
        fault(
            "resumes a paused routine that has run",
            &[run::PAUSED],
            Front::editing_replies(|call, reply| {
                if call.is::<RunRoutine>() && reply.is_success() {
                    call.state.remember(&call.id(1), true);
                } else if call.is::<ListAgents>() && reply.is_success() {
                    let resume = |routine: &mut Value| {
                        routine["active"] = (routine["active"] == true
                            || call.state.recall(routine["id"].as_str().unwrap_or_default()) == true)
                            .into()
                    };
                    reply.edit(|list| each(list, |agent| each(&mut agent["routines"], resume)));
                }
            }),
        ),
        lax("another agents routine", &[run::UNKNOWN_ROUTINE], |call| {
            (call.is::<RunRoutine>() && call.id(1).starts_with("wake-"))
                .then(|| call.with_ids(&call.id(0), &routine("wake", &call.id(0))))
        }),
        lax("a payload that is falsy", &[run::FIELDS], |call| {
            [json!(0), json!(false)].contains(&call.json()["payload"]).then(|| call.without_field("payload"))
        }),
        lax("a wait id that is a number", &[run::FIELDS], |call| {
            call.json()["waitId"].is_number().then(|| call.without_field("waitId"))
        }),
        lax("one character too many", &[run::PAYLOAD_LIMIT], |call| {
            let payload = call.json()["payload"].as_str()?.to_owned();
            (payload.chars().count() == PAYLOAD_CHARS + 1)
                .then(|| call.with_field("payload", payload.chars().skip(1).collect::<String>()))
        }),
        fault(
            "counts a payload in bytes",
            &[run::PAYLOAD_LIMIT],
            refusing(413, |call| call.json()["payload"].as_str().is_some_and(|payload| payload.len() > PAYLOAD_CHARS)),
        ),
        fault(
            "words the heading otherwise",
            &[run::EVENT],
            echoing(|_, input| input.replace(EVENT_HEADING, "--- event ---")),
        ),
        fault(
            "leaves out the instruction",
            &[run::EVENT],
            echoing(|_, input| input[input.find(EVENT_HEADING).unwrap_or(0)..].into()),
        ),
        fault(
            "does not mark the payload as data",
            &[run::EVENT],
            echoing(|_, input| {
                let heading = input.split('\n').position(|line| line == EVENT_HEADING).unwrap_or(0);
                without_lines(input, |number, _| number == heading + 1)
            }),
        ),
        fault(
            "escapes html in a payload",
            &[run::EVENT],
            retexting::<RunRoutine>("payload", |_, payload| payload.replace('<', "&lt;")),
        ),
        fault(
            "merges runs that are alike",
            &[run::NO_RETRY_KEY],
            replying::<RunRoutine>(|call, receipt| {
                let first = call.state.memory(&format!("{}{}", call.path, call.json()), |first| {
                    *first = if first.is_null() { receipt["runId"].clone() } else { first.take() };
                    first.clone()
                });
                if call.id(1).starts_with("wake") {
                    receipt["runId"] = first;
                }
            }),
        ),
        fault(
            "keeps no payload",
            &[run::HISTORY],
            controlling("agent-history", |history| each(&mut history["runs"], |run| run["payload"] = Value::Null)),
        ),
    ]
}

fn usage_limits() -> Vec<Vec<Fault>> {
    vec![
        fault(
            "refuses a run at a usage limit",
            &[run::WAITS_AT_USAGE_LIMIT],
            Front::serving(async |call| {
                match call.json()["action"].as_str() {
                    Some("set-usage-limit") => drop(call.state.remember("limited", true)),
                    Some("lift-usage-limit" | "advance-clock") => drop(call.state.remember("limited", false)),
                    _ if call.is::<RunRoutine>()
                        && call.id(1).starts_with("wake")
                        && call.state.recall("limited") == true =>
                    {
                        return Reply::refusal(409);
                    }
                    _ => {}
                }
                call.forward().await
            }),
        ),
        fault(
            "never skips a run",
            &[run::SKIPS_AT_USAGE_LIMIT],
            Front::editing_calls(|call| {
                if call.is::<RunRoutine>() {
                    *call = call.with_ids(&call.id(0), &call.id(1).replace("digest", "triage"));
                }
            }),
        ),
    ]
}

fn waits() -> Vec<Vec<Fault>> {
    vec![
        fault(
            "binds no wait to its routine",
            &[wait::WAKES_ALL],
            retexting::<SendMessage>("text", |_, text| match text.split_once(",\"routineId\"") {
                Some((start, _)) => format!("{start}}}}}]"),
                None => text.into(),
            }),
        ),
        fault(
            "wakes only named waits",
            &[wait::WAKES_ALL],
            Front::editing_calls(|call| {
                if call.is::<RunRoutine>() && call.body.len() < BODY_BYTES / 2 && call.json().get("waitId").is_none() {
                    *call = call.with_field("waitId", "none");
                }
            }),
        ),
        fault(
            "ignores a wait id",
            &[wait::WAKES_NAMED],
            Front::editing_calls(|call| {
                if call.json()["waitId"].as_str().is_some_and(|id| (1..=WAIT_ID_CHARS).contains(&id.len())) {
                    *call = call.without_field("waitId");
                }
            }),
        ),
        fault(
            "wakes all waits for an unknown id",
            &[wait::UNKNOWN],
            Front::serving(async |call| {
                let Some(id) = call.json()["waitId"]
                    .as_str()
                    .filter(|id| (1..=WAIT_ID_CHARS).contains(&id.len()))
                    .map(str::to_owned)
                else {
                    return call.forward().await;
                };
                let waits = call.state.perform(Action::AgentHistory { agent: call.id(0) }).await["waits"].to_string();
                if waits.contains(&json!(id).to_string()) {
                    call.forward().await
                } else {
                    call.without_field("waitId").forward().await
                }
            }),
        ),
        fault(
            "forgets the note",
            &[wait::REMINDER],
            retexting::<SendMessage>("text", |_, text| text.replace("\"note\":\"\\u006d", "\"note\":\"-")),
        ),
        fault(
            "allows one wait fewer",
            &[wait::LIMIT],
            replaying(|_, mut steps| {
                if opens_all_waits(&steps) {
                    steps.push(Step::Fail("Too many.".into()));
                }
                steps
            }),
        ),
        two_faced(
            "fails the turn but opens the wait",
            &[wait::LIMIT],
            replaying(|call, mut steps| {
                if opens_all_waits(&steps) {
                    call.state.remember(&call.id(0), "full");
                    steps.pop();
                } else if matches!(steps[..], [Step::Await(_)]) && call.state.recall(&call.id(0)) == "full" {
                    steps.push(Step::Fail("Too many.".into()));
                }
                steps
            }),
        ),
    ]
}

fn opens_all_waits(steps: &[Step]) -> bool {
    steps.iter().filter(|step| matches!(step, Step::Await(_))).count() == OPEN_WAITS
}

//! The pending list, answers and decisions.

use agentwire_spec::requirements::openbot::*;
use agentwire_spec::script::Ask;
use agentwire_spec::{Requirement, Route};

use crate::kit::*;

const LISTS: [&str; 3] = ["prompts", "approvals", "browserTakeovers"];

fn listing(edit: fn(&Call, &mut Value)) -> Front {
    replying::<ListPending>(edit)
}

fn reasking(edit: fn(Ask) -> Ask) -> impl Fn(Step) -> Step {
    move |step| if let Step::Ask(ask) = step { Step::Ask(edit(ask)) } else { step }
}

/// Remembers the last text that each agent was sent, and lets `edit` use it on that agent's list.
fn leaking(edit: fn(&str, &mut Value)) -> Front {
    Front::editing_replies(move |call, reply| {
        if call.is::<SendMessage>() {
            call.state.remember(&call.id(0), call.json()["text"].clone());
        } else if call.is::<ListPending>() && reply.is_success() {
            reply.edit(|list| edit(call.state.recall(&call.id(0)).as_str().unwrap_or_default(), list));
        }
    })
}

async fn open_request(call: &Call, list: &str) -> Option<Value> {
    call.to::<ListPending>(&call.id(0), "").forward().await.json()[list].get(0).cloned()
}

/// Sends a response that has an id of the usual length to whichever request of its kind is open.
async fn to_the_open_one<R: Route>(call: Call, list: &str) -> Option<Reply> {
    call.is::<R>().then_some(())?;
    let open = open_request(&call, list).await?;
    Some(call.with_ids(&call.id(0), open["requestId"].as_str()?).forward().await)
}

/// Two faults on a route where an id that has been settled is good for the next request too.
fn reusable<R: Route + 'static>(what: &str, fails: Requirement, list: &'static str) -> Vec<Fault> {
    both_ways(what, &[fails], |owns_up| {
        Front::serving(move |call| async move {
            let reply = call.forward().await;
            if call.is::<R>() && reply.is_success() {
                call.state.remember(&call.id(1), true);
            } else if reply.status == 409 && call.state.recall(&call.id(1)) == true {
                return to_the_open_one::<R>(call, list).await.filter(|_| owns_up).unwrap_or(reply);
            }
            reply
        })
    })
}

/// Two faults on a route where a request is found by its id alone.
fn ownerless<R: Route + 'static>(what: &str, fails: Requirement) -> Vec<Fault> {
    both_ways(what, &[fails], |owns_up| {
        Front::serving(move |call| async move {
            let reply = call.forward().await;
            for entry in LISTS.iter().filter_map(|list| reply.json()[list].get(0).cloned()) {
                call.state.remember(entry["requestId"].as_str().unwrap_or_default(), call.id(0));
            }
            match call.state.recall(&call.id(1)).as_str().filter(|_| call.is::<R>() && reply.status == 409) {
                Some(owner) => {
                    Some(call.with_ids(owner, &call.id(1)).forward().await).filter(|_| owns_up).unwrap_or(reply)
                }
                None => reply,
            }
        })
    })
}

/// Shows each request under the id that `alias` gives it, and takes responses under that.
fn aliasing(alias: fn(&Call, &str) -> String) -> Front {
    Front::serving(move |mut call| async move {
        let (agent, state) = (call.id(0), call.state.clone());
        if let Some(real) = state.recall(&format!("{agent}/{}", call.id(1))).as_str() {
            call = call.with_ids(&agent, real);
        }
        let mut reply = call.forward().await;
        let rename = |entry: &mut Value| {
            let shown = alias(&call, entry["requestId"].as_str().unwrap_or_default());
            state.remember(
                &format!("{agent}/{shown}"),
                std::mem::replace(&mut entry["requestId"], shown.clone().into()),
            );
        };
        if call.is::<ListPending>() && reply.is_success() {
            reply.edit(|list| each(&mut list["approvals"], rename));
        }
        reply
    })
}

pub fn faults() -> Vec<Fault> {
    [list(), answers(), decisions()].concat().concat()
}

fn list() -> Vec<Vec<Fault>> {
    vec![
        fault(
            "leaves out a null cwd",
            &[pending::REPLY],
            listing(|_, list| each(&mut list["approvals"], |approval| remove(approval, "cwd"))),
        ),
        fault(
            "has no options for free text",
            &[pending::QUESTION],
            listing(|_, list| {
                each(&mut list["prompts"], |prompt| {
                    each(&mut prompt["questions"], |question| {
                        question["options"] = json!(question["options"].as_array().cloned().unwrap_or_default())
                    })
                });
            }),
        ),
        fault(
            "shows the start of a command",
            &[pending::APPROVAL],
            listing(|_, list| {
                each(&mut list["approvals"], |approval| {
                    retext(&mut approval["command"], |command| command.chars().take(200).collect())
                });
            }),
        ),
        fault(
            "shows the page of a takeover",
            &[pending::TAKEOVER],
            listing(|_, list| each(&mut list["browserTakeovers"], |it| it["url"] = "https://example.com/".into())),
        ),
        fault(
            "shows a secret question",
            &[pending::SECRET],
            replaying(|_, steps| steps.into_iter().map(reasking(|ask| Ask { secret: false, ..ask })).collect()),
        ),
        fault(
            "shows a question with a secret label",
            &[pending::SECRET],
            replaying(|_, steps| {
                let unlabel = |ask: Ask| Ask {
                    options: ask.options.clone().filter(|labels| !labels.concat().contains("Bearer")),
                    ..ask
                };
                steps.into_iter().map(reasking(unlabel)).collect()
            }),
        ),
        fault(
            "redacts the first token only",
            &[pending::REDACTED],
            leaking(|text, list| {
                let second = text.split("Bearer ").nth(2).unwrap_or_default();
                each(&mut list["approvals"], |approval| {
                    retext(&mut approval["command"], |command| format!("{command}{second}"))
                });
            }),
        ),
        fault(
            "shows the message behind a question",
            &[pending::OWN_ONLY],
            leaking(|text, list| {
                each(&mut list["prompts"], |prompt| prompt["context"] = text.lines().next().into());
            }),
        ),
        fault(
            "gives each approval of an agent the same id",
            &[pending::FRESH_IDS],
            aliasing(|call, _| format!("approval-of-{}.", call.id(0))),
        ),
        fault(
            "numbers approvals from one at each start",
            &[pending::RESTART],
            aliasing(|call, real| {
                let next = call.state.memory("approvals", |all| {
                    all[real] = all[real].as_u64().unwrap_or(all.as_object().map_or(0, |all| all.len() as u64)).into();
                    all[real].clone()
                });
                format!("approval-{next}-a")
            }),
        ),
    ]
}

fn answers() -> Vec<Vec<Fault>> {
    vec![
        fault(
            "passes on the first value only",
            &[answer::RESUMES],
            Front::editing_calls(|call| {
                let mut body = call.json();
                let values = body
                    .get_mut("answers")
                    .and_then(Value::as_object_mut)
                    .and_then(|answers| answers.values_mut().next()?.as_array_mut());
                if let Some(values) = values
                    .filter(|values| (2..=ANSWER_VALUES).contains(&values.len()) && values.iter().all(Value::is_string))
                {
                    values.truncate(1);
                    *call = call.with_json(&body);
                }
            }),
        ),
        lax("a string for a list", &[answer::FIELDS], |call| {
            let (id, value) = call.json()["answers"]
                .as_object()?
                .clone()
                .into_iter()
                .next()
                .filter(|(_, value)| value.is_string())?;
            Some(call.with_field("answers", json!({ id: [value] })))
        }),
        reusable::<AnswerPrompt>("an answer that has expired", answer::EXPIRED, "prompts"),
        fault("calls an expired prompt not found", &[answer::EXPIRED], restatus::<AnswerPrompt>(409, 404)),
        ownerless::<AnswerPrompt>("an answer through another agent", answer::NOT_OPEN),
        lax_by("an answer to a secret question", &[answer::SECRET], async |call| {
            open_request(&call, "prompts")
                .await
                .filter(|open| call.is::<AnswerPrompt>() && open["requiresOpenBot"] == true)?;
            let finished = call
                .state
                .perform(Action::Finish { agent: call.id(0), request: call.id(1), answer: vec!["Found out.".into()] })
                .await;
            Some(Reply::new(200, &finished))
        }),
    ]
}

fn decisions() -> Vec<Vec<Fault>> {
    vec![
        fault(
            "takes decline for accept",
            &[approval::RESUMES],
            retexting::<RespondToApproval>("decision", |_, decision| decision.replace("decline", "accept")),
        ),
        lax("any word for decline", &[approval::FIELDS], |call| {
            call.json()["decision"]
                .is_string()
                .then(|| call.with_field("decision", "decline"))
                .filter(|mended| mended.json() != call.json())
        }),
        reusable::<RespondToApproval>("a decision that has expired", approval::EXPIRED, "approvals"),
        fault(
            "lets every racer win",
            &[approval::EXPIRED],
            Front::serving(async |call| {
                let was_open = call.is::<RespondToApproval>()
                    && open_request(&call, "approvals").await.is_some_and(|open| open["requestId"] == call.id(1));
                let reply = call.forward().await;
                if was_open && reply.status == 409 { Reply::new(200, &json!({ "ok": true })) } else { reply }
            }),
        ),
        ownerless::<RespondToApproval>("a decision through another agent", approval::NOT_OPEN),
        fault(
            "remembers what it may run",
            &[approval::ONCE],
            replaying(|call, steps| match &steps[..] {
                [Step::Approve(command)]
                    if call.state.remember(command, true) == true && !call.state.is_restarted() =>
                {
                    vec![Step::Say("accept".into())]
                }
                _ => steps,
            }),
        ),
    ]
}

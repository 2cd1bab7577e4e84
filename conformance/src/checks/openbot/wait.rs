//! A host may or may not close a wait when it wakes it, so no check relies on a wait that it has already woken.

use agentwire_spec::control::Role;
use agentwire_spec::openbot;
use agentwire_spec::script::Await;

use super::prelude::*;
use crate::runner::Needs;

checks! {
    wait::WAKES_ALL, WAITS.on_agents(2) => a_run_wakes_the_waits_that_it_matches, given ECHOES;
    wait::WAKES_ALL, WAITS => a_message_wakes_none, given ECHOES;
    wait::WAKES_NAMED, WAITS => a_named_wait_wakes_alone, given ECHOES;
    wait::UNKNOWN, WAITS.on_agents(2) => an_id_of_no_open_wait_wakes_none,
        given [delivery::ANSWER, run::EVENT, wait::WAKES_NAMED];
    wait::UNKNOWN, WAITS.own_control(&["close-wait"]) => a_closed_wait_is_woken_no_more,
        given [delivery::ANSWER, run::EVENT, wait::WAKES_NAMED];
    wait::REMINDER, WAITS => the_agent_is_reminded_of_request_and_note,
        given [delivery::ANSWER, run::EVENT, wait::WAKES_ALL, wait::WAKES_NAMED];
    wait::REMINDER, WAITS.own_control(&["agent-history"]).can_only_fail() => so_it_is_by_a_run_without_a_payload,
        given [wait::WAKES_ALL, wait::WAKES_NAMED];
    wait::LIMIT, WAITS.on_agents(2) => one_wait_too_many_fails_its_turn,
        given [delivery::LIFE_CYCLE, delivery::ANSWER, delivery::FAILED, run::EVENT, wait::WAKES_ALL, wait::REMINDER];
    wait::LIMIT, WAITS.own_control(&["close-wait"]) => a_closed_wait_makes_room, given [delivery::LIFE_CYCLE];
}

pub const WAITS: Needs = WHOLE_AGENT.scripted().suited(has_two_routines);
/// The prerequisites for seeing the input of a run.
const ECHOES: [Requirement; 2] = [delivery::ANSWER, run::EVENT];

/// The most requests that any of these checks sends to one agent.
const MOST_REQUESTS: usize = 6;

fn has_two_routines(agent: &openbot::Agent, _: &agentwire_spec::control::Target) -> bool {
    agent.routines.len() >= 2
}

pub struct Wait {
    pub id: String,
    /// A unique word from the request that opened the wait.
    request: String,
    note: String,
}

impl Wait {
    fn is_in(&self, input: &str) -> bool {
        input.contains(&self.request) || input.contains(&self.note)
    }
}

/// Writes the note in a script with a JSON escape, so that an input that repeats the request does not also contain the
/// note.
fn escape(script: &str, note: &str) -> String {
    script.replace(note, &format!("\\u{:04x}{}", note.as_bytes()[0], &note[1..]))
}

pub fn any_wait() -> Step {
    Step::Await(Await { note: String::new(), routine_id: None })
}

/// The text of a request that opens a wait. Its unique word is neither at the start nor in the first line.
fn opening(cx: &Cx, request: &str, note: &str, routine: Option<&str>) -> Checked<String> {
    let script = cx.script(&[Step::Await(Await { note: note.into(), routine_id: routine.map(Into::into) })])?;
    Ok(format!("Wait for the build.\nThen see to {request}\n{}", escape(&script, note)))
}

pub async fn open(cx: &Cx, agent: &Agent, routine: Option<&str>) -> Checked<Wait> {
    if cx.run.hourly_limit() < MOST_REQUESTS {
        return skip("needs a higher hourly limit");
    }
    let (request, note) = (marker(), marker());
    let delivery = agent.tell(&opening(cx, &request, &note, routine)?).await?;
    let status = agent.ended(&delivery).await?.status;
    cx.under(wait::LIMIT).ensure(
        status != DeliveryStatus::Failed,
        "an agent with few waits to open another",
        status,
    )?;
    let id = agent.answer_of(&delivery).await?;
    Ok(Wait { id: id.trim().into(), request, note })
}

/// Runs a routine and returns the input that the agent received.
pub async fn input_of_run(cx: &Cx, agent: &Agent, routine: &str, wait_id: Option<&str>) -> Checked<String> {
    let run = agent.run(routine, json!({ "payload": cx.script(&[ECHO_INPUT])? }));
    let run = wait_id.into_iter().fold(run, |run, id| run.with_field("waitId", id));
    let delivery = agent.follow(cx.send(run).await?).await?;
    agent.answer_of(&delivery).await
}

/// Expects an input to show exactly the waits that are marked true.
pub fn wakes(cx: &Cx, input: &str, waits: &[(&str, &Wait, bool)]) -> Checked {
    waits.iter().try_for_each(|(name, wait, is_woken)| {
        cx.ensure(
            wait.is_in(input) == *is_woken,
            format!("{name} {}to be woken", if *is_woken { "" } else { "not " }),
            input,
        )
    })
}

pub fn two_routines(agent: &Agent) -> Checked<(&str, &str)> {
    match agent.routines.as_slice() {
        [first, second, ..] => Ok((&first.id, &second.id)),
        _ => skip("needs an agent with two routines"),
    }
}

async fn a_run_wakes_the_waits_that_it_matches(cx: &Cx) -> Checked {
    let [agent, other] = cx.agents();
    let (first, second) = (open(cx, &agent, None).await?, open(cx, &agent, None).await?);
    let anothers = open(cx, &other, None).await?;
    let mut waits = vec![
        ("the first free wait", &first, true),
        ("the second free wait", &second, true),
        ("another agent's wait", &anothers, false),
    ];
    let Ok((this, that)) = two_routines(&agent) else {
        cx.leave_untried("needs an agent with two routines");
        return wakes(cx, &input_of_run(cx, &agent, agent.routine()?, None).await?, &waits);
    };
    let (of_this, of_that) = (open(cx, &agent, Some(this)).await?, open(cx, &agent, Some(that)).await?);
    waits.extend([("the wait for this routine", &of_this, true), ("the wait for another routine", &of_that, false)]);
    wakes(cx, &input_of_run(cx, &agent, this, None).await?, &waits)?;
    let input = input_of_run(cx, &agent, that, None).await?;
    wakes(
        cx,
        &input,
        &[("the wait for this routine", &of_that, true), ("the wait for another routine", &of_this, false)],
    )
}

async fn a_message_wakes_none(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let wait = open(cx, &agent, None).await?;
    agent.says(&[say("Something else.")]).await?;
    wakes(cx, &input_of_run(cx, &agent, agent.routine()?, None).await?, &[("the wait", &wait, true)])
}

async fn a_named_wait_wakes_alone(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let (this, that) = two_routines(&agent).or_else(|_| agent.routine().map(|only| (only, only)))?;
    let (unnamed, free, bound) =
        (open(cx, &agent, None).await?, open(cx, &agent, None).await?, open(cx, &agent, Some(that)).await?);
    for (named, other) in [(&free, &bound), (&bound, &free)] {
        let input = input_of_run(cx, &agent, this, Some(&named.id)).await?;
        wakes(
            cx,
            &input,
            &[("the named wait", named, true), ("another wait", other, false), ("another wait", &unnamed, false)],
        )?;
    }
    let input = input_of_run(cx, &agent, this, None).await?;
    wakes(&cx.under(wait::WAKES_ALL), &input, &[("the wait that no run has named", &unnamed, true)])
}

async fn an_id_of_no_open_wait_wakes_none(cx: &Cx) -> Checked {
    let [agent, other] = cx.agents();
    let (own, anothers) = (open(cx, &agent, None).await?, open(cx, &other, None).await?);
    // Both ids have this host's format. If each agent numbers its own waits, the two waits may have the same id.
    for id in [lookalike(&own.id), anothers.id.clone()].iter().filter(|id| **id != own.id) {
        let input = input_of_run(cx, &agent, agent.routine()?, Some(id)).await?;
        wakes(cx, &input, &[("the agent's own wait", &own, false), ("another agent's wait", &anothers, false)])?;
    }
    Ok(())
}

async fn a_closed_wait_is_woken_no_more(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let wait = open(cx, &agent, None).await?;
    cx.act(Action::CloseWait { agent: agent.id.clone(), wait: wait.id.clone() }).await?;
    for id in [Some(wait.id.as_str()), None] {
        wakes(cx, &input_of_run(cx, &agent, agent.routine()?, id).await?, &[("a closed wait", &wait, false)])?;
    }
    Ok(())
}

async fn the_agent_is_reminded_of_request_and_note(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let is_reminded = |input: &str, wait: &Wait| {
        cx.ensure(input.contains(&wait.request), "the input to repeat the request", input)?;
        cx.ensure(input.contains(&wait.note), "the input to repeat the note", input)
    };
    let waits = [open(cx, &agent, None).await?, open(cx, &agent, None).await?, open(cx, &agent, None).await?];
    // The reminder must repeat the request that opened the wait, not the latest request.
    agent.says(&[say("Something else.")]).await?;
    is_reminded(&input_of_run(cx, &agent, agent.routine()?, Some(&waits[1].id)).await?, &waits[1])?;
    let input = input_of_run(cx, &agent, agent.routine()?, None).await?;
    [&waits[0], &waits[2]].into_iter().try_for_each(|wait| is_reminded(&input, wait))
}

/// Without a payload there is no script to echo the input. So this reads the input from the history, if the history
/// shows the input of other runs.
async fn so_it_is_by_a_run_without_a_payload(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let shows_the_note = async |body: Value| {
        let wait = open(cx, &agent, None).await?;
        let run = agent.run(agent.routine()?, body).with_field("waitId", wait.id);
        agent.ended(&agent.start(run).await?).await?;
        let messages = agent.history().await?.messages;
        Checked::Ok(messages.iter().any(|it| it.role == Role::User && it.content.contains(&wait.note)))
    };
    if shows_the_note(json!({ "payload": cx.harmless() })).await? {
        cx.ensure_eq("whether the input in the history repeats the note", shows_the_note(json!({})).await?, true)?;
    }
    Ok(())
}

/// Opens waits in one turn, and returns their notes. Every second wait is bound to the first routine.
async fn open_many(cx: &Cx, agent: &Agent, count: usize) -> Checked<Vec<String>> {
    let notes: Vec<String> = (0..count).map(|_| marker()).collect();
    let routines = [None, Some(agent.routine()?.to_owned())].into_iter().cycle();
    let steps =
        notes.iter().zip(routines).map(|(note, routine_id)| Step::Await(Await { note: note.clone(), routine_id }));
    let text = notes.iter().fold(cx.script(&steps.collect::<Vec<_>>())?, |text, note| escape(&text, note));
    let status = agent.ended(&agent.tell(&text).await?).await?.status;
    cx.ensure_eq(&format!("the status of a turn that opens {count} waits"), status, DeliveryStatus::Completed)?;
    Ok(notes)
}

async fn one_wait_too_many_fails_its_turn(cx: &Cx) -> Checked {
    let [agent, other] = cx.agents();
    let notes = open_many(cx, &agent, OPEN_WAITS).await?;
    let refused = Wait { id: String::new(), request: marker(), note: marker() };
    let ended = agent.ended(&agent.tell(&opening(cx, &refused.request, &refused.note, None)?).await?).await?;
    cx.ensure_eq("the status of a turn that opens one more", ended.status, DeliveryStatus::Failed)?;
    open_many(cx, &other, 1).await?;

    let input = input_of_run(cx, &agent, agent.routine()?, None).await?;
    wakes(cx, &input, &[("the wait that was refused", &refused, false)])?;
    let woken = notes.iter().filter(|note| input.contains(*note)).count();
    cx.under(wait::REMINDER).ensure_eq("the number of notes that the run repeats", woken, OPEN_WAITS)?;
    // A host that closes waits when it wakes them must now accept the same number of new ones.
    let input = input_of_run(cx, &agent, agent.routine()?, None).await?;
    let still_open = notes.iter().filter(|note| input.contains(*note)).count();
    open_many(cx, &agent, OPEN_WAITS - still_open).await.map(drop)
}

async fn a_closed_wait_makes_room(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let wait = open(cx, &agent, None).await?;
    cx.act(Action::CloseWait { agent: agent.id.clone(), wait: wait.id }).await?;
    open_many(cx, &agent, OPEN_WAITS).await.map(drop)
}

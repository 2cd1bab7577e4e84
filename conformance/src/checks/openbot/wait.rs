//! Whether waking a wait closes it is the host's affair, so no check counts on one that it has woken.

use agentwire_spec::openbot;
use agentwire_spec::script::Await;

use super::prelude::*;

checks! {
    wait::WAKES_ALL, WHOLE_AGENT.on_agents(2).scripted().suited(has_two_routines) => a_run_wakes_the_waits_that_it_matches;
    wait::WAKES_NAMED, WHOLE_AGENT.scripted().suited(has_two_routines) => a_named_wait_wakes_alone;
    wait::UNKNOWN, WHOLE_AGENT.on_agents(2).scripted().routines() => an_id_of_no_open_wait_wakes_none;
    wait::UNKNOWN, WHOLE_AGENT.scripted().routines().control(&["close-wait"]) => a_closed_wait_is_woken_no_more;
    wait::REMINDER, WHOLE_AGENT.scripted().routines() => the_agent_is_reminded_of_request_and_note;
    wait::LIMIT, WHOLE_AGENT.scripted().routines() => one_wait_too_many_fails_its_turn;
    wait::RESTART, WHOLE_AGENT.scripted().routines().restarts() => a_wait_outlives_the_host;
}

/// What the longest of these checks sends one agent.
const MOST_REQUESTS: usize = 6;

fn has_two_routines(agent: &openbot::Agent, _: &agentwire_spec::control::Target) -> bool {
    agent.routines.len() >= 2
}

struct Wait {
    id: String,
    /// A word of the request that opened it.
    request: String,
    note: String,
}

impl Wait {
    fn is_in(&self, input: &str) -> bool {
        input.contains(&self.request) || input.contains(&self.note)
    }
}

/// The text of a request that opens a wait. It spells the note with an escape, so that to repeat the request is not
/// to repeat the note.
fn opening(cx: &Cx, request: &str, note: &str, routine: Option<&str>) -> Checked<String> {
    let script = cx.script(&[Step::Await(Await { note: note.into(), routine_id: routine.map(Into::into) })])?;
    Ok(format!("{request}\n{}", script.replace(note, &format!("\\u{:04x}{}", note.as_bytes()[0], &note[1..]))))
}

async fn open(cx: &Cx, agent: &Agent, routine: Option<&str>) -> Checked<Wait> {
    if cx.run.hourly_limit() < MOST_REQUESTS {
        return skip("needs a higher hourly limit");
    }
    let (request, note) = (marker(), marker());
    let id = agent.answer_of(&agent.tell(&opening(cx, &request, &note, routine)?).await?).await?;
    Ok(Wait { id: id.trim().into(), request, note })
}

/// Runs a routine and gives the input that the agent got.
async fn input_of_run(cx: &Cx, agent: &Agent, routine: &str, wait_id: Option<&str>) -> Checked<String> {
    let run = agent.run(routine, json!({ "payload": cx.script(&[ECHO_INPUT])? }));
    let run = wait_id.into_iter().fold(run, |run, id| run.with_field("waitId", id));
    let delivery = agent.follow(cx.send(run).await?).await?;
    cx.rely_on(run::EVENT);
    agent.answer_of(&delivery).await.given(&[run::EVENT])
}

/// Expects an input to show exactly the waits that are marked true.
fn wakes(cx: &Cx, input: &str, waits: &[(&str, &Wait, bool)]) -> Checked {
    waits.iter().try_for_each(|(name, wait, is_woken)| {
        cx.ensure(
            wait.is_in(input) == *is_woken,
            format!("{name} {}to be woken", if *is_woken { "" } else { "not " }),
            input,
        )
    })
}

fn two_routines(agent: &Agent) -> Checked<(&str, &str)> {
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
    wakes(cx, &input, &[("the wait that was passed over", &unnamed, true)]).given(&[wait::WAKES_ALL])
}

async fn an_id_of_no_open_wait_wakes_none(cx: &Cx) -> Checked {
    let [agent, other] = cx.agents();
    let (own, anothers) = (open(cx, &agent, None).await?, open(cx, &other, None).await?);
    // Both have the form of this host's ids. Where each agent numbers its own, the two waits may share one.
    for id in [lookalike(&own.id), anothers.id.clone()].iter().filter(|id| **id != own.id) {
        let input = input_of_run(cx, &agent, agent.routine()?, Some(id)).await?;
        wakes(cx, &input, &[("the agent's own wait", &own, false), ("another agent's wait", &anothers, false)])
            .given(&[wait::WAKES_NAMED])?;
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
    for is_named in [true, false] {
        let wait = open(cx, &agent, None).await?;
        let input = input_of_run(cx, &agent, agent.routine()?, is_named.then_some(&wait.id))
            .await
            .given(&[wait::WAKES_NAMED])?;
        cx.rely_on(if is_named { wait::WAKES_NAMED } else { wait::WAKES_ALL });
        cx.ensure(input.contains(&wait.request), "the input to repeat the request", &input)?;
        cx.ensure(input.contains(&wait.note), "the input to repeat the note", &input)?;
    }
    Ok(())
}

async fn one_wait_too_many_fails_its_turn(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let another = Step::Await(Await { note: "One of many.".into(), routine_id: None });
    let ended = agent.ended(&agent.play(&[repeat(OPEN_WAITS, [another])]).await?).await?;
    cx.rely_on(delivery::LIFE_CYCLE);
    cx.ensure_eq(
        &format!("the status of a turn that opens {OPEN_WAITS} waits"),
        ended.status,
        DeliveryStatus::Completed,
    )?;

    let refused = Wait { id: String::new(), request: marker(), note: marker() };
    let ended = agent.ended(&agent.tell(&opening(cx, &refused.request, &refused.note, None)?).await?).await?;
    cx.ensure_eq("the status of a turn that opens one more", ended.status, DeliveryStatus::Failed)
        .given(&[delivery::FAILED])?;
    wakes(
        cx,
        &input_of_run(cx, &agent, agent.routine()?, None).await?,
        &[("the wait that was refused", &refused, false)],
    )
}

async fn a_wait_outlives_the_host(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let wait = open(cx, &agent, None).await?;
    cx.restart(Ending::Stop).await?;
    let input = input_of_run(cx, &agent, agent.routine()?, Some(&wait.id)).await?;
    wakes(cx, &input, &[("the wait from before the restart", &wait, true)]).given(&[wait::WAKES_NAMED])
}

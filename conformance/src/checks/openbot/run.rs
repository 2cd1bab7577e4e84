use agentwire_spec::openbot::{EVENT_HEADING, RunReceipt};

use super::prelude::*;

checks! {
    run::RECEIPT, ROUTE => the_route_exists;
    run::RECEIPT, turns(3).routines() => a_payload_is_optional;
    run::PAUSED, turns(1).suited(|agent, _| agent.routines.iter().any(|routine| !routine.active)) => a_paused_routine_runs,
        given [run::RECEIPT, delivery::LIFE_CYCLE];
    run::UNKNOWN_ROUTINE, PROBES => a_routine_of_nobody_or_of_another_agent_gets_404;
    run::FIELDS, PROBES => a_field_that_is_no_string_gets_400;
    run::WAIT_ID, PROBES => a_string_that_is_no_id_gets_400, given [run::FIELDS];
    run::PAYLOAD_LIMIT, PROBES => one_character_too_many_gets_413;
    run::PAYLOAD_LIMIT, turns(2).routines() => the_longest_payload_arrives_whole,
        given [run::RECEIPT, run::PAUSED, run::EVENT, delivery::ANSWER];
    run::EVENT, turns(3).scripted().routines() => the_payload_stands_under_its_heading, given [delivery::ANSWER];
    run::EVENT, turns(4).scripted().routines() => queued_runs_each_keep_their_payload, given [delivery::ANSWER];
    run::FIELDS, turns(1).routines().own_control(&["agent-history"]) => a_null_payload_is_refused_or_none;
    run::NO_RETRY_KEY, turns(3).routines() => the_same_run_twice_is_two_runs, given [run::RECEIPT, run::PAUSED];
    run::NO_RETRY_KEY, turns(3).scripted().routines() => the_same_run_is_queued_twice, given [run::RECEIPT, run::PAUSED];
    run::DELIVERY, turns(1).routines() => a_run_can_be_followed_to_its_end;
    run::HISTORY, turns(3).routines().own_control(&["agent-history"]) => the_history_keeps_each_payload;
}

const RUN: &[&agentwire_spec::RouteInfo] = &[RunRoutine::INFO];

async fn accepted(cx: &Cx, agent: &Agent, run: Request) -> Checked<RunReceipt> {
    let reply = cx.send(run).await?.succeeds()?;
    let receipt = reply.parse()?;
    agent.let_run_end(&reply).await.map(|()| receipt)
}

async fn a_payload_is_optional(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let routine = agent.routines.iter().find(|routine| routine.active).map_or(agent.routine()?, |routine| &routine.id);
    for body in [json!({ "payload": cx.harmless() }), json!({}), json!({ "payload": "" })] {
        accepted(cx, &agent, agent.run(routine, body)).await?;
    }
    Ok(())
}

async fn a_paused_routine_runs(cx: &Cx) -> Checked {
    let agent = cx.agent();
    agent.routine()?;
    let Some(paused) = agent.routines.iter().find(|routine| !routine.active) else {
        return skip("needs a paused routine");
    };
    let reply = cx.send(agent.run(&paused.id, json!({ "payload": cx.harmless() }))).await?;
    let status = agent.ended_under(cx.requirement, &agent.follow(reply).await?).await?.status;
    cx.ensure(status != DeliveryStatus::Cancelled, "a run that is not dropped", status)?;
    let listed = cx.list_agents().await?.into_iter().find(|listed| listed.id == agent.id);
    cx.ensure_eq("the agent's routines after the run", listed.map(|listed| listed.routines), Some(agent.routines))
}

async fn a_routine_of_nobody_or_of_another_agent_gets_404(cx: &Cx) -> Checked {
    let listed = cx.run.pool().listed.clone();
    every_route_refuses(cx, RUN, async |probe| {
        let is_own = |id: &str| probe.agent.routines.iter().any(|own| own.id == id);
        let anothers =
            listed.iter().flat_map(|agent| &agent.routines).map(|routine| &routine.id).find(|id| !is_own(id));
        let ids = [random_id(), "constructor".into()]
            .into_iter()
            .chain(anothers.filter(|_| cx.run.options.disposable).cloned());
        let longer =
            probe.agent.routines.first().filter(|_| probe.is_live()).map(|own| format!("{}{}", own.id, marker()));
        for id in ids.chain(longer) {
            probe.gets(404, probe.agent.run(&id, json!({}))).await?;
        }
        Ok(())
    })
    .await
}

async fn a_field_that_is_no_string_gets_400(cx: &Cx) -> Checked {
    every_route_refuses(cx, RUN, async |probe| {
        for field in ["payload", "waitId"] {
            for value in [json!(7), json!(0), json!(true), json!(false), json!(["text"]), json!({ "text": "text" })] {
                probe.gets(400, probe.request().with_field(field, value)).await?;
            }
        }
        Ok(())
    })
    .await
}

async fn a_null_payload_is_refused_or_none(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let reply = cx.send(agent.run(agent.routine()?, json!({ "payload": null }))).await?;
    if reply.is_refusal() {
        return reply.is(400).map(drop);
    }
    let reply = reply.succeeds()?;
    agent.let_run_end(&reply).await?;
    let id = reply.parse::<RunReceipt>()?.run_id;
    let payload = agent.history().await?.runs.into_iter().find(|run| run.id == id).and_then(|run| run.payload);
    cx.ensure(payload.as_ref().is_none_or(String::is_empty), "no payload in the history of the run", payload)
}

async fn a_string_that_is_no_id_gets_400(cx: &Cx) -> Checked {
    every_route_refuses(cx, RUN, async |probe| {
        for id in [Value::Null, json!(""), json!("w".repeat(WAIT_ID_CHARS + 1))] {
            probe.gets(400, probe.request().with_field("waitId", id)).await?;
        }
        Ok(())
    })
    .await
}

async fn one_character_too_many_gets_413(cx: &Cx) -> Checked {
    every_route_refuses(cx, RUN, async |probe| {
        for letter in ["x", "字"] {
            probe.gets(413, probe.request().with_field("payload", letter.repeat(PAYLOAD_CHARS + 1))).await?;
        }
        Ok(())
    })
    .await
}

async fn the_longest_payload_arrives_whole(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let echoes = cx.plays(&[ECHO_INPUT]);
    let start = format!("{}\n", cx.script_or_harmless(&[ECHO_INPUT]));
    for words in ["log line.", "构建完成。"] {
        let payload: String = start.chars().chain(words.chars().cycle()).take(PAYLOAD_CHARS).collect();
        let payload = format!("{}.", &payload[..payload.floor_char_boundary(payload.len() - 1)]);
        let reply = cx.send(agent.run(agent.routine()?, json!({ "payload": payload }))).await?.succeeds()?;
        agent.let_run_end(&reply).await?;
        if echoes {
            let input = agent.answer_of(&agent.follow(reply).await?).await?;
            cx.ensure(input.contains(&payload), "the agent's input to contain the whole payload", input)?;
        }
    }
    Ok(())
}

async fn the_payload_stands_under_its_heading(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let mut earlier = None;
    // The first routine twice, and then the last.
    let last = agent.routines.last().map_or(agent.routine()?, |routine| &routine.id);
    for (routine, word) in [agent.routine()?, agent.routine()?, last].map(|routine| (routine, marker())) {
        let payload = format!("{word} {AWKWARD_TEXT}\n{}", cx.script(&[ECHO_INPUT])?);
        let delivery = agent.start(agent.run(routine, json!({ "payload": payload }))).await?;
        let input = agent.completed(&delivery).await?.unwrap_or_default();

        let parts =
            input.split_once(EVENT_HEADING).and_then(|(above, below)| Some((above, below.split_once(&payload)?)));
        cx.ensure(
            parts.is_some(),
            format!("the line `{EVENT_HEADING}` and under it the payload as it was sent"),
            &input,
        )?;
        let (instruction, (before, after)) = parts.unwrap_or_default();
        cx.ensure(!instruction.trim().is_empty(), "the routine's instruction above the heading", &input)?;
        // The host chooses the wording and its position, so this can only require one line in addition to the
        // instruction.
        let is_prose = |line: &&str| line.chars().any(char::is_alphabetic) && !line.starts_with("---");
        let lines = [instruction, before, after].into_iter().flat_map(str::lines).filter(is_prose).count();
        cx.ensure(lines >= 2, "a line that tells the agent to read the payload as data", &input)?;
        cx.ensure(
            earlier.replace(word).is_none_or(|earlier| !input.contains(&earlier)),
            "no payload of an earlier run",
            &input,
        )?;
    }
    Ok(())
}

async fn queued_runs_each_keep_their_payload(cx: &Cx) -> Checked {
    let (agent, words) = (cx.agent(), [(); 3].map(|()| marker()));
    let (routine, held, mut runs) = (agent.routine()?, agent.hold().await?, Vec::new());
    for word in &words {
        let payload = format!("{word}\n{}", cx.script(&[ECHO_INPUT])?);
        runs.push(agent.start(agent.run(routine, json!({ "payload": payload }))).await?);
    }
    agent.release(&held).await?;
    for (run, word) in runs.iter().zip(&words) {
        let input = agent.answer_of(run).await?;
        cx.ensure(input.contains(word), format!("the run's own payload, with {word}"), input)?;
    }
    Ok(())
}

/// Expects each reply to accept a separate run, and waits for the runs to end.
async fn are_separate(cx: &Cx, agent: &Agent, replies: Vec<Reply>) -> Checked {
    let mut receipts = Vec::<RunReceipt>::new();
    for reply in replies {
        let reply = reply.succeeds()?;
        let new: RunReceipt = reply.parse()?;
        let is_same = |old: &RunReceipt| {
            new.run_id == old.run_id || (new.delivery_id.is_some() && new.delivery_id == old.delivery_id)
        };
        cx.ensure(!receipts.iter().any(is_same), "new ids for each run", (&receipts, &new))?;
        agent.let_run_end(&reply).await?;
        receipts.push(new);
    }
    Ok(())
}

async fn the_same_run_twice_is_two_runs(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let run = agent.run(agent.routine()?, json!({ "payload": cx.harmless() }));
    let mut replies = cx.race([run.clone(), run.clone()]).await?;
    replies.push(cx.send(run).await?);
    are_separate(cx, &agent, replies).await
}

async fn the_same_run_is_queued_twice(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let run = agent.run(agent.routine()?, json!({ "payload": cx.harmless() }));
    let held = agent.hold().await?;
    let replies = vec![cx.send(run.clone()).await?, cx.send(run).await?];
    agent.release(&held).await?;
    are_separate(cx, &agent, replies).await
}

async fn a_run_can_be_followed_to_its_end(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let delivery = agent.start(agent.run(agent.routine()?, json!({ "payload": cx.harmless() }))).await?;
    agent.ended(&delivery).await.map(drop)
}

/// Runs the first routine, and returns the run's id.
pub async fn run_to_keep(cx: &Cx, agent: &Agent, payload: &str) -> Checked<String> {
    let run = agent.run(agent.routine()?, json!({ "payload": payload }));
    Ok(accepted(&cx.under(run::RECEIPT), agent, run).await?.run_id)
}

pub async fn is_in_the_history(cx: &Cx, agent: &Agent, run_id: &str, payload: &str) -> Checked {
    let kept = agent.history().await?.runs.into_iter().find(|run| run.id == run_id);
    let expected = Some((agent.routine()?.to_owned(), Some(payload.to_owned())));
    cx.ensure_eq("the run's routine and payload", kept.map(|run| (run.routine_id, run.payload)), expected)
}

async fn the_history_keeps_each_payload(cx: &Cx) -> Checked {
    let (agent, mut runs) = (cx.agent(), Vec::new());
    let long = format!("{}\n{}.", cx.harmless(), "构建 log line. ".repeat(PAYLOAD_CHARS / 16));
    for payload in [cx.harmless(), long, cx.script_or_harmless(&[fail("Out of luck.")])] {
        runs.push((run_to_keep(cx, &agent, &payload).await?, payload));
    }
    for (id, payload) in runs {
        is_in_the_history(cx, &agent, &id, &payload).await?;
    }
    Ok(())
}

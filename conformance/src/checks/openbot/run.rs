use agentwire_spec::openbot::{EVENT_HEADING, RunReceipt};

use super::prelude::*;

checks! {
    run::RECEIPT, turns(3).routines() => a_payload_is_optional;
    run::PAUSED, turns(1).suited(|agent, _| agent.routines.iter().any(|routine| !routine.active)) => a_paused_routine_runs;
    run::UNKNOWN_ROUTINE, NOTHING => a_routine_of_nobody_or_of_another_agent_gets_404;
    run::FIELDS, NOTHING => a_field_that_is_no_string_gets_400;
    run::WAIT_ID, NOTHING => a_string_that_is_no_id_gets_400;
    run::PAYLOAD_LIMIT, NOTHING => one_character_too_many_gets_413;
    run::PAYLOAD_LIMIT, turns(2).routines() => the_longest_payload_arrives_whole;
    run::EVENT, turns(2).scripted().routines() => the_payload_stands_under_its_heading;
    run::NO_RETRY_KEY, turns(3).routines() => the_same_run_twice_is_two_runs;
    run::DELIVERY, turns(1).routines() => a_run_can_be_followed_to_its_end;
    run::HISTORY, turns(1).routines().control(&["agent-history"]) => the_history_keeps_the_payload;
    run::RESTART, WHOLE_AGENT.scripted().routines().restarts() => an_interrupted_run_is_sent_again;
}

const RUN: &[&agentwire_spec::RouteInfo] = &[RunRoutine::INFO];

/// Waits for the end of a run, if the host lets it be followed.
pub async fn run_ends(cx: &Cx, agent: &Agent, receipt: &RunReceipt) -> Checked {
    let Some(id) = &receipt.delivery_id else { return Ok(()) };
    if cx.send(agent.request(ReadDelivery::INFO, id)).await?.is_success() {
        agent.ended(id).await?;
    }
    Ok(())
}

async fn accepted(cx: &Cx, agent: &Agent, run: Request) -> Checked<RunReceipt> {
    let receipt = cx.send(run).await?.succeeds()?.parse()?;
    run_ends(cx, agent, &receipt).await?;
    Ok(receipt)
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
    let Some(paused) = agent.routines.iter().find(|routine| !routine.active) else {
        return skip("needs a paused routine");
    };
    let receipt = accepted(cx, &agent, agent.run(&paused.id, json!({ "payload": cx.harmless() }))).await?;
    cx.rely_on(run::DELIVERY);
    let status = match &receipt.delivery_id {
        Some(id) if cx.send(agent.request(ReadDelivery::INFO, id)).await?.is_success() => {
            Some(agent.read(id).await?.status)
        }
        _ => None,
    };
    cx.ensure(status.is_some_and(|status| status != DeliveryStatus::Cancelled), "a run that is not dropped", status)?;
    let listed = cx.list_agents().await?.into_iter().find(|listed| listed.id == agent.id);
    cx.ensure_eq("the agent's routines after the run", listed.map(|listed| listed.routines), Some(agent.routines))
}

async fn a_routine_of_nobody_or_of_another_agent_gets_404(cx: &Cx) -> Checked {
    let listed = cx.run.pool.borrow().listed.clone();
    every_route_refuses(cx, RUN, async |probe| {
        let is_own = |id: &str| probe.agent.routines.iter().any(|own| own.id == id);
        let anothers =
            listed.iter().flat_map(|agent| &agent.routines).map(|routine| &routine.id).find(|id| !is_own(id));
        let ids =
            [ghost(), "constructor".into()].into_iter().chain(anothers.filter(|_| cx.run.options.disposable).cloned());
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

async fn a_string_that_is_no_id_gets_400(cx: &Cx) -> Checked {
    every_route_refuses(cx, RUN, async |probe| {
        for id in [Value::Null, json!(""), json!("w".repeat(WAIT_ID_CHARS + 1))] {
            probe.gets(400, probe.request().with_field("waitId", id)).await?;
        }
        Ok(())
    })
    .await
    .given(&[run::FIELDS])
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
        let receipt = accepted(cx, &agent, agent.run(agent.routine()?, json!({ "payload": payload }))).await?;
        if let (true, Some(delivery)) = (echoes, receipt.delivery_id) {
            let input = agent.answer_of(&delivery).await.given(&[run::DELIVERY, run::EVENT])?;
            cx.ensure(input.contains(&payload), "the agent's input to hold the whole payload", input)
                .given(&[run::EVENT])?;
        }
    }
    Ok(())
}

async fn the_payload_stands_under_its_heading(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let mut earlier = None;
    for word in [marker(), marker()] {
        let payload = format!("{word} {AWKWARD_TEXT}\n{}", cx.script(&[ECHO_INPUT])?);
        let delivery = agent.start(agent.run(agent.routine()?, json!({ "payload": payload }))).await?;
        let input = agent.completed(&delivery).await?.unwrap_or_default();
        cx.rely_on(delivery::ANSWER);

        let parts =
            input.split_once(EVENT_HEADING).and_then(|(above, below)| Some((above, below.split_once(&payload)?)));
        cx.ensure(
            parts.is_some(),
            format!("the line {EVENT_HEADING:?} and under it the payload as it was sent"),
            &input,
        )?;
        let (instruction, (before, after)) = parts.unwrap_or_default();
        cx.ensure(!instruction.trim().is_empty(), "the routine's instruction above the heading", &input)?;
        // The wording is the host's, and so is the place: all that can be asked is a line besides the instruction.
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

async fn the_same_run_twice_is_two_runs(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let run = agent.run(agent.routine()?, json!({ "payload": cx.harmless() }));
    let mut receipts = Vec::new();
    for reply in cx.race([run.clone(), run.clone()]).await? {
        receipts.push(reply.succeeds()?.parse::<RunReceipt>()?);
    }
    receipts.push(accepted(cx, &agent, run).await?);
    for (index, one) in receipts.iter().enumerate() {
        let is_same = |other: &RunReceipt| {
            one.run_id == other.run_id || (one.delivery_id.is_some() && one.delivery_id == other.delivery_id)
        };
        cx.ensure(!receipts[..index].iter().any(is_same), "new ids for each run", &receipts)?;
        run_ends(cx, &agent, one).await?;
    }
    Ok(())
}

async fn a_run_can_be_followed_to_its_end(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let delivery = agent.start(agent.run(agent.routine()?, json!({ "payload": cx.harmless() }))).await?;
    agent.ended(&delivery).await.map(drop)
}

async fn the_history_keeps_the_payload(cx: &Cx) -> Checked {
    let (agent, payload) = (cx.agent(), cx.harmless());
    let receipt: RunReceipt = cx.call(agent.run(agent.routine()?, json!({ "payload": payload }))).await?.parse()?;
    run_ends(cx, &agent, &receipt).await?;
    let kept = agent.history().await?.runs.into_iter().find(|run| run.id == receipt.run_id);
    cx.ensure_eq(
        "the run's routine and payload",
        kept.map(|run| (run.routine_id, run.payload)),
        Some((agent.routine()?.into(), Some(payload))),
    )
}

async fn an_interrupted_run_is_sent_again(cx: &Cx) -> Checked {
    let (agent, word) = (cx.agent(), marker());
    agent.held(agent.start(agent.scripted_run(&[approve(&word)])?).await?, &word).await?;
    cx.restart(Ending::Kill).await?;

    // The run was first in the queue, so it asks again before a later message does, or never.
    let later = agent.play(&[approve(marker())]).await?;
    let first = agent.needs_person(&later, pending::APPROVAL, |pending| pending.approvals.into_iter().next()).await?;
    let is_the_run = asks_for(&first, &word);
    cx.ensure(is_the_run, "the interrupted run to start again", format_args!("that a later message came first"))
        .given(&[pending::OWN_ONLY])
}

use agentwire_spec::openbot::Delivery;

use super::prelude::*;

checks! {
    delivery::REPLY, turns(1) => a_delivery_can_be_read_at_once;
    delivery::LIFE_CYCLE, turns(1) => a_delivery_ends_and_stays_so;
    delivery::LIFE_CYCLE, turns(2).scripted() => it_is_under_way_for_as_long_as_its_turn;
    delivery::ANSWER, turns(3).scripted() => each_delivery_keeps_its_own_last_answer;
    delivery::NO_ANSWER, turns(3).scripted() => no_answer_is_early_or_borrowed;
    delivery::FAILED, turns(3).scripted() => a_failure_ends_one_delivery_only;
    delivery::ERROR, turns(2).scripted() => only_a_failure_has_an_error;
    delivery::INTERRUPTED, turns(2).scripted().control(&["stop-turn"]) => a_stopped_turn_is_interrupted;
    delivery::CANCELLED, turns(6).scripted().control(&["cancel-delivery"]) => a_cancelled_delivery_never_runs;
    delivery::UNKNOWN, NOTHING => an_id_of_nothing_gets_404;
    delivery::UNKNOWN, turns(1) => another_agent_cannot_read_it;
}

async fn a_delivery_can_be_read_at_once(cx: &Cx) -> Checked {
    let agent = cx.agent();
    agent.ended(&agent.tell(&cx.harmless()).await?).await.map(drop)
}

async fn a_delivery_ends_and_stays_so(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let ended = agent.ended(&agent.tell(&cx.harmless()).await?).await?;
    for _ in 0..2 {
        let again = cx.send(agent.request(ReadDelivery::INFO, &ended.id)).await?.succeeds()?.parse::<Delivery>()?;
        cx.ensure_eq("the status of a delivery that has ended", again.status, ended.status)?;
    }
    Ok(())
}

async fn it_is_under_way_for_as_long_as_its_turn(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let held = agent.hold().await?;
    let status = agent.read(&held.delivery).await?.status;
    let is_under_way = matches!(status, DeliveryStatus::Starting | DeliveryStatus::Running);
    cx.ensure(is_under_way, "`running` or `starting` while the turn waits for a person", status)?;
    agent.release(&held).await?;
    agent.completed(&held.delivery).await?;
    // What becomes of a later turn is nothing to it.
    agent.ended(&agent.play(&[fail("A later turn.")]).await?).await?;
    agent.completed(&held.delivery).await.map(drop)
}

async fn each_delivery_keeps_its_own_last_answer(cx: &Cx) -> Checked {
    let (agent, [first, thought, command, last]) = (cx.agent(), [(); 4].map(|()| marker()));
    let whole = format!("{} {AWKWARD_TEXT} {}.", marker(), "A long answer. ".repeat(400));
    let plain = agent.play(&[say(&whole)]).await?;
    cx.ensure_eq("the answer", agent.completed(&plain).await?.as_ref(), Some(&whole))?;

    let mut steps = vec![say(first), think(&thought), approve(&command), say(&last)];
    steps.retain(|step| !matches!(step, Step::Think(_)) || cx.plays(&[think("")]));
    let interrupted = agent.play(&steps).await?;
    agent.release(&agent.held(interrupted.clone(), &command).await?).await?;
    let answer = agent.completed(&interrupted).await?.unwrap_or_default();
    let is_its_own = answer.ends_with(&last) && !answer.contains(&thought) && !answer.contains(&whole);
    cx.ensure(is_its_own, format!("an answer that ends in {last:?}, without reasoning or an earlier answer"), answer)?;

    agent.completed(&agent.play(&[say(marker())]).await?).await?;
    cx.ensure_eq("the first answer, after later turns", agent.read(&plain).await?.answer, Some(whole))
}

async fn no_answer_is_early_or_borrowed(cx: &Cx) -> Checked {
    let (agent, command) = (cx.agent(), marker());
    let held = agent.held(agent.play(&[say(marker()), approve(&command)]).await?, &command).await?;
    let (silent, failing) = (agent.play(&[]).await?, agent.play(&[fail("No answer.")]).await?);
    for delivery in [&held.delivery, &silent] {
        agent.read(delivery).await?;
    }
    agent.release(&held).await?;
    cx.rely_on(delivery::ANSWER);
    for delivery in [&silent, &failing] {
        cx.ensure_eq("the answer of a turn that said nothing", agent.ended(delivery).await?.answer, None::<String>)?;
    }
    Ok(())
}

async fn a_failure_ends_one_delivery_only(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let failing = [
        agent.play(&[fail("Out of luck.")]).await?,
        agent.play(&[say("So far so good."), fail("Out of luck.")]).await?,
    ];
    let next = agent.play(&[say("Still here.")]).await?;
    for delivery in &failing {
        cx.ensure_eq(
            "the status of a turn that failed",
            agent.ended_under(cx.requirement, delivery).await?.status,
            DeliveryStatus::Failed,
        )?;
    }
    let status = agent.ended_under(cx.requirement, &next).await?.status;
    cx.ensure_eq("the status of the next delivery", status, DeliveryStatus::Completed).given(&[delivery::LIFE_CYCLE])
}

async fn only_a_failure_has_an_error(cx: &Cx) -> Checked {
    let agent = cx.agent();
    cx.rely_on(delivery::FAILED);
    let error = agent.ended(&agent.play(&[fail("Out of luck.")]).await?).await?.error;
    cx.ensure(error.as_ref().is_some_and(|error| !error.is_empty()), "an `error` on a delivery that failed", error)?;
    cx.ensure_eq(
        "the `error` of the next",
        agent.ended(&agent.play(&[say("Fine.")]).await?).await?.error,
        None::<String>,
    )
}

async fn a_stopped_turn_is_interrupted(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let held = agent.hold().await?;
    cx.act(Action::StopTurn { agent: agent.id.clone() }).await?;
    cx.ensure_eq(
        "the status",
        agent.ended_under(cx.requirement, &held.delivery).await?.status,
        DeliveryStatus::Interrupted,
    )?;
    let open = agent.open_requests().await?;
    cx.ensure(!open.contains(&held.approval.request_id), "its approval to have left the pending list", open)?;
    cx.send(agent.decision(&held.approval.request_id, Decision::Accept)).await?.is(409).given(&[approval::EXPIRED])?;
    agent.ended_under(cx.requirement, &agent.tell(&cx.harmless()).await?).await.map(drop)
}

async fn a_cancelled_delivery_never_runs(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let count = agent.count_turns().await?;
    let held = agent.hold().await?;
    let (cancelled, kept) = (agent.tell(&cx.harmless()).await?, agent.tell(&cx.harmless()).await?);
    cx.act(Action::CancelDelivery { agent: agent.id.clone(), delivery: cancelled.clone() }).await?;
    agent.release(&held).await?;
    agent.ended_under(cx.requirement, &kept).await?;
    agent.has_had_turns(count + 2).await?;
    cx.ensure_eq("the status", agent.read(&cancelled).await?.status, DeliveryStatus::Cancelled)?;
    // Nor does it keep the agent busy.
    agent.clear().await.blaming(delivery::CANCELLED, clear::ACCEPTED)
}

async fn an_id_of_nothing_gets_404(cx: &Cx) -> Checked {
    let agent = cx.bystander()?;
    for id in [ghost().as_str(), "constructor", "__proto__"] {
        cx.send(agent.request(ReadDelivery::INFO, id)).await?.is(404)?;
    }
    Ok(())
}

async fn another_agent_cannot_read_it(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let other =
        cx.run.pool.borrow().listed.iter().find(|other| other.id != agent.id).map(|other| cx.stranger(&other.id));
    let Some(other) = other else { return skip("needs a second agent") };
    let ended = agent.ended(&agent.tell(&cx.harmless()).await?).await?;
    let reply = cx.send(other.request(ReadDelivery::INFO, &ended.id)).await?;
    // Where each agent numbers its deliveries, the other may have one of its own under this id.
    // Only a script, or an id that is too long to be a count, makes sure that it would not read the same.
    let may_be_twin = !cx.plays(&[say("")]) && ended.id.len() < 16;
    if reply.is_success() && (may_be_twin || reply.parse::<Delivery>()? != ended) {
        return skip("needs delivery ids that differ between agents");
    }
    reply.is(404).map(drop)
}

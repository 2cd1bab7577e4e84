use futures_util::future::try_join_all;

use super::prelude::*;

checks! {
    delivery::REPLY, ROUTE => the_route_exists;
    delivery::REPLY, turns(1) => a_delivery_can_be_read_at_once;
    delivery::LIFE_CYCLE, turns(1) => a_delivery_ends_and_stays_so;
    delivery::LIFE_CYCLE, turns(2).scripted() => it_is_under_way_for_as_long_as_its_turn;
    delivery::ANSWER, turns(3).scripted() => each_delivery_keeps_its_own_last_answer;
    delivery::ANSWER, turns(2).scripted() => a_long_answer_in_many_pieces_is_whole;
    delivery::ANSWER, turns(2).scripted() => what_a_failed_turn_said_is_no_part_of_the_next;
    delivery::ANSWER, turns(1).on_agents(2).scripted() => turns_that_overlap_keep_their_answers_apart;
    delivery::NO_ANSWER, turns(4).scripted() => no_answer_is_early_or_borrowed, given [delivery::ANSWER];
    delivery::FAILED, turns(3).scripted() => a_failure_ends_one_delivery_only, given [delivery::LIFE_CYCLE];
    delivery::FAILED, turns(2).scripted().routines() => a_run_fails_like_a_message,
        given [delivery::LIFE_CYCLE, run::EVENT];
    delivery::ERROR, turns(2).scripted() => only_a_failure_has_an_error, given [delivery::FAILED];
    delivery::INTERRUPTED, turns(4).scripted().own_control(&["stop-turn"]) => a_stopped_turn_is_interrupted,
        given [delivery::LIFE_CYCLE, delivery::ANSWER, approval::EXPIRED, answer::EXPIRED];
    delivery::CANCELLED, turns(6).scripted().own_control(&["cancel-delivery"]) => a_cancelled_delivery_never_runs,
        given [delivery::LIFE_CYCLE, delivery::ANSWER, clear::ACCEPTED, clear::FORGETS];
    delivery::UNKNOWN, NOTHING => an_id_of_nothing_gets_404;
    delivery::UNKNOWN, turns(1) => another_agent_cannot_read_it;
    delivery::UNKNOWN, turns(2).scripted().routines() => nor_can_it_read_a_run_or_work_under_way;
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
        agent.note_a_late_answer(&ended, &again);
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
    // The failure of a later turn must not change this delivery.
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
    cx.ensure(is_its_own, format!("an answer that ends in {last}, without reasoning or an earlier answer"), answer)?;

    agent.completed(&agent.play(&[say(marker())]).await?).await?;
    cx.ensure_eq("the first answer, after later turns", agent.read(&plain).await?.answer, Some(whole))
}

async fn a_long_answer_in_many_pieces_is_whole(cx: &Cx) -> Checked {
    let (agent, piece, times) = (cx.agent(), format!("{}字.", "More. ".repeat(80)), 300);
    let answer = agent.says(&[repeat(times, [say(&piece)])]).await?;
    cx.ensure_eq("the number of characters in the answer", answer.chars().count(), times * piece.chars().count())?;
    // Reasoning and a tool call come last, and must not become the answer.
    let (said, aside) = (marker(), marker());
    let steps = [say(&said), think(&aside), tool(&aside)];
    if !cx.can_try(&steps) {
        return Ok(());
    }
    cx.ensure_eq("the answer", agent.says(&steps).await?, said)
}

async fn what_a_failed_turn_said_is_no_part_of_the_next(cx: &Cx) -> Checked {
    let (agent, word) = (cx.agent(), marker());
    agent.play(&[say("So far so good."), fail("Out of luck.")]).await?;
    cx.ensure_eq("the answer of the next turn", agent.says(&[say(&word)]).await?, word)
}

async fn turns_that_overlap_keep_their_answers_apart(cx: &Cx) -> Checked {
    let talks = async |agent: Agent| {
        let word = marker();
        let answer = agent.says(&[repeat(5, [say(&word), Step::Sleep(3)]), say(&word)]).await?;
        // A host may keep only what was said last.
        cx.ensure(answer.replace(&word, "").is_empty(), format!("an answer that contains only {word}"), answer)
    };
    try_join_all(cx.agents::<2>().map(talks)).await.map(drop)
}

async fn no_answer_is_early_or_borrowed(cx: &Cx) -> Checked {
    let (agent, command) = (cx.agent(), marker());
    let held = agent.held(agent.play(&[say(marker()), approve(&command)]).await?, &command).await?;
    let (silent, failing) = (agent.play(&[]).await?, agent.play(&[fail("No answer.")]).await?);
    for delivery in [&held.delivery, &silent] {
        agent.read(delivery).await?;
    }
    agent.release(&held).await?;
    // A silent turn must not get the answer of the previous turn or of the next one.
    agent.ended(&agent.play(&[say(marker())]).await?).await?;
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
        cx.ensure_eq("the status of a turn that failed", agent.ended(delivery).await?.status, DeliveryStatus::Failed)?;
    }
    let status = agent.ended(&next).await?.status;
    cx.ensure_eq("the status of the next delivery", status, DeliveryStatus::Completed)
}

async fn a_run_fails_like_a_message(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let run = agent.start(agent.scripted_run(&[fail("Out of luck.")])?).await?;
    cx.ensure_eq("the status of a run that failed", agent.ended(&run).await?.status, DeliveryStatus::Failed)?;
    agent.says(&[say("Still here.")]).await.map(drop)
}

async fn only_a_failure_has_an_error(cx: &Cx) -> Checked {
    let agent = cx.agent();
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
    let stops = async |delivery: &str, request_id: &String, response: Request| {
        let word = marker();
        let next = agent.play(&[say(&word)]).await?;
        cx.act(Action::StopTurn { agent: agent.id.clone() }).await?;
        cx.ensure_eq("the status", agent.ended(delivery).await?.status, DeliveryStatus::Interrupted)?;
        let open = agent.open_requests().await?;
        cx.ensure(!open.contains(request_id), "its request to have left the pending list", open)?;
        cx.send(response).await?.is(409)?;
        cx.ensure_eq("the answer of the turn that was queued behind it", agent.answer_of(&next).await?, word)?;
        cx.ensure_eq("the status after a later turn", agent.read(delivery).await?.status, DeliveryStatus::Interrupted)
    };
    let command = marker();
    let Held { delivery, approval } =
        agent.held(agent.play(&[say("Half."), approve(&command)]).await?, &command).await?;
    stops(&delivery, &approval.request_id, agent.decision(&approval.request_id, Decision::Accept)).await?;
    if !cx.can_try(&[Step::Ask(question())]) {
        return Ok(());
    }
    let asked = agent.ask(question()).await?;
    let id = &asked.prompt.request_id;
    stops(&asked.delivery, id, agent.answer(id, &asked.question_id, &["Debug"])).await
}

async fn a_cancelled_delivery_never_runs(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let count = agent.count_turns().await?;
    let held = agent.hold().await?;
    let (cancelled, kept) = (agent.tell(&cx.harmless()).await?, agent.tell(&cx.harmless()).await?);
    cx.act(Action::CancelDelivery { agent: agent.id.clone(), delivery: cancelled.clone() }).await?;
    agent.release(&held).await?;
    agent.completed(&kept).await?;
    agent.has_had_turns(count + 2).await?;
    cx.ensure_eq("the status", agent.read(&cancelled).await?.status, DeliveryStatus::Cancelled)?;
    // A cancelled delivery must not keep the agent busy.
    if cx.can_use(ClearContext::INFO) { agent.clear().await } else { Ok(()) }
}

async fn an_id_of_nothing_gets_404(cx: &Cx) -> Checked {
    let agent = cx.bystander()?;
    for id in [random_id().as_str(), "constructor", "__proto__"] {
        cx.send(agent.request(ReadDelivery::INFO, id)).await?.is(404)?;
    }
    Ok(())
}

/// Expects that no other agent can read `delivery`.
async fn is_hidden_from_others(cx: &Cx, agent: &Agent, delivery: &Delivery) -> Checked {
    let other = cx.run.pool().listed.iter().find(|other| other.id != agent.id).map(|other| cx.agent_with_id(&other.id));
    let Some(other) = other else { return skip("needs a second agent") };
    let reply = cx.send(other.request(ReadDelivery::INFO, &delivery.id)).await?;
    // If each agent numbers its own deliveries, the other agent may have one with the same id and the same content.
    // Only a scripted answer, or an id that is too long to be a counter, rules that out.
    let may_be_twin = (!cx.plays(&[say("")]) || delivery.answer.is_none()) && delivery.id.len() < 16;
    if reply.is_success() && (may_be_twin || reply.parse::<Delivery>()? != *delivery) {
        return skip("needs delivery ids that differ between agents");
    }
    reply.is(404).map(drop)
}

async fn another_agent_cannot_read_it(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let id = agent.ended(&agent.tell(&cx.harmless()).await?).await?.id;
    is_hidden_from_others(cx, &agent, &agent.read(&id).await?).await
}

async fn nor_can_it_read_a_run_or_work_under_way(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let run = agent.ended(&agent.start(agent.scripted_run(&[say(marker())])?).await?).await?;
    is_hidden_from_others(cx, &agent, &agent.read(&run.id).await?).await?;
    let held = agent.hold().await?;
    let verdict = is_hidden_from_others(cx, &agent, &agent.read(&held.delivery).await?).await;
    agent.release(&held).await.and(verdict)
}

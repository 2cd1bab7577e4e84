use super::prelude::*;

checks! {
    queue::ORDER, turns(6).scripted().routines() => messages_and_runs_keep_their_order;
    queue::ONE_AT_A_TIME, turns(4).on_agents(2).scripted().routines() => later_work_waits_for_the_turn;
    queue::ONE_AT_A_TIME, turns(4).scripted().disposable() => messages_at_once_take_turns;
    queue::RESTART, WHOLE_AGENT.scripted().restarts() => the_queue_outlives_the_host;
}

/// Work that stops for an approval, by which one can see that it has started.
struct Work {
    word: String,
    delivery: String,
}

/// Queues work that begins with `steps`: a run if that is wanted and the agent has a routine, or else a message.
async fn enqueue(agent: &Agent, as_run: bool, steps: &[Step]) -> Checked<Work> {
    let word = marker();
    let steps = [steps, &[approve(&word)]].concat();
    let delivery = match as_run && !agent.routines.is_empty() {
        true => agent.start(agent.scripted_run(&steps)?).await?,
        false => agent.play(&steps).await?,
    };
    Ok(Work { word, delivery })
}

/// Waits until any of `queue` has started, and gives the places of all that have.
async fn started(agent: &Agent, queue: &[Work]) -> Checked<Vec<usize>> {
    let pick = |pending: agentwire_spec::openbot::Pending| {
        let has_started = |work: &Work| pending.approvals.iter().any(|it| asks_for(it, &work.word));
        Some((0..queue.len()).filter(|&place| has_started(&queue[place])).collect::<Vec<_>>())
            .filter(|places| !places.is_empty())
    };
    agent.needs_person(&queue[0].delivery, pending::APPROVAL, pick).await.given(&[run::EVENT])
}

async fn finish(agent: &Agent, work: Work) -> Checked {
    agent.release(&agent.held(work.delivery, &work.word).await.given(&[run::EVENT])?).await.map(drop)
}

async fn messages_and_runs_keep_their_order(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let held = agent.hold().await?;
    let mut queue = Vec::new();
    for as_run in [false, true, false, false, true] {
        queue.push(enqueue(&agent, as_run, &[]).await?);
    }
    agent.release(&held).await?;
    cx.rely_on(queue::ONE_AT_A_TIME);
    while !queue.is_empty() {
        cx.ensure_eq(
            "the place, among those still queued, of the work that started next",
            started(&agent, &queue).await?[0],
            0,
        )?;
        finish(&agent, queue.remove(0)).await?;
    }
    Ok(())
}

async fn later_work_waits_for_the_turn(cx: &Cx) -> Checked {
    let [agent, other] = cx.agents();
    // The turn first works and then waits for a person: neither lets the next one in.
    let first = enqueue(&agent, false, &[Step::Sleep(50)]).await?;
    let has_left_the_queue =
        async || Ok((agent.read(&first.delivery).await?.status != DeliveryStatus::Queued).then_some(()));
    cx.under(delivery::LIFE_CYCLE).until("the turn to start", has_left_the_queue).await?;
    let mut queue = vec![first, enqueue(&agent, true, &[]).await?, enqueue(&agent, false, &[]).await?];
    started(&agent, &queue[..1]).await?;
    // A whole turn elsewhere is the time that it takes this host to start one.
    other.ended(&other.tell(&cx.harmless()).await?).await?;

    cx.ensure_eq("the places of the work that has started", started(&agent, &queue).await?, [0])?;
    for later in &queue[1..] {
        cx.ensure_eq("the status of later work", agent.read(&later.delivery).await?.status, DeliveryStatus::Queued)?;
    }
    while !queue.is_empty() {
        finish(&agent, queue.remove(started(&agent, &queue).await?[0])).await?;
    }
    Ok(())
}

async fn messages_at_once_take_turns(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let words: Vec<String> = (0..4).map(|_| marker()).collect();
    let messages =
        words.iter().map(|word| Ok(agent.message(&cx.script(&[approve(word)])?))).collect::<Checked<Vec<_>>>()?;
    let mut queue = Vec::new();
    for (word, reply) in words.into_iter().zip(cx.race(messages).await?) {
        queue.push(Work { word, delivery: reply.receipt()?.delivery.id });
    }
    while !queue.is_empty() {
        let places = started(&agent, &queue).await?;
        cx.ensure_eq("the number of turns under way", places.len(), 1)?;
        finish(&agent, queue.remove(places[0])).await?;
    }
    Ok(())
}

async fn the_queue_outlives_the_host(cx: &Cx) -> Checked {
    let (agent, word) = (cx.agent(), marker());
    let caught = agent.hold().await?;
    let queued = agent.play(&[say(&word)]).await?;
    cx.restart(Ending::Kill).await?;
    for delivery in [&caught.delivery, &queued] {
        cx.send(agent.request(ReadDelivery::INFO, delivery)).await?.succeeds()?;
    }
    let status = agent.ended_under(cx.requirement, &caught.delivery).await?.status;
    cx.ensure(status != DeliveryStatus::Completed, "a turn that was cut short not to pass for completed", status)?;
    cx.rely_on(delivery::ANSWER);
    cx.ensure_eq(
        "the answer to the queued message",
        agent.ended_under(cx.requirement, &queued).await?.answer,
        Some(word),
    )
}

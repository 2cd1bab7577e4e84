use super::prelude::*;

checks! {
    queue::ORDER, turns(6).scripted().routines() => messages_and_runs_keep_their_order,
        given [queue::ONE_AT_A_TIME, run::EVENT];
    queue::ORDER, WHOLE_AGENT.scripted() => a_long_queue_keeps_its_order_and_loses_nothing,
        given [queue::ONE_AT_A_TIME, delivery::LIFE_CYCLE, delivery::REPLY, delivery::ANSWER, clear::FORGETS];
    queue::ONE_AT_A_TIME, turns(4).on_agents(2).scripted().routines() => later_work_waits_for_the_turn, given [run::EVENT];
    queue::ONE_AT_A_TIME, turns(3).scripted().routines() => a_run_holds_the_queue_too, given [run::EVENT];
    queue::ONE_AT_A_TIME, turns(4).scripted().disposable() => messages_at_once_take_turns;
}

/// Work that waits for an approval. The pending approval shows that the work has started.
struct Work {
    word: String,
    delivery: String,
}

/// Queues work that begins with `steps`. It is a run if `as_run` is set and the agent has a routine, and otherwise a
/// message.
async fn enqueue(agent: &Agent, as_run: bool, steps: &[Step]) -> Checked<Work> {
    let word = marker();
    let steps = [steps, &[approve(&word)]].concat();
    let delivery = match as_run && !agent.routines.is_empty() {
        true => agent.start(agent.scripted_run(&steps)?).await?,
        false => agent.play(&steps).await?,
    };
    Ok(Work { word, delivery })
}

/// Waits until any work in `queue` has started, and returns the indexes of all that has started.
async fn started(agent: &Agent, queue: &[Work]) -> Checked<Vec<usize>> {
    let pick = |pending: agentwire_spec::openbot::Pending| {
        let has_started = |work: &Work| pending.approvals.iter().any(|it| asks_for(it, &work.word));
        Some((0..queue.len()).filter(|&place| has_started(&queue[place])).collect::<Vec<_>>())
            .filter(|places| !places.is_empty())
    };
    agent.needs_person(&queue[0].delivery, pending::APPROVAL, pick).await
}

async fn finish(agent: &Agent, work: Work) -> Checked {
    agent.release(&agent.held(work.delivery, &work.word).await?).await.map(drop)
}

/// Runs all of `queue` to its end, and expects one turn at a time.
async fn takes_turns(cx: &Cx, agent: &Agent, mut queue: Vec<Work>) -> Checked {
    while !queue.is_empty() {
        let places = started(agent, &queue).await?;
        cx.ensure_eq("the number of running turns", places.len(), 1)?;
        finish(agent, queue.remove(places[0])).await?;
    }
    Ok(())
}

async fn messages_and_runs_keep_their_order(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let held = agent.hold().await?;
    let mut queue = Vec::new();
    for as_run in [false, true, false, false, true] {
        queue.push(enqueue(&agent, as_run, &[]).await?);
    }
    agent.release(&held).await?;
    while !queue.is_empty() {
        cx.ensure_eq("the queue index of the work that started next", started(&agent, &queue).await?[0], 0)?;
        finish(&agent, queue.remove(0)).await?;
    }
    Ok(())
}

async fn a_long_queue_keeps_its_order_and_loses_nothing(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let first = agent.count_turns().await? + 1;
    let held = agent.hold().await?;
    let mut queue = Vec::new();
    // Stay one below the limit, so that a host that miscounts does not fail this check.
    for _ in 4..cx.run.hourly_limit().min(HOURLY_REQUESTS) {
        queue.push(cx.send(agent.message(&cx.script(&[ECHO_TURNS])?)).await?.receipt()?.delivery.id);
    }
    agent.release(&held).await?;
    // Read the oldest delivery last, to verify that the later ones have not pushed it out.
    let mut counts = Vec::new();
    for delivery in queue.iter().rev() {
        counts.insert(0, agent.answer_of(delivery).await?.trim().parse().unwrap_or(0));
    }
    agent.completed(&held.delivery).await?;
    // A host may limit how many turns it remembers.
    let is_in_order = counts.is_sorted() && counts.iter().zip(first..).all(|(count, most)| *count <= most);
    cx.ensure(is_in_order, "each turn to remember at least as many as the one that was sent before it", counts)
}

async fn later_work_waits_for_the_turn(cx: &Cx) -> Checked {
    let [agent, other] = cx.agents();
    // The turn first works and then waits for a person. The next turn must not start during either.
    let first = enqueue(&agent, false, &[Step::Sleep(50)]).await?;
    let has_left_the_queue =
        async || Ok((agent.read(&first.delivery).await?.status != DeliveryStatus::Queued).then_some(()));
    cx.under(delivery::LIFE_CYCLE).until("the turn to start", has_left_the_queue).await?;
    let queue = vec![first, enqueue(&agent, true, &[]).await?, enqueue(&agent, false, &[]).await?];
    started(&agent, &queue[..1]).await?;
    // Wait for a whole turn on another agent. That is long enough for this host to wrongly start a queued turn.
    other.ended(&other.tell(&cx.harmless()).await?).await?;

    cx.ensure_eq("the queue indexes of the work that has started", started(&agent, &queue).await?, [0])?;
    for later in &queue[1..] {
        cx.ensure_eq("the status of later work", agent.read(&later.delivery).await?.status, DeliveryStatus::Queued)?;
    }
    takes_turns(cx, &agent, queue).await
}

async fn a_run_holds_the_queue_too(cx: &Cx) -> Checked {
    let agent = cx.agent();
    agent.routine()?;
    let mut queue = vec![enqueue(&agent, true, &[]).await?];
    started(&agent, &queue).await?;
    for as_run in [true, false] {
        let later = enqueue(&agent, as_run, &[]).await?;
        cx.ensure_eq("the status of later work", agent.read(&later.delivery).await?.status, DeliveryStatus::Queued)?;
        queue.push(later);
    }
    takes_turns(cx, &agent, queue).await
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
    takes_turns(cx, &agent, queue).await
}

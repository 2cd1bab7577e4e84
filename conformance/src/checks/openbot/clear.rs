use agentwire_spec::openbot;

use super::prelude::*;

checks! {
    clear::ACCEPTED, ROUTE => the_route_exists;
    clear::ACCEPTED, turns(0).changing() => it_takes_a_bare_post;
    clear::ACCEPTED, turns(2).scripted().changing() => no_ended_turn_keeps_the_agent_busy,
        given [delivery::LIFE_CYCLE, delivery::FAILED];
    clear::FORGETS, turns(6).on_agents(2).scripted().changing() => one_agent_forgets_and_starts_anew,
        given [delivery::ANSWER];
    clear::KEEPS, turns(0).changing() => the_setup_stays, given [settings::APPLIED, settings::ACCOUNT, run::PAUSED];
    clear::KEEPS, turns(2).changing() => an_earlier_message_keeps_its_receipt_and_answer,
        given [retry::SAME_RECEIPT, delivery::LIFE_CYCLE, delivery::ANSWER];
    clear::KEEPS, turns(1).own_control(&["agent-history"]) => the_messages_stay_in_the_history;
    clear::BUSY, turns(5).scripted().changing() => a_working_agent_refuses_and_forgets_nothing,
        given [pending::APPROVAL, delivery::LIFE_CYCLE, delivery::ANSWER, clear::FORGETS];
    clear::BUSY, turns(1).on_agents(2).scripted().routines().changing() => a_run_that_asks_keeps_just_its_own_agent_busy,
        given [pending::QUESTION, run::EVENT, clear::ACCEPTED];
}

async fn it_takes_a_bare_post(cx: &Cx) -> Checked {
    let agent = cx.agent();
    agent.clear().await?;
    // A second new chat in a row, sent as `curl -X POST` sends it. HTTP allows a server to require a length.
    match cx.send(agent.request(ClearContext::INFO, "").framed(Framing::Bare)).await? {
        reply if reply.status == 411 => Ok(()),
        reply => reply.succeeds().map(drop),
    }
}

async fn no_ended_turn_keeps_the_agent_busy(cx: &Cx) -> Checked {
    let agent = cx.agent();
    for steps in [&[say("Half."), fail("Out of luck.")][..], &[]] {
        agent.ended(&agent.play(steps).await?).await?;
        agent.clear().await?;
    }
    Ok(())
}

async fn one_agent_forgets_and_starts_anew(cx: &Cx) -> Checked {
    let [agent, other] = cx.agents();
    let others = other.count_turns().await?;
    agent.count_turns().await?;
    // Twice, because a host may wrongly count from the first new chat instead of the latest.
    for _ in 0..2 {
        agent.clear().await?;
        for count in 0..2 {
            cx.ensure_eq("the number of turns remembered since the new chat", agent.remembered().await?, count)?;
        }
    }
    cx.ensure_eq("the number of turns that another agent remembers", other.remembered().await?, others)
}

async fn the_setup_stays(cx: &Cx) -> Checked {
    let agent = cx.agent();
    agent.clear().await?;
    for (model, effort) in agent.catalogue().await?.contrasts() {
        agent.choose(model, effort).await?;
        let before = agent.settings().await?;
        agent.clear().await?;
        cx.ensure_eq("the settings after a new chat", agent.settings().await?, before)?;
    }
    if let Some(before) = agent.use_spare_account().await? {
        agent.clear().await?;
        cx.ensure_eq("the settings after a new chat", &agent.settings_like(&before).await?, &before)?;
        agent.settings().await?;
    }
    let routines = |listed: &[openbot::Agent]| listed.iter().find(|it| it.id == agent.id).map(|it| it.routines.clone());
    cx.ensure_eq("the routines after a new chat", routines(&cx.list_agents().await?), routines(&cx.run.pool().listed))
}

async fn an_earlier_message_keeps_its_receipt_and_answer(cx: &Cx) -> Checked {
    let (agent, key) = (cx.agent(), marker());
    let first = agent.tell_under_key(&cx.harmless(), &key).await?;
    let answer = agent.answer_in(agent.ended(&first.delivery.id).await?).await?;
    agent.clear().await?;
    let again = cx.send(agent.keyed_message(&cx.harmless(), &key)).await?.receipt()?;
    cx.ensure_eq("the ids of a retry after a new chat", again.ids(), first.ids())?;
    let read: Delivery = cx.send(agent.request(ReadDelivery::INFO, &first.delivery.id)).await?.succeeds()?.parse()?;
    cx.ensure_eq("the answer of a delivery from before the new chat", read.answer, answer)
}

async fn the_messages_stay_in_the_history(cx: &Cx) -> Checked {
    let (agent, word) = (cx.agent(), marker());
    agent.ended(&agent.tell(&format!("{}\n{word}", cx.harmless())).await?).await?;
    agent.clear().await?;
    let messages = agent.history().await?.messages;
    cx.ensure(
        messages.iter().any(|message| message.content.contains(&word)),
        "the message from before the new chat",
        messages.last(),
    )
}

async fn a_working_agent_refuses_and_forgets_nothing(cx: &Cx) -> Checked {
    let (agent, word) = (cx.agent(), marker());
    let is_refused = async || cx.send(agent.request(ClearContext::INFO, "")).await?.is(409).map(drop);
    let count = agent.count_turns().await?;

    // As soon as the receipt is sent, this delivery is queued, running, or waiting for a person.
    let delivery = agent.play(&[Step::Sleep(50), approve(&word)]).await?;
    is_refused().await?;
    let held = agent.held(delivery, &word).await?;
    is_refused().await?;
    let queued = agent.tell(&cx.harmless()).await?;
    is_refused().await?;

    agent.still_waits(&held.delivery, &held.approval.request_id).await?;
    agent.release(&held).await?;
    agent.ended_under(cx.requirement, &queued).await?;
    agent.has_had_turns(count + 2).await
}

async fn a_run_that_asks_keeps_just_its_own_agent_busy(cx: &Cx) -> Checked {
    let ([agent, other], ask) = (cx.agents(), question());
    let asked = agent.asked(agent.start(agent.scripted_run(&[Step::Ask(ask.clone())])?).await?, &ask.id).await?;
    cx.send(agent.request(ClearContext::INFO, "")).await?.is(409)?;
    other.clear().await?;
    agent.still_waits(&asked.delivery, &asked.prompt.request_id).await?;
    agent.reply(&asked, &["Debug"]).await.map(drop)
}

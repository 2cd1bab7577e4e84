use super::prelude::*;

checks! {
    clear::ACCEPTED, turns(0).changing() => it_takes_a_bare_post;
    clear::FORGETS, turns(5).on_agents(2).scripted().changing() => one_agent_forgets_and_starts_anew;
    clear::KEEPS, turns(2).changing() => the_setup_stays;
    clear::KEEPS, turns(1).control(&["agent-history"]) => the_messages_stay_in_the_history;
    clear::BUSY, turns(5).scripted().changing() => a_working_agent_refuses_and_forgets_nothing;
}

async fn it_takes_a_bare_post(cx: &Cx) -> Checked {
    let agent = cx.agent();
    agent.clear().await?;
    // Twice in a row, and as `curl -X POST` sends it. HTTP lets a server insist on a length.
    match cx.send(agent.request(ClearContext::INFO, "").framed(Framing::Bare)).await? {
        reply if reply.status == 411 => Ok(()),
        reply => reply.succeeds().map(drop),
    }
}

async fn one_agent_forgets_and_starts_anew(cx: &Cx) -> Checked {
    let [agent, other] = cx.agents();
    let others = other.count_turns().await?;
    agent.count_turns().await?;
    agent.clear().await?;
    for count in 0..2 {
        cx.ensure_eq("the number of turns remembered since the new chat", agent.remembered().await?, count)?;
    }
    cx.ensure_eq("the number of turns that another agent remembers", other.remembered().await?, others)
}

async fn the_setup_stays(cx: &Cx) -> Checked {
    let (agent, key) = (cx.agent(), marker());
    let first = agent.tell_under_key(&cx.harmless(), &key).await?;
    agent.ended(&first.delivery.id).await?;
    agent.clear().await?;
    for (model, effort) in agent.catalogue().await?.contrasts() {
        agent.choose(model, effort).await?;
        let before = agent.settings().await?;
        agent.clear().await?;
        cx.ensure_eq("the settings after a new chat", agent.settings().await?, before)?;
    }
    let listed = cx.list_agents().await?.into_iter().find(|listed| listed.id == agent.id);
    cx.ensure_eq("the routines after a new chat", listed.map(|listed| listed.routines).as_ref(), Some(&agent.routines))
        .given(&[run::PAUSED])?;
    let again = cx.send(agent.keyed_message(&cx.harmless(), &key)).await?.receipt().given(&[retry::SAME_RECEIPT])?;
    cx.ensure_eq("the ids of a retry after a new chat", again.ids(), first.ids()).given(&[retry::SAME_RECEIPT])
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

    // From its receipt on, this is queued, at work, or waiting for a person.
    let delivery = agent.play(&[Step::Sleep(50), approve(&word)]).await?;
    is_refused().await?;
    let held = agent.held(delivery, &word).await.blaming(clear::BUSY, pending::APPROVAL)?;
    is_refused().await?;
    let queued = agent.tell(&cx.harmless()).await?;
    is_refused().await?;

    agent.still_waits(&held.delivery, &held.approval.request_id).await?;
    agent.release(&held).await?;
    agent.ended_under(cx.requirement, &queued).await?;
    agent.has_had_turns(count + 2).await
}

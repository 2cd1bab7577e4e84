use std::collections::HashSet;

use futures_util::future::try_join_all;

use super::prelude::*;

checks! {
    retry::SAME_RECEIPT, turns(3) => a_retry_returns_the_first_ids, given [message::RECEIPT];
    retry::SAME_RECEIPT, turns(9).scripted() => a_retry_starts_nothing_at_any_stage, given [delivery::ANSWER];
    retry::SAME_RECEIPT, turns(3).scripted() => a_retry_does_not_repeat_a_turn_that_failed;
    retry::SAME_RECEIPT, turns(4).scripted().own_control(&["stop-turn", "cancel-delivery"]) => nor_one_that_a_person_ended;
    retry::SAME_RECEIPT, WHOLE_AGENT => no_number_of_later_keys_crowds_one_out;
    retry::RACE, turns(RACERS + 3).disposable() => retries_at_once_are_one_message,
        given [retry::SAME_RECEIPT, delivery::ANSWER];
    retry::PER_AGENT, turns(1).on_agents(2) => two_agents_may_use_one_key, given [message::RECEIPT, delivery::ANSWER];
    retry::PER_AGENT, turns(2).on_agents(2).disposable() => each_keeps_its_own_receipt,
        given [retry::SAME_RECEIPT, delivery::REPLY];
    retry::NEW_KEY, turns(ALIKE).disposable() => keys_that_are_alike_are_not_the_same,
        given [message::RECEIPT, message::KEY_LENGTH];
    retry::NEW_KEY, turns(3).scripted() => the_same_text_under_a_new_key_is_new_work, given [message::RECEIPT];
    retry::LIFETIME, turns(3).control(&["advance-clock"]) => a_key_lasts_to_the_end_of_its_day, given [retry::SAME_RECEIPT];
    retry::LIFETIME, WHOLE_AGENT.control(&["advance-clock"]) => a_day_of_other_keys_does_not_crowd_one_out,
        given [retry::SAME_RECEIPT];
    retry::EXPIRY, turns(4).control(&["advance-clock"]) => a_key_is_new_again_the_next_day, given [retry::SAME_RECEIPT];
}

const RACERS: usize = 8;
const ALIKE: usize = 16;
const LIFETIME: Duration = Duration::from_secs(KEY_HOURS * 3600);

/// Sends a message with a new key, and waits for its delivery to end.
pub async fn first_try(cx: &Cx, agent: &Agent) -> Checked<(String, Receipt)> {
    let key = marker();
    let first = agent.tell_under_key(&cx.harmless(), &key).await?;
    agent.let_end(&first.delivery.id).await?;
    Ok((key, first))
}

pub async fn retried(cx: &Cx, agent: &Agent, text: &str, key: &str, first: &Receipt) -> Checked {
    let again = cx.send(agent.keyed_message(text, key)).await?.receipt()?;
    cx.ensure_eq("the ids of a retry", again.ids(), first.ids())
}

async fn a_retry_returns_the_first_ids(cx: &Cx) -> Checked {
    let (agent, key, text) = (cx.agent(), marker(), cx.harmless());
    let first = agent.tell_under_key(&text, &key).await?;
    retried(cx, &agent, &text, &key, &first).await?;
    agent.let_end(&first.delivery.id).await?;
    retried(cx, &agent, &format!("{text}\n(again)"), &key, &first).await
}

async fn a_retry_starts_nothing_at_any_stage(cx: &Cx) -> Checked {
    let (agent, word, keys) = (cx.agent(), marker(), [marker(), marker()]);
    let count = agent.count_turns().await?;
    let running = agent.tell_under_key(&cx.script(&[approve(&word)])?, &keys[0]).await?;
    let held = agent.held(running.delivery.id.clone(), &word).await?;
    let queued = agent.tell_under_key(&cx.script(&[say(&word)])?, &keys[1]).await?;
    retried(cx, &agent, &cx.harmless(), &keys[0], &running).await?;
    retried(cx, &agent, &cx.harmless(), &keys[1], &queued).await?;
    agent.release(&held).await?;
    cx.ensure_eq("the answer to the first text", agent.answer_of(&queued.delivery.id).await?, word)?;
    retried(cx, &agent, &cx.harmless(), &keys[0], &running).await?;
    agent.has_had_turns(count + 2).await
}

/// Expects a retry of a message that did not complete to return the original ids, and not to change the delivery.
async fn stays_ended(cx: &Cx, agent: &Agent, text: &str, key: &str, first: &Receipt) -> Checked {
    let status = agent.ended(&first.delivery.id).await?.status;
    retried(cx, agent, text, key, first).await?;
    cx.ensure_eq("the status after a retry", agent.read(&first.delivery.id).await?.status, status)
}

async fn a_retry_does_not_repeat_a_turn_that_failed(cx: &Cx) -> Checked {
    let (agent, key, text) = (cx.agent(), marker(), cx.script(&[fail("Out of luck.")])?);
    let first = agent.tell_under_key(&text, &key).await?;
    stays_ended(cx, &agent, &text, &key, &first).await?;
    stays_ended(cx, &agent, &cx.harmless(), &key, &first).await
}

async fn nor_one_that_a_person_ended(cx: &Cx) -> Checked {
    let (agent, word, keys) = (cx.agent(), marker(), [marker(), marker()]);
    let stopped = agent.tell_under_key(&cx.script(&[approve(&word)])?, &keys[0]).await?;
    agent.held(stopped.delivery.id.clone(), &word).await?;
    let cancelled = agent.tell_under_key(&cx.harmless(), &keys[1]).await?;
    cx.act(Action::CancelDelivery { agent: agent.id.clone(), delivery: cancelled.delivery.id.clone() }).await?;
    cx.act(Action::StopTurn { agent: agent.id.clone() }).await?;
    stays_ended(cx, &agent, &cx.harmless(), &keys[0], &stopped).await?;
    stays_ended(cx, &agent, &cx.harmless(), &keys[1], &cancelled).await
}

async fn no_number_of_later_keys_crowds_one_out(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let (key, first) = first_try(cx, &agent).await?;
    // Stay one below the limit, so that a host that miscounts does not fail this check.
    for _ in 3..cx.run.hourly_limit().min(HOURLY_REQUESTS) {
        agent.tell(&cx.harmless()).await?;
    }
    retried(cx, &agent, &cx.harmless(), &key, &first).await
}

async fn retries_at_once_are_one_message(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let count = if cx.can_try(&[ECHO_TURNS]) { Some(agent.count_turns().await?) } else { None };
    let replies = cx.race(vec![agent.message(&cx.harmless()); RACERS]).await?;
    let receipts = replies.into_iter().map(Reply::receipt).collect::<Checked<Vec<_>>>()?;
    let ids: HashSet<_> = receipts.iter().map(Receipt::ids).collect();
    cx.ensure(ids.len() == 1, format!("the same ids in all {RACERS} receipts"), ids)?;
    agent.let_end(&receipts[0].delivery.id).await?;
    match count {
        Some(count) => agent.has_had_turns(count + 1).await,
        None => Ok(()),
    }
}

async fn two_agents_may_use_one_key(cx: &Cx) -> Checked {
    let key = marker();
    for agent in cx.agents::<2>() {
        let word = marker();
        let text = cx.script_or_harmless(&[say(&word)]);
        let delivery = cx.send(agent.keyed_message(&text, &key)).await?.receipt()?.delivery;
        cx.ensure_eq("the recipient", &delivery.recipient_agent_id, &agent.id)?;
        if !cx.can_use(ReadDelivery::INFO) {
            continue;
        }
        cx.send(agent.request(ReadDelivery::INFO, &delivery.id)).await?.succeeds()?;
        agent.ended(&delivery.id).await?;
        if cx.plays(&[say(&word)]) {
            cx.ensure_eq("the answer to this agent's own text", agent.answer_of(&delivery.id).await?, word)?;
        }
    }
    Ok(())
}

async fn each_keeps_its_own_receipt(cx: &Cx) -> Checked {
    let (agents, key, mut receipts) = (cx.agents::<2>(), marker(), Vec::new());
    for agent in &agents {
        receipts.push(agent.tell_under_key(&cx.harmless(), &key).await?);
    }
    for (agent, first) in agents.iter().zip(&receipts) {
        retried(cx, agent, &cx.harmless(), &key, first).await?;
        agent.let_end(&first.delivery.id).await?;
    }
    Ok(())
}

async fn keys_that_are_alike_are_not_the_same(cx: &Cx) -> Checked {
    let (agent, text, stem) = (cx.agent(), cx.harmless(), marker());
    let long = format!("{stem:k<width$}", width = KEY_CHARS - 1);
    // Keys that become equal if they are used as a file name or an SQL pattern, or are sanitised.
    let endings = ["甲", "乙", "a/b", "a_b", "a b", "a%", "a", ""].map(|ending| format!("{stem}{ending}"));
    let others = [stem.to_uppercase(), format!("{long}1"), format!("{long}2")];
    // One number in three spellings, and property names that every JavaScript object has.
    let words = ["17", "017", "17.0", "constructor", "__proto__"];
    let keys: Vec<&str> = endings.iter().chain(&others).map(String::as_str).chain(words).collect();
    let mut deliveries = HashSet::new();
    for key in &keys[..ALIKE] {
        let delivery = cx.send(agent.keyed_message(&text, key)).await?.receipt()?.delivery.id;
        cx.ensure(
            deliveries.insert(delivery.clone()),
            format!("a new delivery for the key {}", quote(key)),
            &delivery,
        )?;
        agent.let_end(&delivery).await?;
    }
    Ok(())
}

async fn the_same_text_under_a_new_key_is_new_work(cx: &Cx) -> Checked {
    let (agent, text) = (cx.agent(), cx.harmless());
    let held = agent.hold().await?;
    let queued = [agent.tell(&text).await?, agent.tell(&text).await?];
    agent.release(&held).await?;
    cx.ensure(queued[0] != queued[1], "a delivery for each key", &queued)?;
    agent.ended(&queued[1]).await.map(drop)
}

async fn a_key_lasts_to_the_end_of_its_day(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let (key, first) = first_try(cx, &agent).await?;
    cx.advance_clock(LIFETIME - 2 * MINUTE).await?;
    // Many hosts delete expired keys when other work arrives.
    first_try(cx, &agent).await?;
    retried(cx, &agent, &cx.harmless(), &key, &first).await
}

/// Uses more keys than a typical cache holds, slowly enough for the hourly limit.
async fn a_day_of_other_keys_does_not_crowd_one_out(cx: &Cx) -> Checked {
    let (agent, hours) = (cx.agent(), cx.run.options.cases.get().min(KEY_HOURS as usize - 4));
    let (key, first) = first_try(cx, &agent).await?;
    for _ in 0..hours {
        // This check does not test whether the hourly limit accepts each message.
        let others = (2..cx.run.hourly_limit().min(HOURLY_REQUESTS)).map(|_| cx.send(agent.message(&cx.harmless())));
        try_join_all(others).await?;
        cx.advance_clock(HOUR + MINUTE).await?;
    }
    cx.advance_clock(HOUR).await?;
    retried(cx, &agent, &cx.harmless(), &key, &first).await
}

async fn a_key_is_new_again_the_next_day(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let (key, first) = first_try(cx, &agent).await?;
    cx.advance_clock(LIFETIME + MINUTE).await?;
    let second = cx.send(agent.keyed_message(&cx.harmless(), &key)).await?.receipt()?;
    agent.let_end(&second.delivery.id).await?;
    cx.ensure(second.ids() != first.ids(), "new ids under an expired key", second.ids())?;
    retried(cx, &agent, &cx.harmless(), &key, &second).await
}

use std::collections::HashSet;

use super::prelude::*;

checks! {
    retry::SAME_RECEIPT, turns(3) => a_retry_returns_the_first_ids;
    retry::SAME_RECEIPT, turns(9).scripted() => a_retry_starts_nothing_at_any_stage;
    retry::SAME_RECEIPT, WHOLE_AGENT => no_number_of_later_keys_crowds_one_out;
    retry::RACE, turns(RACERS + 3).disposable() => retries_at_once_are_one_message;
    retry::PER_AGENT, turns(1).on_agents(2) => two_agents_may_use_one_key;
    retry::NEW_KEY, turns(8).disposable() => keys_that_are_alike_are_not_the_same;
    retry::RESTART, turns(5).restarts() => a_key_outlives_the_host;
    retry::CRASH, turns(5).restarts() => a_key_outlives_a_kill;
    retry::LIFETIME, turns(3).control(&["advance-clock"]) => a_key_lasts_to_the_end_of_its_day;
    retry::EXPIRY, turns(4).control(&["advance-clock"]) => a_key_is_new_again_the_next_day;
}

const RACERS: usize = 8;
const LIFETIME: Duration = Duration::from_secs(KEY_HOURS * 3600);

/// Sends a message under a new key, and waits for its end.
async fn first_try(cx: &Cx, agent: &Agent) -> Checked<(String, Receipt)> {
    let key = marker();
    let first = agent.tell_under_key(&cx.harmless(), &key).await?;
    agent.ended(&first.delivery.id).await?;
    Ok((key, first))
}

async fn retried(cx: &Cx, agent: &Agent, text: &str, key: &str, first: &Receipt) -> Checked {
    let again = cx.send(agent.keyed_message(text, key)).await?.receipt()?;
    cx.ensure_eq("the ids of a retry", again.ids(), first.ids()).given(&[retry::SAME_RECEIPT])
}

async fn a_retry_returns_the_first_ids(cx: &Cx) -> Checked {
    let (agent, key, text) = (cx.agent(), marker(), cx.harmless());
    let first = agent.tell_under_key(&text, &key).await?;
    retried(cx, &agent, &text, &key, &first).await?;
    agent.ended(&first.delivery.id).await?;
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

async fn no_number_of_later_keys_crowds_one_out(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let (key, first) = first_try(cx, &agent).await?;
    // One short of the limit, so that a host which miscounts is not blamed here.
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
    cx.rely_on(retry::SAME_RECEIPT);
    let ids: HashSet<_> = receipts.iter().map(Receipt::ids).collect();
    cx.ensure(ids.len() == 1, format!("the same ids in all {RACERS} receipts"), ids)?;
    agent.ended(&receipts[0].delivery.id).await?;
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
        cx.ensure_eq("the recipient", &delivery.recipient_agent_id, &agent.id).given(&[message::RECEIPT])?;
        cx.send(agent.request(ReadDelivery::INFO, &delivery.id)).await?.succeeds()?;
        agent.ended(&delivery.id).await?;
        if cx.plays(&[say(&word)]) {
            cx.ensure_eq("the answer to this agent's own text", agent.answer_of(&delivery.id).await?, word)?;
        }
    }
    Ok(())
}

async fn keys_that_are_alike_are_not_the_same(cx: &Cx) -> Checked {
    let (agent, text, stem) = (cx.agent(), cx.harmless(), marker());
    let long = format!("{stem:k<width$}", width = KEY_CHARS - 1);
    let alike =
        [stem.to_uppercase(), format!("{stem}甲"), format!("{stem}乙"), format!("{long}1"), format!("{long}2"), stem];
    let mut deliveries = HashSet::new();
    // The last two are names that every JavaScript object answers to.
    for key in alike.iter().map(String::as_str).chain(["constructor", "__proto__"]) {
        let delivery =
            cx.send(agent.keyed_message(&text, key)).await?.receipt().given(&[message::KEY_LENGTH])?.delivery.id;
        cx.ensure(deliveries.insert(delivery.clone()), format!("a new delivery for the key {key:?}"), &delivery)
            .given(&[message::RECEIPT])?;
        agent.ended(&delivery).await?;
    }
    Ok(())
}

async fn outlives(cx: &Cx, ending: Ending) -> Checked {
    let agent = cx.agent();
    let (key, first) = first_try(cx, &agent).await?;
    cx.restart(ending).await?;
    // A new message first, so that ids which merely start from 1 again do not pass for the old ones.
    first_try(cx, &agent).await?;
    retried(cx, &agent, &cx.harmless(), &key, &first).await?;
    cx.restart(ending).await?;
    retried(cx, &agent, &cx.harmless(), &key, &first).await
}

async fn a_key_outlives_the_host(cx: &Cx) -> Checked {
    outlives(cx, Ending::Stop).await
}

async fn a_key_outlives_a_kill(cx: &Cx) -> Checked {
    outlives(cx, Ending::Kill).await.given(&[retry::RESTART])
}

async fn a_key_lasts_to_the_end_of_its_day(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let (key, first) = first_try(cx, &agent).await?;
    cx.advance_clock(LIFETIME - 2 * MINUTE).await?;
    // Other work is when many hosts sweep up.
    first_try(cx, &agent).await?;
    retried(cx, &agent, &cx.harmless(), &key, &first).await
}

async fn a_key_is_new_again_the_next_day(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let (key, first) = first_try(cx, &agent).await?;
    cx.advance_clock(LIFETIME + MINUTE).await?;
    let second = cx.send(agent.keyed_message(&cx.harmless(), &key)).await?.receipt()?;
    agent.ended(&second.delivery.id).await?;
    cx.ensure(second.ids() != first.ids(), "new ids under an expired key", second.ids())?;
    retried(cx, &agent, &cx.harmless(), &key, &second).await
}

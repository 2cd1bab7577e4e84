//! Checks each kind of state that a host must keep, after a stop and after a kill.
//!
//! All these checks share two restarts of each kind, so no check may restart the host more than twice.

use std::collections::HashSet;

use agentwire_spec::openbot::Pending;

use super::prelude::*;
use super::retry::{first_try, retried};
use super::run::{is_in_the_history, run_to_keep};
use super::settings::choice;
use super::wait::{WAITS, any_wait, input_of_run, open, two_routines, wakes};
use crate::runner::Needs;

/// An agent that still has unfinished work after the check.
const BUSY: Needs = WHOLE_AGENT.scripted().routines();
const OFF: Needs = turns(0).on_agents(2).control(&["local-scripts"]);
const HISTORY: Needs = turns(1).routines().control(&["agent-history"]);

/// With these prerequisites, a host that stores nothing gets one failure, for the rule that the vendor's page states.
const STORED: [Requirement; 4] = [retry::RESTART, delivery::LIFE_CYCLE, delivery::ANSWER, delivery::FAILED];
const QUEUED: [Requirement; 5] = [retry::RESTART, delivery::RESTART, delivery::ANSWER, queue::ORDER, run::EVENT];
const WOKEN: [Requirement; 4] = [run::EVENT, wait::WAKES_ALL, wait::WAKES_NAMED, wait::REMINDER];
const EXPIRED: [Requirement; 4] = [pending::FRESH_IDS, approval::NOT_OPEN, approval::EXPIRED, approval::ONCE];

checks! {
    retry::RESTART, turns(7).stops() => a_key_is_kept, given [retry::SAME_RECEIPT];
    retry::CRASH, turns(7).kills() => a_key_is_kept, given [retry::SAME_RECEIPT, retry::RESTART];
    retry::RESTART, BUSY.stops() => the_key_of_open_work_is_kept, given [retry::SAME_RECEIPT];
    retry::CRASH, BUSY.kills() => the_key_of_open_work_is_kept, given [retry::SAME_RECEIPT, retry::RESTART];
    delivery::RESTART, turns(4).scripted().routines().stops() => an_ended_delivery_is_kept, given STORED;
    queue::RESTART, turns(4).scripted().routines().kills() => an_ended_delivery_is_kept, given QUEUED;
    delivery::RESTART, BUSY.stops() => an_open_delivery_gets_to_an_end, given STORED;
    queue::RESTART, BUSY.stops() => queued_work_runs_in_its_order, given QUEUED;
    queue::RESTART, BUSY.kills() => queued_work_runs_in_its_order, given QUEUED;
    run::RESTART, BUSY.stops() => an_interrupted_run_is_sent_again, given [pending::OWN_ONLY, run::EVENT];
    run::RESTART, BUSY.kills() => an_interrupted_run_is_sent_again, given [pending::OWN_ONLY, run::EVENT];
    run::EVENT, WAITS.can_only_fail().stops() => a_run_that_is_sent_again_has_its_whole_input, given [delivery::ANSWER];
    run::EVENT, WAITS.can_only_fail().kills() => a_run_that_is_sent_again_has_its_whole_input, given [delivery::ANSWER];
    run::HISTORY, HISTORY.stops() => the_history_of_runs_is_kept, given [retry::RESTART];
    pending::RESTART, BUSY.stops() => an_id_from_before_opens_nothing, given EXPIRED;
    pending::RESTART, BUSY.kills() => an_id_from_before_opens_nothing, given EXPIRED;
    wait::RESTART, WAITS.stops() => a_wait_is_kept_with_its_routine, given WOKEN;
    wait::RESTART, WAITS.kills() => a_wait_is_kept_with_its_routine, given WOKEN;
    wait::UNKNOWN, WAITS.control(&["close-wait"]).stops() => a_closed_wait_stays_closed, given [wait::WAKES_NAMED];
    clear::FORGETS, turns(3).scripted().stops() => a_chat_stays_forgotten, given [delivery::ANSWER];
    settings::RESTART, turns(0).on_agents(2).stops() => the_settings_are_kept, given [settings::APPLIED];
    settings::RESTART, turns(0).on_agents(2).kills() => the_settings_are_kept, given [settings::APPLIED];
    guard::LOCAL_SCRIPTS, OFF.stops() => an_agent_that_is_turned_off_stays_off, given [retry::RESTART];
    settings::RESTART, OFF.kills() => an_agent_that_is_turned_off_stays_off, given [guard::LOCAL_SCRIPTS];
}

async fn a_key_is_kept(cx: &Cx) -> Checked {
    let (agent, odd_key) = (cx.agent(), format!("{}:A/b|键 \"x\"", marker()));
    let odd = agent.tell_under_key(&cx.harmless(), &odd_key).await?;
    let (key, first) = first_try(cx, &agent).await?;
    cx.restart().await?;
    // Send a new message first, so that ids that just restart from 1 are not mistaken for the old ones.
    let (later_key, later) = first_try(cx, &agent).await?;
    let is_new = |old: &Receipt| old.message_id != later.message_id && old.delivery.id != later.delivery.id;
    cx.ensure(is_new(&first) && is_new(&odd), "a new message to get ids that no earlier receipt has", later.ids())?;
    retried(cx, &agent, &cx.harmless(), &key, &first).await?;
    retried(cx, &agent, &cx.harmless(), &odd_key, &odd).await?;
    cx.restart().await?;
    retried(cx, &agent, &cx.harmless(), &key, &first).await?;
    retried(cx, &agent, &cx.harmless(), &later_key, &later).await
}

async fn the_key_of_open_work_is_kept(cx: &Cx) -> Checked {
    let (agent, word, keys) = (cx.agent(), marker(), [marker(), marker()]);
    let running = agent.tell_under_key(&cx.script(&[approve(&word)])?, &keys[0]).await?;
    agent.held(running.delivery.id.clone(), &word).await?;
    let queued = agent.tell_under_key(&cx.harmless(), &keys[1]).await?;
    cx.restart().await?;
    retried(cx, &agent, &cx.harmless(), &keys[1], &queued).await?;
    retried(cx, &agent, &cx.harmless(), &keys[0], &running).await
}

/// Reads a delivery from before the restart, which the host may have lost.
async fn read_again(cx: &Cx, agent: &Agent, id: &str) -> Checked<Delivery> {
    cx.send(agent.request(ReadDelivery::INFO, id)).await?.succeeds()?.parse()
}

async fn an_ended_delivery_is_kept(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let mut ids = vec![agent.play(&[fail("Out of luck.")]).await?, agent.play(&[say(AWKWARD_TEXT)]).await?];
    if !agent.routines.is_empty() {
        ids.push(agent.start(agent.scripted_run(&[say(marker())])?).await?);
    }
    let mut before = Vec::new();
    for id in &ids {
        let ended = agent.ended(id).await?;
        before.push((ended.status, agent.answer_in(ended).await?));
    }
    cx.restart().await?;
    // If the host wrongly runs old work again, that work comes before this message.
    agent.ended(&agent.tell(&cx.harmless()).await?).await?;
    for (id, before) in ids.iter().zip(before) {
        let now = read_again(cx, &agent, id).await?;
        cx.ensure_eq("the status and answer of a delivery that had ended", (now.status, now.answer), before)?;
    }
    Ok(())
}

/// Waits until a delivery from before the restart has ended, and accepts any approvals meanwhile. Also returns whether
/// there were any.
async fn ends_somehow(cx: &Cx, agent: &Agent, id: &str) -> Checked<(Delivery, bool)> {
    let mut has_asked = false;
    let look = async || {
        for approval in agent.pending().await?.approvals {
            has_asked = true;
            cx.send(agent.decision(&approval.request_id, Decision::Accept)).await?;
        }
        Ok(Some(read_again(cx, agent, id).await?).filter(|delivery| delivery.status.has_ended()))
    };
    let ended = cx.until("a delivery from before the restart to end", look).await?;
    Ok((ended, has_asked))
}

async fn an_open_delivery_gets_to_an_end(cx: &Cx) -> Checked {
    let (agent, word) = (cx.agent(), marker());
    let (caught, queued) = (agent.hold().await?.delivery, agent.play(&[say(&word)]).await?);
    cx.restart().await?;
    let (ended, has_asked) = ends_somehow(cx, &agent, &caught).await?;
    let is_true = has_asked || ended.status != DeliveryStatus::Completed;
    cx.ensure(is_true, "an interrupted turn not to be reported as completed", ended.status)?;
    let (ended, _) = ends_somehow(cx, &agent, &queued).await?;
    let (status, answer) = (ended.status, agent.answer_in(ended).await?);
    cx.ensure(status != DeliveryStatus::Completed || answer == Some(word), "the answer to its own text", answer)
}

async fn queued_work_runs_in_its_order(cx: &Cx) -> Checked {
    let (agent, words) = (cx.agent(), [(); 3].map(|()| marker()));
    let (caught, mut queue) = (agent.hold().await?.delivery, Vec::new());
    for (place, word) in words.iter().enumerate() {
        queue.push(match place == 1 && !agent.routines.is_empty() {
            true => agent.start(agent.scripted_run(&[approve(word)])?).await?,
            false => agent.play(&[approve(word)]).await?,
        });
    }
    cx.restart().await?;
    read_again(cx, &agent, &caught).await?;
    let status = agent.ended_under(cx.requirement, &caught).await?.status;
    cx.ensure(status != DeliveryStatus::Completed, "an interrupted turn not to be reported as completed", status)?;
    for (delivery, word) in queue.into_iter().zip(&words) {
        read_again(cx, &agent, &delivery).await?;
        let approval = agent.needs_person(&delivery, cx.requirement, |list| list.approvals.into_iter().next()).await?;
        cx.ensure(asks_for(&approval, word), "the work that was next in the queue", &approval.proposal.command)?;
        agent.release(&Held { delivery, approval }).await?;
    }
    Ok(())
}

async fn an_interrupted_run_is_sent_again(cx: &Cx) -> Checked {
    let (agent, word) = (cx.agent(), marker());
    agent.held(agent.start(agent.scripted_run(&[approve(&word)])?).await?, &word).await?;
    cx.restart().await?;

    // The run was first in the queue. If it starts again, it asks for approval before a later message does.
    let later = agent.play(&[approve(marker())]).await?;
    let first = agent.needs_person(&later, cx.requirement, |pending| pending.approvals.into_iter().next()).await?;
    let expected = "the interrupted run to start again with its payload, before a later message";
    cx.ensure(asks_for(&first, &word), expected, first.proposal.command)
}

/// Sending the run again is only a should, since the vendor's server does not. But a host that does must give the agent
/// the whole input.
async fn a_run_that_is_sent_again_has_its_whole_input(cx: &Cx) -> Checked {
    let (agent, word) = (cx.agent(), marker());
    let wait = if cx.plays(&[any_wait()]) { Some(open(cx, &agent, None).await?) } else { None };
    let run = agent.start(agent.scripted_run(&[approve(&word), ECHO_INPUT])?).await?;
    agent.held(run.clone(), &word).await?;
    cx.restart().await?;
    if !cx.send(agent.request(ReadDelivery::INFO, &run)).await?.is_success() {
        return Ok(());
    }
    let (ended, _) = ends_somehow(&cx.under(delivery::RESTART), &agent, &run).await?;
    if ended.status != DeliveryStatus::Completed {
        return Ok(());
    }
    let input = agent.answer_in(ended).await?.unwrap_or_default();
    cx.ensure(input.contains(&word), "a run that is completed after the restart to have had its payload", &input)?;
    wait.map_or(Ok(()), |wait| wakes(&cx.under(wait::WAKES_ALL), &input, &[("the wait", &wait, true)]))
}

async fn the_history_of_runs_is_kept(cx: &Cx) -> Checked {
    let (agent, payload) = (cx.agent(), cx.harmless());
    let id = run_to_keep(cx, &agent, &payload).await?;
    cx.restart().await?;
    is_in_the_history(cx, &agent, &id, &payload).await
}

/// How many approvals are requested after each start. Other checks request approvals too, so a host that numbers them
/// from 1 at each start only repeats an id somewhere in a longer series.
const ROW: usize = 12;

/// Makes the agent ask for a series of approvals, and returns the delivery id and their ids. The last one stays
/// pending.
async fn row_of_approvals(cx: &Cx, agent: &Agent) -> Checked<(String, Vec<String>)> {
    let words: Vec<String> = (0..ROW).map(|_| marker()).collect();
    let (delivery, mut ids) = (agent.play(&Vec::from_iter(words.iter().map(approve))).await?, Vec::<String>::new());
    for word in &words {
        if let Some(last) = ids.last() {
            cx.call(agent.decision(last, Decision::Accept)).await?;
        }
        ids.push(agent.held(delivery.clone(), word).await?.approval.request_id);
    }
    Ok((delivery, ids))
}

async fn an_id_from_before_opens_nothing(cx: &Cx) -> Checked {
    let agent = cx.agent();
    cx.restart().await?;
    let (_, old) = row_of_approvals(cx, &agent).await?;
    cx.restart().await?;
    let was_open = &old[ROW - 1];
    let listed = agent.open_requests().await?;
    cx.ensure(!listed.contains(was_open), "a list without the request from before the restart", listed)?;
    cx.send(agent.decision(was_open, Decision::Accept)).await?.is_refused(409)?;

    // The host may play the old turn again, or continue with this one. Both ask for a series of approvals.
    let later = agent.play(&[repeat(ROW, [approve(marker())])]).await?;
    let mut new = HashSet::new();
    while new.len() < ROW {
        let unseen = |list: Pending| list.approvals.into_iter().map(|it| it.request_id).find(|id| !new.contains(id));
        let id = agent.needs_person(&later, pending::APPROVAL, unseen).await?;
        cx.ensure(!old.contains(&id), "an id that no request had before the restart", &id)?;
        cx.send(agent.decision(was_open, Decision::Accept)).await?.is_refused(409)?;
        cx.send(agent.decision(&id, Decision::Accept)).await?.succeeds()?;
        new.insert(id);
    }
    Ok(())
}

async fn a_wait_is_kept_with_its_routine(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let (this, that) = two_routines(&agent).or_else(|_| agent.routine().map(|only| (only, only)))?;
    let (free, bound) = (open(cx, &agent, None).await?, open(cx, &agent, Some(that)).await?);
    cx.restart().await?;
    let input = input_of_run(cx, &agent, this, Some(&free.id)).await?;
    wakes(cx, &input, &[("the wait from before the restart", &free, true), ("another wait", &bound, false)])?;
    wakes(
        cx,
        &input_of_run(cx, &agent, this, None).await?,
        &[("the wait for the second routine", &bound, this == that)],
    )?;
    if this == that {
        return Ok(());
    }
    wakes(cx, &input_of_run(cx, &agent, that, None).await?, &[("the wait for this routine", &bound, true)])
}

async fn a_closed_wait_stays_closed(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let wait = open(cx, &agent, None).await?;
    cx.act(Action::CloseWait { agent: agent.id.clone(), wait: wait.id.clone() }).await?;
    cx.restart().await?;
    wakes(cx, &input_of_run(cx, &agent, agent.routine()?, None).await?, &[("a closed wait", &wait, false)])
}

async fn a_chat_stays_forgotten(cx: &Cx) -> Checked {
    let agent = cx.agent();
    agent.count_turns().await?;
    agent.clear().await?;
    cx.restart().await?;
    cx.ensure_eq("the number of turns remembered since the new chat", agent.remembered().await?, 0)
}

async fn the_settings_are_kept(cx: &Cx) -> Checked {
    let (agents, mut before) = (cx.agents::<2>(), Vec::new());
    let spare = agents[1].use_spare_account().await?;
    for (agent, (model, effort)) in agents.iter().zip(agents[0].catalogue().await?.contrasts()) {
        before.push(agent.choose(model, effort).await?);
    }
    // Restart twice without reading the settings. Reading also writes them, which would hide a host that keeps them for
    // only one restart.
    for _ in 0..2 {
        cx.restart().await?;
    }
    cx.ensure_eq(
        "the provider, model and effort after two restarts",
        choice(&agents[0].settings().await?),
        choice(&before[0]),
    )?;
    let now = match spare {
        Some(_) => agents[1].set(json!({ "model": before[1].model, "provider": before[1].provider })).await?,
        None => agents[1].settings().await?,
    };
    agents[1].settings().await?;
    cx.ensure_eq("the settings after two restarts", &now, &before[1])
}

async fn an_agent_that_is_turned_off_stays_off(cx: &Cx) -> Checked {
    // The second agent keeps the listener open.
    let [agent, _] = cx.agents();
    agent.set_local_scripts(false).await?;
    cx.restart().await?;
    let reply = cx.send(agent.decoy(cx.plain_route())).await?;
    agent.set_local_scripts(true).await?;
    reply.is(403).map(drop)
}

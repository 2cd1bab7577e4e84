//! Runs whose provider account is at its usage limit.

use agentwire_spec::control::Target;
use agentwire_spec::openbot::{self, RunReceipt};

use super::prelude::*;
use crate::runner::Needs;

/// An agent with a routine that waits at a usage limit, and one with a routine that skips.
const WAITING: Needs = turns(3).scripted().suited(|agent, target| routine(&agent.routines, target, false).is_some());
const SKIPPING: Needs = turns(5).scripted().suited(|agent, target| routine(&agent.routines, target, true).is_some());
const RUNS: [Requirement; 4] = [delivery::LIFE_CYCLE, delivery::ANSWER, run::EVENT, queue::ONE_AT_A_TIME];
const SET: &str = "set-usage-limit";
const LIFT: &str = "lift-usage-limit";

checks! {
    run::WAITS_AT_USAGE_LIMIT, WAITING.control(&[SET, "advance-clock"]) => a_run_waits_for_the_reset, given RUNS;
    run::WAITS_AT_USAGE_LIMIT, WAITING.control(&[SET, LIFT]) => a_run_waits_until_the_limit_is_lifted, given RUNS;
    run::WAITS_AT_USAGE_LIMIT, WAITING.control(&[SET]) => a_reset_comes_by_itself, given RUNS;
    run::WAITS_AT_USAGE_LIMIT, WAITING.on_agents(2).control(&[SET, LIFT]) => it_holds_an_account_and_no_more,
        given [delivery::LIFE_CYCLE, delivery::ANSWER, run::EVENT, queue::ONE_AT_A_TIME, settings::APPLIED];
    run::SKIPS_AT_USAGE_LIMIT, SKIPPING.control(&[SET, LIFT, "agent-history"]) => a_skipping_routine_drops_its_run,
        given [delivery::LIFE_CYCLE, delivery::ANSWER, run::EVENT, run::HISTORY];
    clear::BUSY, WAITING.control(&[SET, LIFT]) => work_that_only_waits_refuses_a_new_chat;
}

fn routine<'a>(routines: &'a [openbot::Routine], target: &Target, skips: bool) -> Option<&'a str> {
    routines
        .iter()
        .map(|routine| &routine.id)
        .find(|id| target.skipping_routines.contains(id) == skips)
        .map(String::as_str)
}

/// A run that says `word`. `skips` selects a routine that skips at a usage limit, instead of one that waits.
fn run_saying(cx: &Cx, agent: &Agent, skips: bool, word: &str) -> Checked<Request> {
    cx.needs(RunRoutine::INFO)?;
    match routine(&agent.routines, &cx.run.target(), skips) {
        Some(id) => Ok(agent.run(id, json!({ "payload": cx.script(&[say(word)])? }))),
        None if skips => skip("needs `skippingRoutines` in the target"),
        None => skip("needs a routine that waits at a usage limit"),
    }
}

/// Sets a usage limit that resets in an hour, starts a run that says `word`, and returns its delivery id.
async fn run_at_the_limit(cx: &Cx, agent: &Agent, word: &str) -> Checked<String> {
    let run = run_saying(cx, agent, false, word)?;
    agent.reach_usage_limit(HOUR).await?;
    let cx = cx.under(run::WAITS_AT_USAGE_LIMIT);
    let delivery = agent.follow(cx.send(run).await?).await?;
    cx.ensure_eq("the run's status", agent.read(&delivery).await?.status, DeliveryStatus::Queued)?;
    Ok(delivery)
}

async fn then_runs(cx: &Cx, agent: &Agent, delivery: &str, word: &str) -> Checked {
    cx.ensure_eq("what the run's payload made the agent say", agent.answer_of(delivery).await?, word)
}

async fn a_run_waits_for_the_reset(cx: &Cx) -> Checked {
    let (agent, word) = (cx.agent(), marker());
    let delivery = run_at_the_limit(cx, &agent, &word).await?;
    cx.advance_clock(HOUR - 5 * MINUTE).await?;
    cx.ensure_eq("the status just before the reset", agent.read(&delivery).await?.status, DeliveryStatus::Queued)?;
    cx.advance_clock(10 * MINUTE).await?;
    then_runs(cx, &agent, &delivery, &word).await
}

async fn a_run_waits_until_the_limit_is_lifted(cx: &Cx) -> Checked {
    let (agent, words, mut runs) = (cx.agent(), [(); 3].map(|()| marker()), Vec::new());
    for word in &words {
        runs.push(run_at_the_limit(cx, &agent, word).await?);
    }
    agent.lift_usage_limit().await?;
    for (delivery, word) in runs.iter().zip(&words) {
        then_runs(cx, &agent, delivery, word).await?;
    }
    Ok(())
}

async fn a_reset_comes_by_itself(cx: &Cx) -> Checked {
    let (agent, word) = (cx.agent(), marker());
    let run = run_saying(cx, &agent, false, &word)?;
    agent.reach_usage_limit(Duration::from_millis(30)).await?;
    then_runs(cx, &agent, &agent.follow(cx.send(run).await?).await?, &word).await
}

async fn it_holds_an_account_and_no_more(cx: &Cx) -> Checked {
    let ([spent, other], word) = (cx.agents(), marker());
    let (its, anothers) = spent.catalogue().await?.across_providers()?;
    let run = run_saying(cx, &other, false, &word)?;
    for (agent, model) in [(&spent, &its), (&other, &anothers)] {
        agent.choose(model, None).await?;
        agent.settings().await?;
    }
    spent.reach_usage_limit(HOUR).await?;
    then_runs(cx, &other, &other.follow(cx.send(run.clone()).await?).await?, &word).await?;

    other.choose(&its, None).await?;
    let held = other.follow(cx.send(run.clone()).await?).await?;
    cx.ensure_eq("the status of a run on the same account", other.read(&held).await?.status, DeliveryStatus::Queued)?;
    spent.lift_usage_limit().await?;
    then_runs(cx, &other, &held, &word).await?;

    if other.use_spare_account().await?.is_some_and(|spare| spare.provider == its.provider) {
        spent.reach_usage_limit(HOUR).await?;
        then_runs(cx, &other, &other.follow(cx.send(run).await?).await?, &word).await?;
        spent.lift_usage_limit().await?;
    }
    other.settings().await.map(drop)
}

async fn a_skipping_routine_drops_its_run(cx: &Cx) -> Checked {
    let (agent, word) = (cx.agent(), marker());
    let run = run_saying(cx, &agent, true, &word)?;
    // Below the limit, the routine runs normally.
    then_runs(cx, &agent, &agent.start(run.clone()).await?, &word).await?;

    let count = agent.count_turns().await?;
    agent.reach_usage_limit(HOUR).await?;
    let receipt: RunReceipt = cx.send(run).await?.succeeds()?.parse()?;
    agent.lift_usage_limit().await?;
    agent.has_had_turns(count).await?;
    let kept = agent.history().await?.runs.into_iter().find(|run| run.id == receipt.run_id);
    cx.ensure_eq("the run's status in the history", kept.map(|run| run.status), Some(DeliveryStatus::Cancelled))
}

async fn work_that_only_waits_refuses_a_new_chat(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let delivery = run_at_the_limit(cx, &agent, &marker()).await?;
    cx.send(agent.request(ClearContext::INFO, "")).await?.is(409)?;
    agent.lift_usage_limit().await?;
    agent.ended_under(run::WAITS_AT_USAGE_LIMIT, &delivery).await.map(drop)
}

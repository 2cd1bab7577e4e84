//! Shrinks a failing case. proptest would drop only one step at a time, and here each attempt may use up an agent.

use proptest::strategy::ValueTree;
use serde::Serialize;
use tokio::time::Instant;

use super::explore::{values, with_agents};
use crate::runner::{Checked, Cx, Kind, Miss, Replay, Stop};

/// The maximum number of cases that are played to shrink one failure.
const TRIES: usize = 200;
/// The maximum when each case may have to wait for a timeout.
const SLOW_TRIES: usize = 8;

/// Finds a shorter and simpler case with the same miss. If agents, attempts or time run out, returns the best so far.
pub async fn shrink<T>(
    cx: &Cx,
    mut case: Vec<T>,
    mut best: Miss,
    attempt: &impl AsyncFn(&[T::Value]) -> Checked,
) -> Miss
where
    T: ValueTree<Value: Serialize>,
{
    let json = |steps: &[T::Value]| steps.iter().map(|step| serde_json::json!(step)).collect::<Vec<_>>();
    best.finding.steps = Some(json(&values(&case)));
    let (mut tries, mut last_try) = (0, Instant::now());
    // `None` when nothing more can be tried.
    let mut still_fails = async |steps: Vec<T::Value>| {
        tries += 1;
        let has_time = cx.run.time_budget.shrink_for(std::mem::replace(&mut last_try, Instant::now()).elapsed());
        if !has_time
            || tries > if cx.run.time_budget.has_missed_a_deadline() { SLOW_TRIES } else { TRIES }
            || cx.run.outage(best.requirement.api()).is_some()
        {
            return None;
        }
        match with_agents(cx, attempt(&steps).await, async || attempt(&steps).await).await {
            Err(Stop::Miss(miss)) if miss.kind == Kind::Outage => return None,
            Err(Stop::Miss(miss)) if miss.requirement == best.requirement => best.finding = miss.finding,
            Err(Stop::OutOfAgents(_)) => return None,
            _ => return Some(false),
        }
        best.finding.steps = Some(json(&steps));
        Some(true)
    };
    let _ = async {
        shorten(&mut case, &mut still_fails).await?;
        simplify(&mut case, &mut still_fails).await?;
        // After the steps are simplified, some may no longer be needed.
        shorten(&mut case, &mut still_fails).await
    }
    .await;

    if let Some(folder) = &cx.run.options.failures {
        match Replay::new(cx.check, best.finding.steps.clone().unwrap_or_default()).save(folder) {
            Ok(path) => best.finding.replay = Some(path.display().to_string()),
            Err(error) => {
                best.finding.detail = Some(format!("The steps could not be saved in {}: {error}", folder.display()))
            }
        }
    }
    best
}

/// Removes blocks of steps, starting from the end and with the longest blocks, until no single step can be removed.
async fn shorten<T: ValueTree>(
    case: &mut Vec<T>,
    still_fails: &mut impl AsyncFnMut(Vec<T::Value>) -> Option<bool>,
) -> Option<()> {
    let mut run = case.len() / 2;
    while run > 0 {
        let (length, mut end) = (case.len(), case.len());
        while end >= run && case.len() > run {
            let mut steps = values(case);
            steps.drain(end - run..end);
            if still_fails(steps).await? {
                case.drain(end - run..end);
            }
            end -= run;
        }
        run = if run == 1 && case.len() < length { 1 } else { run / 2 };
    }
    Some(())
}

async fn simplify<T: ValueTree>(
    case: &mut [T],
    still_fails: &mut impl AsyncFnMut(Vec<T::Value>) -> Option<bool>,
) -> Option<()> {
    for index in 0..case.len() {
        let mut has_moved = case[index].simplify();
        while has_moved {
            has_moved =
                if still_fails(values(case)).await? { case[index].simplify() } else { case[index].complicate() };
        }
    }
    Some(())
}

//! Plays generated cases, and shrinks the first that fails.
//!
//! proptest makes and simplifies the steps. Its own runner is not used: it is synchronous, and it would shrink a
//! sequence one step at a time, where each failed try costs an agent.

use agentwire_spec::Level;
use futures_util::future::join_all;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use super::Replay;
use crate::runner::{Checked, Cx, Miss, Stop, renew, skip};

/// The most cases that are played while one failure is shrunk.
const TRIES: usize = 200;
/// The same, where each may take a missed deadline.
const SLOW_TRIES: usize = 8;

/// How a property is explored.
#[derive(Clone, Copy)]
pub struct Exploration {
    /// It gets this fraction of `--cases`, since some cases cost far more than others.
    pub share: f64,
    /// The steps of each case.
    pub steps: usize,
    /// How many cases run side by side.
    pub at_once: usize,
}

impl Exploration {
    /// Cases of one step, which leave each other alone.
    pub const SINGLE_STEPS: Self = Self { share: 1.0, steps: 1, at_once: 12 };
}

/// Expects `play` to pass on every list of steps that `step` generates, or on the saved one if this run is a replay.
pub async fn explore<S>(cx: &Cx, how: Exploration, step: S, play: impl AsyncFn(&Cx, &[S::Value]) -> Checked) -> Checked
where
    S: Strategy<Value: Serialize + DeserializeOwned>,
{
    let options = &cx.run.options;
    let attempt = async |steps: &[S::Value]| cx.attempt(async |cx| play(cx, steps).await).await.map(drop);
    if let Some(replay) = &options.replay {
        return match serde_json::from_value::<Vec<S::Value>>(replay.steps.clone().into()) {
            Ok(steps) => {
                attempt(&steps).await.map_err(|stop| stop.amend(|miss| miss.finding.steps = Some(replay.steps.clone())))
            }
            Err(error) => skip(format!("needs steps that this version can read: {error}")),
        };
    }

    let mut runner = seeded_runner(cx);
    let cases = (options.cases.get() as f64 * how.share).ceil() as usize;
    let (mut passed, mut untried) = (0, None);
    for first in (0..cases).step_by(how.at_once) {
        let mut case =
            || (0..how.steps).map(|_| step.new_tree(&mut runner).expect("no strategy filters")).collect::<Vec<_>>();
        let batch: Vec<_> = (first..cases.min(first + how.at_once)).map(|_| case()).collect();
        let results = join_all(batch.iter().map(async |case| attempt(&values(case)).await)).await;
        for (case, result) in batch.into_iter().zip(results) {
            match with_agents(cx, result, async || attempt(&values(&case)).await).await {
                Ok(()) => passed += 1,
                // One list of steps is enough for a requirement.
                Err(Stop::Miss(miss)) if cx.run.ledger.borrow().has_steps(miss.requirement) => {
                    return Err(Stop::Miss(miss));
                }
                Err(Stop::Miss(miss)) => return Err(Stop::Miss(Box::new(shrink(cx, case, *miss, &attempt).await))),
                Err(blocked @ Stop::Blocked(_)) => return Err(blocked),
                Err(reason) => untried = Some(reason),
            }
        }
        if cx.run.patience.is_over() {
            break;
        }
    }
    cx.run.generated_inputs.update(|inputs| inputs + passed * how.steps);
    match untried {
        Some(reason) if passed == 0 => return Err(reason),
        Some(Stop::Skip(needs)) => cx.leave_untried(needs),
        Some(_) => cx.leave_untried("needs more agents, or --spawn CMD, for all the cases"),
        None => {}
    }
    Ok(())
}

/// Explores sequences that a model judges. A miss is charged to the rule that it breaks. If nothing simpler had shown
/// that rule broken, it is a failure of the sequences too.
pub async fn explore_sequences(cx: &Cx, exploration: impl Future<Output = Checked>) -> Checked {
    let result = exploration.await;
    if let Err(Stop::Miss(miss)) = &result {
        let mut ledger = cx.run.ledger.borrow_mut();
        if miss.requirement.level == Level::Must && !ledger.is_missed(miss.requirement) {
            ledger.note(cx.check, Miss { requirement: cx.requirement, ..(**miss).clone() });
        }
    }
    result
}

/// Each property has a stream of its own, so that `--only` does not change its cases.
fn seeded_runner(cx: &Cx) -> TestRunner {
    let mut seed = [0; 32];
    seed[..8].copy_from_slice(&cx.run.options.seed.to_le_bytes());
    for (index, byte) in cx.check.name.bytes().enumerate() {
        seed[8 + index % 24] ^= byte;
    }
    TestRunner::new_with_rng(Config::default(), TestRng::from_seed(RngAlgorithm::ChaCha, &seed))
}

fn values<T: ValueTree>(trees: &[T]) -> Vec<T::Value> {
    trees.iter().map(T::current).collect()
}

/// Gives a case that found no agents another go, on a fresh host if it has to be and one can be had.
async fn with_agents(cx: &Cx, result: Checked, again: impl AsyncFn() -> Checked) -> Checked {
    if !matches!(result, Err(Stop::Starved(_))) || !cx.run.host.is_launched() {
        return result;
    }
    match again().await {
        Err(Stop::Starved(_)) if cx.run.pool.borrow().is_used() => {
            renew(&cx.run).await;
            again().await
        }
        result => result,
    }
}

/// Finds a shorter and simpler case with the same miss. When agents, tries or time run out, the best so far stands.
async fn shrink<T>(cx: &Cx, mut case: Vec<T>, mut best: Miss, attempt: &impl AsyncFn(&[T::Value]) -> Checked) -> Miss
where
    T: ValueTree<Value: Serialize>,
{
    let json = |steps: &[T::Value]| steps.iter().map(|step| serde_json::json!(step)).collect::<Vec<_>>();
    best.finding.steps = Some(json(&values(&case)));
    let (mut tries, mut last_try) = (0, Instant::now());
    // `None` when nothing more can be tried.
    let mut still_fails = async |steps: Vec<T::Value>| {
        tries += 1;
        let has_time = cx.run.patience.shrink_for(std::mem::replace(&mut last_try, Instant::now()).elapsed());
        if !has_time
            || tries > if cx.run.patience.is_tried() { SLOW_TRIES } else { TRIES }
            || cx.run.outage(best.requirement.api()).is_some()
        {
            return None;
        }
        match with_agents(cx, attempt(&steps).await, async || attempt(&steps).await).await {
            Err(Stop::Miss(miss)) if miss.requirement == best.requirement => best = *miss,
            // A deadline that is missed again is reported only once.
            Err(Stop::Blocked(requirement)) if requirement == best.requirement => {}
            Err(Stop::Starved(_)) => return None,
            _ => return Some(false),
        }
        best.finding.steps = Some(json(&steps));
        Some(true)
    };
    let _ = async {
        shorten(&mut case, &mut still_fails).await?;
        simplify(&mut case, &mut still_fails).await?;
        // Simpler steps may have made others needless.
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

/// Drops runs of steps, from the end and the longest first, until no single step can go.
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

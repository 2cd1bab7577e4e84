//! Plays generated cases until one fails. proptest generates them, but its runner is synchronous, so it is not used.

use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::shrink::shrink;
use crate::runner::{Checked, Cx, Stop, renew, skip};

/// How a property is explored.
#[derive(Clone, Copy)]
pub struct Exploration {
    /// The fraction of `--cases` that the property gets, since some cases cost far more than others.
    pub share: f64,
    /// The number of steps in each case.
    pub steps: usize,
    /// How many cases run concurrently.
    pub at_once: usize,
}

impl Exploration {
    /// Cases of one step, which do not affect each other.
    pub const SINGLE_STEPS: Self = Self { share: 1.0, steps: 1, at_once: 24 };
}

/// Expects `play` to pass on every list of steps that `step` generates, or on the saved one if this run is a replay.
pub async fn explore<S>(cx: &Cx, how: Exploration, step: S, play: impl AsyncFn(&Cx, &[S::Value]) -> Checked) -> Checked
where
    S: Strategy<Value: Serialize + DeserializeOwned>,
{
    explore_by_place(cx, how, |_| &step, play).await
}

/// Like [`explore`], but each position in the list can have its own strategy.
pub async fn explore_by_place<'a, S>(
    cx: &Cx,
    how: Exploration,
    step: impl Fn(usize) -> &'a S,
    play: impl AsyncFn(&Cx, &[S::Value]) -> Checked,
) -> Checked
where
    S: Strategy<Value: Serialize + DeserializeOwned> + 'a,
{
    let options = &cx.run.options;
    let attempt = async |steps: &[S::Value]| loop {
        match cx.attempt(async |cx| play(cx, steps).await).await {
            Err(Stop::StaleConnection) => {}
            result => return result,
        }
    };
    if let Some(replay) = &options.replay {
        return match serde_json::from_value::<Vec<S::Value>>(replay.steps.clone().into()) {
            Ok(steps) => {
                attempt(&steps).await.map_err(|stop| stop.amend(|miss| miss.finding.steps = Some(replay.steps.clone())))
            }
            Err(error) => skip(format!("needs steps that this version can read: {error}")),
        };
    }

    let mut runner = seeded_runner(cx);
    let count = (options.cases.get() as f64 * how.share).ceil() as usize;
    let mut tree = |place| step(place).new_tree(&mut runner).expect("no strategy filters");
    let mut cases = (0..count).map(|_| (0..how.steps).map(&mut tree).collect::<Vec<_>>());
    let (mut passed, mut untried) = (0, None);
    while cases.len() > 0 {
        for (case, stop) in concurrently(cx, how, &mut cases, &attempt, &mut passed).await {
            match with_agents(cx, Err(stop), async || attempt(&values(&case)).await).await {
                Ok(()) => passed += 1,
                // Do not shrink a miss that no steps cause, such as a missing route, or whose requirement already has
                // steps.
                Err(Stop::Miss(miss))
                    if !miss.kind.can_be_explained() || cx.run.ledger.borrow().has_steps(miss.requirement) =>
                {
                    return Err(Stop::Miss(miss));
                }
                Err(Stop::Miss(miss)) => return Err(Stop::Miss(Box::new(shrink(cx, case, *miss, &attempt).await))),
                Err(reason) => untried = Some(reason),
            }
        }
        if cx.run.time_budget.is_exhausted() {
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

/// Plays cases until one stops, and lets the running cases finish. Returns all that stopped, in order.
async fn concurrently<T: ValueTree>(
    cx: &Cx,
    how: Exploration,
    cases: impl Iterator<Item = Vec<T>>,
    attempt: &impl AsyncFn(&[T::Value]) -> Checked,
    passed: &mut usize,
) -> Vec<(Vec<T>, Stop)> {
    let mut cases = cases.map(async |case| (attempt(&values(&case)).await, case));
    // Results are taken in order, so that timing does not affect how many cases have begun when one stops.
    let mut under_way: FuturesOrdered<_> = cases.by_ref().take(how.at_once).collect();
    let mut stopped = Vec::new();
    while let Some((result, case)) = under_way.next().await {
        match result {
            Ok(()) => *passed += 1,
            Err(stop) => stopped.push((case, stop)),
        }
        if stopped.is_empty() && !cx.run.time_budget.is_exhausted() {
            under_way.extend(cases.next());
        }
    }
    stopped
}

/// Explores sequences that a model judges. A miss is charged to the rule that it breaks. It also fails the requirement
/// for sequences, unless a simpler check shows that the rule is broken.
pub async fn explore_sequences(cx: &Cx, exploration: impl Future<Output = Checked>) -> Checked {
    let result = exploration.await;
    if let Err(Stop::Miss(miss)) = &result
        && cx.check.prerequisites.contains(&miss.requirement)
    {
        cx.run.ledger.borrow_mut().note(cx.check, (**miss).clone());
    }
    result
}

/// Each property has its own random stream, so that `--only` does not change its cases.
fn seeded_runner(cx: &Cx) -> TestRunner {
    let mut seed = [0; 32];
    seed[..8].copy_from_slice(&cx.run.options.seed.to_le_bytes());
    for (index, byte) in cx.check.name.bytes().enumerate() {
        seed[8 + index % 24] ^= byte;
    }
    TestRunner::new_with_rng(Config::default(), TestRng::from_seed(RngAlgorithm::ChaCha, &seed))
}

pub(super) fn values<T: ValueTree>(trees: &[T]) -> Vec<T::Value> {
    trees.iter().map(T::current).collect()
}

/// Retries a case that found no agents, on a fresh host if that is necessary and possible.
pub(super) async fn with_agents(cx: &Cx, result: Checked, again: impl AsyncFn() -> Checked) -> Checked {
    if !matches!(result, Err(Stop::OutOfAgents(_))) || !cx.run.host.is_launched() {
        return result;
    }
    match again().await {
        Err(Stop::OutOfAgents(_)) if cx.run.pool().is_used() => {
            renew(&cx.run).await;
            again().await
        }
        result => result,
    }
}

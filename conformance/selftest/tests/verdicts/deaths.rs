//! A host that dies, at whatever moment, never passes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use agentwire_conformance::report::Outcome;
use agentwire_conformance::{Options, Report};
use agentwire_selftest::front::Front;

use crate::support::{launched, running, scripted};

/// A host that dies as it gets its nth request, counted across all its starts, and the count.
fn dying_at(nth: usize) -> (Front, Arc<AtomicUsize>) {
    let requests = Arc::new(AtomicUsize::new(0));
    let count = requests.clone();
    let front = Front::editing_calls(move |call| {
        if count.fetch_add(1, Ordering::Relaxed) == nth {
            call.state.die();
        }
    });
    (front, requests)
}

/// Lets the host die at each of its first requests, and then at seeded ones up to nearly the last.
async fn never_passes(first: usize, later: usize, judge: impl AsyncFn(Front) -> Report) {
    let (immortal, requests) = dying_at(usize::MAX);
    assert!(judge(immortal).await.is_success());
    // How often a run polls depends on the machine.
    let (requests, mut random) = (requests.load(Ordering::Relaxed) * 3 / 4, fastrand::Rng::with_seed(0));
    for nth in (0..first).chain((0..later).map(|_| random.usize(..requests))) {
        let report = judge(dying_at(nth).0).await;
        let failed = report.with_outcome(Outcome::Fail);
        assert!(!report.is_success() && failed.iter().all(|id| id.ends_with("host.answers")), "at {nth}:\n{report}");
    }
}

#[tokio::test]
async fn one_that_the_suite_launched() {
    never_passes(2, 8, async |front| launched(front, Options { cases: 2.try_into().unwrap(), ..scripted() }).await)
        .await;
}

#[tokio::test]
async fn one_that_was_running() {
    let options = || Options { tasks: true, cases: 2.try_into().unwrap(), ..scripted() };
    never_passes(2, 12, async |front| running(front, options()).await).await;
}

#[tokio::test]
async fn one_that_no_check_talks_to_any_more() {
    let options = Options { only: vec!["openbot.files.url".into()], ..scripted() };
    // The last request is one with which the suite looks for the routes.
    let (immortal, requests) = dying_at(usize::MAX);
    assert!(launched(immortal, options.clone()).await.is_success());
    let report = launched(dying_at(requests.load(Ordering::Relaxed) - 1).0, options).await;
    assert_eq!(report.with_outcome(Outcome::Fail), ["openbot.host.answers"], "{report}");
}

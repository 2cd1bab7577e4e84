//! Trials of the `agentwire` process under strain. `cargo test` runs them small, and `cargo xtask soak` at full size.
//!
//! They need Linux for its `/proc`, `prlimit` and `unshare`.

#![cfg(target_os = "linux")]

mod audit;
mod crowds;
mod disk;
mod host;
mod kills;
mod ledger;
mod oversize;

use std::time::Duration;

/// `cargo xtask soak` sets it.
fn given_seed() -> Option<u64> {
    std::env::var("AGENTWIRE_SOAK_SEED").ok().map(|seed| seed.parse().expect("a seed is a number"))
}

fn rng() -> fastrand::Rng {
    fastrand::Rng::with_seed(given_seed().unwrap_or(1))
}

fn is_full_size() -> bool {
    given_seed().is_some()
}

fn size(small: usize, full: usize) -> usize {
    if is_full_size() { full } else { small }
}

/// Bounds a step, so that a host that hangs fails the trial.
async fn bounded<T>(step: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), step).await.expect("the host does not hang")
}

async fn poll_pause() {
    tokio::time::sleep(Duration::from_millis(5)).await;
}

//! Sends a host a million messages, waits for all the answers, and then kills and restarts the host.

use anyhow::{Result, ensure};

use super::start;
use crate::bench::host::Launch;
use crate::bench::{Bench, Figure, median_of, scratch, timed};

const MESSAGES: f64 = 1e6;
/// The messages that fill the host's caches, before its memory is first read.
const WARM_UP: f64 = 1e5;
const MOST_SECONDS: usize = 600;

pub fn measure(bench: &Bench) -> Result<Vec<Figure>> {
    let (launch, folder) = (Launch::unlimited()?, scratch()?);
    let host = launch.start_in(folder.path())?;
    let (mut sent, mut seconds) = (0.0, 0);
    let mut memory_after = |messages: f64| {
        while sent < messages {
            ensure!(seconds < MOST_SECONDS, "the host took only {sent} messages in {seconds} s");
            sent += host.load().send_messages(host.agents.len(), 1)?.replies;
            seconds += 1;
        }
        host.drain()?;
        host.server.mebibytes()
    };
    let (early, late) = (memory_after(WARM_UP)?, memory_after(MESSAGES)?);
    drop(host);

    let restart = median_of(start::LAUNCHES, || timed(|| launch.start_in(folder.path())))?;
    let memory =
        Figure::new("Memory after a million messages", late, " MiB").beside("after 100,000", early).at_most(1.1);
    Ok([memory].into_iter().chain(start::judge(bench, "Launch with a million stored", restart)?).collect())
}

//! From the launch of a process to its first reply.

use anyhow::Result;

use super::OTHER_HOST;
use crate::bench::host::Launch;
use crate::bench::{Bench, Figure, median_of, peers, timed};

pub const LAUNCHES: usize = 21;

pub fn measure(bench: &Bench) -> Result<Vec<Figure>> {
    let (what, launch) = ("Launch to first reply", Launch::reference(&[])?);
    let ours = median_of(LAUNCHES, || timed(|| launch.start()))?;
    let prism = median_of(3, || Ok(peers::prism()?.start_milliseconds))?;
    let wiremock = median_of(3, || Ok(peers::wiremock("{}")?.start_milliseconds))?;
    let mut figures = Vec::from(judge(bench, what, ours)?);
    figures.extend(
        [("Prism", prism), ("WireMock", wiremock)]
            .map(|(peer, theirs)| Figure::new(what, ours, " ms").beside(peer, theirs)),
    );
    Ok(figures)
}

/// The targets for the start time, which do not depend on how much is stored.
pub fn judge(bench: &Bench, what: &str, ours: f64) -> Result<[Figure; 2]> {
    let other = bench.on_other_host(|launch| median_of(LAUNCHES, || timed(|| launch.start())))?;
    let figure = || Figure::new(what, ours, " ms");
    Ok([figure().at_most(20.0), figure().beside(OTHER_HOST, other).at_most(1.0 / 4.0)])
}

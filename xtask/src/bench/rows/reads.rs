//! Reads of one finished delivery. The peers give the same JSON.

use agentwire_spec::Route;
use agentwire_spec::openbot::routes::ReadDelivery;
use anyhow::Result;
use serde_json::json;

use super::OTHER_HOST;
use crate::bench::host::{Host, Launch, script};
use crate::bench::wrk::Sample;
use crate::bench::{Bench, Figure, median, peers};

const ROUNDS: usize = 5;
const SECONDS: u32 = 2;
/// The JVM needs this long to compile its hot code.
const WARM_UP_SECONDS: u32 = 20;

pub fn measure(bench: &Bench) -> Result<Vec<Figure>> {
    let (host, path) = with_delivery(&Launch::reference(&[])?)?;
    let other = bench.on_other_host(with_delivery)?;
    let (json, token) = (host.get(&path)?, &host.openbot.token);
    let (bare, wiremock) = (peers::bare_axum(&json)?, peers::wiremock(&json)?);
    wiremock.load(token).read(&path, WARM_UP_SECONDS)?;

    // Alternate between the servers, so that changes in the machine's speed affect all of them equally.
    let mut samples: [Vec<Sample>; 4] = Default::default();
    let loads = [host.load(), bare.load(token), wiremock.load(token)].map(|load| (load, &path));
    let loads: Vec<_> = loads.into_iter().chain(other.iter().map(|(other, path)| (other.load(), path))).collect();
    for _ in 0..ROUNDS {
        for ((load, path), samples) in loads.iter().zip(&mut samples) {
            samples.push(load.read(path, SECONDS)?);
        }
    }

    let [ours, bare, wiremock, other] = samples;
    let rate = |samples: &[Sample]| median(samples.iter().map(Sample::per_second).collect());
    let cpu_rate = |samples: &[Sample]| median(samples.iter().map(Sample::per_cpu_second).collect());
    let other = (!other.is_empty()).then(|| cpu_rate(&other));
    let figure = || Figure::new("Polling reads", rate(&ours), "/s");
    Ok(vec![
        figure().beside("bare axum", rate(&bare)).at_least(0.8),
        figure().beside("WireMock", rate(&wiremock)).at_least(2.5),
        Figure::new("Polling reads per CPU second", cpu_rate(&ours), "").beside(OTHER_HOST, other).at_least(2.0),
    ])
}

/// A host, and the path of a delivery that it has finished.
fn with_delivery(launch: &Launch) -> Result<(Host, String)> {
    let host = launch.start()?;
    let delivery = host.complete(&host.agents[0], &script(json!([{ "say": "All tests passed." }])))?;
    let path = ReadDelivery::INFO.path_to(&[&host.agents[0], &delivery]);
    Ok((host, path))
}

//! The resident memory of a server that has answered its first request.

use anyhow::Result;

use super::OTHER_HOST;
use crate::bench::host::Launch;
use crate::bench::{Bench, Figure, median_of, peers};

pub fn measure(bench: &Bench) -> Result<Vec<Figure>> {
    let idle = |launch: &Launch| median_of(5, || launch.start()?.server.mebibytes());
    let ours = idle(&Launch::reference(&[])?)?;
    let figure = || Figure::new("Idle memory", ours, " MiB");
    Ok(vec![
        figure().at_most(15.0),
        figure().beside(OTHER_HOST, bench.on_other_host(idle)?).at_most(1.0 / 3.0),
        figure().beside("Prism", peers::prism()?.server.mebibytes()?),
        figure().beside("WireMock", peers::wiremock("{}")?.server.mebibytes()?),
    ])
}

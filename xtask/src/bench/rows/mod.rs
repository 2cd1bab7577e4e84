//! The list of benchmarks (*rows*). To add one, write a file with a `measure` function that sets its targets, and add a
//! line here.

use super::{Bench, Figure};

pub struct Row {
    pub name: &'static str,
    pub summary: &'static str,
    pub measure: fn(&Bench) -> anyhow::Result<Vec<Figure>>,
}

macro_rules! rows {
    ($($name:ident: $summary:literal,)*) => {
        pub const ALL: &[Row] = &[$(Row { name: stringify!($name), summary: $summary, measure: $name::measure }),*];
    };
}

mod cases;
mod first_command;
mod growth;
mod knowledge;
mod memory;
mod messages;
mod million;
mod reads;
mod start;
mod streams;
mod suite;
mod wait;

rows! {
    suite: "The whole suite on the reference",
    cases: "Generated cases a second, beside Schemathesis",
    start: "From launch to first reply, beside Prism and WireMock",
    memory: "Idle memory",
    wait: "openbot-cli run --wait on a short turn",
    reads: "Polling reads, beside bare axum and WireMock",
    messages: "Messages accepted and on disk, beside Prism",
    streams: "Events on one stream, and on a thousand at once",
    million: "Memory over a million messages, and the start with them stored",
    knowledge: "Indexing and searching 10,000 documents",
    growth: "Each command and control action, on the usual input and on ten times as much",
    first_command: "From a fresh clone to a host, and to a verdict",
}

const OTHER_HOST: &str = "other host";

//! The rate of new messages. Our host flushes each message to disk before it replies.

use anyhow::Result;

use crate::bench::host::Launch;
use crate::bench::{Bench, Figure, median, peers};

const ROUNDS: usize = 5;
const SECONDS: u32 = 2;

pub fn measure(_: &Bench) -> Result<Vec<Figure>> {
    let (launch, prism) = (Launch::unlimited()?, peers::prism()?);
    // With one agent, the queue grows. With all agents, each turn is played as soon as its message arrives.
    let ours = |most_agents: usize| {
        let host = launch.start()?;
        host.load().send_messages(host.agents.len().min(most_agents), SECONDS)
    };
    let [mut one, mut all, mut theirs] = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        one.push(ours(1)?.per_second());
        all.push(ours(usize::MAX)?.per_second());
        theirs.push(prism.load("any").send_messages(1, SECONDS)?.per_second());
    }
    let theirs = median(theirs);
    let figure = |what, rates| Figure::new(what, median(rates), "/s").beside("Prism", theirs).at_least(5.0);
    Ok(vec![figure("Messages on disk, to one agent", one), figure("Messages on disk and answered, to 200 agents", all)])
}

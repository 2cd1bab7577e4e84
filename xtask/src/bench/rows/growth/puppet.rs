//! Times what needs a real engine, on a host whose tasks go to the puppet as an ACP agent.

use anyhow::Result;
use serde_json::{Value, json};
use ureq::Body;
use ureq::http::Response;

use super::Scaling::{Same, Tenfold};
use super::Timings;
use crate::bench::host::{Host, Launch, read_body, script, until};
use crate::bench::program;

/// The usual size.
const EVENTS: usize = 10_000;
/// Small enough that ten times as many tasks can still run concurrently.
const WAITING_TASKS: usize = 3;

pub struct Stage {
    host: Host,
    scale: usize,
    /// A task lasts as long as its stream is open.
    tasks: Vec<Response<Body>>,
}

impl Stage {
    pub fn build(scale: usize) -> Result<Self> {
        let puppet = shell_words::join([&program("agentwire-conformance")?.to_string_lossy(), "puppet", "--acp"]);
        let mut stage = Self { host: Launch::reference(&["--acp", &puppet])?.start()?, scale, tasks: Vec::new() };
        (1..WAITING_TASKS * scale).try_for_each(|_| stage.add_waiting_task())?;
        Ok(stage)
    }

    fn add_waiting_task(&mut self) -> Result<()> {
        self.tasks.push(self.host.task(&json!({ "prompt": script(json!([{ "approve": "make" }])) }))?);
        Ok(())
    }

    pub fn time_round(&mut self, timings: &mut Timings) -> Result<()> {
        self.add_waiting_task()?;
        let (host, list) = (&self.host, json!({ "action": "task-approvals" }));
        let request = until("the tasks to ask", || {
            let approvals: Vec<Value> = serde_json::from_slice(&host.perform(&list)?)?;
            Ok(approvals.get(WAITING_TASKS * self.scale - 1).map(|approval| approval["requestId"].clone()))
        })?;
        timings.time("task-approvals", Same, || host.perform(&list))?;
        let decision = json!({ "action": "decide-task", "request": request, "decision": "accept" });
        timings.time("decide-task", Same, || host.perform(&decision))?;

        let steps = json!([{ "repeat": { "times": EVENTS * self.scale, "steps": [{ "say": "word " }] } }]);
        timings.time("a task on the puppet", Tenfold, || read_body(host.task(&json!({ "prompt": script(steps) }))?))
    }
}

//! Times the control actions of a scripted host, through the control API.

use agentwire_spec::Route;
use agentwire_spec::openbot::routes::ReadDelivery;
use anyhow::Result;
use serde_json::{Value, json};

use super::Scaling::{self, Same, Tenfold};
use super::Timings;
use super::scene::{AGENT, CONVERSATION, Scene};
use crate::bench::host::script;

const YEAR_MILLISECONDS: u64 = 365 * 24 * 3600 * 1000;

/// Times each repeatable action once. The scene is unchanged afterwards, except for a few more messages.
pub fn time_round(scene: &Scene, timings: &mut Timings) -> Result<()> {
    let host = &scene.host;
    let mut act = |name, scaling, fields| time(scene, timings, name, scaling, fields);
    let agent = || json!({ "agent": AGENT });
    let steps = json!([{ "say": "Done" }]);

    act("agents", Tenfold, json!({}))?;
    act("agent-history", Tenfold, agent())?;
    act("conversations", Tenfold, json!({}))?;
    act("conversation-history", Tenfold, json!({ "conversation": CONVERSATION }))?;
    act("prune", Tenfold, json!({ "olderThan": YEAR_MILLISECONDS }))?;
    act("local-scripts", Same, json!({ "agent": AGENT, "enabled": true }))?;
    act("hide", Same, agent())?;
    act("unhide", Same, agent())?;
    act("set-usage-limit", Same, json!({ "agent": AGENT, "resetsIn": YEAR_MILLISECONDS }))?;
    act("cancel-delivery", Same, json!({ "agent": AGENT, "delivery": host.send(AGENT, "Hello")? }))?;
    act("lift-usage-limit", Same, agent())?;
    act("advance-clock", Same, json!({ "by": 1000 }))?;
    act("next-turn", Same, json!({ "agent": AGENT, "steps": steps }))?;
    act("send-message", Same, json!({ "agent": AGENT, "text": "Hello" }))?;
    act("next-task", Same, json!({ "steps": steps }))?;

    act("finish", Same, json!({ "agent": AGENT, "request": scene.question()?, "answer": ["Debug"] }))?;
    act("answer", Same, json!({ "agent": AGENT, "request": scene.question()?, "answers": { "build": ["Debug"] } }))?;
    act("decide", Same, json!({ "agent": AGENT, "request": scene.approval()?, "decision": "accept" }))?;
    scene.approval()?;
    act("stop-turn", Same, agent())?;
    let waiting = host.complete(AGENT, &script(json!([{ "await": { "note": "The build" } }])))?;
    let waiting: Value = serde_json::from_str(&host.get(&ReadDelivery::INFO.path_to(&[AGENT, &waiting]))?)?;
    act("close-wait", Same, json!({ "agent": AGENT, "wait": waiting["answer"] }))?;
    act("new-chat", Same, agent())?;

    act("console", Same, json!({}))?;
    act("inject-fault", Same, json!({ "fault": "trickle" }))?;
    act("clear-faults", Same, json!({}))?;
    act("journal", Same, json!({ "last": 10 }))?;
    act("clear-journal", Same, json!({}))
}

/// Times the actions that destroy the scene, and so can run only once.
pub fn time_once(scene: &Scene, timings: &mut Timings) -> Result<()> {
    time(scene, timings, "restart", Tenfold, json!({}))?;
    time(scene, timings, "reset", Tenfold, json!({}))
}

fn time(scene: &Scene, timings: &mut Timings, name: &str, scaling: Scaling, mut action: Value) -> Result<()> {
    action["action"] = name.into();
    timings.time(name, scaling, || scene.host.perform(&action))
}

//! Hosts that offer less than the reference, or other amounts. What cannot be tried is skipped, and nothing else.

use agentwire::World;
use agentwire_conformance::Options;
use agentwire_selftest::front::Front;
use agentwire_spec::control::{ReadyLine, Target};

use super::{assert_passes, both, openbot, winclaw};
use crate::support::{running, scripted, world};

fn announcing(announce: fn(&mut ReadyLine)) -> Front {
    Front { announce, ..Front::faithful() }
}

fn target(ready: &mut ReadyLine) -> &mut Target {
    ready.target.as_mut().unwrap()
}

fn cannot_play(ready: &mut ReadyLine, steps: &[&str]) {
    target(ready).unplayable_steps = steps.iter().map(|&step| step.into()).collect();
}

#[tokio::test]
async fn openbot_alone() {
    openbot(Front::faithful()).passes().await;
}

#[tokio::test]
async fn winclaw_alone() {
    winclaw(Front::faithful()).passes().await;
}

#[tokio::test]
async fn two_agents() {
    openbot(Front { world: World::demo(), ..Front::faithful() }).passes().await;
}

#[tokio::test]
async fn one_agent_with_one_model() {
    let skips = &[
        "openbot.guard.local-scripts",
        "openbot.run.paused",
        "openbot.run.skips-at-usage-limit",
        "openbot.retry.per-agent",
        "openbot.limit.per-agent",
        "openbot.settings.applied",
        "openbot.settings.model",
        "openbot.settings.provider",
        "openbot.settings.effort",
        "openbot.settings.busy",
        "openbot.settings.while-working",
        "openbot.settings.restart",
        "openbot.generated",
    ];
    let toml = r#"
        providers = [{ id = "local", models = [{ id = "tiny", efforts = ["medium"] }] }]
        agents = [{ id = "solo", local_scripts = true, routines = [{ id = "wake", instruction = "Go on." }] }]
    "#;
    openbot(Front { world: world(toml), ..Front::faithful() }).skips(skips).passes().await;
}

#[tokio::test]
async fn agents_without_routines() {
    let skips = &[
        "openbot.guard.token-kept-secret",
        "openbot.run.receipt",
        "openbot.run.paused",
        "openbot.run.event",
        "openbot.run.no-retry-key",
        "openbot.run.delivery",
        "openbot.run.history",
        "openbot.run.restart",
        "openbot.run.waits-at-usage-limit",
        "openbot.run.skips-at-usage-limit",
        "openbot.wait",
        "openbot.limit.shared",
        "openbot.generated",
    ];
    let toml = r#"agents = [{ id = "agent-{n}", count = 100, local_scripts = true }, { id = "off" }]"#;
    openbot(Front { world: world(toml), ..Front::faithful() }).skips(skips).passes().await;
}

#[tokio::test]
async fn a_low_hourly_limit() {
    let skips = &[
        "openbot.wait.wakes-all",
        "openbot.wait.wakes-named",
        "openbot.wait.unknown",
        "openbot.wait.reminder",
        "openbot.wait.restart",
        "openbot.retry.race",
        "openbot.delivery.cancelled",
    ];
    openbot(Front { hourly_limit: Some(5), ..Front::faithful() }).skips(skips).passes().await;
}

#[tokio::test]
async fn a_higher_hourly_limit() {
    openbot(Front { hourly_limit: Some(45), ..Front::faithful() }).passes().await;
}

#[tokio::test]
async fn an_hourly_limit_out_of_reach() {
    let skips = &["openbot.limit"];
    openbot(Front { hourly_limit: Some(1_000_000), ..Front::faithful() }).skips(skips).passes().await;
}

#[tokio::test]
async fn no_waits_takeovers_secrets_thoughts_or_tools() {
    let skips = &[
        "openbot.wait",
        "openbot.pending.takeover",
        "winclaw.stream.long",
        "winclaw.event.reasoning",
        "winclaw.event.tool",
    ];
    both(announcing(|ready| cannot_play(ready, &["await", "takeover", "secret", "think", "tool"])))
        .skips(skips)
        .passes()
        .await;
}

#[tokio::test]
async fn no_questions_sleep_or_echo() {
    let skips = &[
        "openbot.guard.token-kept-secret",
        "openbot.run.event",
        "openbot.run.skips-at-usage-limit",
        "openbot.wait.wakes-all",
        "openbot.wait.wakes-named",
        "openbot.wait.unknown",
        "openbot.wait.reminder",
        "openbot.wait.restart",
        "openbot.message.text",
        "openbot.delivery.cancelled",
        "openbot.clear.forgets",
        "openbot.pending.question",
        "openbot.pending.secret",
        "openbot.pending.fresh-ids",
        "openbot.answer.resumes",
        "openbot.answer.expired",
        "openbot.generated",
        "winclaw.request.text",
        "winclaw.stream.live",
        "winclaw.stream.separate",
        "winclaw.conversation.memory",
        "winclaw.conversation.include-history",
        "winclaw.conversation.restart",
        "winclaw.history.restart",
        "winclaw.cancel.reply",
        "winclaw.cancel.stops",
        "winclaw.cancel.only-named",
        "winclaw.cancel.race",
        "winclaw.generated",
    ];
    both(announcing(|ready| cannot_play(ready, &["ask", "sleep", "echo"]))).skips(skips).passes().await;
}

#[tokio::test]
async fn a_clock_and_no_other_action() {
    let skips = &[
        "openbot.host.follows-agents",
        "openbot.agents.unavailable",
        "openbot.agents.hidden",
        "openbot.run.history",
        "openbot.run.waits-at-usage-limit",
        "openbot.run.skips-at-usage-limit",
        "openbot.delivery.interrupted",
        "openbot.delivery.cancelled",
        "winclaw.history",
    ];
    both(announcing(|ready| ready.control.as_mut().unwrap().actions = vec!["advance-clock".into()]))
        .skips(skips)
        .passes()
        .await;
}

#[tokio::test]
async fn no_control_api_and_no_target() {
    let skips = &[
        "openbot.host.follows-agents",
        "openbot.guard.local-scripts",
        "openbot.agents.unavailable",
        "openbot.agents.hidden",
        "openbot.run.history",
        "openbot.run.waits-at-usage-limit",
        "openbot.run.skips-at-usage-limit",
        "openbot.retry.lifetime",
        "openbot.retry.expiry",
        "openbot.delivery.interrupted",
        "openbot.delivery.cancelled",
        "openbot.limit.recovers",
        "openbot.limit.sliding",
        "winclaw.history",
    ];
    both(announcing(|ready| (ready.control, ready.target) = (None, None))).skips(skips).passes().await;
}

#[tokio::test]
async fn no_scripts_and_no_restarts() {
    let report = running(Front::faithful(), Options { scripted: false, disposable: true, ..scripted() }).await;
    let skips = "
        openbot.host.new-port openbot.host.new-token openbot.host.follows-agents openbot.files.removed
        openbot.files.replaced openbot.guard.local-scripts openbot.guard.token-kept-secret openbot.http.method
        openbot.agents.unavailable openbot.agents.hidden openbot.run.event openbot.run.history openbot.run.restart
        openbot.run.waits-at-usage-limit openbot.run.skips-at-usage-limit openbot.wait openbot.message.text
        openbot.message.position openbot.retry.restart openbot.retry.crash openbot.retry.lifetime openbot.retry.expiry
        openbot.queue openbot.delivery.answer openbot.delivery.no-answer openbot.delivery.failed
        openbot.delivery.error openbot.delivery.interrupted openbot.delivery.cancelled openbot.limit.recovers
        openbot.delivery.restart winclaw.conversation.restart
        openbot.limit.sliding openbot.settings.busy openbot.settings.while-working openbot.settings.restart
        openbot.clear.forgets openbot.clear.busy openbot.pending.question openbot.pending.approval
        openbot.pending.takeover openbot.pending.secret openbot.pending.redacted openbot.pending.key-shapes
        openbot.pending.own-only openbot.pending.fresh-ids openbot.pending.restart openbot.answer.resumes
        openbot.answer.expired openbot.answer.secret openbot.approval.resumes openbot.approval.expired
        openbot.approval.once openbot.generated winclaw.request.text winclaw.stream.encoding winclaw.stream.live
        winclaw.stream.separate winclaw.stream.long winclaw.event.content winclaw.event.reasoning winclaw.event.tool
        winclaw.event.error winclaw.event.error-fields winclaw.conversation.memory
        winclaw.conversation.include-history winclaw.history winclaw.cancel.reply winclaw.cancel.stops
        winclaw.cancel.only-named winclaw.cancel.race winclaw.generated";
    assert_passes(&report, &[], &skips.split_whitespace().collect::<Vec<_>>());
}

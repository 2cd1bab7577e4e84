use agentwire_spec::openbot::Effort;

use super::DeliveryStatus::*;
use super::*;

#[test]
fn a_message_caught_mid_turn_is_interrupted_with_its_draft_and_the_queue_goes_on() {
    let mut rig = Rig::new();
    let (caught, queued) = (rig.send("caught"), rig.send("queued"));
    let job = rig.latest();
    rig.apply(|rules| rules.extend_draft(&job, "so ").and(rules.extend_draft(&job, "far"))).unwrap();
    rig.restart();
    assert_eq!((rig.status_of(&caught), rig.status_of(&queued)), (Interrupted, Starting));
    assert_eq!(rig.delivery(&caught).answer.as_deref(), Some("so far"));
}

#[test]
fn a_run_is_sent_again_but_not_for_ever() {
    let mut rig = Rig::new();
    let id = rig.run(WAKE, json!({ "payload": "data" })).delivery_id.unwrap();
    let statuses = [(); 3].map(|()| {
        rig.restart();
        rig.status_of(&id)
    });
    assert_eq!(statuses, [Starting, Starting, Interrupted]);
    assert!(rig.started.iter().all(|(job, _)| job.turn.input.contains("data")));
}

#[test]
fn a_stopping_host_starts_nothing_and_loses_nothing() {
    let mut rig = Rig::new();
    let caught = rig.send("caught");
    rig.say(&rig.latest(), "so far");
    rig.apply(|rules| rules.shut_down()).unwrap();
    let late = rig.send("late");
    rig.end(Ending::Stopped);
    assert_eq!(rig.started.len(), 1);
    rig.restart();
    assert_eq!((rig.delivery(&caught).answer.as_deref(), rig.status_of(&late)), (Some("so far"), Starting));
}

#[test]
fn the_clock_and_usage_limits_last() {
    let mut rig = Rig::new();
    rig.apply(|rules| rules.advance_clock(100 * MINUTE)).unwrap();
    rig.limit_usage();
    rig.restart();
    assert_eq!(rig.state.next_due(rig.wall_time), Some(MINUTE));
}

fn world(agent: &str) -> World {
    World::parse("test.toml", &format!("[[agents]]\nid = 'ada'\n{agent}")).unwrap()
}

#[test]
fn a_change_lasts_until_the_config_changes_that_setting() {
    let mut rig = Rig::of(world("effort = 'low'"));
    rig.change(json!({ "reasoningEffort": "max" })).unwrap();
    rig.apply(|rules| rules.set_local_scripts(ADA, true)).unwrap();
    let mut restart_with = |config| {
        rig.world = world(config);
        rig.restart();
        (rig.state.agents[ADA].settings.effort, rig.state.agents[ADA].local_scripts)
    };
    assert_eq!(restart_with("effort = 'low'\nname = 'Ada'"), (Effort::Max, true));
    assert_eq!(restart_with("effort = 'high'"), (Effort::High, true));
    assert_eq!(restart_with("effort = 'low'\nlocal_scripts = true"), (Effort::Low, true));
    assert_eq!(restart_with("effort = 'low'\nlocal_scripts = false"), (Effort::Low, false));
}

#[test]
fn a_change_to_what_is_no_longer_available_is_dropped() {
    let mut rig = Rig::of(World::conformance());
    rig.change(json!({ "model": "codex-large" })).unwrap();
    rig.world = World::demo();
    rig.restart();
    assert_eq!(rig.state.agents[ADA].settings, rig.world.agents[ADA].settings);
}

#[test]
fn the_work_of_an_agent_that_the_config_lacks_does_not_run_when_it_returns() {
    let mut rig = Rig::new();
    let (_, queued) = (rig.send("caught"), rig.send("queued"));
    for world in [world(""), World::demo()] {
        rig.world = world;
        rig.restart();
    }
    assert_eq!((rig.status_of(&queued), rig.started.len()), (Cancelled, 1));
}

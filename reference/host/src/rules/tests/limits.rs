use super::DeliveryStatus::*;
use super::*;
use crate::rules::hourly_count::HourlyCount;

#[test]
fn each_request_counts_for_exactly_an_hour() {
    let mut hourly_count = HourlyCount::default();
    let spent = [0, 10, 20, HOUR - 1, HOUR, HOUR + 9, HOUR + 10].map(|now| hourly_count.try_add(now, 2));
    assert_eq!(spent, [true, true, false, false, true, false, true]);
}

#[test]
fn a_huge_limit_is_exact_too() {
    let (mut hourly_count, limit) = (HourlyCount::default(), 100_000);
    for start in [0, 2 * HOUR] {
        assert_eq!((start..start + 150_000).filter(|&now| hourly_count.try_add(now, limit)).count(), limit);
    }
}

#[test]
fn a_usage_limit_holds_every_agent_on_the_account_until_it_resets() {
    let mut rig = Rig::new();
    rig.limit_usage();
    rig.try_send(GRACE, "held", "key").unwrap();
    assert_eq!((rig.started.len(), rig.state.next_due(rig.wall_time)), (0, Some(MINUTE)));
    rig.wall_time += MINUTE.as_millis() as i64;
    rig.apply(|_| Ok(())).unwrap();
    assert_eq!((rig.started.len(), rig.state.next_due(rig.wall_time)), (1, None));
}

#[test]
fn another_account_frees_held_work() {
    let mut rig = Rig::new();
    rig.limit_usage();
    let id = rig.send("held");
    assert_eq!(status(rig.apply(|rules| rules.new_chat(ADA))), 409);
    rig.change(json!({ "providerAccountId": rig.world.target(None).spare_account.unwrap().id })).unwrap();
    assert_eq!(rig.status_of(&id), Starting);
}

#[test]
fn a_turn_that_meets_a_limit_keeps_its_place_and_skipping_runs_are_dropped() {
    let mut rig = Rig::new();
    let held = rig.send("held");
    let skipped = rig.run(SKIPPING, json!({})).delivery_id.unwrap();
    let later = rig.send("later");
    rig.end(Ending::Held { resets_in: MINUTE, reason: "out of tokens".into() });
    assert_eq!([&held, &skipped, &later].map(|id| rig.status_of(id)), [Queued, Cancelled, Queued]);
    assert_eq!(rig.delivery(&held).error.as_deref(), Some("out of tokens"));
    assert_eq!(rig.run(SKIPPING, json!({})).delivery_id, None);

    rig.apply(|rules| rules.advance_clock(MINUTE)).unwrap();
    assert_eq!((rig.status_of(&held), rig.delivery(&held).error), (Starting, None));
    assert_eq!(rig.state.agents[ADA].queued, 1);
}

#[test]
fn endless_spans_overflow_nothing() {
    let mut rig = Rig::new();
    assert_eq!(status(rig.apply(|rules| rules.advance_clock(Duration::MAX))), 400);
    rig.apply(|rules| Ok(rules.set_usage_limit(ADA, Duration::MAX)?)).unwrap();
    let id = rig.send("held");
    assert_eq!(rig.status_of(&id), Queued);
}

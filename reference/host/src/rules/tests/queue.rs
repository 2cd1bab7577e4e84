use agentwire_spec::control::Role;
use agentwire_spec::limits::KEY_HOURS;

use super::DeliveryStatus::*;
use super::*;

#[test]
fn positions_count_what_is_still_queued() {
    let mut rig = Rig::new();
    let mut receipts = ["a", "b", "c"].map(|key| rig.try_send(ADA, key, key).unwrap().deliveries.remove(0));
    assert_eq!(receipts.each_ref().map(|receipt| receipt.position), [None, Some(1), Some(2)]);
    rig.apply(|rules| rules.cancel_delivery(ADA, &receipts[1].id)).unwrap();
    receipts[1] = rig.try_send(ADA, "d", "d").unwrap().deliveries.remove(0);
    assert_eq!(receipts[1].position, Some(2));
    assert_eq!(status(rig.apply(|rules| rules.cancel_delivery(ADA, &receipts[0].id))), 409);
    assert_eq!(status(rig.apply(|rules| rules.cancel_delivery(GRACE, &receipts[2].id))), 404);
    rig.end(Ending::Completed);
    assert_eq!(rig.latest().turn.input, "c");
}

#[test]
fn a_stopped_turn_keeps_its_text_and_cannot_touch_the_next() {
    let mut rig = Rig::new();
    let (first, second) = (rig.send("first"), rig.send("second"));
    let stopped = rig.latest();
    rig.say(&stopped, "so far");
    rig.apply(|rules| rules.stop_turn(ADA)).unwrap();
    assert!(!rig.say(&stopped, " and more"));
    rig.apply(|rules| rules.end_turn(&stopped, &Ending::Completed)).unwrap();
    assert_eq!(status(rig.apply(|rules| rules.open_wait(&stopped, "late".into(), None))), 409);
    assert_eq!((rig.status_of(&first), rig.status_of(&second)), (Interrupted, Starting));
    assert_eq!(rig.delivery(&first).answer.as_deref(), Some("so far"));
}

#[test]
fn the_answer_is_the_last_message() {
    let mut rig = Rig::new();
    let id = rig.send("go");
    rig.say(&rig.latest(), "Let me look.");
    rig.started[0].1.begin_answer();
    rig.say(&rig.latest(), "Done.");
    rig.end(Ending::Completed);
    assert_eq!(rig.delivery(&id).answer.as_deref(), Some("Done."));
}

#[test]
fn a_failed_commit_changes_nothing() {
    let mut rig = Rig::new();
    rig.world.hourly_limit = 1;
    let message = typed(json!({ "text": "lost", "clientMessageId": "key" }));
    let failed = rig.apply(|rules| {
        rules.send_message(ADA, &message)?;
        Err::<(), _>(rusqlite::Error::InvalidQuery.into())
    });
    assert_eq!((status(failed), rig.started.len()), (503, 0));
    let id = rig.try_send(ADA, "kept", "key").unwrap().deliveries.remove(0).id;
    let job = rig.latest();
    assert_eq!(job.turn.input, "kept");

    rig.say(&job, "answer");
    rig.store.refuse_writes(true);
    assert_eq!(status(rig.apply(|rules| rules.end_turn(&job, &Ending::Completed))), 503);
    assert_eq!(status(rig.apply(|rules| rules.stop_turn(ADA))), 503);
    rig.store.refuse_writes(false);
    assert_eq!(rig.status_of(&id), Starting);
    assert!(rig.say(&job, ", and more"), "a stop that was not stored has stopped nothing");
    rig.end(Ending::Completed);
    assert_eq!(rig.delivery(&id).answer.as_deref(), Some("answer, and more"));
}

#[test]
fn a_new_chat_ends_the_session_and_the_history_that_engines_see() {
    let mut rig = Rig::new();
    let thread = rig.state.agents[ADA].thread.clone();
    for text in ["one", "two"] {
        rig.send(text);
        let job = rig.latest();
        rig.apply(|rules| rules.save_session(&job, text)).unwrap();
        rig.end(Ending::Completed);
    }
    assert_eq!(rig.latest().turn.session.as_deref(), Some("one"));
    let inputs = |rig: &Rig, bytes| -> Vec<_> {
        rig.store.history(&thread, bytes).unwrap().exchanges.into_iter().map(|exchange| exchange.input).collect()
    };
    assert_eq!((inputs(&rig, 6), inputs(&rig, 5)), (vec!["one".into(), "two".into()], vec!["two".into()]));

    rig.apply(|rules| rules.new_chat(ADA)).unwrap();
    rig.send("three");
    assert_eq!((rig.latest().turn.earlier_turns, &rig.latest().turn.session), (0, &None));
    assert!(inputs(&rig, 100).is_empty());
    let roles: Vec<_> = rig.store.messages(&thread).unwrap().iter().map(|message| message.role).collect();
    assert_eq!(roles, [Role::User, Role::User, Role::Divider, Role::User]);
}

#[test]
fn pruning_spares_open_work_young_history_and_live_keys() {
    let mut rig = Rig::new();
    let first = rig.try_send(ADA, "old", "key").unwrap();
    rig.end(Ending::Completed);
    rig.wall_time += HOUR;
    rig.send("young");
    rig.end(Ending::Completed);
    rig.send("open");
    let mut prune = |age| -> Vec<_> {
        rig.apply(|rules| rules.prune(age)).unwrap();
        rig.store.messages(&rig.state.agents[ADA].thread).unwrap().into_iter().map(|message| message.content).collect()
    };
    assert_eq!(prune(Duration::MAX), ["old", "young", "open"]);
    assert_eq!(prune(MINUTE), ["young", "open"]);
    assert_eq!(prune(Duration::ZERO), ["open"]);

    rig.wall_time += (KEY_HOURS as i64 - 1) * HOUR - 1;
    assert_eq!(rig.try_send(ADA, "retry", "key").unwrap(), first);
    rig.wall_time += 1;
    assert_ne!(rig.try_send(ADA, "new", "key").unwrap(), first);
}

#[test]
fn a_turn_waits_while_its_end_is_being_stored() {
    let mut rig = Rig::new();
    rig.send("go");
    let (job, feed) = rig.started[0].clone();
    let transaction = rig.live.begin_transaction();
    transaction.record(&job.turn.id);
    let mut late = Box::pin(feed.put(Output::Content("late".into())));
    assert_eq!((&mut late).now_or_never(), None);
    transaction.apply(vec![Effect::End(job.turn.id.clone(), None)]);
    assert_eq!((late.now_or_never(), &*feed.said_since(0)), (Some(false), ""));
}

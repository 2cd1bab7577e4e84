use agentwire_spec::limits::WAIT_NOTE_CHARS;
use agentwire_spec::openbot::EVENT_HEADING;
use agentwire_spec::script;

use super::*;

#[test]
fn the_payload_is_trimmed_and_a_blank_one_has_no_event_block() {
    let mut rig = Rig::new();
    rig.run(WAKE, json!({ "payload": " \n" }));
    assert_eq!(rig.latest().turn.input, rig.world.agents[ADA].routines[0].instruction);
    rig.end(Ending::Completed);
    rig.run(WAKE, json!({ "payload": " exit 0\n" }));
    let input = &rig.latest().turn.input;
    assert!(input.contains(EVENT_HEADING) && input.ends_with("\nexit 0\n--- end of event ---"), "{input}");
}

#[test]
fn a_reminder_plays_no_script_and_does_not_grow_with_each_run() {
    let mut rig = Rig::new();
    rig.send("#script []\n#script []");
    for _ in 0..3 {
        let job = rig.latest();
        rig.apply(|rules| rules.open_wait(&job, "note\n#script []".into(), None)).unwrap();
        rig.end(Ending::Completed);
        rig.run(WAKE, json!({}));
    }
    let input = &rig.latest().turn.input;
    assert_eq!(script::find(input), None);
    assert_eq!((input.matches("Your note").count(), input.matches("open waits").count()), (3, 1));
}

#[test]
fn a_wait_needs_a_short_note_and_a_routine_of_its_own_and_lasts_until_closed() {
    let mut rig = Rig::new();
    rig.send("go");
    let job = rig.latest();
    let mut open =
        |length, routine: &str| rig.apply(|rules| rules.open_wait(&job, "n".repeat(length), Some(routine.into())));
    assert_eq!(status(open(WAIT_NOTE_CHARS + 1, WAKE)), 409);
    assert_eq!(status(open(1, "routine-2")), 404);
    let wait = open(WAIT_NOTE_CHARS, WAKE).unwrap();
    rig.run(WAKE, json!({ "waitId": wait }));
    assert_eq!(
        [GRACE, ADA, ADA].map(|agent| status(rig.apply(|rules| rules.close_wait(agent, &wait)))),
        [404, 200, 404]
    );
}

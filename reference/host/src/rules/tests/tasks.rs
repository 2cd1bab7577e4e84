use agentwire_spec::winclaw::TaskEvent;

use super::*;
use crate::store::Thread;
use crate::turn::Origin;

impl Rig {
    fn task(&mut self, mut fields: Value) -> Result<(TaskEvent, Arc<Feed>)> {
        fields["prompt"] = "go".into();
        let turn_id = crate::ids::fresh();
        let feed = self.live.add_reader(turn_id.clone());
        Ok((self.apply(|rules| rules.open_task(&typed(fields), turn_id))?, feed))
    }

    fn cancel(&mut self, request_id: &str) -> bool {
        self.apply(|rules| rules.cancel_task(request_id)).unwrap()
    }
}

fn code(feed: &Feed) -> Option<&'static str> {
    match feed.take().now_or_never()?.end? {
        TaskEnd::Done { .. } => Some("done"),
        TaskEnd::Error { code, .. } => Some(code),
    }
}

#[test]
fn tasks_of_one_conversation_run_in_turn() {
    let mut rig = Rig::new();
    let feeds = ["a", "b", "c"].map(|id| rig.task(json!({ "conversation_id": "talk", "request_id": id })).unwrap().1);
    assert!(rig.cancel("b"));
    assert_eq!(rig.started.len(), 1);
    rig.end(Ending::Completed);
    assert_eq!(feeds.each_ref().map(|feed| code(feed)), [Some("done"), Some("cancelled"), None]);
    assert_eq!((rig.started.len(), rig.latest().turn.earlier_turns), (2, 1));
}

#[test]
fn ids_are_created_kept_or_refused() {
    let mut rig = Rig::new();
    let (first, _) = rig.task(json!({ "conversation_id": "talk", "request_id": "one", "topic_id": "" })).unwrap();
    assert!(!first.topic_id.is_empty());
    assert_eq!(status(rig.task(json!({ "request_id": "one" }))), 409);
    assert_eq!(status(rig.task(json!({ "conversation_id": "talk", "topic_id": "other" }))), 409);
    let (second, _) = rig.task(json!({ "conversation_id": "talk", "request_id": "" })).unwrap();
    assert_eq!((second.topic_id, second.request_id.is_empty()), (first.topic_id, false));
    assert_eq!(rig.store.conversations().unwrap().len(), 1);
}

#[test]
fn rag_knows_its_knowledge_bases() {
    let mut rig = Rig::new();
    rig.task(json!({ "engine": "rag" })).unwrap();
    let Origin::Task(options) = &rig.latest().turn.origin else { panic!("a task") };
    assert_eq!(options.knowledge.as_deref(), Some("handbook"));
    let refusal = rig.task(json!({ "engine": "rag", "config_id": "other" })).err().unwrap();
    assert!(refusal.to_string().contains("handbook"));
}

#[test]
fn a_cancel_and_an_end_that_race_leave_one_entry_that_agrees_with_the_stream() {
    for cancel_first in [true, false] {
        let mut rig = Rig::new();
        let (task, feed) = rig.task(json!({})).unwrap();
        rig.say(&rig.latest(), "so far");
        assert_eq!(cancel_first && rig.cancel(&task.request_id), cancel_first);
        rig.end(Ending::Completed);
        assert!(!rig.cancel(&task.request_id));
        assert_eq!(code(&feed), Some(if cancel_first { "cancelled" } else { "done" }));
        let [_, reply] = &rig.store.messages(&Thread::of_conversation(&task.conversation_id)).unwrap()[..] else {
            panic!("two messages")
        };
        assert_eq!((&*reply.content, reply.metadata.contains_key("status")), ("so far", cancel_first));
    }
}

#[test]
fn a_reader_that_leaves_late_spares_the_next_task_with_its_id() {
    let mut rig = Rig::new();
    rig.task(json!({ "request_id": "again" })).unwrap();
    let old = rig.latest().turn.id.clone();
    rig.end(Ending::Completed);
    let (_, new) = rig.task(json!({ "request_id": "again" })).unwrap();
    rig.apply(|rules| rules.abandon_task(&old)).unwrap();
    assert_eq!(code(&new), None);
}

#[test]
fn pruning_removes_a_conversation_once_it_is_empty() {
    let mut rig = Rig::new();
    rig.task(json!({ "conversation_id": "over" })).unwrap();
    rig.end(Ending::Completed);
    rig.task(json!({ "conversation_id": "open" })).unwrap();
    rig.apply(|rules| rules.prune(Duration::ZERO)).unwrap();
    assert_eq!(rig.store.conversations().unwrap().iter().map(|talk| &talk.id).collect::<Vec<_>>(), ["open"]);
    rig.task(json!({ "conversation_id": "over" })).unwrap();
    assert_eq!(rig.latest().turn.earlier_turns, 0);
}

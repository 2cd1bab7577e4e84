//! Holds what a host has kept against what its clients were told.

use std::collections::HashMap;

use agentwire_spec::control::{Action, AgentHistory, Conversation, ConversationHistory, Message, Role};
use agentwire_spec::openbot::DeliveryStatus;
use agentwire_spec::winclaw::Event;

use crate::bounded;
use crate::host::Door;
use crate::ledger::{AGENTS, Entry, Seen};

/// Retries each message, and sees each delivery to its end.
pub async fn settle(door: &Door, entries: &mut [Entry]) {
    for entry in entries {
        if matches!(entry.seen, Seen::Message(_)) {
            bounded(entry.send(door)).await.unwrap();
        }
        bounded(entry.follow(door)).await.expect("what was accepted is not lost");
    }
}

/// Settles `entries`, which must be all that was ever sent, and compares them with the histories.
pub async fn audit(door: &Door, entries: &mut [Entry]) {
    settle(door, entries).await;
    let mut turns = turns(door).await;
    for entry in entries {
        let turn = turns.remove(&entry.input);
        let accepted = match &entry.seen {
            Seen::Message(receipt) => receipt.as_ref().map(|receipt| &receipt.message_id),
            Seen::Run(receipt) => receipt.as_ref().map(|receipt| &receipt.run_id),
            Seen::Task { ids, .. } => ids.as_ref().map(|ids| &ids.user_message_id),
        };
        if accepted.is_some() {
            assert_eq!(turn.as_ref().map(|[input, _]| &input.id), accepted, "the history lacks {}", entry.tag);
        }
        if let Some([_, reply]) = turn {
            check_reply(entry, &reply);
        }
    }
    assert!(turns.is_empty(), "the history has what no one sent: {turns:?}");
}

fn check_reply(entry: &Entry, reply: &Message) {
    let error = reply.metadata.get("error").and_then(|error| error.as_str());
    // A turn that ends badly before it has said anything has the reason in place of its answer.
    let said = if error == Some(&reply.content) { "" } else { &reply.content };
    assert!(said == entry.tag || error.is_some() && entry.tag.starts_with(said), "{} got {reply:?}", entry.tag);
    if let Some(ending) = &entry.ending {
        let status = if error.is_some() { DeliveryStatus::Interrupted } else { DeliveryStatus::Completed };
        let seen = (ending.status, ending.answer.as_deref().unwrap_or_default(), ending.error.as_deref());
        assert_eq!(seen, (status, said, error));
    }
    if let Seen::Task { text, last: Some(last), .. } = &entry.seen {
        assert_eq!(text, said);
        match &**last {
            Event::Done(done) => assert_eq!((&done.assistant_message_id, error), (&reply.id, None)),
            _ => assert!(error.is_some(), "{last:?} is in the history as {reply:?}"),
        }
    }
}

/// Each input of the histories with its reply, by its script. It fails if one is there twice, or has not ended.
async fn turns(door: &Door) -> HashMap<String, [Message; 2]> {
    let mut messages = Vec::new();
    for (agent, _) in AGENTS {
        // A run whose receipt was lost has no one to follow it.
        let history = bounded(async {
            loop {
                let history: AgentHistory = door.perform(Action::AgentHistory { agent: agent.into() }).await;
                if history.runs.iter().all(|run| run.status.has_ended()) {
                    break history;
                }
                crate::poll_pause().await;
            }
        });
        messages.extend(history.await.messages);
    }
    for Conversation { id, .. } in door.perform::<Vec<_>>(Action::Conversations).await {
        let history: ConversationHistory = door.perform(Action::ConversationHistory { conversation: id }).await;
        messages.extend(history.messages);
    }
    let mut turns = HashMap::new();
    for turn in messages.chunks(2) {
        assert!(turn.iter().map(|message| message.role).eq([Role::User, Role::Assistant]), "not ended: {turn:?}");
        let script = turn[0].content.lines().find(|line| line.starts_with(agentwire_spec::script::PREFIX)).unwrap();
        let earlier = turns.insert(script.into(), [turn[0].clone(), turn[1].clone()]);
        assert_eq!(earlier, None, "one request has two turns");
    }
    turns
}

//! Clients that note all that they ask of a host and all that it tells them.

use agentwire_clients::Error;
use agentwire_spec::NonBlank;
use agentwire_spec::openbot::routes::{RunRoutine, SendMessage};
use agentwire_spec::openbot::{Delivery, MessageReceipt, MessageRequest, Payload, RetryKey, RunReceipt, RunRequest};
use agentwire_spec::script::{self, Step};
use agentwire_spec::winclaw::{Event, TaskEvent, TaskRequest};
use fastrand::Rng;

use crate::host::Door;

/// Agents of the demo world, each with one of its routines.
pub const AGENTS: [(&str, &str); 2] = [("agent-1", "routine-1"), ("agent-2", "routine-2")];

/// One piece of work. Its script says its tag in two halves, so no other has the same input or answer.
pub struct Entry {
    pub tag: String,
    pub input: String,
    pub agent: &'static str,
    routine: &'static str,
    pub seen: Seen,
    /// The delivery, once a client has seen it ended.
    pub ending: Option<Delivery>,
}

/// What the host has said of it. With no receipt or ids, it may or may not have been accepted.
pub enum Seen {
    Message(Option<MessageReceipt>),
    Run(Option<RunReceipt>),
    Task { ids: Option<TaskEvent>, text: String, last: Option<Box<Event>>, is_to_cancel: bool },
}

impl Entry {
    pub fn new(rng: &mut Rng, seen: Seen) -> Self {
        let tag = format!("{:032x}", rng.u128(..));
        // Now and then a turn lasts long enough for its text so far to be saved.
        let pause = if rng.u8(..20) == 0 { 250 } else { rng.u64(..5) };
        let input = script::line(&[Step::Say(tag[..16].into()), Step::Sleep(pause), Step::Say(tag[16..].into())]);
        let (agent, routine) = rng.choice(AGENTS).unwrap();
        Self { tag, input, agent, routine, seen, ending: None }
    }

    pub fn message(rng: &mut Rng) -> Self {
        Self::new(rng, Seen::Message(None))
    }

    pub fn run(rng: &mut Rng) -> Self {
        Self::new(rng, Seen::Run(None))
    }

    pub fn task(rng: &mut Rng) -> Self {
        let is_to_cancel = rng.u8(..4) == 0;
        Self::new(rng, Seen::Task { ids: None, text: String::new(), last: None, is_to_cancel })
    }

    /// Sends it. For a message that has been sent before, this is a retry under the same key.
    pub async fn send(&mut self, door: &Door) -> Result<(), Error> {
        let input = self.input.clone();
        match &mut self.seen {
            Seen::Message(first) => {
                let request = MessageRequest { text: NonBlank(input), client_message_id: RetryKey(self.tag.clone()) };
                let receipt = door.openbot.call::<SendMessage>(&[self.agent], &request).await?.value;
                assert_eq!(*first.get_or_insert_with(|| receipt.clone()), receipt, "one key has two receipts");
            }
            Seen::Run(receipt) => {
                let request = RunRequest { payload: Some(Payload(input)), wait_id: None };
                *receipt = Some(door.openbot.call::<RunRoutine>(&[self.agent, self.routine], &request).await?.value);
            }
            Seen::Task { ids, text, last, is_to_cancel } => {
                let mut task = door.winclaw.start(&TaskRequest::new(input)).await?;
                while let Some(event) = task.next_event().await? {
                    (*ids, *text) = (task.ids().cloned(), task.text().into());
                    if event.is_terminal() {
                        *last = Some(Box::new(event));
                    } else if *is_to_cancel && matches!(event, Event::Content(_)) {
                        door.winclaw.cancel(&task.ids().unwrap().request_id).await?;
                    }
                }
            }
        }
        Ok(())
    }

    pub fn delivery_id(&self) -> Option<&str> {
        match &self.seen {
            Seen::Message(receipt) => Some(&receipt.as_ref()?.deliveries[0].id),
            Seen::Run(receipt) => receipt.as_ref()?.delivery_id.as_deref(),
            Seen::Task { .. } => None,
        }
    }

    /// Waits for the end of its delivery, if it has one.
    pub async fn follow(&mut self, door: &Door) -> Result<(), Error> {
        if let Some(id) = self.delivery_id() {
            let ending = door.ended(self.agent, id).await?;
            assert_eq!(*self.ending.get_or_insert_with(|| ending.clone()), ending, "a delivery has two endings");
        }
        Ok(())
    }
}

//! Messages, their retry keys, and new chats.

use agentwire_spec::Refusal;
use agentwire_spec::openbot::{DeliveryReceipt, DeliveryStatus, MessageReceipt, MessageRequest};
use agentwire_spec::requirements::openbot::{clear, message};
use hyper::StatusCode;

use super::{Result, Rules, conflict};
use crate::store::{End, Kind, NewDelivery};

impl Rules<'_> {
    pub fn send_message(&mut self, agent: usize, request: &MessageRequest) -> Result<MessageReceipt> {
        self.admit(agent)?;
        let (agent_id, key) = (&self.world.agents[agent].id, &request.client_message_id.0);
        if let Some(first) = self.store.receipt(agent_id, key, self.key_expiry_cutoff())? {
            return Ok(first);
        }
        let accepted = self.enqueue(agent, &NewDelivery { input: &request.text.0, ..NewDelivery::default() })?;
        // This message is last in the queue, so it has started if and only if the queue is now empty.
        let (status, position) = match self.state.agents[agent].queued {
            0 => (DeliveryStatus::Starting, None),
            queued => (DeliveryStatus::Queued, Some(queued.into())),
        };
        let delivery = DeliveryReceipt { id: accepted.id, recipient_agent_id: agent_id.clone(), status, position };
        let receipt = MessageReceipt { message_id: accepted.message_id, deliveries: vec![delivery] };
        self.store.save_receipt(agent_id, key, self.now, &receipt)?;
        Ok(receipt)
    }

    /// Sends a message as a person, and returns the id of the delivery. The hourly limit does not apply to people.
    pub fn send_in_app(&mut self, agent: usize, text: &str) -> Result<String> {
        if text.trim().is_empty() {
            return Err(Refusal::new(StatusCode::BAD_REQUEST, message::FIELDS, "The text must not be blank.").into());
        }
        self.check_available(agent)?;
        Ok(self.enqueue(agent, &NewDelivery { input: text, ..NewDelivery::default() })?.id)
    }

    pub fn new_chat(&mut self, agent: usize) -> Result {
        let state = &self.state.agents[agent];
        if state.turn.is_some() || state.queued > 0 {
            return Err(conflict(clear::BUSY, "The agent is working or has work queued. Try again when it is idle."));
        }
        let divider =
            self.store.enqueue(&state.thread, &NewDelivery { kind: Kind::Divider, ..NewDelivery::default() })?;
        self.store
            .end(divider.seq, &End { status: DeliveryStatus::Completed, error: None, answer: "", at: self.now })?;
        Ok(self.store.forget(&state.thread)?)
    }
}

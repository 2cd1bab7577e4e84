//! The calls that outlast a restart of the host: sending a message, and waiting for a delivery.

use std::time::Duration;

use agentwire_spec::openbot::routes::{ListPending, ReadDelivery, SendMessage};
use agentwire_spec::openbot::{Delivery, MessageReceipt, MessageRequest, Pending};
use reqwest::StatusCode;
use tokio::time::{Instant, sleep, timeout};

use super::{OpenBot, is_stale};
use crate::{Error, Reply};

const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// The least time that a request is given, however soon the wait ends.
pub const LAST_LOOK: Duration = Duration::from_secs(2);
/// The pause before each resend. They are few, since each may spend the agent's hourly limit.
const RESEND_PAUSES: [Duration; 3] = [Duration::from_millis(50), Duration::from_millis(250), Duration::from_secs(1)];

/// How a wait ended.
#[derive(Clone, Debug)]
pub enum Waited {
    /// The delivery is over, for good or ill.
    Ended(Reply<Delivery>),
    /// Its turn, or one that it is queued behind, needs a person.
    NeedsPerson(Reply<Delivery>, Reply<Pending>),
    /// The time is up and the work goes on. This is the last state that was read.
    TimedOut(Option<Reply<Delivery>>),
}

impl OpenBot {
    /// Sends a message, and sends it again under the same key if the reply is lost or the host is away, for `patience`.
    ///
    /// After [`Error::NoReply`] the message may be queued. After a refusal, or an error that sent nothing, it is not.
    pub async fn send(
        &self,
        agent_id: &str,
        message: &MessageRequest,
        patience: Duration,
    ) -> Result<Reply<MessageReceipt>, Error> {
        let pace = Pace::new(patience);
        let mut pauses = RESEND_PAUSES.into_iter();
        let mut any_lost = false;
        loop {
            let sent = timeout(pace.left().max(LAST_LOOK), self.call::<SendMessage>(&[agent_id], message)).await;
            let error = match sent.unwrap_or_else(|_| Err(Error::NoReply("the time is up".into()))) {
                Ok(receipt) => return Ok(receipt),
                Err(error) => error,
            };
            let pause = if is_stale(&error) { Some(pace.pause()) } else { pauses.next().filter(|_| may_pass(&error)) };
            match (pause.filter(|_| !pace.left().is_zero()), error) {
                (Some(pause), error) => {
                    any_lost |= matches!(error, Error::NoReply(_));
                    sleep(pause.min(pace.left())).await;
                }
                (None, error @ Error::NoReply(_)) => return Err(error),
                (None, error) if any_lost => return Err(Error::NoReply(format!("on the next try, {error}"))),
                (None, error) => return Err(error),
            }
        }
    }

    /// Waits until a delivery ends or needs a person. A host that is away is an error only if it still is at the end.
    pub async fn wait(&self, agent_id: &str, delivery_id: &str, patience: Duration) -> Result<Waited, Error> {
        let pace = Pace::new(patience);
        let mut last = None;
        loop {
            let away = match timeout(pace.left().max(LAST_LOOK), self.look(agent_id, delivery_id)).await {
                Ok(Ok(Waited::TimedOut(delivery))) => {
                    last = delivery;
                    None
                }
                Ok(Err(error)) if may_pass(&error) => Some(error),
                Ok(result) => return result,
                Err(_) => None,
            };
            if pace.left().is_zero() {
                return away.map_or(Ok(Waited::TimedOut(last)), Err);
            }
            sleep(pace.pause().min(pace.left())).await;
        }
    }

    /// How the wait would end if it ended now.
    async fn look(&self, agent_id: &str, delivery_id: &str) -> Result<Waited, Error> {
        let ids = [agent_id, delivery_id];
        let delivery = self.call::<ReadDelivery>(&ids, &()).await?;
        if delivery.status.has_ended() {
            return Ok(Waited::Ended(delivery));
        }
        match self.call::<ListPending>(&[agent_id], &()).await {
            Ok(pending) if !pending.is_empty() => {
                // If the delivery has ended in the meantime, it is a later turn that asks.
                let delivery = self.call::<ReadDelivery>(&ids, &()).await?;
                Ok(if delivery.status.has_ended() {
                    Waited::Ended(delivery)
                } else {
                    Waited::NeedsPerson(delivery, pending)
                })
            }
            // Whatever is wrong with the host or the agent, the next read of the delivery shows it.
            _ => Ok(Waited::TimedOut(Some(delivery))),
        }
    }
}

/// Whether a host that stops or starts gives this error.
fn may_pass(error: &Error) -> bool {
    is_stale(error) || matches!(error, Error::NoReply(_)) || error.status() == Some(StatusCode::SERVICE_UNAVAILABLE)
}

struct Pace {
    start: Instant,
    patience: Duration,
}

impl Pace {
    fn new(patience: Duration) -> Self {
        Self { start: Instant::now(), patience }
    }

    fn left(&self) -> Duration {
        self.patience.saturating_sub(self.start.elapsed())
    }

    /// A fifth of the time so far: a short turn is seen at once, and a long one costs the host little.
    fn pause(&self) -> Duration {
        (self.start.elapsed() / 5).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
    }
}

//! The calls that keep trying while the host restarts: sending a message, and waiting for a delivery.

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
pub const SHORTEST_TIMEOUT: Duration = Duration::from_secs(2);
/// The pause before each resend. They are few, since each may spend the agent's hourly limit.
const RESEND_PAUSES: [Duration; 3] = [Duration::from_millis(50), Duration::from_millis(250), Duration::from_secs(1)];

/// How a wait ended.
#[derive(Clone, Debug)]
pub enum Waited {
    /// The delivery has ended, with or without success.
    Ended(Reply<Delivery>),
    /// Its turn, or one that it is queued behind, needs a person.
    NeedsPerson(Reply<Delivery>, Reply<Pending>),
    /// The time is up and the work goes on. This is the last state that was read.
    TimedOut(Option<Reply<Delivery>>),
}

impl OpenBot {
    /// Sends a message, and repeats it under the same key if the reply is lost or the host is down, up to `time_limit`.
    ///
    /// After [`Error::NoReply`] the message may be queued. After a refusal, or an error that sent nothing, it is not.
    pub async fn send(
        &self,
        agent_id: &str,
        message: &MessageRequest,
        time_limit: Duration,
    ) -> Result<Reply<MessageReceipt>, Error> {
        let timer = Timer::new(time_limit);
        let mut pauses = RESEND_PAUSES.into_iter();
        let mut any_lost = false;
        loop {
            let sent =
                timeout(timer.left().max(SHORTEST_TIMEOUT), self.call::<SendMessage>(&[agent_id], message)).await;
            let error = match sent.unwrap_or_else(|_| Err(Error::NoReply("the time is up".into()))) {
                Ok(receipt) => return Ok(receipt),
                Err(error) => error,
            };
            let pause =
                if is_stale(&error) { Some(timer.pause()) } else { pauses.next().filter(|_| is_temporary(&error)) };
            match (pause.filter(|_| !timer.left().is_zero()), error) {
                (Some(pause), error) => {
                    any_lost |= matches!(error, Error::NoReply(_));
                    sleep(pause.min(timer.left())).await;
                }
                (None, error @ Error::NoReply(_)) => return Err(error),
                (None, error) if any_lost => return Err(Error::NoReply(format!("on the next try, {error}"))),
                (None, error) => return Err(error),
            }
        }
    }

    /// Waits until a delivery ends or needs a person. A host that is down is an error only if it stays down.
    pub async fn wait(&self, agent_id: &str, delivery_id: &str, time_limit: Duration) -> Result<Waited, Error> {
        let timer = Timer::new(time_limit);
        let mut last = None;
        loop {
            let outage = match timeout(timer.left().max(SHORTEST_TIMEOUT), self.poll(agent_id, delivery_id)).await {
                Ok(Ok(Waited::TimedOut(delivery))) => {
                    last = delivery;
                    None
                }
                Ok(Err(error)) if is_temporary(&error) => Some(error),
                Ok(result) => return result,
                Err(_) => None,
            };
            if timer.left().is_zero() {
                return outage.map_or(Ok(Waited::TimedOut(last)), Err);
            }
            sleep(timer.pause().min(timer.left())).await;
        }
    }

    /// Reads the delivery once. `TimedOut` means that the work goes on.
    async fn poll(&self, agent_id: &str, delivery_id: &str) -> Result<Waited, Error> {
        let ids = [agent_id, delivery_id];
        let delivery = self.call::<ReadDelivery>(&ids, &()).await?;
        if delivery.status.has_ended() {
            return Ok(Waited::Ended(delivery));
        }
        match self.call::<ListPending>(&[agent_id], &()).await {
            Ok(pending) if !pending.is_empty() => {
                // If the delivery has ended in the meantime, the pending request belongs to a later turn.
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
fn is_temporary(error: &Error) -> bool {
    is_stale(error) || matches!(error, Error::NoReply(_)) || error.status() == Some(StatusCode::SERVICE_UNAVAILABLE)
}

struct Timer {
    start: Instant,
    time_limit: Duration,
}

impl Timer {
    fn new(time_limit: Duration) -> Self {
        Self { start: Instant::now(), time_limit }
    }

    fn left(&self) -> Duration {
        self.time_limit.saturating_sub(self.start.elapsed())
    }

    /// A fifth of the time so far. So the end of a short turn is seen soon, and a long turn causes few requests.
    fn pause(&self) -> Duration {
        (self.start.elapsed() / 5).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
    }
}

//! The commands that give an agent work, and follow it.

use std::time::{Duration, Instant};

use agentwire_spec::limits::{BODY_BYTES, PAYLOAD_CHARS};
use agentwire_spec::openbot::routes::{ReadDelivery, RunRoutine, SendMessage};
use agentwire_spec::openbot::{Delivery, DeliveryStatus, MessageRequest, Payload, RetryKey, RunRequest, WaitId};
use agentwire_spec::{NonBlank, characters};

use super::agents::{Chosen, pick};
use super::args::{PROGRAM, Wait};
use super::outcome::{Exit, Failure, Outcome};
use crate::openbot::SHORTEST_TIMEOUT;
use crate::terminal::{text_of, visible};
use crate::{Error, Reply, Waited, http};

/// How long a `run` that does not wait for the turn keeps trying to send its message.
const SEND_TIMEOUT: Duration = Duration::from_secs(10);

pub async fn run(agent: &str, task: String, key: Option<RetryKey>, wait: Wait) -> Result<Outcome, Failure> {
    let message = message(task, key)?;
    let (chosen, wait) = find(agent, wait).await?;
    let start = Instant::now();
    let time_limit = if wait.wanted { wait.timeout } else { wait.timeout.min(SEND_TIMEOUT) };
    let receipt = chosen.host.send(&chosen.agent.id, &message, time_limit).await.map_err(|error| match error {
        Error::NoReply(_) => Failure::from(error)
            .with_advice(format!("The message may be queued: send it again with --id {}", message.client_message_id.0)),
        error => error.into(),
    })?;
    let own = receipt.deliveries.iter().find(|delivery| delivery.recipient_agent_id == chosen.agent.id);
    let delivery = own.ok_or(Error::Malformed("the receipt holds no delivery to the agent".into()))?;
    let sent = chosen
        .outcome(format!("Sent to {} as delivery {}", chosen.name(), visible(&delivery.id)))
        .with("messageId", &*receipt.message_id)
        .with("deliveryId", &*delivery.id)
        .with("status", delivery.status.as_str());
    if wait.wanted {
        follow(&chosen, &delivery.id, wait.timeout.saturating_sub(start.elapsed()), sent).await
    } else {
        Ok(sent)
    }
}

fn message(task: String, key: Option<RetryKey>) -> Result<MessageRequest, Failure> {
    let text = text_of(task, BODY_BYTES)?;
    if text.trim().is_empty() {
        return Err(Failure::new(Exit::Usage, "the task is blank"));
    }
    let size = text.len();
    let client_message_id = key.unwrap_or_else(|| RetryKey(uuid::Uuid::new_v4().to_string()));
    let message = MessageRequest { text: NonBlank(text), client_message_id };
    match http::encode::<SendMessage>(&message) {
        Ok(_) => Ok(message),
        Err(error) => Err(Failure::new(Exit::Failed, format!("the task has {size} bytes, so {error}"))),
    }
}

pub async fn status(agent: &str, delivery_id: &str, wait: Wait) -> Result<Outcome, Failure> {
    let (chosen, wait) = find(agent, wait).await?;
    if wait.wanted {
        return follow(&chosen, delivery_id, wait.timeout, chosen.outcome("")).await;
    }
    let delivery = chosen.host.call::<ReadDelivery>(&[&chosen.agent.id, delivery_id], &()).await?;
    Ok(report(chosen.outcome(delivery.status.as_str()), &delivery))
}

pub async fn run_routine(
    agent: &str,
    routine: &str,
    payload: Option<String>,
    wait_id: Option<WaitId>,
    wait: Wait,
) -> Result<Outcome, Failure> {
    let payload = payload.map(|payload| text_of(payload, BODY_BYTES)).transpose()?;
    if let Some(length) = payload.as_deref().map(characters).filter(|&length| length > PAYLOAD_CHARS) {
        let message = format!("the payload has {length} characters; the limit is {PAYLOAD_CHARS}");
        return Err(Failure::new(Exit::Failed, message));
    }
    let (chosen, wait) = find(agent, wait).await?;
    let routines: Vec<_> = chosen.agent.routines.iter().map(|routine| (&*routine.id, &*routine.name)).collect();
    let (routine_id, _) = routines[pick(routine, &format!("routine of {}", chosen.name()), &routines, Exit::Failed)?];
    let request = RunRequest { payload: payload.map(Payload), wait_id };
    let receipt = chosen.host.call::<RunRoutine>(&[&chosen.agent.id, routine_id], &request).await;
    let receipt = receipt.map_err(|error| match error {
        Error::NoReply(_) => {
            Failure::from(error).with_advice("The run may be queued, and a second try could start it twice")
        }
        error => error.into(),
    })?;
    let queued = chosen.outcome("").with_all(&receipt.json);
    match &receipt.delivery_id {
        None => Ok(queued.ending(Exit::Failed, "The run was dropped: the routine skips runs at a usage limit.")),
        Some(delivery_id) if wait.wanted => follow(&chosen, delivery_id, wait.timeout, queued).await,
        Some(delivery_id) => {
            Ok(queued.with_text(format!("Queued for {} as delivery {}", chosen.name(), visible(delivery_id))))
        }
    }
}

/// Finds the agent within the wait's timeout, in case the host hangs. Also returns the time that is left.
async fn find(agent: &str, wait: Wait) -> Result<(Chosen, Wait), Failure> {
    let start = Instant::now();
    let found = tokio::time::timeout(wait.timeout.max(SHORTEST_TIMEOUT), Chosen::find(agent)).await;
    let chosen = found.map_err(|_| Error::NoReply("the time is up".into()))??;
    Ok((chosen, Wait { timeout: wait.timeout.saturating_sub(start.elapsed()), ..wait }))
}

/// Waits for a delivery, and adds what became of it to `outcome`.
async fn follow(chosen: &Chosen, delivery_id: &str, timeout: Duration, outcome: Outcome) -> Result<Outcome, Failure> {
    let Chosen { host, agent, .. } = chosen;
    let resume = format!("`{PROGRAM} status {} {delivery_id} --wait`", agent.id);
    let waited = host.wait(&agent.id, delivery_id, timeout).await.map_err(|error| match error {
        Error::NotRunning { .. } | Error::NoReply(_) => {
            Failure::from(error).with_advice(format!("Follow it up with {resume}"))
        }
        error => error.into(),
    })?;
    Ok(match waited {
        // A script takes standard output for the answer, so a turn that gave none prints nothing.
        Waited::Ended(delivery) => report(outcome.with_text(""), &delivery),
        Waited::NeedsPerson(delivery, pending) => {
            let sentence =
                format!("{} needs a person: see `{PROGRAM} pending {}`, then {resume}.", agent.name, agent.id);
            let outcome = outcome.with_all(&delivery.json).with("state", "needs-person").with("pending", pending.json);
            outcome.ending(Exit::NeedsPerson, &sentence)
        }
        Waited::TimedOut(delivery) => outcome
            .with_all(&delivery.map(|delivery| delivery.json).unwrap_or_default())
            .with("state", "timed-out")
            .ending(Exit::TimedOut, &format!("The wait timed out and the work goes on: follow it with {resume}.")),
    })
}

/// Adds a delivery to `outcome`. Its answer or its failure, if it has one, replaces the text.
fn report(outcome: Outcome, delivery: &Reply<Delivery>) -> Outcome {
    let outcome = outcome.with_all(&delivery.json);
    match (delivery.status, &delivery.answer) {
        (status, _) if status.has_ended() && status != DeliveryStatus::Completed => {
            let cause = delivery.error.as_ref().map_or(".".to_owned(), |error| format!(": {error}"));
            outcome.ending(Exit::Failed, &format!("Delivery {} ended as {status}{cause}", delivery.id))
        }
        (_, Some(answer)) => outcome.with_text(answer),
        (_, None) => outcome,
    }
}

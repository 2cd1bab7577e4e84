//! Messages, retry keys, the queue and deliveries.

use agentwire_spec::requirements::openbot::*;

use crate::kit::*;

const KEY: &str = "clientMessageId";

/// Stores a valid key as `rekey` makes it.
fn rekeying(rekey: fn(&Call, &str) -> String) -> Front {
    Front::editing_calls(move |call| {
        let key = call.json()[KEY].as_str().unwrap_or_default().to_owned();
        if call.is::<SendMessage>()
            && call.body.len() <= BODY_BYTES
            && !key.trim().is_empty()
            && key.chars().count() <= KEY_CHARS
        {
            *call = call.with_field(KEY, digest(&rekey(call, &key)));
        }
    })
}

fn digest(text: &str) -> String {
    std::hash::BuildHasher::hash_one(&std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new(), text)
        .to_string()
}

fn count(call: &Call, what: &str) -> u64 {
    call.state.memory(what, |count| {
        *count = (count.as_u64().unwrap_or(0) + 1).into();
        count.as_u64().unwrap_or(0)
    })
}

fn reading(edit: fn(&Call, &mut Value)) -> Front {
    replying::<ReadDelivery>(edit)
}

fn restate(delivery: &mut Value, from: &str, to: &str) {
    if delivery["status"] == from {
        delivery["status"] = to.into();
    }
}

pub fn faults() -> Vec<Fault> {
    [messages(), retries(), queue(), deliveries()].concat().concat()
}

fn messages() -> Vec<Vec<Fault>> {
    vec![
        fault("accepts a message with 200", &[message::RECEIPT], restatus::<SendMessage>(202, 200)),
        fault(
            "leaves out a null position",
            &[message::RECEIPT],
            replying::<SendMessage>(|_, receipt| {
                each(&mut receipt["deliveries"], |delivery| {
                    delivery.as_object_mut().expect("an object").retain(|_, value| !value.is_null())
                });
            }),
        ),
        fault(
            "names no real recipient",
            &[message::RECEIPT],
            replying::<SendMessage>(|_, receipt| receipt["deliveries"][0]["recipientAgentId"] = "agent".into()),
        ),
        lax("a message with no key", &[message::FIELDS], |call| {
            (call.is::<SendMessage>() && call.json().get(KEY).is_none())
                .then(|| call.with_field(KEY, count(call, "keys").to_string()))
        }),
        lax("a key that is too long", &[message::KEY_LENGTH], |call| {
            let key = call.json()[KEY].as_str()?.to_owned();
            (key.len() > KEY_CHARS).then(|| call.with_field(KEY, digest(&key)))
        }),
        fault(
            "counts a key in bytes",
            &[message::KEY_LENGTH],
            refusing(400, |call| call.json()[KEY].as_str().is_some_and(|key| key.len() > KEY_CHARS)),
        ),
        fault(
            "cuts a message to the length of a payload",
            &[message::TEXT],
            retexting::<SendMessage>("text", |_, text| {
                if text.contains("echo") { text.chars().take(PAYLOAD_CHARS).collect() } else { text.into() }
            }),
        ),
        fault(
            "drops one script from the text",
            &[message::TEXT],
            retexting::<SendMessage>("text", |_, text| text.replace(|c| ('가'..='힣').contains(&c), "?")),
        ),
    ]
}

fn retries() -> Vec<Vec<Fault>> {
    vec![
        fault(
            "has no retry keys",
            &[retry::SAME_RECEIPT],
            rekeying(|call, key| format!("{key}{}", count(call, "keys"))),
        ),
        fault(
            "makes the text part of the key",
            &[retry::SAME_RECEIPT],
            rekeying(|call, key| format!("{key}{}", call.json()["text"])),
        ),
        fault(
            "returns the receipt and runs again",
            &[retry::SAME_RECEIPT],
            Front::serving(async |call| {
                let reply = call.forward().await;
                if call.is::<SendMessage>()
                    && reply.is_success()
                    && count(&call, &reply.json()["messageId"].to_string()) == 2
                {
                    let run = call.to::<RunRoutine>(&call.id(0), &routine("wake", &call.id(0)));
                    run.with_json(&json!({})).forward().await;
                }
                reply
            }),
        ),
        fault(
            "stores a key only after the message",
            &[retry::RACE],
            Front::serving(async |call| {
                let name = format!("{}{}", call.path, call.json()[KEY]);
                let is_under_way = call.is::<SendMessage>() && call.state.recall(&name) == "under way";
                if is_under_way {
                    return call.with_field(KEY, count(&call, "keys").to_string()).forward().await;
                }
                call.state
                    .memory(&name, |state| *state = if state.is_null() { "under way".into() } else { state.take() });
                let reply = call.forward().await;
                call.state.remember(&name, "stored");
                reply
            }),
        ),
        fault(
            "shares keys between agents",
            &[retry::PER_AGENT],
            Front::editing_replies(|call, reply| {
                if call.is::<SendMessage>()
                    && reply.is_success()
                    && call.json()[KEY].as_str().is_some_and(|key| key.starts_with('m'))
                {
                    let first = call.state.recall(&call.json()[KEY].to_string());
                    match first["deliveries"][0]["recipientAgentId"].as_str() {
                        Some(owner) if owner != call.id(0) => *reply = Reply::new(reply.status, &first),
                        _ => drop(call.state.remember(&call.json()[KEY].to_string(), reply.json())),
                    }
                }
            }),
        ),
        fault("ignores the case of a key", &[retry::NEW_KEY], rekeying(|_, key| key.to_lowercase())),
        fault(
            "keeps the start of a key",
            &[retry::NEW_KEY],
            rekeying(|_, key| key.chars().take(KEY_CHARS - 1).collect()),
        ),
        fault(
            "forgets keys in a restart",
            &[retry::RESTART],
            rekeying(|call, key| format!("{key}{}", call.state.site().token)),
        ),
        fault(
            "forgets keys after twelve hours",
            &[retry::LIFETIME],
            Front::editing_calls(|call| {
                if call.json()["by"].as_u64().is_some_and(|millis| millis > 12 * 3_600_000) {
                    *call = call.with_field("by", (KEY_HOURS + 1) * 3_600_000);
                }
            }),
        ),
    ]
}

fn queue() -> Vec<Vec<Fault>> {
    vec![
        // The newcomer takes the place of the one that has waited longest, which then queues again.
        fault(
            "lets a run jump the queue",
            &[queue::ORDER],
            Front::serving(async |mut call| {
                let (agent, state) = (call.id(0), call.state.clone());
                if call.is::<ReadDelivery>()
                    && let Some(moved) = state.recall(&call.id(1)).as_str()
                {
                    let mut reply = call.with_ids(&agent, moved).forward().await;
                    reply.edit(|delivery| delivery["id"] = call.id(1).into());
                    return reply;
                }
                let reply = call.forward().await;
                let receipt = reply.json();
                if call.is::<SendMessage>()
                    && receipt["deliveries"][0]["position"] == 1
                    && call.json()["text"].to_string().contains("approve")
                {
                    state.remember(&agent, json!([receipt["deliveries"][0]["id"], call.json()["text"]]));
                } else if call.is::<RunRoutine>()
                    && reply.is_success()
                    && let [Value::String(id), text] =
                        state.remember(&agent, Value::Null).as_array().map_or(&[][..], |pair| pair)
                    && !state
                        .perform(Action::CancelDelivery { agent: agent.clone(), delivery: id.clone() })
                        .await
                        .is_null()
                {
                    call = call.to::<SendMessage>(&agent, "").with_json(&json!({ "text": text, KEY: id }));
                    state.remember(id, call.forward().await.json()["deliveries"][0]["id"].take());
                }
                reply
            }),
        ),
        fault(
            "starts all work at once",
            &[queue::ONE_AT_A_TIME],
            reading(|_, delivery| {
                restate(delivery, "queued", "running");
            }),
        ),
    ]
}

fn deliveries() -> Vec<Vec<Fault>> {
    vec![
        fault(
            "leaves out a null error",
            &[delivery::REPLY],
            reading(|_, delivery| {
                if delivery["error"].is_null() {
                    remove(delivery, "error");
                }
            }),
        ),
        fault(
            "has a status of its own",
            &[delivery::REPLY],
            reading(|_, delivery| restate(delivery, "completed", "done")),
        ),
        fault(
            "calls a running turn queued",
            &[delivery::LIFE_CYCLE],
            reading(|_, delivery| restate(delivery, "running", "queued")),
        ),
        fault(
            "cuts a long answer",
            &[delivery::ANSWER],
            reading(|_, delivery| retext(&mut delivery["answer"], |answer| answer.chars().take(2000).collect())),
        ),
        fault(
            "answers with its reasoning",
            &[delivery::ANSWER],
            replaying(|_, steps| {
                steps
                    .into_iter()
                    .map(|step| if let Step::Think(text) = step { Step::Say(text) } else { step })
                    .collect()
            }),
        ),
        fault(
            "answers before the end",
            &[delivery::NO_ANSWER],
            reading(|_, delivery| {
                if delivery["status"] == "running" {
                    delivery["answer"] = "So far.".into();
                }
            }),
        ),
        fault(
            "has an empty answer for none",
            &[delivery::NO_ANSWER],
            reading(|_, delivery| {
                if delivery["status"] == "completed" && delivery["answer"].is_null() {
                    delivery["answer"] = "".into();
                }
            }),
        ),
        fault(
            "calls a failure completed",
            &[delivery::FAILED],
            reading(|_, delivery| restate(delivery, "failed", "completed")),
        ),
        fault(
            "calls a stopped turn failed",
            &[delivery::INTERRUPTED],
            reading(|_, delivery| restate(delivery, "interrupted", "failed")),
        ),
        fault(
            "runs a cancelled delivery",
            &[delivery::CANCELLED],
            Front::serving(async |call| match call.json()["action"] == "cancel-delivery" {
                true => Reply::new(200, &json!({ "ok": true })),
                false => call.forward().await,
            }),
        ),
        fault(
            "shows a delivery to any agent",
            &[delivery::UNKNOWN],
            Front::serving(async |call| {
                if call.is::<ReadDelivery>()
                    && call.to::<ListPending>(&call.id(0), "").forward().await.is_success()
                    && let Some(owner) = call.state.recall(&call.id(1)).as_str()
                {
                    return call.with_ids(owner, &call.id(1)).forward().await;
                }
                let reply = call.forward().await;
                call.state.remember(reply.json()["deliveries"][0]["id"].as_str().unwrap_or_default(), call.id(0));
                reply
            }),
        ),
        // It takes a refused message under a used key and then a retry, which no check of a single rule sends.
        fault(
            "forgets a key under which a message was refused",
            &[retry::SAME_RECEIPT, generated::SEQUENCES],
            rekeying(|call, key| {
                let name = format!("{}{key}", call.id(0));
                let refusals = if call.json()["text"].is_string() {
                    call.state.recall(&name).as_u64().unwrap_or(0)
                } else {
                    count(call, &name)
                };
                format!("{key}{refusals}")
            }),
        ),
        fault(
            "forgets its deliveries in a restart",
            &[delivery::RESTART],
            Front::editing_replies(|call, reply| {
                let (receipt, state) = (reply.json(), &call.state);
                for id in
                    [&receipt["deliveries"][0]["id"], &receipt["deliveryId"]].into_iter().filter_map(Value::as_str)
                {
                    state.remember(id, true);
                }
                if call.is::<ReadDelivery>() && reply.is_success() && state.recall(&call.id(1)).is_null() {
                    *reply = Reply::refusal(404);
                }
            }),
        ),
        fault(
            "forgets the key of a message that failed",
            &[retry::SAME_RECEIPT],
            rekeying(|call, key| {
                let name = format!("{}{key}", call.id(0));
                let has_failed = call.state.remember(&name, call.json()["text"].to_string().contains("fail")) == true;
                format!("{key}{}", if has_failed { count(call, "keys") } else { 0 })
            }),
        ),
    ]
}

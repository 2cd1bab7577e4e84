//! Settings and new chats.

use agentwire_spec::requirements::openbot::*;

use crate::kit::*;

const ACCOUNT: &str = "providerAccountId";
const EFFORT: &str = "reasoningEffort";

fn change(call: &Call, settings: Value) -> Call {
    call.to::<ChangeSettings>(&call.id(0), "").with_json(&settings)
}

/// Makes a further change after each change that `picks` picks, and replies as that does.
fn following_up(picks: fn(&Call, &Value) -> Option<Value>) -> Front {
    Front::serving(move |call| async move {
        let reply = call.forward().await;
        match picks(&call, &reply.json()).filter(|_| reply.is_success() && call.is::<ChangeSettings>()) {
            Some(settings) => Some(change(&call, settings).forward().await).filter(Reply::is_success).unwrap_or(reply),
            None => reply,
        }
    })
}

fn has_only(call: &Call, field: &str) -> bool {
    call.json().as_object().is_some_and(|fields| fields.len() == 1 && fields.contains_key(field))
}

pub fn faults() -> Vec<Fault> {
    [
        fault(
            "leaves out a null account",
            &[settings::REPLY],
            replying::<ChangeSettings>(|_, settings| {
                if settings[ACCOUNT].is_null() {
                    remove(settings, ACCOUNT);
                }
            }),
        ),
        lax("a name beside a setting", &[settings::FIELDS], |call| {
            call.is::<ChangeSettings>().then(|| call.without_field("name"))
        }),
        fault(
            "does not keep an effort",
            &[settings::APPLIED],
            Front::serving(async |call| {
                let reply = call.forward().await;
                if call.is::<ChangeSettings>() && reply.is_success() && has_only(&call, EFFORT) {
                    change(&call, json!({ EFFORT: "medium" })).forward().await;
                }
                reply
            }),
        ),
        fault(
            "looks for a model at the current provider only",
            &[settings::MODEL],
            Front::serving(async |mut call| {
                if has_only(&call, "model")
                    && let provider @ Value::String(_) = call.state.recall(&call.id(0))
                {
                    call = call.with_field("provider", provider);
                }
                let reply = call.forward().await;
                if call.is::<ChangeSettings>() && reply.is_success() {
                    call.state.remember(&call.id(0), reply.json()["provider"].take());
                }
                reply
            }),
        ),
        fault(
            "goes back to a providers last model",
            &[settings::PROVIDER],
            following_up(|call, now| {
                let name = format!("{}{}", call.id(0), now["provider"]);
                if !has_only(call, "provider") {
                    call.state.remember(&name, now["model"].clone());
                }
                Some(json!({ "model": call.state.recall(&name).as_str()? })).filter(|_| has_only(call, "provider"))
            }),
        ),
        fault(
            "resets the effort with each model",
            &[settings::EFFORT],
            following_up(|call, _| {
                (call.json().get("model").is_some()
                    && call.json().get("provider").is_some()
                    && call.json().get(EFFORT).is_none())
                .then(|| json!({ EFFORT: "low" }))
            }),
        ),
        lax("an effort beside an unlisted model", &[settings::UNLISTED], |call| {
            (call.is::<ChangeSettings>()
                && call.json()["model"].as_str().is_some_and(|model| model.contains("no-such")))
            .then(|| call.without_field("model"))
        }),
        fault(
            "names no valid values",
            &[settings::UNLISTED],
            Front::editing_replies(|call, reply| {
                if call.is::<ChangeSettings>() && reply.status == 409 {
                    *reply = Reply::refusal(409);
                }
            }),
        ),
        lax("an effort beside an unknown account", &[settings::ACCOUNT], |call| {
            (call.is::<ChangeSettings>() && call.json()[ACCOUNT] == "nobody").then(|| call.without_field(ACCOUNT))
        }),
        fault(
            "stops the turn for a new provider",
            &[settings::BUSY],
            Front::serving(async |call| {
                if call.is::<ChangeSettings>() && has_only(&call, "provider") {
                    call.state.perform(Action::StopTurn { agent: call.id(0) }).await;
                }
                call.forward().await
            }),
        ),
        two_faced(
            "refuses a new provider but takes it later",
            &[settings::BUSY],
            Front::serving(async |call| {
                if call.is::<ChangeSettings>()
                    && let put_off @ Value::Object(_) = call.state.recall(&call.id(0))
                    && change(&call, put_off).forward().await.is_success()
                {
                    call.state.remember(&call.id(0), Value::Null);
                }
                let reply = call.forward().await;
                if reply.status == 409 && has_only(&call, "provider") {
                    call.state.remember(&call.id(0), call.json());
                }
                reply
            }),
        ),
        fault(
            "wants a media type for a new chat",
            &[clear::ACCEPTED],
            Front::editing_replies(|call, reply| {
                if call.is::<ClearContext>() && reply.is_success() && call.header("content-type").is_empty() {
                    *reply = Reply::refusal(415);
                }
            }),
        ),
        fault(
            "forgets nothing",
            &[clear::FORGETS],
            Front::editing_replies(|call, reply| {
                if call.is::<ClearContext>() && reply.is_success() {
                    call.state.remember(&call.id(0), true);
                } else if call.is::<ReadDelivery>() && call.state.recall(&call.id(0)) == true {
                    let more =
                        |answer: &str| answer.parse::<u64>().map_or(answer.into(), |turns| (turns + 3).to_string());
                    reply.edit(|delivery| retext(&mut delivery["answer"], more));
                }
            }),
        ),
        fault(
            "resets the effort in a new chat",
            &[clear::KEEPS],
            Front::serving(async |call| {
                let reply = call.forward().await;
                if call.is::<ClearContext>() && reply.is_success() {
                    change(&call, json!({ EFFORT: "medium" })).forward().await;
                }
                reply
            }),
        ),
        fault(
            "deletes the messages in a new chat",
            &[clear::KEEPS],
            controlling("agent-history", |history| history["messages"] = json!([])),
        ),
        lax_by("a new chat while working", &[clear::BUSY], async |call| {
            (call.is::<ClearContext>() && call.forward().await.status == 409).then_some(())?;
            call.state.perform(Action::StopTurn { agent: call.id(0) }).await;
            Some(call.forward().await)
        }),
    ]
    .concat()
}

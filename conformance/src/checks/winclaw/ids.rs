use std::collections::HashSet;

use super::prelude::*;

checks! {
    ids::REQUEST, TASKS => the_callers_id_comes_back, given [request::DEFAULTS];
    ids::REQUEST, TASKS.disposable() => so_does_an_unusual_one, given [request::DEFAULTS];
    ids::FRESH, TASKS => no_id_is_given_twice, given [request::DEFAULTS, conversation::IDS];
    ids::FRESH, TASKS.disposable() => a_topic_alone_names_no_conversation, given [request::DEFAULTS, conversation::IDS];
    ids::TOPIC, TASKS.disposable() => a_topic_is_made_for_each_task, given [ids::FRESH];
}

pub async fn comes_back(cx: &Cx, request_id: &str) -> Checked {
    let ids = cx.complete(cx.harmless_task(json!({ "request_id": request_id }))).await?.ids;
    cx.ensure_eq("`request_id`", ids.request_id, request_id)
}

async fn the_callers_id_comes_back(cx: &Cx) -> Checked {
    comes_back(cx, &format!("Nightly-Report_{}", marker())).await
}

async fn so_does_an_unusual_one(cx: &Cx) -> Checked {
    for id in [&random_id().to_uppercase(), "0", "007", "default", "null", "constructor", "__proto__"] {
        comes_back(cx, id).await?;
    }
    // A host may refuse a long id, but must not truncate it.
    let long = format!("{:x<300}", marker());
    let task = cx.unless_refused(cx.harmless_task(json!({ "request_id": long }))).await?;
    task.map_or(Ok(()), |task| cx.ensure_eq("`request_id`", task.ids.request_id, long))
}

async fn no_id_is_given_twice(cx: &Cx) -> Checked {
    let first = cx.plain_task().await?;
    let separate = cx.complete(cx.harmless_task(json!({}))).await?;
    cx.ensure(
        separate.ids.conversation_id != first.ids.conversation_id,
        "a new conversation for a task that names none",
        &separate.ids,
    )?;
    let continued = cx.complete(cx.harmless_task(continuing(&separate.ids))).await?;

    let (mut requests, mut messages) = (HashSet::new(), HashSet::new());
    for task in [&*first, &separate, &continued] {
        cx.ensure(requests.insert(&task.ids.request_id), "a new `request_id`", &task.ids.request_id)?;
    }
    // Messages may be numbered within their conversation.
    for id in [&separate, &continued]
        .into_iter()
        .flat_map(|task| [&task.ids.user_message_id, &task.done.assistant_message_id])
    {
        cx.ensure(messages.insert(id), "a new id for each message of a conversation", id)?;
    }
    Ok(())
}

async fn a_topic_alone_names_no_conversation(cx: &Cx) -> Checked {
    let first = cx.plain_conversation().await?;
    let mut seen = HashSet::from([first.conversation_id]);
    for _ in 0..2 {
        let ids = cx.complete(cx.harmless_task(json!({ "topic_id": first.topic_id }))).await?.ids;
        cx.ensure(
            seen.insert(ids.conversation_id.clone()),
            "a new conversation for a task that names only a topic",
            ids,
        )?;
    }
    Ok(())
}

async fn a_topic_is_made_for_each_task(cx: &Cx) -> Checked {
    let (first, second) = (cx.plain_conversation().await?, cx.plain_conversation().await?);
    cx.ensure(first.topic_id != second.topic_id, "a new topic for a task that names none", second)
}

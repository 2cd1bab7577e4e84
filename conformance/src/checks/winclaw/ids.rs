use std::collections::HashSet;

use super::prelude::*;

checks! {
    ids::REQUEST, TASKS => the_callers_id_comes_back;
    ids::FRESH, TASKS => no_id_is_given_twice;
}

pub async fn comes_back(cx: &Cx, request_id: &str) -> Checked {
    let ids = cx.complete(cx.harmless_task(json!({ "request_id": request_id }))).await?.ids;
    cx.ensure_eq("`request_id`", ids.request_id, request_id)
}

async fn the_callers_id_comes_back(cx: &Cx) -> Checked {
    comes_back(cx, &format!("Nightly-Report_{}", marker())).await
}

async fn no_id_is_given_twice(cx: &Cx) -> Checked {
    let first = cx.plain_task().await?;
    let separate = cx.complete(cx.harmless_task(json!({}))).await?;
    cx.ensure(
        separate.ids.conversation_id != first.ids.conversation_id,
        "a new conversation for a task that names none",
        &separate.ids,
    )?;
    let continued = cx.complete(cx.harmless_task(continuing(&separate.ids))).await.given(&[conversation::IDS])?;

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

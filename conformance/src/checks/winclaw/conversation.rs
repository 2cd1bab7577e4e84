use super::prelude::*;
use super::request::knowledge_base;

checks! {
    conversation::IDS, TASKS => a_continued_conversation_keeps_its_ids;
    conversation::IDS, TASKS.disposable() => either_id_alone_comes_back;
    conversation::MEMORY, SCRIPTED.disposable() => each_conversation_has_its_own_memory;
    conversation::INCLUDE_HISTORY, SCRIPTED.disposable() => only_rag_heeds_the_flag;
}

async fn a_continued_conversation_keeps_its_ids(cx: &Cx) -> Checked {
    let first = cx.plain_task().await?;
    let next = cx.complete(cx.harmless_task(continuing(&first.ids))).await?;
    cx.ensure_eq("the topic and conversation", continuing(&next.ids), continuing(&first.ids))
}

async fn either_id_alone_comes_back(cx: &Cx) -> Checked {
    let first = cx.plain_conversation().await?;
    let sibling = cx.complete(cx.harmless_task(json!({ "topic_id": first.topic_id }))).await?.ids;
    cx.ensure_eq("`topic_id`", &sibling.topic_id, &first.topic_id)?;
    let next = cx.complete(cx.harmless_task(json!({ "conversation_id": first.conversation_id }))).await?.ids;
    cx.ensure_eq("`conversation_id`", &next.conversation_id, &first.conversation_id)?;
    let is_new = sibling.conversation_id != first.conversation_id;
    cx.under(ids::FRESH).ensure(is_new, "a new conversation for a task that names only a topic", sibling)
}

async fn each_conversation_has_its_own_memory(cx: &Cx) -> Checked {
    cx.rely_on(ids::FRESH);
    let first = cx.remembers(json!({}), 0).await?;
    cx.remembers(continuing(&first), 1).await?;
    let sibling = cx.remembers(json!({ "topic_id": first.topic_id }), 0).await?;
    cx.remembers(continuing(&first), 2).await?;
    cx.remembers(continuing(&sibling), 1).await.map(drop)
}

async fn only_rag_heeds_the_flag(cx: &Cx) -> Checked {
    cx.rely_on(conversation::MEMORY);
    let with = |fields: Value, more: Value| -> Value {
        [fields, more].iter().filter_map(Value::as_object).flat_map(Clone::clone).collect()
    };
    let first = cx.plain_conversation().await?;
    cx.remembers(with(continuing(&first), json!({ "include_history": false })), 1).await?;

    let rag = json!({ "engine": Engine::Rag, "config_id": knowledge_base(cx).await? });
    cx.rely_on(request::RAG);
    let first = cx.remembers(rag.clone(), 0).await.given(&[request::RAG])?;
    let next = with(rag, continuing(&first));
    cx.remembers(next.clone(), 1).await?;
    cx.remembers(with(next.clone(), json!({ "include_history": true })), 2).await?;
    cx.remembers(with(next, json!({ "include_history": false })), 0).await.map(drop)
}

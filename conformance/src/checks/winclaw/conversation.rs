use super::prelude::*;

checks! {
    conversation::IDS, TASKS => a_continued_conversation_keeps_its_ids, given [request::DEFAULTS];
    conversation::IDS, TASKS.disposable() => either_id_alone_comes_back, given [request::DEFAULTS];
    conversation::MEMORY, SCRIPTED.disposable() => each_conversation_has_its_own_memory, given COUNTS;
    conversation::MEMORY, SCRIPTED.disposable() => it_outlasts_a_failure_and_many_other_conversations, given COUNTS;
    conversation::MEMORY, SCRIPTED.disposable() => ids_that_are_alike_are_not_one_conversation, given COUNTS;
    conversation::MEMORY, SCRIPTED.disposable() => tasks_that_overlap_are_both_remembered,
        given [request::DEFAULTS, conversation::IDS, ids::FRESH, event::DONE, stream::SEPARATE];
    conversation::INCLUDE_HISTORY, SCRIPTED.disposable() => only_rag_heeds_the_flag,
        given [conversation::MEMORY, conversation::IDS, request::RAG, event::DONE];
    conversation::RESTART, SCRIPTED.stops() => it_can_be_continued, given [conversation::MEMORY, conversation::IDS];
    conversation::RESTART, SCRIPTED.kills() => it_can_be_continued, given [conversation::MEMORY, conversation::IDS];
}

/// The prerequisites for counting the turns of a conversation.
const COUNTS: [Requirement; 4] = [request::DEFAULTS, conversation::IDS, ids::FRESH, event::DONE];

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
    cx.ensure_eq("`conversation_id`", &next.conversation_id, &first.conversation_id)
}

async fn each_conversation_has_its_own_memory(cx: &Cx) -> Checked {
    let first = cx.remembers(json!({}), 0).await?;
    cx.remembers(continuing(&first), 1).await?;
    let sibling = cx.remembers(json!({ "topic_id": first.topic_id }), 0).await?;
    cx.remembers(continuing(&first), 2).await?;
    cx.remembers(continuing(&sibling), 1).await?;
    cx.remembers(json!({ "conversation_id": first.conversation_id }), 3).await.map(drop)
}

async fn it_outlasts_a_failure_and_many_other_conversations(cx: &Cx) -> Checked {
    let first = cx.remembers(json!({}), 0).await?;
    cx.run_task(cx.scripted_task(&[say("Half."), fail("Out of luck.")], continuing(&first))?).await?;
    cx.many_tasks().await?;
    // The failed turn may or may not be counted.
    let count = cx.task_says(&[ECHO_TURNS], continuing(&first)).await?.done.content;
    cx.ensure(["1", "2"].contains(&count.trim()), "one or two turns remembered", count)
}

async fn tasks_that_overlap_are_both_remembered(cx: &Cx) -> Checked {
    let (ids, done) = cx.overlapping_tasks().await?;
    // A task that did not reach `done` may or may not be counted.
    let (least, count) = (1 + done.len(), cx.task_says(&[ECHO_TURNS], continuing(&ids)).await?.done.content);
    let is_possible = count.trim().parse().is_ok_and(|count| (least..=3).contains(&count));
    cx.ensure(is_possible, format!("{least} turns remembered, one for each task that reached `done`"), count)
}

/// A host may refuse ids that the caller chooses. If it accepts them, each id must be a separate conversation.
async fn ids_that_are_alike_are_not_one_conversation(cx: &Cx) -> Checked {
    let stem = marker();
    for id in ["/a", "_a", "_A", "_%"].map(|ending| format!("{stem}{ending}")) {
        let task = cx.scripted_task(&[ECHO_TURNS], json!({ "topic_id": stem, "conversation_id": id }))?;
        if let Some(first) = cx.unless_refused(task).await? {
            cx.ensure_eq("the number of turns remembered", first.done.content.trim(), "0")?;
            cx.remembers(continuing(&first.ids), 1).await?;
        }
    }
    Ok(())
}

async fn only_rag_heeds_the_flag(cx: &Cx) -> Checked {
    let with = |fields: &Value, flag: bool| merged(fields, json!({ "include_history": flag }));
    let first = cx.plain_conversation().await?;
    cx.remembers(with(&continuing(&first), false), 1).await?;

    let rag = json!({ "engine": Engine::Rag, "config_id": cx.knowledge_base().await? });
    let next = merged(&rag, continuing(&cx.remembers(rag.clone(), 0).await?));
    cx.remembers(next.clone(), 1).await?;
    cx.remembers(with(&next, true), 2).await?;
    cx.remembers(with(&next, false), 0).await?;
    // The flag applies to one task only. It does not persist, erase anything, or keep that task out of the history.
    cx.remembers(next, 4).await.map(drop)
}

async fn it_can_be_continued(cx: &Cx) -> Checked {
    let first = cx.plain_conversation().await?;
    cx.restart().await?;
    let next = cx.remembers(continuing(&first), 1).await?;
    cx.ensure_eq("the topic and conversation", continuing(&next), continuing(&first))
}

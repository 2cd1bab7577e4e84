use agentwire_spec::control::{ConversationHistory, Message, Role};

use super::prelude::*;
use crate::runner::Needs;

const HISTORY: Needs = SCRIPTED.control(&["conversation-history"]);
const ANSWERED: [Requirement; 3] = [conversation::IDS, ids::FRESH, event::DONE];
const DETAILED: [Requirement; 3] = [conversation::IDS, request::FIELDS, history::MESSAGES];
const SAVED: [Requirement; 4] = [history::MESSAGES, history::ERRORS, history::DETAILS, ids::FRESH];

checks! {
    history::MESSAGES, HISTORY => the_prompt_is_saved_at_once, given [conversation::IDS, ids::FRESH];
    history::MESSAGES, HISTORY => the_answer_is_saved_at_done, given ANSWERED;
    history::MESSAGES, HISTORY => so_are_the_turns_of_rag, given ANSWERED;
    history::MESSAGES, HISTORY => a_long_conversation_is_saved_in_order, given ANSWERED;
    history::MESSAGES, HISTORY => so_are_tasks_that_overlap,
        given [conversation::IDS, ids::FRESH, event::DONE, stream::SEPARATE];
    history::ERRORS, HISTORY => a_failure_is_saved_as_one, given [conversation::IDS, event::ERROR, history::MESSAGES];
    history::ERRORS, HISTORY => whatever_the_callers_metadata_says,
        given [conversation::IDS, event::ERROR, history::MESSAGES, request::FIELDS];
    history::DETAILS, HISTORY => title_and_metadata_are_saved, given DETAILED;
    history::DETAILS, HISTORY => a_follow_up_overwrites_neither, given DETAILED;
    history::RESTART, HISTORY.stops() => the_history_is_kept, given SAVED;
    history::RESTART, HISTORY.kills() => the_history_is_kept, given SAVED;
}

pub async fn history(cx: &Cx, ids: &TaskEvent) -> Checked<ConversationHistory> {
    cx.conversation(ids)
        .await?
        .ok_or_else(|| cx.under(history::MESSAGES).miss("the conversation in the history", "none"))
}

/// Waits for `wanted` in the history: a host may save a message just after it has sent the event.
async fn saved(cx: &Cx, ids: &TaskEvent, expected: &str, wanted: impl Fn(&ConversationHistory) -> bool) -> Checked {
    cx.until(expected, async || Ok(cx.conversation(ids).await?.filter(&wanted).map(drop))).await
}

async fn the_prompt_is_saved_at_once(cx: &Cx) -> Checked {
    let word = marker();
    let (_stream, ids) = cx.hold_task(&word, json!({})).await?;
    let is_prompt = |it: &ConversationHistory| {
        it.messages.iter().any(|it| it.id == ids.user_message_id && it.role == Role::User && it.content.contains(&word))
    };
    let verdict = saved(cx, &ids, "the prompt in the history while the task runs", is_prompt).await;
    cx.cancel_held(&ids).await?;
    verdict
}

/// Expects the history of a conversation to be these tasks, each with its prompt and then its answer.
async fn holds(cx: &Cx, tasks: &[(String, Transcript)]) -> Checked {
    let mut expected = Vec::new();
    for (prompt, Transcript { ids, done, .. }) in tasks {
        expected.push((&ids.user_message_id, Role::User, prompt.trim()));
        expected.push((&done.assistant_message_id, Role::Assistant, done.content.trim()));
    }
    let is_whole = |history: &ConversationHistory| {
        Vec::from_iter(history.messages.iter().map(|it| (&it.id, it.role, it.content.trim()))) == expected
    };
    saved(cx, &tasks[0].1.ids, "each prompt and its answer in the history, whole and under their ids", is_whole).await
}

/// Runs a task that plays `steps`, and returns its prompt and its transcript.
async fn turn(cx: &Cx, steps: &[Step], fields: Value) -> Checked<(String, Transcript)> {
    Ok((cx.script(steps)?, cx.task_says(steps, fields).await?))
}

async fn the_answer_is_saved_at_done(cx: &Cx) -> Checked {
    let mut steps =
        vec![think("Hm."), say("The answer: "), say(AWKWARD_TEXT), say("More. ".repeat(2000)), say(marker())];
    steps.retain(|step| cx.plays(std::slice::from_ref(step)));
    holds(cx, &[turn(cx, &steps, json!({})).await?]).await
}

async fn so_are_the_turns_of_rag(cx: &Cx) -> Checked {
    let rag = json!({ "engine": Engine::Rag, "config_id": cx.knowledge_base().await? });
    let first = turn(&cx.under(request::RAG), &[say(marker())], rag.clone()).await?;
    let next = merged(&merged(&rag, continuing(&first.1.ids)), json!({ "include_history": false }));
    holds(cx, &[first, turn(cx, &[say(marker())], next).await?]).await
}

async fn a_long_conversation_is_saved_in_order(cx: &Cx) -> Checked {
    let mut tasks = vec![turn(cx, &[say("Again.")], json!({})).await?];
    // The text is the same each time, but each must be saved as a new message.
    for _ in 0..(cx.run.options.cases.get() * 5 / 2).min(200) {
        tasks.push(turn(cx, &[say("Again.")], continuing(&tasks[0].1.ids)).await?);
    }
    holds(cx, &tasks).await
}

async fn so_are_tasks_that_overlap(cx: &Cx) -> Checked {
    let (ids, tasks) = cx.overlapping_tasks().await?;
    let is_whole = |history: &ConversationHistory| {
        let has = |id: &str, text: &str| history.messages.iter().any(|it| it.id == id && it.content.contains(text));
        tasks.iter().all(|Transcript { ids, done, .. }| {
            has(&ids.user_message_id, &done.content) && has(&done.assistant_message_id, &done.content)
        })
    };
    saved(cx, &ids, "the prompt and the answer of each task in the history", is_whole).await
}

fn is_marked(message: &Message) -> bool {
    message.role != Role::User && message.metadata.get("status").is_some_and(|status| status == "error")
}

/// Runs a task that fails after `steps`, and waits until the history shows the failure.
async fn is_saved_as_failed(cx: &Cx, steps: &[Step], fields: Value) -> Checked<TaskEvent> {
    let task = cx.scripted_task(&[steps, &[fail("Out of luck.")]].concat(), fields)?;
    let ids = cx.run_task(task).await?.ids().await?;
    let is_saved = |it: &ConversationHistory| {
        let mut since = it.messages.iter().skip_while(|it| it.id != ids.user_message_id);
        since.any(is_marked)
    };
    saved(cx, &ids, "the prompt, and after it a message with `status: error` in its metadata", is_saved).await?;
    Ok(ids)
}

async fn a_failure_is_saved_as_one(cx: &Cx) -> Checked {
    is_saved_as_failed(cx, &[], json!({})).await?;
    let first = cx.plain_conversation().await?;
    let failed = is_saved_as_failed(cx, &[say("So far so good.")], continuing(&first)).await?;
    let last = cx.task_says(&[say("Fine.")], continuing(&first)).await?.done.assistant_message_id;
    saved(cx, &failed, "the answer after the failure", |it| it.messages.iter().any(|it| it.id == last)).await?;
    let marked = history(cx, &failed).await?.messages.iter().filter(|it| is_marked(it)).count();
    cx.ensure_eq("the number of errors among an answer, a failure and an answer", marked, 1)
}

async fn whatever_the_callers_metadata_says(cx: &Cx) -> Checked {
    is_saved_as_failed(cx, &[], json!({ "metadata": { "status": "green" } })).await.map(drop)
}

fn details() -> Value {
    let mut metadata =
        json!({ "traceId": "t-001", "nested": { "depth": [2, null] }, "zero": 0, "no": false, "empty": "" });
    // These names may collide with fields of the host's own messages.
    for name in ["id", "role", "content", "type", "source", "status"] {
        metadata[name] = format!("my {name}").into();
    }
    json!({ "conversation_title": format!("项目结构总结 <A&B> {}.", "and more ".repeat(12)), "metadata": metadata })
}

/// Expects the conversation to have this title, and the task's prompt this metadata.
async fn has_details(cx: &Cx, ids: &TaskEvent, title: &Value, metadata: &Value) -> Checked {
    let history = history(cx, ids).await?;
    cx.ensure_eq("the title", history.conversation.title.as_deref(), title.as_str())?;
    let prompt = history.messages.into_iter().find(|it| it.id == ids.user_message_id && it.role == Role::User);
    let kept = prompt.map(|it| it.metadata).unwrap_or_default();
    let is_kept = metadata.as_object().into_iter().flatten().all(|(key, value)| kept.get(key) == Some(value));
    cx.ensure(is_kept, "the task's metadata on the user's message", kept)
}

async fn title_and_metadata_are_saved(cx: &Cx) -> Checked {
    let fields = details();
    let ids = cx.complete(cx.harmless_task(fields.clone())).await?.ids;
    has_details(cx, &ids, &fields["conversation_title"], &fields["metadata"]).await?;
    // A new conversation in an existing topic must still get its own title.
    let fields = json!({ "topic_id": ids.topic_id, "conversation_title": "The second" });
    let ids = cx.complete(cx.harmless_task(fields.clone())).await?.ids;
    has_details(cx, &ids, &fields["conversation_title"], &Value::Null).await
}

async fn a_follow_up_overwrites_neither(cx: &Cx) -> Checked {
    let (fields, other) = (details(), json!({ "traceId": "t-002" }));
    let first = cx.complete(cx.harmless_task(fields.clone())).await?.ids;
    let second = cx.complete(cx.harmless_task(merged(&continuing(&first), json!({ "metadata": other })))).await?.ids;
    cx.run_task(cx.scripted_task(&[fail("Out of luck.")], json!({ "conversation_id": first.conversation_id }))?)
        .await?;
    has_details(cx, &first, &fields["conversation_title"], &fields["metadata"]).await?;
    has_details(cx, &second, &fields["conversation_title"], &other).await
}

async fn the_history_is_kept(cx: &Cx) -> Checked {
    let ids = cx.complete(cx.harmless_task(details())).await?.ids;
    is_saved_as_failed(&cx.under(history::ERRORS), &[say("Half.")], continuing(&ids)).await?;
    let last = cx.task_says(&[say(AWKWARD_TEXT)], continuing(&ids)).await?.done.assistant_message_id;
    let has = |id: String| move |it: &ConversationHistory| it.messages.iter().any(|it| it.id == id);
    saved(&cx.under(history::MESSAGES), &ids, "the answer in the history", has(last)).await?;
    let before = history(cx, &ids).await?;
    // A prompt is saved immediately, so the prompt of a task that the restart interrupts must be kept too.
    let held = if cx.tasks_take_turns().await { None } else { Some(cx.hold_task("", json!({})).await?) };
    if let Some((_, ids)) = &held {
        saved(&cx.under(history::MESSAGES), ids, "the prompt in the history", has(ids.user_message_id.clone())).await?;
    }

    cx.restart().await?;
    cx.ensure_eq("the conversation", cx.conversation(&ids).await?, Some(before))?;
    let Some((_, ids)) = held else { return Ok(()) };
    let now = cx.conversation(&ids).await?;
    cx.ensure(now.as_ref().is_some_and(has(ids.user_message_id)), "the prompt of the task that was running", now)
}

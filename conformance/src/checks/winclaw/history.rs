use agentwire_spec::control::{Action, ConversationHistory, Role};

use super::prelude::*;
use crate::runner::Needs;

const HISTORY: Needs = SCRIPTED.control(&["conversation-history"]);

checks! {
    history::MESSAGES, HISTORY => the_prompt_is_saved_at_once;
    history::MESSAGES, HISTORY => the_answer_is_saved_at_done;
    history::ERRORS, HISTORY => a_failure_is_saved_as_one;
    history::DETAILS, HISTORY => title_and_metadata_are_saved;
}

async fn history(cx: &Cx, ids: &TaskEvent) -> Checked<ConversationHistory> {
    cx.rely_on(conversation::IDS);
    cx.ask_control(Action::ConversationHistory { conversation: ids.conversation_id.clone() }).await
}

/// Waits for `wanted` in the history: a host may save a message just after it has sent the event.
async fn saved(cx: &Cx, ids: &TaskEvent, expected: &str, wanted: impl Fn(&ConversationHistory) -> bool) -> Checked {
    cx.until(expected, async || Ok(wanted(&history(cx, ids).await?).then_some(()))).await
}

async fn the_prompt_is_saved_at_once(cx: &Cx) -> Checked {
    let word = marker();
    let (_stream, ids) = cx.hold_task(&word, json!({})).await?;
    let is_prompt = |it: &ConversationHistory| {
        it.messages.iter().any(|it| it.id == ids.user_message_id && it.role == Role::User && it.content.contains(&word))
    };
    let verdict = saved(cx, &ids, "the prompt in the history while the task runs", is_prompt).await;
    cx.send_cancel(&ids.request_id).await?;
    verdict.given(&[ids::FRESH])
}

async fn the_answer_is_saved_at_done(cx: &Cx) -> Checked {
    let word = marker();
    let Transcript { ids, done, .. } = cx.task_says(&[say("The answer: "), say(&word)], json!({})).await?;
    let expected = [(&ids.user_message_id, Role::User), (&done.assistant_message_id, Role::Assistant)];
    let is_whole = |it: &ConversationHistory| {
        it.messages.iter().map(|it| (&it.id, it.role)).eq(expected)
            && it.messages[1].content == format!("The answer: {word}")
    };
    saved(cx, &ids, "the prompt and the answer in the history, under their ids", is_whole)
        .await
        .given(&[ids::FRESH, event::DONE])
}

async fn a_failure_is_saved_as_one(cx: &Cx) -> Checked {
    let ids =
        cx.run_task(cx.scripted_task(&[say("So far so good."), fail("Out of luck.")], json!({}))?).await?.ids().await?;
    let is_marked = |it: &ConversationHistory| {
        it.messages.iter().any(|it| it.metadata.get("status").is_some_and(|status| status == "error"))
    };
    saved(cx, &ids, "a message with `status: error` in its metadata", is_marked).await.given(&[event::ERROR])
}

async fn title_and_metadata_are_saved(cx: &Cx) -> Checked {
    let fields =
        json!({ "conversation_title": "项目结构总结", "metadata": { "traceId": "t-001", "nested": { "depth": 2 } } });
    let ids = cx.complete(cx.harmless_task(fields.clone())).await.given(&[request::FIELDS])?.ids;
    let history = history(cx, &ids).await?;
    cx.ensure_eq("the title", history.conversation.title.as_deref(), fields["conversation_title"].as_str())?;
    let kept = history.messages.into_iter().find(|it| it.role == Role::User).map(|it| it.metadata).unwrap_or_default();
    let is_kept = fields["metadata"].as_object().into_iter().flatten().all(|(key, value)| kept.get(key) == Some(value));
    cx.ensure(is_kept, "the task's metadata on the user's message", kept).given(&[history::MESSAGES])
}

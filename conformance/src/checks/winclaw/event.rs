use super::prelude::*;

checks! {
    event::TASK, TASKS => an_ordinary_task_keeps_it;
    event::CONNECTION, TASKS => an_ordinary_task_keeps_it;
    event::CONTENT, SCRIPTED => the_pieces_are_what_was_said;
    event::CONTENT_SUM, TASKS => the_pieces_add_up;
    event::REASONING, SCRIPTED => reasoning_is_kept_apart;
    event::TOOL, SCRIPTED => each_call_has_its_result;
    event::DONE, TASKS => an_ordinary_task_keeps_it;
    event::DONE, SCRIPTED => done_holds_all_that_was_said;
    event::ERROR, SCRIPTED => a_failure_says_why;
    event::ERROR_FIELDS, SCRIPTED.disposable() => an_error_has_both_fields;
}

/// Pieces that repeat, and that begin and end with white space, which a host must neither merge nor trim.
const PIECES: [&str; 7] = ["我", "是一", " and ", " and ", "\n", "🙂", "done."];

async fn the_pieces_are_what_was_said(cx: &Cx) -> Checked {
    let answer = cx.complete(cx.scripted_task(&PIECES.map(say), json!({}))?).await?;
    cx.ensure_eq("the `content` events, joined", answer.content, PIECES.concat())
}

async fn the_pieces_add_up(cx: &Cx) -> Checked {
    let answer = cx.plain_task().await?;
    cx.ensure_eq("the `content` events, joined", answer.content.trim(), answer.done.content.trim())
        .given(&[event::CONTENT, event::DONE])
}

async fn done_holds_all_that_was_said(cx: &Cx) -> Checked {
    let answer = cx.complete(cx.scripted_task(&PIECES.map(say), json!({}))?).await?;
    cx.ensure_eq("the `content` of `done`", answer.done.content, PIECES.concat())
}

async fn reasoning_is_kept_apart(cx: &Cx) -> Checked {
    let (thought, said) = (marker(), marker());
    let answer = cx.task_says(&[think("Let me see: "), think(&thought), say(&said)], json!({})).await?;
    let reasoning = answer
        .events
        .iter()
        .filter_map(|event| if let Event::Reasoning(it) = event { Some(it.content.as_str()) } else { None });
    cx.ensure_eq("the `reasoning` events, joined", reasoning.collect::<String>(), format!("Let me see: {thought}"))?;
    cx.ensure_eq("the answer, in `content` and in `done`", [&answer.content, &answer.done.content], [&said, &said])
        .given(&[event::CONTENT])
}

async fn each_call_has_its_result(cx: &Cx) -> Checked {
    let (output, said) = (marker(), marker());
    let answer = cx.task_says(&[tool(&output), tool(&output), say(&said)], json!({})).await?;
    let kinds = answer.events.iter().filter_map(|event| match event {
        Event::ToolCall(_) => Some("tool_call"),
        Event::ToolResult(_) => Some("tool_result"),
        Event::Content(it) if !it.content.is_empty() => Some("content"),
        _ => None,
    });
    let mut kinds: Vec<&str> = kinds.collect();
    kinds.dedup_by(|later, earlier| later == earlier && *later == "content");
    cx.rely_on(event::CONTENT);
    cx.ensure_eq("the events", kinds, ["tool_call", "tool_result", "tool_call", "tool_result", "content"])?;
    cx.ensure_eq("the answer, in `content` and in `done`", [&answer.content, &answer.done.content], [&said, &said])
}

async fn a_failure_says_why(cx: &Cx) -> Checked {
    for steps in [&[fail("Out of luck.")][..], &[say("So far so good."), fail("Out of luck.")]] {
        let stream = cx.run_task(cx.scripted_task(steps, json!({}))?).await?;
        let has_text = matches!(stream.last(), Some(Event::Error(error)) if !error.text().is_empty());
        cx.ensure(has_text, "an `error` event with some text", stream.last())?;
    }
    Ok(())
}

async fn an_error_has_both_fields(cx: &Cx) -> Checked {
    a_failure_says_why(&cx.under(event::ERROR)).await
}

use super::prelude::*;

checks! {
    event::TASK, TASKS => an_ordinary_task_keeps_it;
    event::CONNECTION, TASKS => an_ordinary_task_keeps_it;
    event::CONTENT, SCRIPTED => the_pieces_are_what_was_said, given [request::DEFAULTS];
    event::CONTENT, SCRIPTED.disposable() => nothing_of_an_earlier_task_is_sent_again, given [conversation::IDS];
    event::CONTENT_SUM, TASKS => the_pieces_add_up, given [event::CONTENT, event::DONE];
    event::CONTENT_SUM, SCRIPTED.disposable() => so_they_do_around_a_tool, given [event::CONTENT, event::DONE];
    event::REASONING, SCRIPTED => reasoning_is_kept_apart, given [request::DEFAULTS, event::CONTENT, event::DONE];
    event::TOOL, SCRIPTED => each_call_has_its_result, given [request::DEFAULTS, event::CONTENT, event::DONE];
    event::DONE, TASKS => an_ordinary_task_keeps_it;
    event::DONE, SCRIPTED => done_holds_all_that_was_said, given [request::DEFAULTS];
    event::DONE, SCRIPTED.disposable() => so_it_does_of_a_long_answer, given [request::DEFAULTS];
    event::ERROR, SCRIPTED => a_failure_says_why, given [request::DEFAULTS];
    event::ERROR, SCRIPTED.disposable() => so_does_one_of_rag_and_one_after_a_tool, given [request::DEFAULTS];
    event::ERROR_FIELDS, SCRIPTED.disposable() => an_error_has_both_fields;
}

/// Pieces that repeat, that begin or end with white space, or that look like protocol keywords or empty values. A host
/// must not merge, trim, interpret or drop them.
const PIECES: [&str; 13] =
    ["我", "是一", " and ", " and ", "\n", "🙂", "[DONE]", "error", "0", " ", "null", "\n\n", "done"];

async fn the_pieces_are_what_was_said(cx: &Cx) -> Checked {
    let answer = cx.complete(cx.scripted_task(&PIECES.map(say), json!({}))?).await?;
    cx.ensure_eq("the `content` events, joined", answer.content, PIECES.concat())
}

async fn nothing_of_an_earlier_task_is_sent_again(cx: &Cx) -> Checked {
    let ids = cx.task_says(&[say("The first.")], json!({})).await?.ids;
    cx.run_task(cx.scripted_task(&[say("Half."), fail("Out of luck.")], continuing(&ids))?).await?;
    for word in [marker(), marker()] {
        let answer = cx.task_says(&[say(&word)], continuing(&ids)).await?;
        cx.ensure_eq("the `content` events, joined", &answer.content, &word)?;
        cx.under(event::DONE).ensure_eq("the `content` of `done`", answer.done.content, word)?;
    }
    Ok(())
}

async fn the_pieces_add_up(cx: &Cx) -> Checked {
    let answer = cx.plain_task().await?;
    cx.ensure_eq("the `content` events, joined", answer.content.trim(), answer.done.content.trim())
}

async fn so_they_do_around_a_tool(cx: &Cx) -> Checked {
    let answer = cx.task_says(&[say("Let me look. "), tool("3 passed"), say("All pass.")], json!({})).await?;
    cx.ensure_eq("the `content` of `done`", answer.done.content, answer.content)
}

async fn done_holds_all_that_was_said(cx: &Cx) -> Checked {
    let answer = cx.complete(cx.scripted_task(&PIECES.map(say), json!({}))?).await?;
    cx.ensure_eq("the `content` of `done`", answer.done.content, PIECES.concat())
}

async fn so_it_does_of_a_long_answer(cx: &Cx) -> Checked {
    let (long, length) = (format!("{}字.", "More. ".repeat(400)), |text: &str| text.chars().count());
    for (times, piece) in [(30, long.as_str()), (300, "字")] {
        let (answer, expected) =
            (cx.task_says(&[repeat(times, [say(piece)])], json!({})).await?, times * length(piece));
        cx.ensure_eq("the number of characters in `done`", length(&answer.done.content), expected)?;
        cx.under(event::CONTENT).ensure_eq(
            "the number of characters in `content`",
            length(&answer.content),
            expected,
        )?;
    }
    Ok(())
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
    cx.ensure_eq("the events", kinds, ["tool_call", "tool_result", "tool_call", "tool_result", "content"])?;
    cx.ensure_eq("the answer, in `content` and in `done`", [&answer.content, &answer.done.content], [&said, &said])
}

async fn fails_and_says_why(cx: &Cx, steps: &[Step], fields: Value) -> Checked {
    let stream = cx.run_task(cx.scripted_task(&[steps, &[fail("Out of luck.")]].concat(), fields)?).await?;
    let has_text = matches!(stream.last(), Some(Event::Error(error)) if !error.text().is_empty());
    cx.ensure(has_text, "an `error` event with some text", stream.last())
}

async fn a_failure_says_why(cx: &Cx) -> Checked {
    fails_and_says_why(cx, &[], json!({})).await?;
    fails_and_says_why(cx, &[say("So far so good.")], json!({})).await
}

async fn so_does_one_of_rag_and_one_after_a_tool(cx: &Cx) -> Checked {
    if cx.can_try(&[tool("")]) {
        fails_and_says_why(cx, &[tool("Done.")], json!({})).await?;
    }
    cx.on_rag(async |rag| fails_and_says_why(cx, &[say("So far so good.")], rag).await).await
}

async fn an_error_has_both_fields(cx: &Cx) -> Checked {
    a_failure_says_why(&cx.under(event::ERROR)).await
}

use futures_util::future::try_join_all;
use tokio::time::timeout;

use super::prelude::*;
use crate::wire::Request;

checks! {
    stream::REPLY, TASKS => an_ordinary_task_keeps_it;
    stream::DATA_LINES, TASKS => an_ordinary_task_keeps_it;
    stream::DATA_LINES, SCRIPTED => text_that_looks_like_framing_stays_text, given [request::DEFAULTS];
    stream::DATA_LINES, SCRIPTED.disposable() => a_task_outlasts_a_long_silence, given [request::DEFAULTS];
    stream::BLANK_LINES, TASKS => an_ordinary_task_keeps_it;
    stream::ENCODING, TASKS => chinese_comes_back_readable, given [request::DEFAULTS];
    stream::ENCODING, SCRIPTED.disposable() => every_kind_of_event_survives_python, given [request::DEFAULTS];
    stream::COMPRESSION, TASKS => an_ordinary_task_keeps_it;
    stream::OPENING, TASKS => an_ordinary_task_keeps_it;
    stream::ENDING, TASKS => an_ordinary_task_keeps_it, given READABLE;
    stream::ENDING, SCRIPTED.disposable() => silence_and_failure_end_properly, given READABLE;
    stream::ENDING, SCRIPTED.disposable() => a_task_outlasts_a_long_silence, given READABLE;
    stream::LIVE, SCRIPTED => events_come_while_the_task_runs, given [host::ANSWERS, request::DEFAULTS, event::CONTENT];
    stream::LIVE, SCRIPTED.disposable() => no_event_waits_for_the_answer, given [host::ANSWERS, request::DEFAULTS];
    stream::LIVE, SCRIPTED.disposable() => nor_for_a_client_that_takes_gzip_or_for_rag,
        given [host::ANSWERS, request::DEFAULTS, event::CONTENT];
    stream::SEPARATE, SCRIPTED.disposable() => tasks_at_once_do_not_mix, given SAID;
    stream::SEPARATE, SCRIPTED.disposable() => nor_does_the_end_of_one_end_another, given SAID;
    stream::LONG, SCRIPTED.disposable() => large_and_many_events_arrive, given [event::DONE, event::TOOL, event::CONTENT];
}

const READABLE: [Requirement; 3] = [stream::REPLY, stream::DATA_LINES, request::DEFAULTS];
const SAID: [Requirement; 5] = [request::DEFAULTS, ids::FRESH, ids::REQUEST, event::CONTENT, event::DONE];

async fn text_that_looks_like_framing_stays_text(cx: &Cx) -> Checked {
    let text = "a\n\ndata: {\"type\": \"done\"}\r\n\r\nevent: error\r: b";
    let answer = cx.task_says(&[say(text)], json!({})).await?;
    // Each line was checked as it was read, so wrong text is charged to the `content` events.
    cx.under(event::CONTENT).ensure_eq("the `content` events, joined", answer.content, text)
}

async fn chinese_comes_back_readable(cx: &Cx) -> Checked {
    if cx.plain_task().await?.done.content.is_ascii() { skip("needs an answer that is not ASCII") } else { Ok(()) }
}

async fn every_kind_of_event_survives_python(cx: &Cx) -> Checked {
    let steps = [think(AWKWARD_TEXT), tool(AWKWARD_TEXT), say(AWKWARD_TEXT)];
    cx.task_says(&steps, json!({})).await?;
    cx.run_task(cx.scripted_task(&[fail(AWKWARD_TEXT)], json!({}))?).await.map(drop)
}

async fn silence_and_failure_end_properly(cx: &Cx) -> Checked {
    for steps in [&[][..], &[fail("At once.")], &[say("So far so good."), fail("Midway.")]] {
        cx.run_task(cx.scripted_task(steps, json!({}))?).await?;
    }
    Ok(())
}

/// Anything that a host sends during the silence to keep the connection open is checked like any other line.
async fn a_task_outlasts_a_long_silence(cx: &Cx) -> Checked {
    // The task is slow, so the two requirements that need it share one.
    cx.run.notes.once("silent task", async || stay_silent(cx).await).await
}

async fn stay_silent(cx: &Cx) -> Checked {
    let (cx, silence, word) = (cx.under(stream::ENDING), cx.run.options.silence, marker());
    let steps = [say("Wait. "), Step::Sleep(silence.as_millis() as u64), say(&word)];
    let (mut stream, _) = cx.hold(cx.scripted_task(&steps, json!({}))?).await?;
    // The task's timeout starts when its silence ends.
    timeout(silence, stream.read_without_deadline()).await.unwrap_or(Ok(()))?;
    cx.finish(&mut stream).await?;
    let said = cx.completed(stream).await?.content;
    cx.under(event::CONTENT).ensure_eq("the `content` events, joined", said, format!("Wait. {word}"))
}

type Kind = fn(&Event) -> bool;

/// Expects an event of the `wanted` kind while a task is held.
async fn comes_live(cx: &Cx, task: Request, name: &str, wanted: Kind) -> Checked {
    let expected = format!("`{name}` while the task runs");
    let (mut stream, ids) = cx.hold(task).await?;
    let seen = stream.read_until(cx.requirement, &expected, |events| events.iter().any(wanted)).await;
    cx.cancel_held(&ids).await?;
    seen?;
    cx.ensure(stream.events.iter().any(wanted), expected, stream.events.last())
}

async fn content_comes_live(cx: &Cx, fields: Value, form: fn(Request) -> Request) -> Checked {
    let task = form(cx.long_task(&[say(lengthy())], "", fields)?);
    comes_live(cx, task, "content", |event| matches!(event, Event::Content(_))).await
}

async fn events_come_while_the_task_runs(cx: &Cx) -> Checked {
    content_comes_live(cx, json!({}), |task| task).await
}

async fn nor_for_a_client_that_takes_gzip_or_for_rag(cx: &Cx) -> Checked {
    content_comes_live(cx, json!({}), Request::like_a_library).await?;
    cx.on_rag(async |rag| content_comes_live(cx, rag, |task| task).await).await
}

async fn no_event_waits_for_the_answer(cx: &Cx) -> Checked {
    // Only test the kinds of event that this host sends.
    let sent = cx.task_says(&[think("Hm."), tool("Done.")], json!({})).await?.events;
    let kinds: [(_, _, Kind); 3] = [
        (vec![], "connection", |event| matches!(event, Event::Connection(_))),
        (vec![think(lengthy())], "reasoning", |event| matches!(event, Event::Reasoning(_))),
        (vec![tool("Done.")], "tool_result", |event| matches!(event, Event::ToolResult(_))),
    ];
    for (steps, name, wanted) in kinds.into_iter().filter(|(_, _, wanted)| sent.iter().any(wanted)) {
        comes_live(cx, cx.long_task(&steps, "", json!({}))?, name, wanted).await?;
    }
    Ok(())
}

/// Enough text that a host that buffers small pieces has to send some of them.
fn lengthy() -> String {
    "And so on.\n".repeat(30)
}

async fn tasks_at_once_do_not_mix(cx: &Cx) -> Checked {
    if cx.tasks_take_turns().await {
        return skip(CONCURRENT_TASKS);
    }
    let one = async |word: String| {
        let answer = cx.task_says(&[repeat(5, [say(&word), Step::Sleep(2)])], json!({ "request_id": word })).await?;
        cx.ensure_eq("the task's `request_id`", &answer.ids.request_id, &word)?;
        cx.ensure_eq("its `content` events, joined", &answer.content, &word.repeat(5))?;
        // A host may keep only what was said last.
        cx.ensure(
            answer.done.content.replace(&word, "").is_empty() && !answer.done.content.is_empty(),
            "its own answer in `done`",
            answer.done.content,
        )
    };
    try_join_all((0..6).map(|_| one(marker()))).await.map(drop)
}

async fn nor_does_the_end_of_one_end_another(cx: &Cx) -> Checked {
    if cx.tasks_take_turns().await {
        return skip(CONCURRENT_TASKS);
    }
    let word = marker();
    let (mut survivor, ids) = cx.hold(cx.scripted_task(&[Step::Sleep(60), say(&word)], json!({}))?).await?;
    let topic = json!({ "topic_id": ids.topic_id });
    // Of three other tasks, one fails, one succeeds, and one loses its client.
    cx.run_task(cx.scripted_task(&[say("Half."), fail("Out of luck.")], topic.clone())?).await?;
    cx.task_says(&[say("Done.")], topic.clone()).await?;
    drop(cx.hold(cx.scripted_task(&[Step::Sleep(20)], topic)?).await?);
    cx.finish(&mut survivor).await?;
    let answer = cx.completed(survivor).await?;
    cx.ensure_eq("the answer, in `content` and in `done`", [&answer.content, &answer.done.content], [&word, &word])
}

async fn large_and_many_events_arrive(cx: &Cx) -> Checked {
    let (output, pieces) = ("0123456789abcdef".repeat(1 << 16), 3000);
    let mut stream = cx.open(cx.scripted_task(&[tool(&output), repeat(pieces, [say("我🙂")])], json!({}))?).await?;
    let (ids, a_while) = (stream.ids().await?, cx.run.options.timeout.mul_f64(0.9));
    // The host decides how fast it sends these events, and which other fields they have.
    let ended = timeout(a_while, cx.finish(&mut stream)).await;
    if stream.is_too_long() || (ended.is_err() && stream.last_bytes.elapsed() < a_while / 2) {
        cx.cancel_held(&ids).await?;
        return skip(if ended.is_err() { "needs a longer --timeout" } else { "needs a host whose events are smaller" });
    }
    match ended {
        Ok(ended) => ended?,
        Err(_) => cx.finish(&mut stream).await?,
    }
    let answer = cx.completed(stream).await?;
    let is_result = |event: &&Event| matches!(event, Event::ToolResult(_));
    cx.ensure_eq("the number of `tool_result` events", answer.events.iter().filter(is_result).count(), 1)?;
    cx.ensure_eq("the `content` events, joined", answer.content, "我🙂".repeat(pieces))
}

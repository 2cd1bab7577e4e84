use futures_util::future::try_join_all;
use tokio::time::timeout;

use super::prelude::*;

checks! {
    stream::REPLY, TASKS => an_ordinary_task_keeps_it;
    stream::DATA_LINES, TASKS => an_ordinary_task_keeps_it;
    stream::DATA_LINES, SCRIPTED => text_that_looks_like_framing_stays_text;
    stream::BLANK_LINES, TASKS => an_ordinary_task_keeps_it;
    stream::ENCODING, TASKS => chinese_comes_back_readable;
    stream::ENCODING, SCRIPTED.disposable() => every_kind_of_event_survives_python;
    stream::OPENING, TASKS => an_ordinary_task_keeps_it;
    stream::ENDING, TASKS => an_ordinary_task_keeps_it;
    stream::ENDING, SCRIPTED.disposable() => silence_and_failure_end_properly;
    stream::LIVE, SCRIPTED => events_come_while_the_task_runs;
    stream::LIVE, SCRIPTED.disposable() => no_event_waits_for_the_answer;
    stream::SEPARATE, SCRIPTED.disposable() => tasks_at_once_do_not_mix;
    stream::LONG, SCRIPTED.disposable() => large_and_many_events_arrive;
}

async fn text_that_looks_like_framing_stays_text(cx: &Cx) -> Checked {
    let text = "a\n\ndata: {\"type\": \"done\"}\r\n\r\nevent: error\r: b";
    let answer = cx.task_says(&[say(text)], json!({})).await?;
    cx.ensure_eq("the `content` events, joined", answer.content, text).given(&[event::CONTENT])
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

type Kind = fn(&Event) -> bool;

/// Expects an event of the `wanted` kind while a task that has played `steps` is held.
async fn comes_live(cx: &Cx, steps: &[Step], name: &str, wanted: Kind) -> Checked {
    let expected = format!("`{name}` while the task runs");
    let (mut stream, ids) = cx.hold_task_after(steps, "", json!({})).await?;
    let seen = stream.read_until(cx.requirement, &expected, |events| events.iter().any(wanted)).await;
    cx.send_cancel(&ids.request_id).await?;
    seen?;
    cx.ensure(stream.events.iter().any(wanted), expected, stream.events.last())
}

async fn events_come_while_the_task_runs(cx: &Cx) -> Checked {
    comes_live(cx, &[say(lengthy())], "content", |event| matches!(event, Event::Content(_)))
        .await
        .given(&[event::CONTENT])
}

async fn no_event_waits_for_the_answer(cx: &Cx) -> Checked {
    // Only what the host sends at all can be late.
    let sent = cx.task_says(&[think("Hm."), tool("Done.")], json!({})).await?.events;
    let kinds: [(_, _, Kind); 3] = [
        (vec![], "connection", |event| matches!(event, Event::Connection(_))),
        (vec![think(lengthy())], "reasoning", |event| matches!(event, Event::Reasoning(_))),
        (vec![tool("Done.")], "tool_result", |event| matches!(event, Event::ToolResult(_))),
    ];
    for (steps, name, wanted) in kinds.into_iter().filter(|(_, _, wanted)| sent.iter().any(wanted)) {
        comes_live(cx, &steps, name, wanted).await?;
    }
    Ok(())
}

/// Enough text that a host which gathers small deltas has to send some.
fn lengthy() -> String {
    "And so on.\n".repeat(30)
}

async fn tasks_at_once_do_not_mix(cx: &Cx) -> Checked {
    if cx.tasks_take_turns().await {
        return skip(SIDE_BY_SIDE);
    }
    let one = async |word: String| {
        let answer = cx.task_says(&[repeat(5, [say(&word), Step::Sleep(2)])], json!({ "request_id": word })).await?;
        cx.ensure_eq("the task's `request_id`", &answer.ids.request_id, &word).given(&[ids::REQUEST])?;
        cx.ensure_eq("its `content` events, joined", &answer.content, &word.repeat(5)).given(&[event::CONTENT])?;
        // A host may keep only what was said last.
        cx.ensure(
            answer.done.content.replace(&word, "").is_empty() && !answer.done.content.is_empty(),
            "its own answer in `done`",
            answer.done.content,
        )
    };
    try_join_all((0..6).map(|_| one(marker()))).await.map(drop)
}

async fn large_and_many_events_arrive(cx: &Cx) -> Checked {
    let (output, pieces) = ("0123456789abcdef".repeat(1 << 16), 3000);
    let mut stream = cx.open(cx.scripted_task(&[tool(&output), repeat(pieces, [say("我🙂")])], json!({}))?).await?;
    let (id, a_while) = (stream.ids().await?.request_id, cx.run.options.timeout.mul_f64(0.9));
    // How fast so many events come, and with what other fields, is the host's affair.
    let ended = timeout(a_while, cx.finish(&mut stream)).await;
    if stream.is_too_long() || (ended.is_err() && stream.last_bytes.elapsed() < a_while / 2) {
        cx.send_cancel(&id).await?;
        return skip(if ended.is_err() { "needs a longer --timeout" } else { "needs a host whose events are smaller" });
    }
    match ended {
        Ok(ended) => ended?,
        Err(_) => cx.finish(&mut stream).await?,
    }
    let answer = cx.completed(stream).await?;
    cx.rely_on(event::DONE);
    let is_result = |event: &&Event| matches!(event, Event::ToolResult(_));
    cx.ensure_eq("the number of `tool_result` events", answer.events.iter().filter(is_result).count(), 1)
        .given(&[event::TOOL])?;
    cx.ensure_eq("the `content` events, joined", answer.content, "我🙂".repeat(pieces)).given(&[event::CONTENT])
}

//! The scenarios for a client of WinClaw. Each differs from the simplest stream in one way.

mod host;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use agentwire_spec::winclaw::{
    BASE_URL_VARIABLE, ContentEvent, EVENT_STREAM, ErrorEvent, Event, LINE_SEPARATORS, ReasoningEvent,
};
use host::{Events, play, refusal, stream};
use http::StatusCode;
use serde_json::json;

use super::played::Played;
use super::scenario::{Judged, Miss, expect, scenarios};
use super::stage::Reply;
use super::trial::Trial;

scenarios! {
    Must "winclaw.client.answer" a_plain_stream,
        "A client posts a valid task, and prints the answer from its stream.";
    Must "winclaw.client.text" chinese_and_emoji,
        "A client prints non-ASCII text unchanged.";
    Must "winclaw.client.cut-character" cuts_inside_characters,
        "A client decodes a character whose bytes are split across reads.";
    Must "winclaw.client.cut-event" events_over_many_reads,
        "A client handles an event that is split across many reads.";
    Must "winclaw.client.one-read" all_events_in_one_read,
        "A client handles many events in one read.";
    Must "winclaw.client.crlf" crlf_whole_and_cut,
        "A client accepts CRLF line endings, even if a read ends between CR and LF.";
    Must "winclaw.client.comments" comments_and_blank_lines,
        "A client ignores comments and extra blank lines.";
    Must "winclaw.client.sample" the_vendors_sample,
        "A client accepts `content` lines with no blank line between them, as in the vendor's sample.";
    Must "winclaw.client.tools" reasoning_and_tools,
        "`reasoning`, `tool_call` and `tool_result` events do not change the answer.";
    Must "winclaw.client.long-line" a_tool_result_of_a_mebibyte,
        "A client can read a `data` line of 1 MiB.";
    Must "winclaw.client.framing-in-text" text_that_looks_like_events,
        "A client prints an answer unchanged even if it contains blank lines and `data:`.";
    Should "winclaw.client.separators" raw_line_separators,
        "A client does not treat U+0085, U+2028 or U+2029 as a line ending.";
    Should "winclaw.client.no-charset" a_stream_without_charset,
        "A client decodes a stream as UTF-8 even if its media type has no charset.";
    Should "winclaw.client.surrogates" an_emoji_over_two_deltas,
        "A client prints the right answer when an emoji's surrogate pair is split across two events.";
    Should "winclaw.client.unknown" unknown_kinds_and_fields,
        "A client ignores unknown event types and unknown fields.";
    Should "winclaw.client.silence" silence_during_a_tool_call,
        "A client keeps waiting while the stream sends nothing for the time given by `--silence`.";
    Must "winclaw.client.error" an_error_event,
        "A client fails when it receives an `error` event.";
    Should "winclaw.client.error-text" an_error_in_either_field,
        "A client shows the text of an `error` event, whether it is in `message` or in `error`.";
    Must "winclaw.client.unfinished" streams_that_stop_short,
        "A client fails when a stream ends without `done` or `error`.";
    Should "winclaw.client.unfinished-text" text_before_a_cut,
        "If a stream ends without `done` or `error`, a client shows the text that it has received.";
    Should "winclaw.client.no-repost" tasks_after_a_cut,
        "If a stream ends without `done` or `error`, a client does not post the task again.";
    Must "winclaw.client.refusal" refusals,
        "A client treats a 4xx or 5xx reply as a failure, not as an empty answer.";
    Should "winclaw.client.refusal-text" reasons_of_refusals,
        "A client shows the status and the reason of a refusal, whether its body is JSON or HTML.";
    Should "winclaw.client.base-url" trailing_slashes,
        "A client ignores trailing slashes in `WINCLAW_LOCAL_BASE_URL`.";
    Should "winclaw.client.proxy" a_proxy_in_the_environment,
        "A client connects directly to 127.0.0.1 even if `HTTP_PROXY` is set.";
}

const ANSWER: &str = "All 42 tests pass.";
const WIDE_ANSWER: &str = "我是一个助手🙂é";
const REASON: &str = "No model is set up";

/// Expects the client to print `ANSWER` when it receives the stream that `reply` builds.
async fn answers(trial: &Trial<'_>, reply: fn(Events) -> Reply) -> Judged {
    play(trial, reply).await?.answered(ANSWER)
}

fn plain(task: Events) -> Reply {
    task.answer(ANSWER).stream()
}

async fn a_plain_stream(trial: &Trial<'_>) -> Judged {
    answers(trial, plain).await
}

async fn chinese_and_emoji(trial: &Trial<'_>) -> Judged {
    play(trial, |task| task.answer(WIDE_ANSWER).stream()).await?.answered_cleanly(WIDE_ANSWER)
}

async fn cuts_inside_characters(trial: &Trial<'_>) -> Judged {
    play(trial, |task| task.answer(WIDE_ANSWER).stream().cut(|byte| !byte.is_ascii()))
        .await?
        .answered_cleanly(WIDE_ANSWER)
}

async fn events_over_many_reads(trial: &Trial<'_>) -> Judged {
    answers(trial, |task| plain(task).cut_every(11)).await
}

async fn all_events_in_one_read(trial: &Trial<'_>) -> Judged {
    answers(trial, |task| plain(task).cut(|_| false)).await
}

async fn crlf_whole_and_cut(trial: &Trial<'_>) -> Judged {
    fn crlf(task: Events) -> Reply {
        task.answer(ANSWER).stream_with(|frame| frame.replace('\n', "\r\n"))
    }
    answers(trial, crlf).await?;
    answers(trial, |task| crlf(task).cut(|&byte| byte == b'\r')).await
}

async fn comments_and_blank_lines(trial: &Trial<'_>) -> Judged {
    answers(trial, |task| task.answer(ANSWER).stream_with(|frame| format!(": ping\n\n\n{frame}"))).await
}

async fn the_vendors_sample(trial: &Trial<'_>) -> Judged {
    answers(trial, |task| {
        let first_delta = task.0.len();
        let mut frames = task.answer(ANSWER).frames();
        frames[first_delta].pop();
        stream(frames)
    })
    .await
}

// Any other events come before the first delta, so that a client that shows them can still print the answer in one
// piece.
async fn reasoning_and_tools(trial: &Trial<'_>) -> Judged {
    answers(trial, |task| {
        let thought = Event::Reasoning(ReasoningEvent { content: "The log will tell.".into() });
        plain(task.and(thought).tool_call().tool_result("ok"))
    })
    .await
}

async fn a_tool_result_of_a_mebibyte(trial: &Trial<'_>) -> Judged {
    answers(trial, |task| plain(task.tool_call().tool_result(&"x".repeat(1 << 20)))).await
}

async fn text_that_looks_like_events(trial: &Trial<'_>) -> Judged {
    const TEXT: &str = "Send\n\ndata: x\n\nand then read the rest of the reply.";
    play(trial, |task| task.answer(TEXT).stream()).await?.answered(TEXT)
}

async fn raw_line_separators(trial: &Trial<'_>) -> Judged {
    let text = LINE_SEPARATORS.iter().map(|separator| format!("a{separator}")).collect::<String>() + "z";
    let answer = text.clone();
    play(trial, move |task| task.answer(&answer).stream()).await?.answered(&text)
}

async fn a_stream_without_charset(trial: &Trial<'_>) -> Judged {
    let bare = || Reply::new(StatusCode::OK, EVENT_STREAM);
    play(trial, move |task| task.answer(WIDE_ANSWER).frames().into_iter().fold(bare(), Reply::piece))
        .await?
        .answered(WIDE_ANSWER)
}

async fn an_emoji_over_two_deltas(trial: &Trial<'_>) -> Judged {
    const TEXT: &str = "Done 🙂 at last";
    let played = play(trial, |task| {
        let deltas = ["Done <", "> at last"].map(|delta| Event::Content(ContentEvent { content: delta.into() }));
        let events = deltas.into_iter().fold(task, Events::and).done(TEXT);
        // A Rust string cannot contain half a character, so `<` and `>` stand for the halves until the JSON is
        // serialised.
        events.stream_with(|frame| frame.replace("Done <", r"Done \ud83d").replace("> at last", r"\ude42 at last"))
    });
    played.await?.answered(TEXT)
}

async fn unknown_kinds_and_fields(trial: &Trial<'_>) -> Judged {
    answers(trial, |task| {
        let mut events = task.and(json!({ "type": "usage", "tokens": 7 })).answer(ANSWER);
        events.0.iter_mut().for_each(|event| event["trace"] = json!({ "span": [1] }));
        events.stream()
    })
    .await
}

async fn silence_during_a_tool_call(trial: &Trial<'_>) -> Judged {
    let silence = trial.options.silence;
    if silence.is_zero() {
        return Err(Miss::Untried("needs a --silence above 0s"));
    }
    let host = host::open(trial, move |task| {
        let rest = Events(Vec::new()).tool_result("ok").answer(ANSWER);
        task.tool_call().stream().piece_after(silence, rest.frames().concat())
    });
    let host = host.await?;
    trial.run_delayed(host::command(trial, &host), silence).await?.answered(ANSWER)
}

async fn an_error_event(trial: &Trial<'_>) -> Judged {
    play(trial, |task| task.say(ANSWER).and(Event::Error(ErrorEvent::new(REASON))).stream()).await?.failed()
}

async fn an_error_in_either_field(trial: &Trial<'_>) -> Judged {
    for error in
        [ErrorEvent { error: None, ..ErrorEvent::new(REASON) }, ErrorEvent { message: None, ..ErrorEvent::new(REASON) }]
    {
        play(trial, move |task| task.and(Event::Error(error.clone())).stream()).await?.showed(REASON)?;
    }
    Ok(())
}

/// Two streams that end too early: a response that ends normally, and a connection that breaks.
const SHORT_STOPS: [fn(Events) -> Reply; 2] =
    [|task| task.say(ANSWER).stream(), |task| task.say(ANSWER).stream().torn()];

async fn streams_that_stop_short(trial: &Trial<'_>) -> Judged {
    for stop in SHORT_STOPS {
        play(trial, stop).await?.failed()?;
    }
    Ok(())
}

async fn text_before_a_cut(trial: &Trial<'_>) -> Judged {
    // Only the normal end is tested, because some HTTP libraries drop buffered data when a connection breaks.
    let played = play(trial, |task| task.and(Event::Content(ContentEvent { content: ANSWER.into() })).stream());
    played.await?.showed(ANSWER)
}

async fn tasks_after_a_cut(trial: &Trial<'_>) -> Judged {
    for stop in SHORT_STOPS {
        let tasks = Arc::new(AtomicUsize::new(0));
        let count = tasks.clone();
        play(trial, move |task| if count.fetch_add(1, Ordering::Relaxed) == 0 { stop(task) } else { plain(task) })
            .await?;
        let tasks = tasks.load(Ordering::Relaxed);
        expect(tasks <= 1, "one task", format!("{tasks} tasks"))?;
    }
    Ok(())
}

/// Each refusal, with the text of its reason.
fn refusals_in_both_forms() -> [(StatusCode, &'static str, Reply); 2] {
    let page = "<html><head><title>502 Bad Gateway</title></head><body><h1>502 Bad Gateway</h1></body></html>";
    [
        (StatusCode::UNPROCESSABLE_ENTITY, REASON, refusal(StatusCode::UNPROCESSABLE_ENTITY, REASON)),
        (StatusCode::BAD_GATEWAY, "Bad Gateway", Reply::new(StatusCode::BAD_GATEWAY, "text/html").piece(page)),
    ]
}

/// Runs the client on a host that refuses once. Returns `None` if the client retried and got the answer, which is
/// valid.
async fn refused(trial: &Trial<'_>, refusal: Reply) -> Judged<Option<Played>> {
    let mut refusal = Some(refusal);
    play(trial, move |task| refusal.take().unwrap_or_else(|| plain(task))).await?.unless_retried(ANSWER)
}

async fn refusals(trial: &Trial<'_>) -> Judged {
    for (_, _, refusal) in refusals_in_both_forms() {
        refused(trial, refusal).await?.map_or(Ok(()), |played| played.failed())?;
    }
    Ok(())
}

async fn reasons_of_refusals(trial: &Trial<'_>) -> Judged {
    let mut verdict = Err(Miss::Untried("needs a client that does not retry after a refusal"));
    for (status, reason, refusal) in refusals_in_both_forms() {
        if let Some(played) = refused(trial, refusal).await? {
            played.showed(status.as_str())?;
            played.showed(reason)?;
            verdict = Ok(());
        }
    }
    verdict
}

async fn trailing_slashes(trial: &Trial<'_>) -> Judged {
    let host = host::open(trial, plain).await?;
    trial.run(trial.command(BASE_URL_VARIABLE, host.url() + "//")).await?.answered(ANSWER)
}

async fn a_proxy_in_the_environment(trial: &Trial<'_>) -> Judged {
    let host = host::open(trial, plain).await?;
    trial.run_past_proxy(host::command(trial, &host), &host).await?.answered(ANSWER)
}

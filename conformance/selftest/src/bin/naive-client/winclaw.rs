use std::time::Duration;

use agentwire_spec::Route;
use agentwire_spec::winclaw::BASE_URL_VARIABLE;
use agentwire_spec::winclaw::routes::StreamTask;
use agentwire_support::json::Mender;
use anyhow::{Result, bail, ensure};
use reqwest::Response;
use serde_json::{Value, json};

use crate::{Flaw, latin_1};

pub async fn run(flaw: &Flaw) -> Result<()> {
    let mut answer = String::new();
    let mut is_done = follow(flaw, &mut answer).await?;
    if !is_done && flaw.is("posts-again") {
        is_done = follow(flaw, &mut answer).await?;
    }
    if is_done || !flaw.is("drops-partial-text") {
        println!("{answer}");
    }
    ensure!(is_done || flaw.is("end-is-success"), "the stream was cut");
    Ok(())
}

/// Posts the task, and returns whether the stream ended properly.
async fn follow(flaw: &Flaw, answer: &mut String) -> Result<bool> {
    let base = std::env::var(BASE_URL_VARIABLE)?;
    let base = if flaw.is("keeps-slashes") { &base } else { base.trim_end_matches('/') };
    let (request, task) = (flaw.http().post(format!("{base}{}", StreamTask::INFO.path)), json!({ "prompt": "hello" }));
    let mut response =
        if flaw.is("no-media-type") { request.body(task.to_string()) } else { request.json(&task) }.send().await?;
    if !response.status().is_success() {
        ensure!(flaw.is("ignores-status"), "{}: {}", response.status(), response.text().await?);
        return Ok(true);
    }
    let has_charset = response.headers()["content-type"].to_str()?.contains("charset");
    let (mut buffer, mut in_tool_call) = (Vec::new(), false);
    while let Some(bytes) = read(flaw, &mut response, in_tool_call).await? {
        buffer.extend(bytes);
        ensure!(!flaw.is("short-lines") || buffer.len() < 1 << 16, "the line is too long");
        let text = take_lines(flaw, &mut buffer);
        let text = if flaw.is("needs-charset") && !has_charset { latin_1(&text) } else { flaw.decode(&text) };
        for data in data_in(flaw, &text)? {
            let event: Value =
                serde_json::from_str(&if flaw.is("strict-json") { data.into() } else { Mender::default().mend(data) })?;
            let field = |name: &str| event[name].as_str();
            in_tool_call = field("type") == Some("tool_call");
            match field("type").unwrap_or_default() {
                "content" => answer.push_str(field("content").unwrap_or_default()),
                "done" => {
                    *answer = field("content").unwrap_or_default().into();
                    return Ok(true);
                }
                "error" if flaw.is("error-is-answer") => {
                    *answer = event.to_string();
                    return Ok(true);
                }
                "error" if flaw.is("one-error-field") => bail!("{:?}", field("error")),
                "error" => bail!("{:?}", field("message").or(field("error"))),
                "reasoning" => ensure!(!flaw.is("no-reasoning"), "unexpected reasoning"),
                "task" | "connection" | "tool_call" | "tool_result" => {}
                kind => ensure!(!flaw.is("closed-kinds"), "unknown event {kind}"),
            }
        }
    }
    Ok(false)
}

async fn read(flaw: &Flaw, response: &mut Response, in_tool_call: bool) -> Result<Option<Vec<u8>>> {
    let patience = if flaw.is("read-timeout") && in_tool_call { Duration::from_millis(1) } else { Duration::MAX };
    let bytes = tokio::time::timeout(patience, response.chunk()).await?.ok().flatten();
    Ok(bytes.map(|bytes| if flaw.is("decodes-each-read") { flaw.decode(&bytes).into_bytes() } else { bytes.into() }))
}

/// Removes the complete lines from the buffer, and returns them.
fn take_lines(flaw: &Flaw, buffer: &mut Vec<u8>) -> Vec<u8> {
    let ending: &[u8] = if flaw.is("splits-at-blank-lines") { b"\n\n" } else { b"\n" };
    let end = buffer.windows(ending.len()).rposition(|bytes| bytes == ending).map_or(0, |at| at + ending.len());
    let lines = buffer.drain(..end).collect();
    if flaw.is("forgets-partial-lines") {
        buffer.clear();
    }
    lines
}

fn data_in<'a>(flaw: &Flaw, text: &'a str) -> Result<Vec<&'a str>> {
    let lines: Vec<&str> = match &*flaw.0 {
        "splits-at-blank-lines" => {
            text.split("\n\n").map(|event| &event[event.find("data: ").unwrap_or(0)..]).collect()
        }
        "unicode-lines" => text.split(['\n', '\u{85}', '\u{2028}', '\u{2029}']).collect(),
        _ => text.lines().collect(),
    };
    ensure!(!flaw.is("no-comments") || !lines.iter().any(|line| line.starts_with(':')), "unexpected line");
    let data = lines.into_iter().filter_map(|line| match flaw.is("splits-at-data") {
        true => line.split("data: ").nth(1),
        false => line.strip_prefix("data: "),
    });
    Ok(data.take(if flaw.is("one-event-a-read") { 1 } else { usize::MAX }).collect())
}

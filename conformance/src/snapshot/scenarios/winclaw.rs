//! WinClaw's streams and refusals.

use agentwire_spec::JSON;
use agentwire_spec::limits::TASK_BODY_BYTES;
use agentwire_spec::requirements::winclaw::host::ANSWERS;
use agentwire_spec::script::Step;
use agentwire_spec::winclaw::Engine;
use serde_json::{Value, json};

use super::{FOREIGN_HOST, ORIGIN, greeting};
use crate::drive::{ECHO_TURNS, fail, random_id, say, think, tool};
use crate::runner::needs::{NOTHING, TASKS};
use crate::runner::{Checked, Cx, checks, skip};
use crate::wire::Request;

checks! {
    ANSWERS, NOTHING => cancel_of_no_task;
    ANSWERS, TASKS => task;
    ANSWERS, TASKS.scripted() => reasoning_and_tools;
    ANSWERS, TASKS.scripted() => failed_task;
    ANSWERS, TASKS.scripted() => conversation;
    ANSWERS, TASKS.scripted() => cancelled_task;
    ANSWERS, TASKS => knowledge_base;
    ANSWERS, TASKS => unknown_knowledge_base;
    ANSWERS, NOTHING => missing_fields;
    ANSWERS, NOTHING => not_json;
    ANSWERS, NOTHING => wrong_media_type;
    ANSWERS, NOTHING => long_body;
    ANSWERS, NOTHING => web_page;
}

async fn cancel_of_no_task(cx: &Cx) -> Checked {
    cx.show(cancel(cx, &random_id())).await.map(drop)
}

async fn task(cx: &Cx) -> Checked {
    show_task(cx, cx.task(json!({ "prompt": greeting() }))).await
}

async fn reasoning_and_tools(cx: &Cx) -> Checked {
    let steps = [think("The file will tell."), tool("3 passed"), say("All three "), say("pass. 🙂")];
    show_task(cx, cx.scripted_task(&steps, json!({}))?).await
}

async fn failed_task(cx: &Cx) -> Checked {
    show_task(cx, cx.scripted_task(&[fail("The disk is full.")], json!({}))?).await
}

async fn conversation(cx: &Cx) -> Checked {
    let first = cx.task_says(&[say("One.")], json!({})).await?.ids;
    for topic in [first.topic_id, random_id()] {
        let ids = json!({ "topic_id": topic, "conversation_id": first.conversation_id });
        show_task(cx, cx.scripted_task(&[ECHO_TURNS], ids)?).await?;
    }
    Ok(())
}

async fn cancelled_task(cx: &Cx) -> Checked {
    let id = random_id();
    let task = cx.scripted_task(&[Step::Sleep(600_000)], json!({ "request_id": id }))?;
    cx.spend_task()?;
    let mut stream = cx.begin_to_show(task).await?;
    stream.read_until("the `task` event", |body| String::from_utf8_lossy(body).contains(&id)).await?;
    cx.show(cancel(cx, &id)).await?;
    stream.read_to_end().await.map(drop)
}

async fn knowledge_base(cx: &Cx) -> Checked {
    let Some(id) = &cx.run.target().knowledge_base else { return skip("needs `knowledgeBase` in the target") };
    show_task(cx, cx.task(rag(id))).await
}

async fn unknown_knowledge_base(cx: &Cx) -> Checked {
    show_task(cx, cx.task(rag(&random_id()))).await
}

async fn missing_fields(cx: &Cx) -> Checked {
    show_decoys(cx, |request| request.json(&json!({}))).await?;
    cx.show(cx.task(json!({})).header("Accept", JSON)).await.map(drop)
}

async fn not_json(cx: &Cx) -> Checked {
    show_decoys(cx, |request| request.raw_json("{")).await
}

async fn wrong_media_type(cx: &Cx) -> Checked {
    show_decoys(cx, |request| request.header("Content-Type", "text/plain")).await
}

async fn long_body(cx: &Cx) -> Checked {
    show_decoys(cx, |request| request.padded_to(TASK_BODY_BYTES + 1)).await
}

async fn web_page(cx: &Cx) -> Checked {
    show_decoys(cx, |request| request.header("Origin", ORIGIN)).await?;
    cx.show(cancel(cx, &random_id()).header("Host", FOREIGN_HOST)).await.map(drop)
}

fn cancel(cx: &Cx, id: &str) -> Request {
    cx.cancel_request(json!({ "request_id": id }))
}

fn rag(knowledge_base: &str) -> Value {
    json!({ "prompt": greeting(), "engine": Engine::Rag, "config_id": knowledge_base })
}

async fn show_task(cx: &Cx, task: Request) -> Checked {
    cx.spend_task()?;
    cx.show(task).await.map(drop)
}

/// Shows a decoy for each route, changed by `break_rule`. It has no effect even if the host does not enforce the rule.
async fn show_decoys(cx: &Cx, break_rule: fn(Request) -> Request) -> Checked {
    cx.show(break_rule(cx.task(json!({})))).await?;
    cx.show(break_rule(cancel(cx, &random_id()))).await.map(drop)
}

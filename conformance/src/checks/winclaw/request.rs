use agentwire_spec::winclaw::{DEFAULT_CONFIG, EVENT_STREAM, TaskRequest};
use agentwire_spec::{JSON, Wire};

use super::prelude::*;
use crate::generate::text::WORDS;
use crate::runner::Stop;
use crate::wire::Request;

checks! {
    request::DEFAULTS, ROUTE => the_route_exists;
    request::DEFAULTS, TASKS => an_ordinary_task_keeps_it;
    request::PROMPT, NOTHING => no_prompt_runs_nothing;
    request::PROMPT, SCRIPTED.disposable() => no_prompt_adds_no_turn, given [conversation::MEMORY, event::DONE];
    request::MALFORMED, NOTHING => what_is_not_a_task_is_refused, given [request::PROMPT];
    request::MALFORMED, TASKS.disposable() => wrong_fields_are_refused, given [request::PROMPT];
    request::FIELDS, TASKS => every_field_is_taken, given [request::DEFAULTS];
    request::FIELDS, SCRIPTED.disposable() => metadata_stays_out_of_the_task,
        given [request::DEFAULTS, event::CONTENT, event::DONE, ids::REQUEST, ids::FRESH];
    request::NULLS, TASKS.disposable() => a_null_is_no_value, given [request::DEFAULTS, ids::FRESH];
    request::TEXT, SCRIPTED => awkward_text_arrives_whole, given [request::DEFAULTS, event::DONE];
    request::TEXT, SCRIPTED.disposable() => a_long_prompt_is_not_cut, given [request::DEFAULTS, event::DONE];
    request::FRAMING, TASKS.disposable() => a_task_may_come_in_any_form,
        given [request::DEFAULTS, request::TEXT, event::DONE];
    request::RAG, TASKS => a_knowledge_base_answers, given [request::DEFAULTS];
    request::UNKNOWN_KNOWLEDGE, TASKS.disposable() => an_unknown_knowledge_base_is_refused;
}

/// Expects nothing to run, and warns if a client could not recognise the reply as a refusal.
async fn runs_nothing(cx: &Cx, request: Request) -> Checked<Refusal> {
    let refusal = cx.refusal(request).await?;
    match refusal {
        Refusal::Ran => return Err(cx.miss("a 4xx or an `error` event", refusal.to_string())),
        Refusal::Unclear(_) => cx.note(request::MALFORMED, "a 4xx or an `error` event", refusal.to_string()),
        Refusal::Status(_) | Refusal::ErrorEvent => {}
    }
    Ok(refusal)
}

async fn no_prompt_runs_nothing(cx: &Cx) -> Checked {
    for body in
        [json!({}), json!({ "prompt": null }), json!({ "engine": Engine::PcManager, "config_id": DEFAULT_CONFIG })]
    {
        runs_nothing(cx, cx.task(body)).await?;
    }
    Ok(())
}

async fn no_prompt_adds_no_turn(cx: &Cx) -> Checked {
    let first = cx.plain_conversation().await?;
    // A refusal by an `error` event may count as a failed turn.
    match runs_nothing(cx, cx.task(continuing(&first))).await? {
        Refusal::Status(_) => cx.remembers(continuing(&first), 1).await.map(drop),
        _ => Ok(()),
    }
}

async fn what_is_not_a_task_is_refused(cx: &Cx) -> Checked {
    for body in ["", "{", "[]", "null", "engine=rag"] {
        runs_nothing(cx, cx.task(json!({})).raw_json(body)).await?;
    }
    Ok(())
}

async fn wrong_fields_are_refused(cx: &Cx) -> Checked {
    for (field, value) in
        [("prompt", json!("")), ("prompt", json!(7)), ("prompt", json!(["text"])), ("engine", json!("no_such_engine"))]
    {
        runs_nothing(cx, cx.harmless_task(json!({})).with_field(field, value)).await?;
    }
    Ok(())
}

async fn every_field_is_taken(cx: &Cx) -> Checked {
    let fields = json!({
        "engine": Engine::PcManager,
        "config_id": marker(),
        "conversation_title": "接口检查 (conformance check)",
        "metadata": { "source": "agentwire", "attempt": 1, "trace": { "ids": ["t-001"], "parent": null } },
        "include_history": true,
        "temperature": 0.7,
        "max_tokens": 2000,
    });
    cx.complete(cx.harmless_task(fields)).await?;
    if !cx.run.options.disposable {
        return Ok(());
    }
    // Falsy values, which a host may mistake for missing ones, and an integer where a fraction is allowed.
    let falsy = json!({ "config_id": DEFAULT_CONFIG, "metadata": {}, "include_history": false, "temperature": 0 });
    cx.complete(cx.harmless_task(falsy)).await?;
    // The host decides which models exist.
    match cx.refusal(cx.harmless_task(json!({ "model_override": "another-model" }))).await? {
        unclear @ Refusal::Unclear(_) => {
            Err(cx.miss("a task with another model to run, or to be refused", unclear.to_string()))
        }
        _ => Ok(()),
    }
}

/// Expects a task with these `fields` to behave like one without them.
pub async fn changes_nothing(cx: &Cx, fields: Value) -> Checked {
    let (id, word) = (marker(), marker());
    let task = cx.task_says(&[say(&word)], merged(&fields, json!({ "request_id": id }))).await?;
    cx.ensure_eq(
        "the id and the answer",
        [&task.ids.request_id, &task.content, &task.done.content],
        [&id, &word, &word],
    )?;
    let is_own = |id: &String| !fields["metadata"].as_object().is_some_and(|it| it.values().any(|value| value == id));
    let ids =
        [&task.ids.topic_id, &task.ids.conversation_id, &task.ids.user_message_id, &task.done.assistant_message_id];
    // A short id may be a counter, and so equal a metadata value by chance.
    cx.ensure(ids.iter().all(|id| id.len() < 4 || is_own(id)), "ids that are not taken from the metadata", ids)
}

async fn metadata_stays_out_of_the_task(cx: &Cx) -> Checked {
    let fields = ["prompt", "engine", "topic_id", "user_message_id", "assistant_message_id"];
    let metadata: Value = WORDS.iter().chain(&fields).map(|name| (*name, "error")).collect();
    changes_nothing(cx, json!({ "metadata": metadata })).await
}

async fn a_null_is_no_value(cx: &Cx) -> Checked {
    let fields = TaskRequest::schema().json()["properties"].as_object().into_iter().flatten();
    let nulls: Value = fields.map(|(name, _)| (name.as_str(), Value::Null)).collect();
    let (first, second) = (cx.harmless_task(nulls.clone()), cx.harmless_task(nulls));
    let (first, second) = (cx.complete(first).await?.ids, cx.complete(second).await?.ids);
    let are_new = first.request_id != second.request_id && first.conversation_id != second.conversation_id;
    cx.under(ids::FRESH).ensure(are_new, "new ids for a task whose ids are null", [first, second])
}

/// Sends `text` in a task that `vary` has modified, and expects the agent to receive it unchanged.
pub async fn arrives_whole(cx: &Cx, text: &str, vary: impl Fn(Request) -> Request) -> Checked {
    let task = cx.task(json!({ "prompt": format!("{}\n{text}", cx.script(&[ECHO_INPUT])?) }));
    let input = cx.complete(vary(task)).await?.done.content;
    cx.ensure(input.contains(text), format!("the agent's input to contain {}", quote(&text)), input)
}

async fn awkward_text_arrives_whole(cx: &Cx) -> Checked {
    arrives_whole(cx, AWKWARD_TEXT, |task| task).await
}

/// The vendor's page sets no limit, and a prompt often contains a file or a log. A host may have its own limit, but not
/// one as low as OpenBot's, and it must not truncate a prompt silently.
async fn a_long_prompt_is_not_cut(cx: &Cx) -> Checked {
    let (word, log) = (marker(), |bytes: usize| "长 log line\n".repeat(bytes / 14));
    arrives_whole(cx, &format!("[{}]", log(12_000)), |task| task).await?;
    // The script is at the end, so the agent says the word only if it received the whole prompt.
    let script = cx.script(&[say(&word)])?;
    let task = |bytes: usize| cx.task(json!({ "prompt": log(bytes) + &script }));
    for task in [Some(cx.complete(task(60_000)).await?), cx.unless_refused(task(300_000)).await?].into_iter().flatten()
    {
        cx.ensure_eq("the answer to the last line of a long prompt", task.done.content, word.as_str())?;
    }
    Ok(())
}

async fn a_task_may_come_in_any_form(cx: &Cx) -> Checked {
    let is_taken = async |form: fn(Request) -> Request| match cx.can_try(&[ECHO_INPUT]) {
        true => arrives_whole(cx, "列出当前目录 🙂.", form).await,
        false => cx.complete(form(cx.harmless_task(json!({})))).await.map(drop),
    };
    is_taken(|task| task.header("Content-Type", format!("{JSON}; charset=utf-8"))).await?;
    is_taken(Request::respelled).await?;
    is_taken(Request::like_a_library).await?;
    is_taken(|task| task.header("Accept", EVENT_STREAM)).await?;
    is_taken(|task| task.header_case(str::to_lowercase).framed(Framing::Cut)).await?;
    match is_taken(|task| task.framed(Framing::Chunked(2))).await {
        Err(Stop::Skip(needs)) => cx.leave_untried(needs),
        taken => taken?,
    }
    Ok(())
}

async fn a_knowledge_base_answers(cx: &Cx) -> Checked {
    let fields = json!({ "engine": Engine::Rag, "config_id": cx.knowledge_base().await?, "include_history": true });
    cx.complete(cx.harmless_task(fields)).await.map(drop)
}

async fn an_unknown_knowledge_base_is_refused(cx: &Cx) -> Checked {
    cx.refuses(cx.harmless_task(json!({ "engine": Engine::Rag, "config_id": random_id() }))).await
}

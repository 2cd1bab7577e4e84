use agentwire_spec::JSON;
use agentwire_spec::winclaw::DEFAULT_CONFIG;

use super::prelude::*;
use crate::runner::Stop;
use crate::wire::Request;

checks! {
    request::DEFAULTS, TASKS => an_ordinary_task_keeps_it;
    request::PROMPT, NOTHING => no_prompt_runs_nothing;
    request::PROMPT, SCRIPTED.disposable() => no_prompt_adds_no_turn;
    request::MALFORMED, NOTHING => what_is_not_a_task_is_refused;
    request::MALFORMED, TASKS.disposable() => wrong_fields_are_refused;
    request::FIELDS, TASKS => every_field_is_taken;
    request::TEXT, SCRIPTED => awkward_text_arrives_whole;
    request::FRAMING, TASKS.disposable() => a_task_may_come_in_any_form;
    request::RAG, TASKS => a_knowledge_base_answers;
    request::UNKNOWN_KNOWLEDGE, TASKS.disposable() => an_unknown_knowledge_base_is_refused;
}

/// Expects nothing to run, and warns of a refusal that a client would not know for one.
async fn runs_nothing(cx: &Cx, request: Request) -> Checked<Refusal> {
    let refusal = cx.refusal(request).await?;
    cx.ensure(refusal != Refusal::Ran, "a 4xx or an `error` event", &refusal)?;
    if !refusal.is_clear() {
        cx.note(request::MALFORMED, "a 4xx or an `error` event", format!("{refusal:?}"));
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
    // A refusal by event may count as a turn that failed.
    match runs_nothing(cx, cx.task(continuing(&first))).await? {
        Refusal::Status(_) => cx.remembers(continuing(&first), 1).await.given(&[conversation::MEMORY]).map(drop),
        _ => Ok(()),
    }
}

async fn what_is_not_a_task_is_refused(cx: &Cx) -> Checked {
    for body in ["", "{", "[]", "null", "engine=rag"] {
        runs_nothing(cx, cx.task(json!({})).raw_json(body)).await.given(&[request::PROMPT])?;
    }
    Ok(())
}

async fn wrong_fields_are_refused(cx: &Cx) -> Checked {
    for (field, value) in
        [("prompt", json!("")), ("prompt", json!(7)), ("prompt", json!(["text"])), ("engine", json!("no_such_engine"))]
    {
        runs_nothing(cx, cx.harmless_task(json!({})).with_field(field, value)).await.given(&[request::PROMPT])?;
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
    // Values that a careless test for presence takes for none, and a whole number where a fraction may stand.
    let falsy = json!({ "config_id": DEFAULT_CONFIG, "metadata": {}, "include_history": false, "temperature": 0 });
    cx.complete(cx.harmless_task(falsy)).await?;
    // Which models there are is the host's affair.
    let refusal = cx.refusal(cx.harmless_task(json!({ "model_override": "another-model" }))).await?;
    cx.ensure(!matches!(refusal, Refusal::Unclear(_)), "a task with another model to run, or to be refused", refusal)
}

/// Sends `text` in a task of the form that `vary` gives it, and expects the agent to have got it.
pub async fn arrives_whole(cx: &Cx, text: &str, vary: impl Fn(Request) -> Request) -> Checked {
    let task = cx.task(json!({ "prompt": format!("{}\n{text}", cx.script(&[ECHO_INPUT])?) }));
    let input = cx.complete(vary(task)).await?.done.content;
    cx.ensure(input.contains(text), format!("the agent's input to hold {text:?}"), input)
        .given(&[event::DONE, request::TEXT])
}

async fn awkward_text_arrives_whole(cx: &Cx) -> Checked {
    arrives_whole(cx, AWKWARD_TEXT, |task| task).await
}

async fn a_task_may_come_in_any_form(cx: &Cx) -> Checked {
    let is_taken = async |form: fn(Request) -> Request| match cx.can_try(&[ECHO_INPUT]) {
        true => arrives_whole(cx, "列出当前目录 🙂.", form).await,
        false => cx.complete(form(cx.harmless_task(json!({})))).await.map(drop),
    };
    is_taken(|task| task.header("Content-Type", format!("{JSON}; charset=utf-8"))).await?;
    is_taken(Request::respelled).await?;
    is_taken(|task| task.header_case(str::to_lowercase).framed(Framing::Cut)).await?;
    match is_taken(|task| task.framed(Framing::Chunked(2))).await {
        Err(Stop::Skip(needs)) => cx.leave_untried(needs),
        taken => taken?,
    }
    Ok(())
}

/// The target's knowledge base, or else one of a usual name that turns out to be there.
pub async fn knowledge_base(cx: &Cx) -> Checked<String> {
    if let Some(id) = &cx.run.target.knowledge_base {
        return Ok(id.clone());
    }
    for id in ["handbook", DEFAULT_CONFIG].into_iter().filter(|_| cx.run.options.disposable) {
        if cx.refusal(cx.harmless_task(json!({ "engine": Engine::Rag, "config_id": id }))).await? == Refusal::Ran {
            return Ok(id.into());
        }
    }
    skip("needs `knowledgeBase` in the target")
}

async fn a_knowledge_base_answers(cx: &Cx) -> Checked {
    let fields = json!({ "engine": Engine::Rag, "config_id": knowledge_base(cx).await?, "include_history": true });
    cx.complete(cx.harmless_task(fields)).await.map(drop)
}

async fn an_unknown_knowledge_base_is_refused(cx: &Cx) -> Checked {
    let refusal = cx.refusal(cx.harmless_task(json!({ "engine": Engine::Rag, "config_id": ghost() }))).await?;
    cx.ensure(refusal.is_clear(), "a 4xx or an `error` event", refusal)
}

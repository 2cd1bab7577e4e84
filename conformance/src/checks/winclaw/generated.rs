//! Properties: what has to hold for any text, id, body or sequence.

use agentwire_spec::Wire;
use agentwire_spec::winclaw::TaskRequest;

use super::prelude::*;
use super::sequence::any_sequence_is_lawful;
use crate::generate::schema::{almost_valid, valid};
use crate::generate::{Exploration, explore, text};
use crate::runner::Needs;

const PROPERTY: Needs = SCRIPTED.disposable().generated();

checks! {
    request::TEXT, PROPERTY => any_prompt_arrives_whole;
    request::FIELDS, PROPERTY => any_valid_task_is_taken;
    request::MALFORMED, PROPERTY => any_almost_valid_task_is_refused;
    event::CONTENT, PROPERTY => any_pieces_come_back;
    ids::REQUEST, PROPERTY => any_request_id_comes_back;
    generated::SEQUENCES, PROPERTY => any_sequence_is_lawful;
}

/// This `share` of the cases, a few side by side if the host runs tasks so.
async fn how(cx: &Cx, share: f64) -> Exploration {
    Exploration { share, steps: 1, at_once: if cx.tasks_take_turns().await { 1 } else { 12 } }
}

async fn any_prompt_arrives_whole(cx: &Cx) -> Checked {
    let holds = async |cx: &Cx, texts: &[String]| super::request::arrives_whole(cx, &texts.concat(), |task| task).await;
    explore(cx, how(cx, 0.5).await, text::prose(), holds).await.given(&[stream::SEPARATE])
}

async fn any_pieces_come_back(cx: &Cx) -> Checked {
    let holds = async |cx: &Cx, pieces: &[String]| {
        let answer = cx.complete(cx.scripted_task(&pieces.iter().map(say).collect::<Vec<_>>(), json!({}))?).await?;
        cx.ensure_eq("the `content` events, joined", &answer.content, &pieces.concat())?;
        cx.under(event::DONE).ensure_eq("the `content` of `done`", answer.done.content, pieces.concat())
    };
    explore(cx, Exploration { steps: 4, ..how(cx, 0.5).await }, text::prose(), holds).await.given(&[
        stream::SEPARATE,
        stream::DATA_LINES,
        request::TEXT,
    ])
}

async fn any_request_id_comes_back(cx: &Cx) -> Checked {
    let holds = async |cx: &Cx, ids: &[String]| super::ids::comes_back(cx, &(ids.concat() + &marker())).await;
    explore(cx, how(cx, 0.5).await, text::id(), holds).await.given(&[stream::SEPARATE])
}

async fn any_valid_task_is_taken(cx: &Cx) -> Checked {
    explore(cx, how(cx, 1.0).await, valid(TaskRequest::schema()), async |cx, bodies| {
        for body in bodies {
            // What a host makes of a model, knowledge base or conversation that it does not know is its own affair.
            let unknowns = ["model_override", "topic_id", "conversation_id", "request_id"];
            let known = unknowns.iter().fold(cx.task(body.clone()), |task, field| task.without_field(field));
            cx.complete(known.with_field("engine", Engine::PcManager.as_str())).await?;
            let refusal = cx.under(request::MALFORMED).refusal(cx.task(body.clone())).await?;
            cx.under(request::MALFORMED).ensure(
                !matches!(refusal, Refusal::Unclear(_)),
                "the task to run, or to be refused",
                refusal,
            )?;
        }
        Ok(())
    })
    .await
}

async fn any_almost_valid_task_is_refused(cx: &Cx) -> Checked {
    explore(cx, how(cx, 1.0).await, almost_valid(TaskRequest::schema()), async |cx, steps| {
        for step in steps {
            let refusal = cx.refusal(cx.task(step.body.clone())).await?;
            cx.ensure(refusal.is_clear(), "a 4xx or an `error` event", refusal).given(&[request::PROMPT])?;
        }
        Ok(())
    })
    .await
}

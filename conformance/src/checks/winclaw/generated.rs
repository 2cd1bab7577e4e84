//! Property tests: what must hold for any text, id, body or sequence.

use agentwire_spec::Wire;
use agentwire_spec::winclaw::TaskRequest;
use proptest::collection::btree_map;

use super::prelude::*;
use super::sequence::{RULES, any_sequence_is_lawful};
use crate::generate::schema::{almost_valid, valid};
use crate::generate::{Exploration, explore, text};
use crate::runner::Needs;

const PROPERTY: Needs = SCRIPTED.disposable().generated();

checks! {
    request::TEXT, PROPERTY => any_prompt_arrives_whole, given [request::DEFAULTS, stream::SEPARATE, event::DONE];
    request::FIELDS, PROPERTY => any_valid_task_is_taken, given [request::DEFAULTS];
    request::FIELDS, PROPERTY => any_metadata_and_names_change_nothing,
        given [request::DEFAULTS, stream::SEPARATE, event::CONTENT, event::DONE, ids::REQUEST, ids::FRESH];
    request::MALFORMED, PROPERTY => any_almost_valid_task_is_refused, given [request::PROMPT];
    event::CONTENT, PROPERTY => any_pieces_come_back, given [request::DEFAULTS];
    ids::REQUEST, PROPERTY => any_request_id_comes_back, given [request::DEFAULTS];
    generated::SEQUENCES, PROPERTY => any_sequence_is_lawful, given RULES;
}

/// Runs one case at a time. This is for the prerequisites of `stream.separate`, which cannot also depend on it.
const ONE_BY_ONE: Exploration = Exploration { share: 0.5, steps: 1, at_once: 1 };

/// Runs this `share` of the cases, several at a time if the host runs tasks concurrently.
async fn how(cx: &Cx, share: f64) -> Exploration {
    Exploration { share, steps: 1, at_once: if cx.tasks_take_turns().await { 1 } else { 12 } }
}

async fn any_prompt_arrives_whole(cx: &Cx) -> Checked {
    let holds = async |cx: &Cx, texts: &[String]| super::request::arrives_whole(cx, &texts.concat(), |task| task).await;
    explore(cx, how(cx, 0.5).await, text::prose(), holds).await
}

async fn any_pieces_come_back(cx: &Cx) -> Checked {
    let holds = async |cx: &Cx, pieces: &[String]| {
        let answer = cx.complete(cx.scripted_task(&pieces.iter().map(say).collect::<Vec<_>>(), json!({}))?).await?;
        cx.ensure_eq("the `content` events, joined", &answer.content, &pieces.concat())?;
        cx.under(event::DONE).ensure_eq("the `content` of `done`", answer.done.content, pieces.concat())
    };
    explore(cx, Exploration { steps: 4, ..ONE_BY_ONE }, text::prose(), holds).await
}

async fn any_request_id_comes_back(cx: &Cx) -> Checked {
    let holds = async |cx: &Cx, ids: &[String]| super::ids::comes_back(cx, &(ids.concat() + &marker())).await;
    explore(cx, ONE_BY_ONE, text::id(), holds).await
}

async fn any_valid_task_is_taken(cx: &Cx) -> Checked {
    explore(cx, how(cx, 1.0).await, valid(TaskRequest::schema()), async |cx, bodies| {
        for body in bodies {
            // The host decides what to do with an unknown model, knowledge base or conversation.
            let unknowns = ["model_override", "topic_id", "conversation_id", "request_id"];
            let known = unknowns.iter().fold(cx.task(body.clone()), |task, field| task.without_field(field));
            cx.complete(known.with_field("engine", Engine::PcManager.as_str())).await?;
            let refusal = cx.under(request::MALFORMED).refusal(cx.task(body.clone())).await?;
            if let Refusal::Unclear(_) = refusal {
                return Err(cx
                    .under(request::MALFORMED)
                    .miss("the task to run, or to be refused", refusal.to_string()));
            }
        }
        Ok(())
    })
    .await
}

async fn any_metadata_and_names_change_nothing(cx: &Cx) -> Checked {
    let names = (btree_map(text::name(), text::name(), 1..6), text::name(), text::name());
    explore(cx, how(cx, 0.5).await, names, async |cx, steps| {
        for (metadata, config, title) in steps {
            let fields = json!({ "metadata": metadata, "config_id": config, "conversation_title": title });
            super::request::changes_nothing(cx, fields).await?;
        }
        Ok(())
    })
    .await
}

async fn any_almost_valid_task_is_refused(cx: &Cx) -> Checked {
    explore(cx, how(cx, 1.0).await, almost_valid(TaskRequest::schema()), async |cx, steps| {
        for step in steps {
            cx.refuses(cx.task(step.body.clone())).await?;
        }
        Ok(())
    })
    .await
}

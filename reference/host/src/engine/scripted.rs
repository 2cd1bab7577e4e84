//! The engine that plays scripts.

use agentwire_spec::openbot::{Question, QuestionOption};
use agentwire_spec::script::{self, Ask, Effect, Player, Response, ScriptError, Step};
use serde_json::json;

use super::{BoxFuture, Context, Engine, Halt, Output, Proposal, ToolCall, ToolResult, Turn};
use crate::ids;
use crate::world::Reply;

const FALLBACK: &str =
    "I am a scripted agent, so no model has read this. A line that begins with `#script` tells me what to do.";

/// A script might never wait, so the engine yields to other async tasks after this many effects.
const EFFECTS_PER_SLICE: usize = 1024;

pub struct Scripted {
    pub replies: Vec<Reply>,
}

impl Engine for Scripted {
    fn perform<'a>(&'a self, turn: &'a Turn, context: &'a Context) -> BoxFuture<'a, Result<(), Halt>> {
        Box::pin(async move {
            let steps = context.job.plan.clone().map_or_else(|| self.steps_for(turn.request()).map(Into::into), Ok)?;
            let mut player = Player::new(&steps, &turn.input, turn.earlier_turns);
            let mut played = 0;
            while let Some(effect) = player.next() {
                if let Some(response) = carry_out(effect?, context).await? {
                    player.resume(response);
                }
                played += 1;
                if played % EFFECTS_PER_SLICE == 0 {
                    tokio::task::yield_now().await;
                }
            }
            Ok(())
        })
    }
}

impl Scripted {
    /// Whether this turn has steps to play: from a test, from a `#script` line, or from a reply in the config.
    pub fn is_directed(&self, context: &Context) -> bool {
        let request = context.job.turn.request();
        context.job.plan.is_some()
            || script::find(request).is_some()
            || self.replies.iter().any(|reply| reply.when.is_match(request))
    }

    fn steps_for(&self, request: &str) -> Result<Vec<Step>, ScriptError> {
        script::find(request).unwrap_or_else(|| {
            let reply = self.replies.iter().find(|reply| reply.when.is_match(request));
            Ok(reply.map_or_else(|| vec![Step::Say(FALLBACK.into())], |reply| reply.steps.clone()))
        })
    }
}

async fn carry_out(effect: Effect<'_>, context: &Context) -> Result<Option<Response>, Halt> {
    match effect {
        Effect::Say(text) => context.emit(Output::Content(text.into())).await?,
        Effect::Think(text) => context.emit(Output::Reasoning(text.into())).await?,
        Effect::Tool(tool) => {
            let call = ToolCall { id: ids::fresh(), name: tool.name.clone(), arguments: json!({}) };
            let result = ToolResult {
                id: call.id.clone(),
                name: tool.name.clone(),
                output: tool.output.clone(),
                is_error: false,
            };
            context.emit(Output::ToolCall(call.into())).await?;
            context.emit(Output::ToolResult(result.into())).await?;
        }
        Effect::Sleep(span) => {
            context.cancelled().run_until_cancelled(tokio::time::sleep(span)).await.ok_or(Halt::Cancelled)?;
        }
        Effect::Takeover(reason) => context.takeover(reason.into()).await?,
        Effect::Ask(ask) => {
            let mut answers = context.ask(vec![question(ask)], ask.secret).await?;
            return Ok(Some(Response::Answered(answers.remove(&ask.id).unwrap_or_default())));
        }
        Effect::Approve(command) => {
            let proposal = Proposal { kind: "command".into(), command: Some(command.into()), ..Proposal::default() };
            return Ok(Some(Response::Decided(context.approve(proposal).await?)));
        }
        Effect::Await(wait) => {
            return Ok(Some(Response::WaitOpened(
                context.open_wait(wait.note.clone(), wait.routine_id.clone()).await?,
            )));
        }
    }
    Ok(None)
}

fn question(ask: &Ask) -> Question {
    let option = |label: &String| QuestionOption { label: label.clone(), description: String::new() };
    Question {
        id: ask.id.clone(),
        header: ask.id.clone(),
        question: ask.question.clone(),
        options: ask.options.as_ref().map(|labels| labels.iter().map(option).collect()),
    }
}

impl From<ScriptError> for Halt {
    fn from(error: ScriptError) -> Self {
        Self::Failed(error.to_string())
    }
}

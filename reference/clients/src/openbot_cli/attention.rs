//! The commands for what an agent needs a person for.

use agentwire_spec::openbot::routes::{AnswerPrompt, ListPending, RespondToApproval};
use agentwire_spec::openbot::{AnswerRequest, Decision, DecisionRequest, Pending, Prompt};
use serde_json::Value;

use super::agents::Chosen;
use super::args::{PROGRAM, Request};
use super::outcome::{Exit, Failure, Outcome};
use crate::Reply;
use crate::terminal::visible;

pub async fn list(agent: &str) -> Result<Outcome, Failure> {
    let (chosen, pending) = pending_of(agent).await?;
    let prompts = pending.prompts.iter().flat_map(prompt_lines);
    let approvals = (0..pending.approvals.len()).flat_map(|index| approval_lines(&pending, index));
    let takeovers = pending.browser_takeovers.iter();
    let takeovers = takeovers.map(|takeover| format!("browser takeover {}: do it in OpenBot", takeover.request_id));
    let text = match pending.is_empty() {
        true => format!("{} needs no one.", chosen.name()),
        false => shown(prompts.chain(approvals).chain(takeovers)),
    };
    Ok(chosen.outcome(text).with("pending", pending.json))
}

pub async fn answer(request: &Request, words: &[String]) -> Result<Outcome, Failure> {
    let (chosen, pending) = pending_of(&request.agent).await?;
    let prompt = pending.prompts.iter().find(|prompt| prompt.request_id == request.request_id);
    let prompt = prompt.ok_or_else(|| not_open(&chosen, "question", request))?;
    if prompt.requires_open_bot {
        return Err(Failure::new(Exit::Failed, "the question is secret: answer it in OpenBot"));
    }
    let answers = answers(prompt, words)?;
    chosen.host.call::<AnswerPrompt>(&[&chosen.agent.id, &request.request_id], &answers).await?;
    let outcome = chosen.outcome(format!("{} has the answer.", chosen.name()));
    Ok(outcome.with("requestId", &*request.request_id).with("answered", true))
}

pub async fn decide(request: &Request, decision: Decision) -> Result<Outcome, Failure> {
    let (chosen, pending) = pending_of(&request.agent).await?;
    let index = pending.approvals.iter().position(|approval| approval.request_id == request.request_id);
    let index = index.ok_or_else(|| not_open(&chosen, "approval", request))?;
    let ids = [&*chosen.agent.id, &request.request_id];
    chosen.host.call::<RespondToApproval>(&ids, &DecisionRequest { decision }).await?;
    let verdict = match decision {
        Decision::Accept => "Accepted.",
        Decision::Decline => "Declined.",
    };
    Ok(chosen
        .outcome(shown(approval_lines(&pending, index)) + verdict)
        .with("requestId", &*request.request_id)
        .with("decision", decision.as_str())
        .with("approval", pending.json["approvals"][index].clone()))
}

async fn pending_of(agent: &str) -> Result<(Chosen, Reply<Pending>), Failure> {
    let chosen = Chosen::find(agent).await?;
    let pending = chosen.host.call::<ListPending>(&[&chosen.agent.id], &()).await?;
    Ok((chosen, pending))
}

fn not_open(chosen: &Chosen, kind: &str, request: &Request) -> Failure {
    Failure::new(Exit::Failed, format!("{} has no open {kind} {}", chosen.name(), request.request_id))
        .with_advice(format!("It may have expired: see `{PROGRAM} pending {}`", chosen.agent.id))
}

/// Assigns each word to its question. A word with `=` must name one, so that a mistyped id is not sent as text.
fn answers(prompt: &Prompt, words: &[String]) -> Result<AnswerRequest, Failure> {
    let ids: Vec<&str> = prompt.questions.iter().map(|question| &*question.id).collect();
    let mut request = AnswerRequest::default();
    for word in words {
        let named = ids.iter().filter_map(|&id| Some((id, word.strip_prefix(id)?.strip_prefix('=')?)));
        let (id, value) = match (named.max_by_key(|(id, _)| id.len()), &ids[..]) {
            (Some(named), _) => named,
            (None, &[only]) if !word.contains('=') => (only, &**word),
            (None, _) => {
                let message = format!("write each answer as QUESTION=VALUE; the questions are {}", ids.join(", "));
                return Err(Failure::new(Exit::Usage, message));
            }
        };
        request.answers.entry(id.to_owned()).or_default().push(value.to_owned());
    }
    Ok(request)
}

fn prompt_lines(prompt: &Prompt) -> Vec<String> {
    let note = if prompt.requires_open_bot { ": it is secret, so answer it in OpenBot" } else { "" };
    let mut lines = vec![format!("question {}{note}", prompt.request_id)];
    for question in &prompt.questions {
        let mut text = question.question.lines();
        lines.push(format!("  {} ({}): {}", question.id, question.header, text.next().unwrap_or_default()));
        lines.extend(text.map(|line| format!("    {line}")));
        lines.extend(question.options.iter().flatten().map(|option| match &*option.description {
            "" => format!("    - {}", option.label),
            description => format!("    - {}: {description}", option.label),
        }));
    }
    lines
}

/// Every field that the host sent, known to us or not, and none of it shortened.
fn approval_lines(pending: &Reply<Pending>, index: usize) -> Vec<String> {
    let fields = pending.json["approvals"][index].as_object().into_iter().flatten();
    let details = fields.filter(|(name, _)| *name != "requestId").filter_map(|(name, value)| match value {
        Value::Null => None,
        Value::String(text) => Some(format!("  {name}: {text}")),
        other => Some(format!("  {name}: {other}")),
    });
    [format!("approval {}", pending.approvals[index].request_id)].into_iter().chain(details).collect()
}

fn shown(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| visible(&line) + "\n").collect()
}

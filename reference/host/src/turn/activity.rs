//! A turn's reasoning and tool calls, stored for the console up to a size limit.

use serde::Serialize;

use super::Output;
use crate::excerpt::excerpt;

const TURN_BYTES: usize = 64 << 10;
const PIECE_BYTES: usize = 4 << 10;

/// The overhead that is counted for each step, in addition to its text.
const STEP_BYTES: usize = 64;

#[derive(Clone, Default, Serialize)]
#[serde(transparent)]
pub struct Activity {
    steps: Vec<Step>,
    #[serde(skip)]
    bytes: usize,
}

#[derive(Clone, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Step {
    Reasoning {
        text: String,
    },
    Tool {
        id: String,
        name: String,
        arguments: String,
        output: Option<String>,
        is_error: bool,
    },
    /// Marks that later steps were dropped because of the size limit.
    More,
}

impl Activity {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn note(&mut self, output: &Output) {
        let Self { steps, bytes } = self;
        let remaining = TURN_BYTES.saturating_sub(*bytes);
        let mut keep = |text: &str, most: usize| {
            let kept = excerpt(text, most);
            *bytes += kept.len();
            kept
        };
        let step = match (output, steps.last_mut()) {
            (Output::Content(_), _) | (_, Some(Step::More)) => return,
            _ if remaining == 0 => Step::More,
            (Output::Reasoning(new_text), Some(Step::Reasoning { text })) => {
                return text.push_str(&keep(new_text, remaining));
            }
            (Output::Reasoning(new_text), _) => Step::Reasoning { text: keep(new_text, remaining) },
            (Output::ToolCall(call), _) => Step::Tool {
                id: keep(&call.id, PIECE_BYTES),
                name: keep(&call.name, PIECE_BYTES),
                arguments: keep(&format!("{:#}", call.arguments), PIECE_BYTES),
                output: None,
                is_error: false,
            },
            (Output::ToolResult(result), _) => {
                let call = steps.iter_mut().rfind(|step| matches!(step, Step::Tool { id, .. } if *id == result.id));
                if let Some(Step::Tool { output, is_error, .. }) = call {
                    (*output, *is_error) = (Some(keep(&result.output, PIECE_BYTES)), result.is_error);
                }
                return;
            }
        };
        *bytes += STEP_BYTES;
        steps.push(step);
    }
}

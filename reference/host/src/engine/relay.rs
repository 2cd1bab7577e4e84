//! Forwards the output of another program, with a size limit and with secrets masked.

use std::collections::HashSet;

use agentwire_support::secrets::{KnownSecrets, StreamMask};
use serde_json::Value;

use super::{Context, Halt, Output};

/// The host keeps a turn's output in memory, so without a limit a program that never stops would exhaust it.
const TURN_BYTES: usize = 64 << 20;

const MAX_WARNINGS: usize = 16;
const WARNING_BYTES: usize = 2000;

pub struct Relay<'a> {
    context: &'a Context,
    secrets: &'a KnownSecrets,
    content: StreamMask,
    reasoning: StreamMask,
    bytes: usize,
    warnings: HashSet<String>,
    /// Whether the program has sent any text or used a tool.
    pub has_answered: bool,
}

impl<'a> Relay<'a> {
    pub fn new(context: &'a Context, secrets: &'a KnownSecrets) -> Self {
        let (content, reasoning, warnings) = Default::default();
        Self { context, secrets, content, reasoning, bytes: 0, warnings, has_answered: false }
    }

    pub async fn emit(&mut self, output: Output) -> Result<(), Halt> {
        self.count(output.weight())?;
        let masked = match output {
            Output::Reasoning(text) => Output::Reasoning(self.reasoning.push(&text, self.secrets)),
            Output::Content(text) => {
                self.has_answered |= !text.trim().is_empty();
                Output::Content(self.content.push(&text, self.secrets))
            }
            Output::ToolCall(mut call) => {
                self.flush().await?;
                self.has_answered = true;
                call.name = self.secrets.mask(&call.name);
                mask_json(&mut call.arguments, self.secrets);
                Output::ToolCall(call)
            }
            Output::ToolResult(mut result) => {
                [result.name, result.output] = [&result.name, &result.output].map(|text| self.secrets.mask(text));
                Output::ToolResult(result)
            }
        };
        self.forward(masked).await
    }

    /// Counts memory that the host uses for this turn, and fails if the total is over the limit.
    pub fn count(&mut self, bytes: usize) -> Result<(), Halt> {
        self.bytes += bytes;
        match self.bytes > TURN_BYTES {
            true => {
                Err(Halt::Failed(format!("The turn produced more than {} MiB, and was stopped.", TURN_BYTES >> 20)))
            }
            false => Ok(()),
        }
    }

    /// Emits the text that was buffered because it might have been the start of a secret.
    pub async fn flush(&mut self) -> Result<(), Halt> {
        for rest in [Output::Reasoning(self.reasoning.finish()), Output::Content(self.content.finish())] {
            self.forward(rest).await?;
        }
        Ok(())
    }

    /// Emits a warning, unless it is a duplicate or there have been too many.
    pub async fn warn(&mut self, text: &str) -> Result<(), Halt> {
        if self.warnings.len() < MAX_WARNINGS {
            let text = self.secrets.mask_log(text, WARNING_BYTES);
            if self.warnings.insert(text.clone()) {
                self.context.warn(&text).await?;
            }
        }
        Ok(())
    }

    async fn forward(&self, output: Output) -> Result<(), Halt> {
        match &output {
            Output::Content(text) | Output::Reasoning(text) if text.is_empty() => Ok(()),
            _ => self.context.emit(output).await,
        }
    }
}

pub fn mask_json(value: &mut Value, secrets: &KnownSecrets) {
    crate::rules::edit_strings(value, &|text| *text = secrets.mask(text));
}

//! Passes on the output of another program: within a limit, and without the secrets that it was given.

use std::collections::HashSet;

use agentwire_support::secrets::{KnownSecrets, StreamMask};
use serde_json::Value;

use super::{Context, Halt, Output};

/// The host keeps what a turn says, so a program that never stops would fill its memory.
const TURN_BYTES: usize = 64 << 20;

const MOST_WARNINGS: usize = 16;
const WARNING_BYTES: usize = 2000;

pub struct Relay<'a> {
    context: &'a Context,
    secrets: &'a KnownSecrets,
    content: StreamMask,
    reasoning: StreamMask,
    bytes: usize,
    warnings: HashSet<String>,
    /// Whether it has said anything, or used a tool.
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
        self.pass_on(masked).await
    }

    /// Counts what the program makes the host hold.
    pub fn count(&mut self, bytes: usize) -> Result<(), Halt> {
        self.bytes += bytes;
        match self.bytes > TURN_BYTES {
            true => Err(Halt::Failed(format!("The turn put out more than {} MiB, and was ended.", TURN_BYTES >> 20))),
            false => Ok(()),
        }
    }

    /// Passes on the text that was held back because it might have become a secret.
    pub async fn flush(&mut self) -> Result<(), Halt> {
        for rest in [Output::Reasoning(self.reasoning.finish()), Output::Content(self.content.finish())] {
            self.pass_on(rest).await?;
        }
        Ok(())
    }

    /// Gives each warning once, and no more than a few.
    pub async fn warn(&mut self, text: &str) -> Result<(), Halt> {
        if self.warnings.len() < MOST_WARNINGS {
            let text = self.secrets.mask_log(text, WARNING_BYTES);
            if self.warnings.insert(text.clone()) {
                self.context.warn(&text).await?;
            }
        }
        Ok(())
    }

    async fn pass_on(&self, output: Output) -> Result<(), Halt> {
        match &output {
            Output::Content(text) | Output::Reasoning(text) if text.is_empty() => Ok(()),
            _ => self.context.emit(output).await,
        }
    }
}

pub fn mask_json(value: &mut Value, secrets: &KnownSecrets) {
    crate::rules::edit_strings(value, &|text| *text = secrets.mask(text));
}

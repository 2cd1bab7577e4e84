//! The output of a turn that another program speaks in.

use super::{Context, Halt, Output};

/// The host keeps what a turn says, so a program that never stops would fill its memory.
const TURN_BYTES: usize = 64 << 20;

pub struct Voice<'a> {
    context: &'a Context,
    bytes: usize,
}

impl<'a> Voice<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, bytes: 0 }
    }

    pub async fn emit(&mut self, output: Output) -> Result<(), Halt> {
        if matches!(&output, Output::Content(text) | Output::Reasoning(text) if text.is_empty()) {
            return Ok(());
        }
        self.bytes += output.weight();
        if self.bytes > TURN_BYTES {
            return Err(Halt::Failed(format!("The turn put out more than {} MiB, and was ended.", TURN_BYTES >> 20)));
        }
        self.context.emit(output).await
    }
}

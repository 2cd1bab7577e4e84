//! Text that an agent sends between turns, such as its report on a background job.
//!
//! The answer of a turn cannot change after the turn has ended, and the next turn must not get the text. So it is stored
//! with the reasoning of the turn before it, where the console shows it.

use std::sync::Arc;
use std::time::Duration;

use agentwire_support::secrets::{KnownSecrets, StreamMask};
use tokio::sync::mpsc;
use tokio::time::sleep;

use crate::engine::Context;
use crate::excerpt::excerpt;

/// How much of it is kept for each turn.
const MAX_BYTES: usize = 32 << 10;

/// Pieces that arrive within this time are stored together.
const BATCH_TIME: Duration = Duration::from_millis(500);

pub struct LateText {
    pieces: mpsc::UnboundedSender<String>,
    remaining: usize,
}

impl LateText {
    /// Starts to store text with the turn of `context`. Dropping the value stops that.
    pub fn store_with(context: &Context, secrets: KnownSecrets) -> Self {
        let (core, job) = (Arc::clone(&context.core), Arc::clone(&context.job));
        let (pieces, mut received) = mpsc::unbounded_channel::<String>();
        tokio::spawn(async move {
            let (mut mask, mut heading) =
                (StreamMask::default(), Some("[agentwire] After this turn, the agent said:\n"));
            while let Some(mut text) = received.recv().await {
                sleep(BATCH_TIME).await;
                text.extend(std::iter::from_fn(|| received.try_recv().ok()));
                if heading.is_some() {
                    tracing::warn!(turn = job.turn.id, "the agent sent text after its turn; the console shows it");
                }
                let text = [heading.take().unwrap_or_default(), &mask.push(&text, &secrets)].concat();
                let job = Arc::clone(&job);
                core.tell(move |rules| rules.add_late_text(&job, &text));
            }
        });
        Self { pieces, remaining: MAX_BYTES }
    }

    pub fn push(&mut self, text: &str) {
        if self.remaining > 0 && !text.is_empty() {
            let _ = self.pieces.send(excerpt(text, self.remaining));
            self.remaining = self.remaining.saturating_sub(text.len());
        }
    }
}

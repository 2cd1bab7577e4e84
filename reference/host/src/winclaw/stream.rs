//! The event stream of a task. If the client disconnects, the task is cancelled.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use agentwire_spec::Refusal;
use agentwire_spec::winclaw::TaskRequest;
use axum::body::Body;
use bytes::Bytes;
use futures_util::{StreamExt, stream};

use super::events;
use crate::core::{Core, Feed};
use crate::ids;

/// After this much silence a keep-alive comment is sent, so that proxies and read timeouts do not cut the stream.
const IDLE: Duration = Duration::from_secs(15);

pub struct Stream {
    core: Arc<Core>,
    turn_id: String,
    feed: Arc<Feed>,
    has_ended: bool,
}

impl Stream {
    pub async fn open(core: Arc<Core>, request: TaskRequest) -> Result<Body, Refusal> {
        // Create the stream before the task, so that a client that disconnects during the commit also cancels the task.
        let turn_id = ids::fresh();
        let mut stream =
            Self { feed: core.live.add_reader(turn_id.clone()), core, turn_id: turn_id.clone(), has_ended: false };
        let task = stream.core.write(move |rules| rules.open_task(&request, turn_id)).await.inspect_err(|_| {
            stream.core.live.remove_reader(&stream.turn_id);
            stream.has_ended = true;
        })?;
        let chunks = stream::iter([events::opening(task)]).chain(stream::unfold(stream, Self::next_chunk));
        Ok(Body::from_stream(chunks.map(Ok::<_, Infallible>)))
    }

    /// Returns all the events since the last chunk, so that a fast engine needs few writes.
    async fn next_chunk(mut self) -> Option<(Bytes, Self)> {
        if self.has_ended {
            return None;
        }
        let Ok(batch) = tokio::time::timeout(IDLE, self.feed.take()).await else {
            return Some((Bytes::from_static(b": ping\n\n"), self));
        };
        self.has_ended = batch.end.is_some();
        Some((events::batch(batch), self))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if !self.has_ended {
            // Stop the engine directly, in case the store is failing.
            self.feed.stopped.cancel();
            let turn_id = std::mem::take(&mut self.turn_id);
            self.core.tell(move |rules| rules.abandon_task(&turn_id));
        }
    }
}

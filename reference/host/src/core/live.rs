//! The channels of the turns that have not ended. The rules refer to turns only by id, and this module applies their
//! effects to the channels.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use tokio::sync::oneshot;

use super::Feed;
use crate::rules::{Effect, Job, Response, TurnOutputs};
use crate::turn::Record;

/// A turn that is ready for its engine.
pub type StartedTurn = (Arc<Job>, Arc<Feed>);

#[derive(Default)]
pub struct LiveTurns {
    /// By the id of the turn.
    feeds: Mutex<HashMap<String, Arc<Feed>>>,
    /// The engines that wait for a person, by the id of the request.
    waiting: Mutex<HashMap<String, oneshot::Sender<Response>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics under this lock")
}

impl LiveTurns {
    /// Creates the feed of a task. The reader needs the feed before the turn starts.
    pub fn add_reader(&self, turn_id: String) -> Arc<Feed> {
        Arc::clone(lock(&self.feeds).entry(turn_id).or_insert_with(|| Arc::new(Feed::with_reader())))
    }

    /// Drops the feed of a task that was refused.
    pub fn remove_reader(&self, turn_id: &str) {
        lock(&self.feeds).remove(turn_id);
    }

    pub fn feed(&self, turn_id: &str) -> Option<Arc<Feed>> {
        lock(&self.feeds).get(turn_id).cloned()
    }

    pub fn expect_response(&self, request_id: String) -> oneshot::Receiver<Response> {
        let (respond, response) = oneshot::channel();
        lock(&self.waiting).insert(request_id, respond);
        response
    }

    /// Returns false if the response has already been sent.
    pub fn stop_expecting(&self, request_id: &str) -> bool {
        lock(&self.waiting).remove(request_id).is_some()
    }

    pub fn begin_transaction(&self) -> Transaction<'_> {
        Transaction { live: self, paused: RefCell::default() }
    }
}

/// The live turns during one transaction. If this is dropped without [`Self::apply`], the turns continue unchanged.
pub struct Transaction<'a> {
    live: &'a LiveTurns,
    paused: RefCell<Vec<Arc<Feed>>>,
}

impl Transaction<'_> {
    /// Carries out the effects of a commit, and returns the turns that it starts.
    pub fn apply(self, effects: Vec<Effect>) -> Vec<StartedTurn> {
        let (mut feeds, mut started) = (lock(&self.live.feeds), Vec::new());
        for effect in effects {
            match effect {
                Effect::Start(job) => {
                    let feed = Arc::clone(feeds.entry(job.turn.id.clone()).or_default());
                    started.push((job, feed));
                }
                Effect::End(turn_id, end) => {
                    if let Some(feed) = feeds.remove(&turn_id) {
                        feed.close(end);
                    }
                }
                Effect::Respond(id, response) => {
                    drop(lock(&self.live.waiting).remove(&id).map(|engine| engine.send(response)))
                }
            }
        }
        started
    }
}

impl TurnOutputs for Transaction<'_> {
    fn record(&self, turn_id: &str) -> Record {
        let Some(feed) = self.live.feed(turn_id) else { return Record::default() };
        self.paused.borrow_mut().push(Arc::clone(&feed));
        feed.pause()
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        self.paused.get_mut().iter().for_each(|feed| feed.resume());
    }
}

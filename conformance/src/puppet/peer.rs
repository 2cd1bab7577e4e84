//! The host, as JSON-RPC on standard streams.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{self, Write};
use std::thread;

use agentwire_support::jsonrpc::{Error, Message};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

#[derive(Default)]
pub struct Peer {
    /// Where the response to each open request goes, by the request's id.
    waiting: RefCell<HashMap<Value, oneshot::Sender<Result<Value, Error>>>>,
}

impl Peer {
    /// The host's messages, until it closes the stream. A thread reads them, since tokio's own reader of standard
    /// input would keep the runtime from ending.
    pub fn listen() -> mpsc::Receiver<Message> {
        let (received, messages) = mpsc::channel(1);
        thread::spawn(move || {
            let json = io::stdin().lines().map_while(Result::ok).flat_map(|line| serde_json::from_str(&line));
            json.filter_map(Message::from_json).try_for_each(|message| received.blocking_send(message).ok())
        });
        messages
    }

    pub fn send(&self, message: Message) {
        // If the host has exited, the end of standard input shows it.
        let _ = io::stdout().write_all(message.to_line().as_bytes());
    }

    pub async fn ask(&self, method: &str, params: Value) -> Result<Value, String> {
        let (id, (respond, response)) = (json!(Uuid::new_v4().to_string()), oneshot::channel());
        self.waiting.borrow_mut().insert(id.clone(), respond);
        self.send(Message::Request { id, method: method.into(), params });
        let result = response.await.expect("the sender is kept until it is used");
        result.map_err(|error| format!("the host refused `{method}`: {}", json!(error)))
    }

    pub fn take_response(&self, id: &Value, result: Result<Value, Error>) {
        if let Some(asker) = self.waiting.borrow_mut().remove(id) {
            let _ = asker.send(result);
        }
    }
}

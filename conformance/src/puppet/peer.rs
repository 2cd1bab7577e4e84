//! The host, as JSON-RPC on standard streams.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Mutex;
use std::thread;

use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INTERNAL_ERROR: i32 = -32603;

/// Its code and its message.
pub type Error = (i32, String);

#[derive(Default)]
pub struct Peer {
    waiting: Mutex<HashMap<String, oneshot::Sender<Value>>>,
}

impl Peer {
    /// The host's messages, until it closes the stream. A runtime could not end while it was reading itself.
    pub fn listen() -> mpsc::Receiver<Value> {
        let (received, messages) = mpsc::channel(1);
        thread::spawn(move || {
            let mut parsed = io::stdin().lines().map_while(Result::ok).flat_map(|line| serde_json::from_str(&line));
            parsed.try_for_each(|message| received.blocking_send(message))
        });
        messages
    }

    pub fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        // A host that has gone has closed the other stream too.
        let _ = io::stdout().write_all(format!("{message}\n").as_bytes());
    }

    pub fn respond(&self, id: &Value, result: Result<Value, Error>) {
        self.send(match result {
            Ok(result) => json!({ "id": id, "result": result }),
            Err((code, message)) => json!({ "id": id, "error": { "code": code, "message": message } }),
        });
    }

    pub async fn ask(&self, method: &str, params: Value) -> Result<Value, String> {
        let (id, (respond, response)) = (Uuid::new_v4().to_string(), oneshot::channel());
        self.send(json!({ "id": id, "method": method, "params": params }));
        self.waiting.lock().expect("nothing panics under this lock").insert(id, respond);
        let mut response = response.await.unwrap_or_default();
        let result = response.get_mut("result").map(Value::take);
        result.ok_or_else(|| format!("the host refused `{method}`: {}", response["error"]))
    }

    pub fn take_response(&self, response: Value) {
        let id = response["id"].as_str().unwrap_or_default();
        if let Some(asker) = self.waiting.lock().expect("nothing panics under this lock").remove(id) {
            let _ = asker.send(response);
        }
    }
}

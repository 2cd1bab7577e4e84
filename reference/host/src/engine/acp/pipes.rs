//! JSON-RPC on an agent's standard streams.
//!
//! A turn pulls the messages in order. A slow reader therefore slows the agent down (backpressure), and no queue grows
//! between them.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard};

use agentwire_support::json::{Mender, has_more_values};
use agentwire_support::jsonrpc::{Error, Message};
use agentwire_support::process::Output;
use agentwire_support::secrets::KnownSecrets;
use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use super::calls::text_of;
use super::late::LateText;

const MESSAGE_BYTES: usize = 32 << 20;
const MESSAGE_VALUES: usize = 500_000;

/// How many bytes of replies an agent may leave unread.
const UNREAD_BYTES: usize = 8 << 20;

const LOGGED_BYTES: usize = 2000;

/// A message, or a description of the agent's protocol error. No message follows an error.
pub type Received = Result<Message, String>;

/// The state that a turn shares with the tasks that read and write the pipes.
pub struct Pipes {
    /// The lines to write, each with the number of bytes that it adds to `unread_bytes`.
    outbox: mpsc::UnboundedSender<(String, usize)>,
    unread_bytes: AtomicUsize,
    /// `Some` between turns, when messages do not go to the inbox.
    late_text: Mutex<Option<LateText>>,
    /// Whether the agent has announced a change of its options, which may include its mode.
    pub has_changed_options: AtomicBool,
    /// Everything that the agent has printed, except protocol messages.
    pub printed: Output,
    pub secrets: KnownSecrets,
}

impl Pipes {
    /// Also returns the future that writes to the agent. The caller must spawn it.
    pub fn new(mut stdin: ChildStdin, secrets: KnownSecrets) -> (Arc<Self>, impl Future<Output = ()>) {
        let (outbox, mut unsent) = mpsc::unbounded_channel();
        let (unread_bytes, late_text, has_changed_options, printed) = Default::default();
        let pipes = Arc::new(Self { outbox, unread_bytes, late_text, has_changed_options, printed, secrets });
        (Arc::clone(&pipes), async move {
            while let Some((line, counted)) = unsent.recv().await
                && stdin.write_all(line.as_bytes()).await.is_ok()
            {
                pipes.unread_bytes.fetch_sub(counted, SeqCst);
            }
        })
    }

    pub fn late_text(&self) -> MutexGuard<'_, Option<LateText>> {
        self.late_text.lock().expect("nothing panics under this lock")
    }

    pub fn send(&self, message: &Message) {
        let line = message.to_line();
        let counted = if matches!(message, Message::Response { .. }) { line.capacity() } else { 0 };
        self.unread_bytes.fetch_add(counted, SeqCst);
        // Ignore the error. If the process has exited, the reader reports that.
        let _ = self.outbox.send((line, counted));
    }

    /// Discards a message. A request is declined, so that the agent does not wait for a reply.
    pub fn dismiss(&self, message: Message) {
        if let Message::Request { id, method, .. } = message {
            self.send(&Message::Response { id, result: unanswered(&method) });
        }
    }

    pub async fn read(self: Arc<Self>, stdout: ChildStdout, inbox: mpsc::Sender<Received>) {
        let mut lines =
            FramedRead::new(stdout, AnyDelimiterCodec::new_with_max_length(b"\r\n".into(), Vec::new(), MESSAGE_BYTES));
        let mut mender = Mender::default();
        let fault = loop {
            let message = match lines.next().await {
                None => return,
                Some(Err(_)) => break format!("wrote a line of more than {} MiB", MESSAGE_BYTES >> 20),
                Some(Ok(_)) if self.unread_bytes.load(SeqCst) > UNREAD_BYTES => {
                    break "keeps sending requests, and does not read the replies".into();
                }
                Some(Ok(line)) => match self.parse(&line, &mut mender) {
                    Ok(Some(message)) => message,
                    Ok(None) => continue,
                    Err(fault) => break fault,
                },
            };
            let update = update_kind(&message);
            if matches!(update, Some("current_mode_update" | "config_option_update")) {
                self.has_changed_options.store(true, SeqCst);
            }
            if self.late_text().is_none() {
                let _ = inbox.send(Ok(message)).await;
                continue;
            }
            if let (Some("agent_message_chunk"), Message::Notification { params, .. }) = (update, &message) {
                let text = text_of(&params["update"]["content"]).unwrap_or_default();
                self.late_text().iter_mut().for_each(|late| late.push(&text));
            }
            self.dismiss(message);
        };
        let _ = inbox.send(Err(fault)).await;
    }

    /// Returns `None` for a log line. Real agents also print logs to stdout, and some of those lines are JSON.
    fn parse(&self, line: &[u8], mender: &mut Mender) -> Result<Option<Message>, String> {
        let line = line.trim_ascii();
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let names_version = memchr::memmem::find(line, br#""jsonrpc""#).is_some();
        if names_version && line.starts_with(b"{") {
            if has_more_values(line, MESSAGE_VALUES) {
                return Err(format!("sent a message of more than {MESSAGE_VALUES} JSON values"));
            }
            let text = str::from_utf8(line).map_err(|_| "sent a message that is not UTF-8")?;
            let json = serde_json::from_str(&mender.mend(text));
            if let Some(message) = Message::from_json(json.map_err(|error| format!("sent a broken message: {error}"))?)
            {
                return Ok(Some(message));
            }
        }
        if names_version && !line.starts_with(b"{") && memchr::memmem::find(line, b"agent_message_chunk").is_some() {
            tracing::warn!("an agent has printed a piece of an answer inside a line of its log, so it is left out");
        }
        if !line.is_empty() {
            self.printed.push(&[line, b"\n"].concat());
            let shown =
                || self.secrets.mask_log(&String::from_utf8_lossy(line), LOGGED_BYTES).replace(char::is_control, " ");
            tracing::debug!("the agent printed: {}", shown());
        }
        Ok(None)
    }
}

pub fn update_kind(message: &Message) -> Option<&str> {
    let Message::Notification { params, .. } = message else { return None };
    params["update"]["sessionUpdate"].as_str()
}

/// The reply to a request that no one will answer.
pub fn unanswered(method: &str) -> Result<Value, Error> {
    match method {
        "session/request_permission" => Ok(json!({ "outcome": { "outcome": "cancelled" } })),
        "elicitation/create" => Ok(json!({ "action": "cancel" })),
        _ => Err(Error::method_not_found()),
    }
}

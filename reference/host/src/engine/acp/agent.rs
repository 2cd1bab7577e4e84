//! An agent's process, and the JSON-RPC messages on its standard streams.
//!
//! A turn pulls the messages in their order, so a slow reader slows the agent and nothing piles up in between.

use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_client_protocol_schema::v1::{CLIENT_METHOD_NAMES as CLIENT, Error, ErrorCode};
use agentwire_spec::winclaw::{Lines, Mender, ReadError};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::engine::Halt;
use crate::platform::Group;
use crate::rules::redact;
use crate::world::AcpConfig;

/// How long a process that is ending has for each of its last acts.
const LAST_ACT: Duration = Duration::from_millis(500);

const UNREAD_MESSAGES: usize = 16;
const TAIL_BYTES: usize = 1500;

/// opencode runs commands unasked unless it is told otherwise. The host's own tools need no consent.
const ASK_FIRST: (&str, &str) = ("OPENCODE_PERMISSION", r#"{"*": "ask", "openbot_*": "allow"}"#);

/// A request, a notification or a response.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub id: Option<Value>,
    pub method: Option<String>,
    pub params: Value,
    pub result: Value,
    pub error: Option<Error>,
}

pub struct Agent {
    /// How messages to the user begin. Its arguments may hold a key.
    name: String,
    group: Group,
    inbox: mpsc::Receiver<Message>,
    shared: Arc<Shared>,
    requests: u64,
    is_owing: bool,
    stderr: AbortOnDropHandle<()>,
    pipes: [AbortOnDropHandle<()>; 2],
}

struct Shared {
    outbox: mpsc::UnboundedSender<Value>,
    /// False between turns.
    is_heeded: AtomicBool,
    /// The end of all that it has printed besides messages.
    tail: Mutex<Vec<u8>>,
}

impl Agent {
    pub fn spawn(config: &AcpConfig, workspace: &Path) -> Result<Self, Halt> {
        let (program, arguments) = config.command.0.split_first().expect("a command is not empty");
        let name = format!("The agent `{program}`");
        // The search also finds the `.cmd` file that npm installs on Windows.
        let found = which::which(program).map_err(|_| {
            Halt::Failed(format!("{name} was not found, or cannot be run. Install it, or give its whole path."))
        })?;
        let mut command = Command::new(found);
        command.args(arguments).current_dir(workspace);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // These lead to the control API.
        for (variable, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("AGENTWIRE_")) {
            command.env_remove(variable);
        }
        command.envs(std::env::var_os(ASK_FIRST.0).is_none().then_some(ASK_FIRST)).envs(&config.env);
        let mut group =
            Group::spawn(command).map_err(|error| Halt::Failed(format!("{name} cannot start: {error}.")))?;

        let ((outbox, unsent), (received, inbox)) = (mpsc::unbounded_channel(), mpsc::channel(UNREAD_MESSAGES));
        let shared = Arc::new(Shared { outbox, is_heeded: AtomicBool::new(false), tail: Mutex::default() });
        let piped = "it is piped";
        let writing = tokio::spawn(write(group.stdin().take().expect(piped), unsent));
        let reading = tokio::spawn(read(group.stdout().take().expect(piped), Arc::clone(&shared), received));
        let stderr = AbortOnDropHandle::new(tokio::spawn(watch(group.stderr().take().expect(piped), shared.clone())));
        let pipes = [writing, reading].map(AbortOnDropHandle::new);
        Ok(Self { name, group, inbox, shared, requests: 0, is_owing: false, stderr, pipes })
    }

    /// Whether it can take another turn: it lives, and has answered all that it was asked.
    pub fn is_fit(&mut self) -> bool {
        !self.is_owing && !self.inbox.is_closed() && matches!(self.group.try_wait(), Ok(None))
    }

    /// Starts or stops listening. What it says between turns belongs to none.
    pub fn heed(&mut self, is_heeded: bool) {
        while let Ok(message) = self.inbox.try_recv() {
            self.dismiss(message);
        }
        self.shared.is_heeded.store(is_heeded, SeqCst);
    }

    pub fn request(&mut self, method: &str, params: Value) {
        (self.requests, self.is_owing) = (self.requests + 1, true);
        self.shared.send(json!({ "id": self.requests, "method": method, "params": params }));
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.shared.send(json!({ "method": method, "params": params }));
    }

    pub fn respond(&self, id: Value, result: Result<Value, Error>) {
        self.shared.respond(id, result);
    }

    pub fn dismiss(&self, message: Message) {
        self.shared.dismiss(message);
    }

    /// The next message. One without a method is the response to the last request.
    pub async fn receive(&mut self) -> Result<Message, Halt> {
        loop {
            let message = tokio::select! {
                biased;
                message = self.inbox.recv() => message,
                // What it has started may hold its pipes open.
                _ = self.group.wait() => timeout(LAST_ACT, self.inbox.recv()).await.ok().flatten(),
            };
            match message {
                Some(message) if message.method.is_some() => return Ok(message),
                Some(response) if self.is_owing && response.id == Some(self.requests.into()) => {
                    self.is_owing = false;
                    return Ok(response);
                }
                Some(_) => {}
                None => return Err(self.loss().await),
            }
        }
    }

    async fn loss(&mut self) -> Halt {
        let what = match timeout(LAST_ACT, self.group.wait()).await {
            Ok(Ok(status)) => format!("ended with {status}"),
            _ => "closed its output, or wrote a line that is too long".into(),
        };
        if !self.stderr.is_finished() {
            let _ = timeout(LAST_ACT, &mut self.stderr).await;
        }
        self.breakdown(&what)
    }

    /// A failure that what it has printed may explain.
    pub fn breakdown(&self, what: &str) -> Halt {
        match String::from_utf8_lossy(&self.shared.tail.lock().expect("nothing panics under this lock")).trim() {
            "" => self.failure(&format!("{what}.")),
            tail => self.failure(&format!("{what}. The last that it printed:\n{tail}")),
        }
    }

    pub fn failure(&self, what: &str) -> Halt {
        let mut reason = format!("{} {what}", self.name);
        redact(&mut reason);
        Halt::Failed(reason)
    }

    /// The result in a response.
    pub fn outcome(&self, response: Message) -> Result<Value, Halt> {
        let Some(Error { code, message, data, .. }) = response.error else { return Ok(response.result) };
        let details = data.map(|data| format!(" {data}")).unwrap_or_default();
        Err(self.failure(&match code {
            ErrorCode::AuthRequired => format!("needs a sign-in. Sign in as the user that runs the host. {message}"),
            _ => format!("failed: {message}{details}"),
        }))
    }

    pub async fn end(self) {
        drop(self.pipes);
        self.group.end(LAST_ACT).await;
    }
}

impl Shared {
    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        // A process that has gone is noticed by whoever reads from it.
        let _ = self.outbox.send(message);
    }

    fn respond(&self, id: Value, result: Result<Value, Error>) {
        self.send(match result {
            Ok(result) => json!({ "id": id, "result": result }),
            Err(error) => json!({ "id": id, "error": error }),
        });
    }

    /// Turns down a request that no turn is there for.
    fn dismiss(&self, message: Message) {
        if let (Some(id), Some(method)) = (message.id, message.method) {
            self.respond(id, unanswered(&method));
        }
    }

    fn note(&self, bytes: &[u8]) {
        let mut tail = self.tail.lock().expect("nothing panics under this lock");
        tail.extend_from_slice(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
        let surplus = tail.len().saturating_sub(TAIL_BYTES);
        tail.drain(..surplus);
    }
}

/// The reply to a request that no one will answer.
pub fn unanswered(method: &str) -> Result<Value, Error> {
    match method {
        _ if method == CLIENT.session_request_permission => Ok(json!({ "outcome": { "outcome": "cancelled" } })),
        _ if method == CLIENT.elicitation_create => Ok(json!({ "action": "cancel" })),
        _ => Err(Error::method_not_found()),
    }
}

async fn write(mut stdin: ChildStdin, mut unsent: mpsc::UnboundedReceiver<Value>) {
    while let Some(message) = unsent.recv().await
        && stdin.write_all(format!("{message}\n").as_bytes()).await.is_ok()
    {}
}

async fn watch(mut stderr: ChildStderr, shared: Arc<Shared>) {
    let mut buffer = vec![0; 8 << 10];
    while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
        shared.note(&buffer[..length]);
    }
}

async fn read(mut stdout: ChildStdout, shared: Arc<Shared>, inbox: mpsc::Sender<Message>) {
    let (mut buffer, mut lines, mut mender) = (vec![0; 32 << 10], Lines::default(), Mender::default());
    while let Ok(length @ 1..) = stdout.read(&mut buffer).await {
        lines.push(&buffer[..length]);
        while let Some(line) = lines.next_line().transpose() {
            let line = match line {
                Ok(line) => line,
                Err(ReadError::LineTooLong) => return,
                Err(_) => continue,
            };
            // Real agents print logs here too, and some of those are JSON.
            let message = Some(line).filter(|line| line.contains(r#""jsonrpc""#));
            match message.and_then(|json| serde_json::from_str(&mender.mend(json)).ok()) {
                Some(message) if shared.is_heeded.load(SeqCst) => drop(inbox.send(message).await),
                Some(message) => shared.dismiss(message),
                None => shared.note(format!("{line}\n").as_bytes()),
            }
        }
    }
}

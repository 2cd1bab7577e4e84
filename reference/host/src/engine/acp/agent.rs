//! An agent's process. The host sends it one request at a time.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use agentwire_support::jsonrpc::{Error, Message};
use agentwire_support::process::Group;
use agentwire_support::secrets::KnownSecrets;
use serde_json::Value;
use tokio::process::Command;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::environment::Environment;
use super::known;
use super::late::LateText;
use super::pipes::{Pipes, Received};
use crate::engine::{Context, Halt};
use crate::world::AcpConfig;

/// How long to wait for the exit status and the last output of a process that is ending.
const LAST_OUTPUT: Duration = Duration::from_millis(500);

/// How much of the agent's error, and of its last output, is quoted in a failure message.
const QUOTED_BYTES: usize = 1500;

/// Some agents send text just after they report that they are done. The output is complete after this much silence.
pub const QUIET: Duration = Duration::from_millis(200);

/// The time limit for that late output.
pub const LATE_OUTPUT: Duration = Duration::from_secs(5);

/// How long an agent has to obey a cancel before its process is ended. This is shorter than the runner's grace period,
/// to leave time for ending the process.
pub const CANCEL_TIMEOUT: Duration = Duration::from_millis(1800);

pub struct Agent {
    /// The agent's name in messages to the user. It omits the command's arguments, which may contain a key.
    name: String,
    group: Group,
    inbox: mpsc::Receiver<Received>,
    pipes: Arc<Pipes>,
    requests: u64,
    /// Whether the last request is still unanswered.
    is_busy: bool,
    /// `None` in the agent's first turn, because everything printed since launch belongs to that turn.
    turn_began: Option<Instant>,
    stderr: AbortOnDropHandle<()>,
    pipe_tasks: [AbortOnDropHandle<()>; 2],
}

impl Agent {
    pub fn spawn(
        config: &AcpConfig,
        environment: &Environment,
        workspace: &Path,
        is_own_folder: bool,
    ) -> Result<Self, Halt> {
        let (program, arguments) = config.command.0.split_first().expect("a command is not empty");
        let name = format!("The agent `{}`", program.split_inclusive('=').next().unwrap_or_default());
        // `which` also finds the `.cmd` file that npm installs on Windows.
        let found = which::which(program).map_err(|_| {
            let advice = match program.contains('=') {
                true => "No shell runs the command, so set variables in the engine's `env`, or start it with `env`.",
                false => "Install it, or give its full path.",
            };
            Halt::Failed(format!("{name} was not found, or cannot be run. {advice}"))
        })?;
        let mut command = Command::new(found);
        command.args(arguments).current_dir(workspace).env_clear();
        command.envs(known::trusting_variables().filter(|_| is_own_folder)).envs(&environment.variables);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group =
            Group::spawn(command).map_err(|error| Halt::Failed(format!("{name} cannot start: {error}.")))?;

        let (piped, (received, inbox)) = ("it is piped", mpsc::channel(1));
        let (pipes, writing) = Pipes::new(group.stdin().take().expect(piped), environment.secrets(config));
        let reading = Arc::clone(&pipes).read(group.stdout().take().expect(piped), received);
        let pipe_tasks = [tokio::spawn(writing), tokio::spawn(reading)].map(AbortOnDropHandle::new);
        let stderr =
            AbortOnDropHandle::new(tokio::spawn(pipes.printed.clone().follow(group.stderr().take().expect(piped))));
        Ok(Self { name, group, inbox, pipes, requests: 0, is_busy: false, turn_began: None, stderr, pipe_tasks })
    }

    /// The secrets to mask in the agent's output.
    pub fn secrets(&self) -> &KnownSecrets {
        &self.pipes.secrets
    }

    /// Whether the agent can take another turn: its process is running, and it has answered the last request.
    pub fn is_ready(&mut self) -> bool {
        !self.is_busy && !self.inbox.is_closed() && matches!(self.group.try_wait(), Ok(None))
    }

    /// From now on, the agent's messages are for [`Self::receive`]. Any that are left from the last turn are dropped.
    pub fn begin_turn(&mut self) {
        self.clear_inbox();
        *self.pipes.late_text() = None;
        self.turn_began = (self.requests > 0).then(Instant::now);
    }

    pub fn end_turn(&mut self, context: &Context) {
        self.clear_inbox();
        *self.pipes.late_text() = Some(LateText::store_with(context, self.secrets().clone()));
    }

    fn clear_inbox(&mut self) {
        while let Ok(Ok(message)) = self.inbox.try_recv() {
            self.dismiss(message);
        }
    }

    /// Whether the agent has announced a change of its options since the last call. This clears the flag.
    pub fn has_changed_options(&self) -> bool {
        self.pipes.has_changed_options.swap(false, SeqCst)
    }

    pub fn request(&mut self, method: &str, params: Value) {
        (self.requests, self.is_busy) = (self.requests + 1, true);
        self.pipes.send(&Message::Request { id: self.requests.into(), method: method.into(), params });
    }

    /// Sends a request and ignores the response. This may be called while another request is open.
    pub fn request_without_waiting(&self, method: &str, params: Value) {
        self.pipes.send(&Message::Request { id: crate::ids::fresh().into(), method: method.into(), params });
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.pipes.send(&Message::Notification { method: method.into(), params });
    }

    pub fn respond(&self, id: Value, result: Result<Value, Error>) {
        self.pipes.send(&Message::Response { id, result });
    }

    pub fn dismiss(&self, message: Message) {
        self.pipes.dismiss(message);
    }

    /// Returns the next message. Responses are skipped, except the response to the last request.
    pub async fn receive(&mut self) -> Result<Message, Halt> {
        loop {
            let received = tokio::select! {
                biased;
                received = self.inbox.recv() => received,
                // The agent's child processes may keep its pipes open after it exits.
                _ = self.group.wait() => timeout(LAST_OUTPUT, self.inbox.recv()).await.ok().flatten(),
            };
            match received {
                Some(Ok(Message::Response { id, result })) if self.is_busy && id == self.requests => {
                    self.is_busy = false;
                    return Ok(Message::Response { id, result });
                }
                Some(Ok(Message::Response { .. })) => {}
                Some(Ok(message)) => return Ok(message),
                Some(Err(fault)) => return Err(self.failure_with_output(&fault)),
                None => return Err(self.explain_exit().await),
            }
        }
    }

    /// Discards messages until the agent is quiet, so that late output does not reach the next turn.
    pub async fn drain(&mut self) {
        loop {
            let wait = if self.is_ready() { QUIET } else { CANCEL_TIMEOUT };
            match timeout(wait, self.receive()).await {
                Ok(Ok(message)) => self.dismiss(message),
                _ => return,
            }
        }
    }

    async fn explain_exit(&mut self) -> Halt {
        let what = match timeout(LAST_OUTPUT, self.group.wait()).await {
            Ok(Ok(status)) => format!("ended with {status}"),
            _ => "closed its output".into(),
        };
        if !self.stderr.is_finished() {
            let _ = timeout(LAST_OUTPUT, &mut self.stderr).await;
        }
        self.failure_with_output(&what)
    }

    /// The end of the agent's log output in this turn, which is everything that it printed except protocol messages.
    pub fn last_output(&self) -> String {
        let text = self.secrets().mask_log(self.pipes.printed.text(self.turn_began).trim(), usize::MAX);
        text[text.ceil_char_boundary(text.len().saturating_sub(QUOTED_BYTES))..].into()
    }

    /// A failure whose message includes the agent's last log output, which may explain the cause.
    pub fn failure_with_output(&self, what: &str) -> Halt {
        match &*self.last_output() {
            "" => self.failure(&format!("{what}.")),
            output => Halt::Failed(format!("{} {what}. Its last output:\n{output}", self.name)),
        }
    }

    pub fn failure(&self, what: &str) -> Halt {
        Halt::Failed(format!("{} {}", self.name, self.secrets().mask_log(what, QUOTED_BYTES)))
    }

    /// Converts an error response into a failure.
    pub fn refusal(&self, Error { message, data, .. }: &Error) -> Halt {
        self.failure(&if data.is_null() { format!("failed: {message}") } else { format!("failed: {message} {data}") })
    }

    pub async fn end(self) {
        drop(self.pipe_tasks);
        self.group.end().await;
    }
}

//! A host as a child process.

use std::collections::VecDeque;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agentwire_spec::control::{DATA_DIR_PLACEHOLDER, DATA_DIR_VARIABLE, ReadyLine};
use anyhow::{Context, Result, anyhow, ensure};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use super::{Ending, Launcher, Running};
use crate::process::Group;

const LONGEST_LINE: u64 = 1 << 20;
/// How long a process that has ended, or been killed, gets to close its pipes.
const LAST_OUTPUT: Duration = Duration::from_secs(1);
const TAIL_BYTES: usize = 8192;
const TAIL_LINES: usize = 20;

/// Launches hosts by running a command, with no shell, in a process group of its own.
///
/// `{dir}` in the command stands for the data folder, which is also in `AGENTWIRE_DATA_DIR`. The command prints a
/// [`ReadyLine`] once its ports answer.
#[derive(Clone, Debug)]
pub struct Spawn(Vec<String>);

impl Spawn {
    /// A command as its program and arguments.
    pub fn new(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(words.into_iter().map(Into::into).collect())
    }

    async fn start(&self, folder: &Path, patience: Duration) -> Result<Box<dyn Running>> {
        let mut words = self.0.iter().map(|word| word.replace(DATA_DIR_PLACEHOLDER, &folder.to_string_lossy()));
        let mut command = Command::new(words.next().context("the command is empty")?);
        command.args(words).env(DATA_DIR_VARIABLE, folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = Group::spawn(command).with_context(|| format!("cannot start `{}`", self.0[0]))?;
        let mut stdout = BufReader::new(group.stdout().take().expect("piped above"));
        let stderr = group.stderr().take().expect("piped above");

        let mut process =
            Process { group, ready: ReadyLine::default(), tail: Arc::default(), pipes: TaskTracker::new() };
        process.pipes.spawn(keep_tail(stderr, process.tail.clone()));
        let cause = match timeout(patience, ready_line(&mut stdout)).await {
            Ok(Ok(ready)) => {
                process.ready = ready;
                process.pipes.spawn(keep_tail(stdout, Arc::default()));
                return Ok(Box::new(process));
            }
            Ok(Err(cause)) => cause,
            Err(_) => anyhow!("it printed no ready line within {:.0?} (see --timeout)", patience),
        };
        let _ = timeout(LAST_OUTPUT, process.gone()).await;
        let last_words = process.last_words().map_or(String::new(), |words| format!("\n{words}"));
        Err(anyhow!("`{}` did not start: {cause:#}{last_words}", self.0[0]))
    }
}

impl Launcher for Spawn {
    fn launch<'a>(&'a self, folder: &'a Path, patience: Duration) -> LocalBoxFuture<'a, Result<Box<dyn Running>>> {
        self.start(folder, patience).boxed_local()
    }
}

/// Passes over other output, JSON logs included, until a line names an API.
async fn ready_line(output: &mut BufReader<impl AsyncRead + Unpin>) -> Result<ReadyLine> {
    loop {
        let mut line = Vec::new();
        let length = output.take(LONGEST_LINE).read_until(b'\n', &mut line).await?;
        ensure!(length > 0, "its output ended without a ready line");
        // Output with no line ending of its own, such as a prompt or a byte order mark, may stand before it.
        let start = line.iter().position(|&byte| byte == b'{').unwrap_or(0);
        if let Ok(Value::Object(fields)) = serde_json::from_slice(&line[start..])
            && (fields.contains_key("automationDir") || fields.contains_key("winclawUrl"))
        {
            return serde_json::from_value(fields.into()).context("its ready line is malformed");
        }
    }
}

/// Reads a pipe to its end, so that the host never blocks on it.
async fn keep_tail(mut pipe: impl AsyncRead + Unpin, tail: Arc<Mutex<VecDeque<u8>>>) {
    let mut buffer = vec![0; TAIL_BYTES];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        let mut tail = tail.lock().expect("no holder panics");
        tail.extend(&buffer[..length]);
        let excess = tail.len().saturating_sub(TAIL_BYTES);
        tail.drain(..excess);
    }
}

struct Process {
    group: Group,
    ready: ReadyLine,
    tail: Arc<Mutex<VecDeque<u8>>>,
    pipes: TaskTracker,
}

impl Process {
    /// The command may be a wrapper that exits before the host does, but the pipes close only with the last of them.
    async fn gone(&mut self) -> Result<()> {
        self.pipes.close();
        self.pipes.wait().await;
        self.group.wait().await?;
        Ok(())
    }
}

impl Running for Process {
    fn ready(&self) -> &ReadyLine {
        &self.ready
    }

    fn end(&mut self, ending: Ending) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            if ending == Ending::Stop {
                self.group.terminate()?;
                return self.gone().await;
            }
            self.group.kill();
            // What has left the group, such as a build daemon, may hold the pipes for ever.
            timeout(LAST_OUTPUT, self.gone()).await.unwrap_or(Ok(()))
        })
    }

    fn last_words(&mut self) -> Option<String> {
        let mut tail = self.tail.lock().expect("no holder panics");
        let text = String::from_utf8_lossy(tail.make_contiguous());
        let lines: Vec<&str> = text.lines().collect();
        let tail = lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n");
        let words = [
            self.group.exit_status().map(|status| format!("The host has ended with {status}.")),
            (!tail.trim().is_empty()).then(|| format!("The end of its standard error:\n{tail}")),
        ];
        words.into_iter().flatten().reduce(|first, second| format!("{first}\n{second}"))
    }
}

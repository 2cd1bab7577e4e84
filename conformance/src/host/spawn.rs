//! A host as a child process.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use agentwire_spec::control::{DATA_DIR_PLACEHOLDER, DATA_DIR_VARIABLE, ReadyLine};
use agentwire_support::process::{Group, Output};
use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use super::{Ending, Launcher, Running, output, ready};

/// How long a process that has ended, or been killed, gets to close its pipes.
const LAST_OUTPUT: Duration = Duration::from_secs(1);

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

    async fn start(&self, folder: &Path, time_limit: Duration) -> Result<Box<dyn Running>> {
        let mut words = self.0.iter().map(|word| word.replace(DATA_DIR_PLACEHOLDER, &folder.to_string_lossy()));
        let mut command = Command::new(words.next().context("the command is empty")?);
        command.args(words).env(DATA_DIR_VARIABLE, folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = Group::spawn(command).with_context(|| format!("cannot start `{}`", self.0[0]))?;
        let mut stdout = group.stdout().take().expect("piped above");
        let stderr = group.stderr().take().expect("piped above");

        let (ready, pipes) = (ReadyLine::default(), TaskTracker::new());
        let mut process = Process { group, ready, stdout: Output::default(), stderr: Output::default(), pipes };
        process.pipes.spawn(process.stderr.clone().follow(stderr));
        let cause = match timeout(time_limit, ready::find(&mut stdout, &process.stdout)).await {
            Ok(Ok(ready)) => {
                process.ready = ready;
                process.pipes.spawn(process.stdout.clone().follow(stdout));
                return Ok(Box::new(process));
            }
            Ok(Err(cause)) => cause,
            Err(_) => anyhow!("it printed no ready line within {:.0?} (see --timeout)", time_limit),
        };
        let _ = timeout(LAST_OUTPUT, process.gone()).await;
        let printed = output::tail(&process.stdout).map(|tail| format!("The end of its standard output:\n{tail}"));
        let words = paragraphs([process.last_words(), printed]).map_or(String::new(), |words| format!("\n{words}"));
        Err(anyhow!("`{}` did not start: {cause:#}{words}", self.0[0]))
    }
}

impl Launcher for Spawn {
    fn launch<'a>(&'a self, folder: &'a Path, time_limit: Duration) -> LocalBoxFuture<'a, Result<Box<dyn Running>>> {
        self.start(folder, time_limit).boxed_local()
    }

    fn command(&self) -> Option<String> {
        Some(shell_words::join(&self.0))
    }
}

struct Process {
    group: Group,
    ready: ReadyLine,
    stdout: Output,
    stderr: Output,
    pipes: TaskTracker,
}

impl Process {
    /// Waits until the host has exited. The command may be a wrapper that exits first, so this also waits for the
    /// pipes, which close only when the last process exits.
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
            // A process that was not found and killed may hold the pipes open for ever.
            timeout(LAST_OUTPUT, self.gone()).await.unwrap_or(Ok(()))
        })
    }

    fn last_words(&mut self) -> Option<String> {
        let status = self.group.try_wait().ok().flatten().map(|status| format!("The host has ended with {status}."));
        paragraphs([status, output::tail(&self.stderr).map(|tail| format!("The end of its standard error:\n{tail}"))])
    }

    fn output_since(&mut self, moment: Instant) -> Option<String> {
        let printed = paragraphs([&self.stderr, &self.stdout].map(|pipe| output::since(pipe, moment)))?;
        Some(format!("What the host printed meanwhile:\n{printed}"))
    }
}

fn paragraphs(parts: [Option<String>; 2]) -> Option<String> {
    parts.into_iter().flatten().reduce(|first, second| format!("{first}\n{second}"))
}

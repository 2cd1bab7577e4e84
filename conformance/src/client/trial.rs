//! The mock hosts and command runs of one scenario, and the record of what happened.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ffi::OsStr;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use agentwire_support::input::expand_home;
use agentwire_support::process::Group;
use anyhow::Context;
use http::StatusCode;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::time::timeout;

use super::Options;
use super::played::Played;
use super::scenario::{Judged, Miss, expect};
use super::stage::{Reply, Request, Stage};
use crate::report::Evidence;
use crate::wire::Secrets;

/// How many of the most recent exchanges are kept for the report.
const KEPT_EXCHANGES: usize = 8;
/// The most that a command may print on each stream.
const OUTPUT_BYTES: usize = 16 << 20;
/// How long the pipes are read after the command's exit, since a process that it left behind may hold them open.
const LAST_OUTPUT: Duration = Duration::from_secs(1);

pub struct Trial<'a> {
    pub options: &'a Options,
    pub secrets: Secrets,
    command: &'a [String],
    exchanges: Arc<Mutex<VecDeque<(Request, Reply)>>>,
    output: RefCell<Option<String>>,
}

impl<'a> Trial<'a> {
    pub fn new(command: &'a [String], options: &'a Options) -> Self {
        Self {
            options,
            secrets: Secrets::of_command(&shell_words::join(command)),
            command,
            exchanges: Arc::default(),
            output: RefCell::default(),
        }
    }

    /// Starts a mock host whose exchanges are recorded.
    pub async fn stage(&self, mut host: impl FnMut(&Request) -> Reply + Send + 'static) -> Judged<Stage> {
        let exchanges = self.exchanges.clone();
        let stage = Stage::open(move |request| {
            let reply = host(&request);
            let mut exchanges = lock(&exchanges);
            if exchanges.len() == KEPT_EXCHANGES {
                exchanges.pop_front();
            }
            exchanges.push_back((request, reply.clone()));
            reply
        });
        Ok(stage.await.context("cannot open a port of 127.0.0.1")?)
    }

    /// The command, with its host in `variable`. `NO_PROXY` is set, so that this machine's proxy cannot affect the
    /// verdict.
    pub fn command(&self, variable: &str, value: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(expand_home(self.command.first().map_or("", String::as_str)));
        command.args(self.command.iter().skip(1)).env(variable, value);
        command.env("NO_PROXY", "127.0.0.1").env("no_proxy", "127.0.0.1");
        command
    }

    /// Runs the command. The scenario is skipped if it sends no request to a mock host.
    pub async fn run(&self, command: Command) -> Judged<Played> {
        self.run_delayed(command, Duration::ZERO).await
    }

    /// Like [`Self::run`], for a host that makes the client wait for `delay`.
    pub async fn run_delayed(&self, command: Command, delay: Duration) -> Judged<Played> {
        match self.run_alone(command, delay).await {
            Ok(_) | Err(Miss::Broken { .. }) if lock(&self.exchanges).is_empty() => {
                Err(Miss::Untried("needs a client that sends a request"))
            }
            played => played,
        }
    }

    /// Runs the command, without requiring that it reaches a host.
    pub async fn run_alone(&self, mut command: Command, delay: Duration) -> Judged<Played> {
        let program = command.get_program().display().to_string();
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = Group::spawn(command).with_context(|| format!("cannot start `{program}`"))?;
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let pipes = (group.stdout().take().expect("piped above"), group.stderr().take().expect("piped above"));
        let limit = self.options.timeout.saturating_add(delay);
        let exit = timeout(limit, async {
            let mut reading =
                std::pin::pin!(async { tokio::join!(keep(pipes.0, &mut stdout), keep(pipes.1, &mut stderr)) });
            tokio::select! {
                _ = &mut reading => group.wait().await,
                status = group.wait() => {
                    let _ = timeout(LAST_OUTPUT, reading).await;
                    status
                }
            }
        });
        let exit = exit.await.ok().transpose()?;
        let shown = [("Standard output:", &stdout), ("Standard error:", &stderr)]
            .into_iter()
            .filter(|(_, bytes)| !bytes.is_empty());
        let shown =
            shown.map(|(title, bytes)| self.secrets.excerpt(&[title.to_owned()], bytes).replacen("\n\n", "\n", 1));
        self.output.replace(shown.reduce(|first, second| format!("{first}\n{second}")));
        expect(
            stdout.len().max(stderr.len()) <= OUTPUT_BYTES,
            format!("at most {OUTPUT_BYTES} bytes of output"),
            "more",
        )?;
        Ok(Played::new(exit.ok_or(limit), &stdout, &stderr))
    }

    /// Runs a command with `HTTP_PROXY` set, and expects that no request for `host` goes to the proxy.
    pub async fn run_past_proxy(&self, mut command: Command, host: &Stage) -> Judged<Played> {
        let authority = host.address.to_string();
        let was_used = Arc::new(Mutex::new(false));
        let used = was_used.clone();
        // The client's launcher may fetch unrelated things through the proxy, so these exchanges are not recorded.
        let proxy = Stage::open(move |request| {
            *lock(&used) |= request.uri().authority().is_some_and(|it| *it == *authority);
            Reply::new(StatusCode::BAD_GATEWAY, "text/plain")
        });
        let proxy = proxy.await?;
        command
            .env("HTTP_PROXY", proxy.url())
            .env("http_proxy", proxy.url())
            .env_remove("NO_PROXY")
            .env_remove("no_proxy");
        let played = self.run(command).await;
        expect(
            !*lock(&was_used),
            "requests that go straight to 127.0.0.1",
            "a request at the proxy that HTTP_PROXY names",
        )?;
        played
    }

    pub fn evidence(&self) -> Vec<Evidence> {
        let evidence = |(request, reply): &(Request, Reply)| {
            let headers =
                request.headers().iter().map(|(name, value)| format!("{name}: {}", value.as_bytes().escape_ascii()));
            let line = format!("{} {} {:?}", request.method(), request.uri(), request.version());
            let head: Vec<_> = [line].into_iter().chain(headers).collect();
            let mut response = self.secrets.excerpt(&reply.head, &reply.body());
            if reply.piece_count() > 1 {
                response += &format!("\n(in {} writes)", reply.piece_count());
            }
            if reply.is_torn {
                response += "\n(the connection closes with no last chunk)";
            }
            Evidence::exchange(self.secrets.excerpt(&head, request.body()), response)
        };
        lock(&self.exchanges).iter().map(evidence).collect()
    }

    /// What the command printed in its last run, shortened.
    pub fn output(&self) -> Option<String> {
        self.output.borrow().clone()
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("no holder panics")
}

/// Reads a pipe to its end, or to one byte past the limit.
async fn keep(pipe: impl AsyncRead + Unpin, bytes: &mut Vec<u8>) {
    let _ = pipe.take(OUTPUT_BYTES as u64 + 1).read_to_end(bytes).await;
}

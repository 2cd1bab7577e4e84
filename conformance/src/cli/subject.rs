//! The flags that name a host and say what may be done to it.

use std::path::PathBuf;
use std::time::Duration;

use agentwire_spec::control::ReadyLine;
use agentwire_spec::openbot::Discovery;
use agentwire_support::input::{expand_home, with_scheme};
use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args};

use crate::wire::Secrets;
use crate::{Options, Spawn, Subject};

const HOST: &str = "The host";
const PERMISSION: &str = "What the suite may do to the host (by default, only requests that change nothing)";

#[derive(Args)]
#[command(group(ArgGroup::new("host").required(true).multiple(true)))]
pub struct SubjectFlags {
    /// The automation folder of a running OpenBot host, which contains `url`, `token` and `headers`, or its parent data
    /// folder.
    #[arg(long, value_name = "DIR", value_parser = super::path(), group = "host", help_heading = HOST)]
    openbot: Option<PathBuf>,
    /// The base URL of a running WinClaw host, such as http://127.0.0.1:9199 or localhost:9199.
    #[arg(long, value_name = "URL", value_parser = url, group = "host", help_heading = HOST)]
    winclaw: Option<String>,
    /// A command that starts a host and prints its ready line; {dir} stands for a new data folder. The suite may
    /// stop, kill and restart it. Implies --disposable.
    #[arg(long, value_name = "CMD", group = "host", conflicts_with_all = ["openbot", "winclaw"], help_heading = HOST)]
    spawn: Option<String>,
    /// A JSON file with facts that the APIs do not reveal, such as an agent that has Local scripts off.
    #[arg(long, value_name = "FILE", value_parser = super::path(), help_heading = HOST)]
    target: Option<PathBuf>,
    /// How long a reply or a scripted turn may take: 10s, 2m, or a number of seconds. A real agent's turn gets four
    /// times as long.
    #[arg(long, value_name = "T", value_parser = timeout, help_heading = HOST)]
    #[arg(default_value_t = Options::default().timeout.into())]
    timeout: humantime::Duration,

    /// Give this agent (an id or a name) a few harmless turns. May be repeated.
    #[arg(long = "agent", value_name = "NAME", help_heading = PERMISSION)]
    agents: Vec<String>,
    /// Run a few harmless WinClaw tasks.
    #[arg(long, help_heading = PERMISSION)]
    tasks: bool,
    /// The host is fresh and will be thrown away: run routines, change settings, and use up every agent.
    #[arg(long, help_heading = PERMISSION)]
    disposable: bool,
    /// The host plays `#script` lines.
    #[arg(long, help_heading = PERMISSION)]
    scripted: bool,
}

impl SubjectFlags {
    pub fn subject(&self) -> Result<Subject> {
        let Some(command) = &self.spawn else {
            let (automation_dir, winclaw_url) =
                (self.openbot.as_deref().map(Discovery::folder_at), self.winclaw.clone());
            return Ok(Subject::running(ReadyLine { automation_dir, winclaw_url, ..ReadyLine::default() }));
        };
        let words = shell_words::split(command).context("cannot split --spawn into words")?;
        Ok(Subject::launched(Spawn::new(words.iter().map(|word| expand_home(word).display().to_string()))))
    }

    pub fn options(&self) -> Result<Options> {
        let target = self.target.as_deref().map(|path| super::read(path, |text| serde_json::from_str(text)));
        Ok(Options {
            agents: self.agents.clone(),
            tasks: self.tasks,
            disposable: self.disposable,
            scripted: self.scripted,
            target: target.transpose()?,
            timeout: *self.timeout,
            progress: true,
            ..Options::default()
        })
    }

    /// Whether a run uses up the host's agents and leaves it running, so that the next run needs a fresh host.
    pub fn uses_up_the_host(&self) -> bool {
        self.disposable && self.spawn.is_none()
    }

    /// These flags as words, for a command that repeats a part of the run.
    pub fn words(&self) -> Vec<String> {
        let path = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let timeout = (*self.timeout != Options::default().timeout).then(|| self.timeout.to_string());
        let values = [
            ("--openbot", path(&self.openbot)),
            ("--winclaw", self.winclaw.clone()),
            ("--spawn", self.spawn.as_deref().map(|command| Secrets::of_command(command).mask(command))),
            ("--target", path(&self.target)),
            ("--timeout", timeout),
        ];
        let values = values.into_iter().chain(self.agents.iter().map(|agent| ("--agent", Some(agent.clone()))));
        let switches = [("--tasks", self.tasks), ("--disposable", self.disposable), ("--scripted", self.scripted)];
        let switches = switches.into_iter().filter(|&(_, is_on)| is_on).map(|(flag, _)| flag.to_owned());
        values.filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten().chain(switches).collect()
    }
}

/// An address with a port may leave out its scheme.
fn url(text: &str) -> Result<String> {
    Ok(with_scheme(text))
}

/// A time such as `10s`, `2m` or a number of seconds.
pub fn span(text: &str) -> Result<humantime::Duration> {
    let span = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds)?,
        // Lower case, because `humantime` reads `5M` as five months.
        Err(_) => humantime::parse_duration(&text.to_lowercase())?,
    };
    ensure!(span <= Duration::from_secs(24 * 3600), "it must be at most a day");
    Ok(span.into())
}

pub fn timeout(text: &str) -> Result<humantime::Duration> {
    let span = span(text)?;
    ensure!(!span.is_zero(), "it must be more than zero");
    Ok(span)
}

//! The command line.

use std::time::Duration;

use agentwire_spec::winclaw::{DEFAULT_CONFIG, Engine};
use clap::{Args, Parser, Subcommand};
use serde_json::{Map, Value};

use super::job::Kind;
use super::schedule;
use crate::terminal::{duration, not_blank, one_of};

/// Sends tasks to WinClaw on a schedule
#[derive(Parser)]
#[command(name = "agent_cron", version)]
#[command(after_help = "AGENT_CRON_HOME names the data folder, and WINCLAW_LOCAL_BASE_URL the host.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print the result of a job command as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run jobs as they come due, in the foreground
    Daemon,
    /// Add, inspect and change jobs
    #[command(subcommand)]
    Job(JobCommand),
}

#[derive(Subcommand)]
pub enum JobCommand {
    /// Add a job, and show its next runs
    Add(Box<Add>),
    /// List the jobs
    List,
    /// Show a job and its next runs
    Show { name: String },
    /// Run a job now, in the foreground, and print its answer
    Run { name: String },
    /// Stop scheduling a job
    Pause { name: String },
    /// Schedule a paused job again, from now on
    Resume { name: String },
    /// Delete a job and its log
    Remove { name: String },
    /// Show a job's runs, oldest first
    Logs {
        name: String,
        /// Only the last N
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
    },
}

#[derive(Args)]
pub struct Add {
    /// What the job does
    #[arg(long = "type", value_name = "TYPE", default_value = "external_task", ignore_case = true)]
    pub kind: Kind,
    /// What the other commands call it
    #[arg(long, value_parser = not_blank)]
    pub name: String,
    /// Second, minute, hour, day, month and weekday (0 or 7 is Sunday); five fields leave out the second
    #[arg(long, value_name = "EXPRESSION", value_parser = schedule::checked_expression)]
    pub cron: String,
    /// A time zone such as Asia/Shanghai, or an offset such as UTC+8 [default: this machine's, as it is now]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, value_parser = schedule::checked_zone)]
    pub tz: Option<String>,
    /// The task, or - for standard input
    #[arg(long, allow_hyphen_values = true, value_parser = not_blank)]
    pub prompt: String,
    /// What performs it
    #[arg(long, default_value_t = Engine::PcManager, ignore_case = true, value_parser = one_of(Engine::ALL, Engine::as_str))]
    pub engine: Engine,
    /// For rag, the id of the knowledge base
    #[arg(long, value_name = "ID", alias = "config_id", default_value = DEFAULT_CONFIG)]
    pub config_id: String,
    /// A JSON object to send with each task
    #[arg(long, value_name = "JSON", value_parser = |json: &str| serde_json::from_str::<Map<String, Value>>(json))]
    pub metadata: Option<Map<String, Value>>,
    /// Cancel a run that takes longer (90s, 5m, 2h) [default: never]
    #[arg(long, value_name = "TIME", value_parser = timeout)]
    pub timeout: Option<Duration>,
}

fn timeout(text: &str) -> Result<Duration, String> {
    Some(duration(text)?)
        .filter(|time| !time.is_zero())
        .ok_or("no run could finish; leave it out for no timeout".into())
}

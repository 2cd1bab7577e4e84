//! `agent_cron`: sends tasks to WinClaw on a schedule.
//!
//! The store is the only state. Commands and the daemon share it, and lock files show which processes are running.

mod args;
mod daemon;
mod expression;
mod job;
mod run;
mod schedule;
mod store;
mod system;
mod view;

use std::process::ExitCode;

use agentwire_spec::limits::TASK_BODY_BYTES;
use agentwire_spec::winclaw::routes::StreamTask;
use agentwire_support::process::stop_requested;
use anyhow::{Context, Result, bail, ensure};
use args::{Add, Cli, Command, JobCommand};
use clap::Parser;
use jiff::Timestamp;
use job::{Definition, Job};
use run::Outcome;
use store::Store;

use crate::{WinClaw, http, terminal};

/// Runs the program on this process's arguments.
pub fn main() -> ExitCode {
    let Cli { command, json } = Cli::parse();
    let result = terminal::block_on(async {
        system::survive_file_size_limit()?;
        match command {
            Command::Daemon => daemon::serve(Store::open(&store::folder()?)?, WinClaw::from_env()?).await,
            Command::Job(command) => job_command(command, json).await,
        }
    });
    match result.map_err(anyhow::Error::from).flatten().map_err(store::explain) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::warn(&format!("agent_cron: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

async fn job_command(command: JobCommand, json: bool) -> Result<()> {
    let store = Store::open(&store::folder()?)?;
    let show = |job: &Job| view::job(job, store.has_daemon()?, json);
    match command {
        JobCommand::Add(add) => show(&store.add(definition(*add)?, Timestamp::now())?),
        JobCommand::List => view::jobs(&store.jobs()?, json),
        JobCommand::Show { name } => show(&store.job(&name)?),
        JobCommand::Pause { name } => show(&store.pause(&name)?),
        JobCommand::Resume { name } => show(&store.resume(&name, Timestamp::now())?),
        JobCommand::Remove { name } => view::removal(&store.remove(&name)?, json),
        JobCommand::Run { name } => run_now(&store, &name, json).await,
        JobCommand::Logs { name, limit } => {
            let job = store.job(&name)?;
            store.close_abandoned_runs()?;
            view::logs(&job, store.runs(&job, limit)?, json)
        }
    }
}

fn definition(add: Add) -> Result<Definition> {
    let prompt = terminal::text_of(add.prompt, TASK_BODY_BYTES)?;
    ensure!(!prompt.trim().is_empty(), "the prompt is blank");
    let definition = Definition {
        name: add.name,
        kind: add.kind,
        cron: add.cron,
        tz: add.tz.map_or_else(schedule::local_zone, Ok)?,
        prompt,
        engine: add.engine,
        config_id: add.config_id,
        metadata: add.metadata,
        timeout_seconds: add.timeout.map(|timeout| timeout.as_secs_f64()),
    };
    http::encode::<StreamTask>(&definition.request(&run::new_request_id())).context("the job is too large")?;
    Ok(definition)
}

async fn run_now(store: &Store, name: &str, json: bool) -> Result<()> {
    let host = WinClaw::from_env()?;
    let stop = stop_requested()?;
    let mut claim = store.claim_now(name, Timestamp::now())?;
    run::perform(&host, &claim.job.definition, &mut claim.run, stop).await;
    // The answer is shown even if it cannot be stored.
    let answer = claim.run.content.clone();
    let stored = store.finish(std::slice::from_mut(&mut claim));
    claim.run.content = answer;
    view::result(&claim.job, &claim.run, json)?;
    stored?;
    match claim.run.outcome {
        Outcome::Succeeded => Ok(()),
        outcome => bail!("{name} {outcome}: {}", claim.run.error.unwrap_or_default()),
    }
}

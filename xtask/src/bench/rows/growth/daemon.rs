//! Times the daemon of `agent_cron`, from its launch until it has run a set of jobs that are all due.

use std::io::{self, BufRead, BufReader};
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};

use super::Scaling::Tenfold;
use super::Timings;
use super::scene::{JOBS, Scene};
use crate::process::Background;

/// Enough time to add the jobs before they are due.
const SECONDS_AHEAD: u64 = 8;

pub fn time_once(scene: &Scene, timings: &mut Timings) -> Result<()> {
    let (jobs, now) = (JOBS * scene.scale, || SystemTime::UNIX_EPOCH.elapsed());
    let due = now()?.as_secs() + SECONDS_AHEAD;
    (0..jobs)
        .try_for_each(|number| scene.add_job(&format!("due-{number}"), &format!("{} * * * * *", due % 60), "Hello"))?;
    sleep(Duration::from_secs(due).saturating_sub(now()?));
    timings.time("agent_cron daemon", Tenfold, || {
        let (log, writer) = io::pipe()?;
        let daemon = Background::spawn(scene.command("agent_cron")?.arg("daemon").stderr(writer))?;
        let runs: Vec<_> = BufReader::new(log).lines().skip(1).take(jobs).collect::<Result<_, _>>()?;
        ensure!(runs.iter().filter(|run| run.ends_with("succeeded")).count() == jobs, "not all succeeded: {runs:?}");
        Ok(daemon)
    })
}

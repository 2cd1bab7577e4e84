//! The table of jobs.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rusqlite::{Params, Row, params};

use super::Store;
use crate::agent_cron::job::{Definition, Job};

impl Store {
    pub fn add(&self, definition: Definition, now: Timestamp) -> Result<Job> {
        let next_run = definition.schedule()?.next_after(now).context("the job would never run")?;
        self.write(|| {
            let added = self.db.execute(
                "INSERT INTO jobs (name, next_run, definition) VALUES (?, ?, ?) ON CONFLICT (name) DO NOTHING",
                params![definition.name, next_run.as_second(), serde_json::to_string(&definition)?],
            )?;
            ensure!(
                added == 1,
                "there is a job named \"{}\" already; remove it, or pick another name",
                definition.name
            );
            self.job(&definition.name)
        })
    }

    pub fn jobs(&self) -> Result<Vec<Job>> {
        self.select("ORDER BY name", [])
    }

    pub fn job(&self, name: &str) -> Result<Job> {
        self.select("WHERE name = ?", [name])?.pop().with_context(|| self.no_such_job(name))
    }

    fn no_such_job(&self, name: &str) -> String {
        format!("there is no job named \"{name}\" in {}", self.folder.display())
    }

    pub fn job_ids(&self) -> Result<HashSet<i64>> {
        let mut query = self.db.prepare_cached("SELECT id FROM jobs")?;
        Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    pub fn pause(&self, name: &str) -> Result<Job> {
        self.write(|| self.reschedule(Job { paused: true, ..self.job(name)? }))
    }

    /// The times that passed during the pause are not missed runs.
    pub fn resume(&self, name: &str, now: Timestamp) -> Result<Job> {
        self.write(|| {
            let mut job = self.job(name)?;
            if job.paused {
                job.next_run = job.next_run.max(job.definition.schedule()?.next_after(now).unwrap_or(Timestamp::MAX));
            }
            self.reschedule(Job { paused: false, ..job })
        })
    }

    pub fn remove(&self, name: &str) -> Result<Job> {
        let job = self.write(|| {
            let job = self.select("WHERE name = ?", [name])?.pop();
            self.db.execute("DELETE FROM jobs WHERE name = ?", [name])?;
            Ok(job)
        })?;
        // This runs even if there is no such job, so that an interrupted removal can be repeated.
        self.erase_deleted().context("the job is gone, but its text is not erased yet; remove it again")?;
        let job = job.with_context(|| self.no_such_job(name))?;
        // Only `job run` makes a lock file, and one that is left does no harm.
        let _ = std::fs::remove_file(self.lock_path(&lock_name(job.id)));
        Ok(job)
    }

    /// The earliest time at which any job is due.
    pub fn next_run(&self) -> Result<Option<Timestamp>> {
        let mut query = self.db.prepare_cached("SELECT min(next_run) FROM jobs WHERE NOT paused")?;
        Ok(query.query_row([], |row| row.get::<_, Option<i64>>(0))?.map(Timestamp::from_second).transpose()?)
    }

    pub(super) fn due_jobs(&self, now: Timestamp) -> Result<Vec<Job>> {
        self.select("WHERE NOT paused AND next_run <= ?", [now.as_second()])
    }

    pub(super) fn reschedule(&self, job: Job) -> Result<Job> {
        let mut update = self.db.prepare_cached("UPDATE jobs SET paused = ?, next_run = ? WHERE id = ?")?;
        update.execute(params![job.paused, job.next_run.as_second(), job.id])?;
        Ok(job)
    }

    fn select(&self, which: &str, parameters: impl Params) -> Result<Vec<Job>> {
        let mut query =
            self.db.prepare_cached(&format!("SELECT id, definition, paused, next_run FROM jobs {which}"))?;
        query.query_and_then(parameters, job_in)?.collect()
    }
}

fn job_in(row: &Row<'_>) -> Result<Job> {
    let definition = serde_json::from_str(row.get_ref(1)?.as_str()?).context("a stored job is damaged")?;
    Ok(Job { id: row.get(0)?, definition, paused: row.get(2)?, next_run: Timestamp::from_second(row.get(3)?)? })
}

/// The lock that is held while `job run` runs the job.
pub(super) fn lock_name(job_id: i64) -> String {
    format!("job-{job_id}")
}

//! The log, and the claims that keep a job from running twice.

use std::fs::File;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rusqlite::{ErrorCode, OptionalExtension, params};

use super::jobs::lock_name;
use super::{DAEMON_LOCK, Store, code_of};
use crate::agent_cron::job::Job;
use crate::agent_cron::run::{Outcome, Run};
use crate::agent_cron::schedule::Due;

/// The right to run a job. The run is on disk before its task is sent, so a kill never repeats it.
pub struct Claim {
    pub job: Job,
    pub run: Run,
    run_id: i64,
    /// Shows that `job run` is alive. The daemon has one lock for all its runs, so it needs fewer open files.
    _lock: Option<File>,
}

impl Store {
    pub fn claim_now(&self, name: &str, now: Timestamp) -> Result<Claim> {
        self.write(|| {
            let job = self.job(name)?;
            let refusal = || format!("{name} is running already");
            ensure!(!self.is_running(job.id)?, refusal());
            let lock = self.try_lock(&lock_name(job.id))?.with_context(refusal)?;
            self.claim(job, Run::starting(now, true), Some(lock))
        })
    }

    /// Claims each run that is due, or logs it as missed or skipped. Only the daemon may call this.
    pub fn claim_due(&self, now: Timestamp) -> Result<Vec<Claim>> {
        self.write(|| self.due_jobs(now)?.into_iter().filter_map(|job| self.advance(job, now).transpose()).collect())
    }

    fn advance(&self, job: Job, now: Timestamp) -> Result<Option<Claim>> {
        let id = job.id;
        let unsent = |time, outcome, cause: &str| self.log(id, &Run::unsent(time, outcome, cause)).map(|_| None);
        let schedule = match job.definition.schedule() {
            Ok(schedule) => schedule,
            Err(error) => {
                self.reschedule(Job { paused: true, ..job })?;
                return unsent(now, Outcome::Failed, &format!("the job is now paused: {error:#}"));
            }
        };
        let Due { missed, more_missed, run } = schedule.due(job.next_run, now);
        let job = self.reschedule(Job { next_run: schedule.next_after(now).unwrap_or(Timestamp::MAX), ..job })?;
        for time in missed {
            unsent(time, Outcome::Missed, "no daemon was awake at this time")?;
        }
        if let Some(time) = more_missed {
            unsent(
                time,
                Outcome::Missed,
                &format!("no daemon was awake at this time, or at any other before {now:.0}"),
            )?;
        }
        let Some(time) = run else { return Ok(None) };
        match self.is_running(id) {
            Ok(false) => self.claim(job, Run::starting(time, false), None).map(Some),
            Ok(true) => unsent(time, Outcome::Skipped, "the run before it was still going"),
            Err(error) => unsent(time, Outcome::Failed, &format!("{error:#}")),
        }
    }

    fn claim(&self, job: Job, run: Run, lock: Option<File>) -> Result<Claim> {
        Ok(Claim { run_id: self.log(job.id, &run)?, job, run, _lock: lock })
    }

    /// Stores how runs ended. If a result does not fit on the disk, only that run fails.
    pub fn finish(&self, claims: &mut [Claim]) -> Result<()> {
        let stored = self.write(|| claims.iter().try_for_each(|claim| self.close(claim.run_id, &claim.run)));
        // A quota or a limit on the size of files shows as an I/O failure.
        let is_disk_full = |error| matches!(code_of(error), Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure));
        match (&stored, claims) {
            (Err(error), [claim]) if is_disk_full(error) => {
                let run = claim.run.without_result(error.root_cause());
                self.write(|| self.close(claim.run_id, &run))?;
                claim.run = run;
                Ok(())
            }
            (Err(error), claims) if is_disk_full(error) => claims.chunks_mut(1).try_for_each(|one| self.finish(one)),
            _ => stored,
        }
    }

    /// Marks the runs whose process was killed.
    pub fn close_abandoned_runs(&self) -> Result<()> {
        if self.running_jobs()?.is_empty() { Ok(()) } else { self.write(|| self.close_abandoned()) }
    }

    pub(super) fn close_abandoned(&self) -> Result<()> {
        self.running_jobs()?.into_iter().try_for_each(|job_id| self.is_running(job_id).map(drop))
    }

    fn running_jobs(&self) -> Result<Vec<i64>> {
        let mut query = self.db.prepare("SELECT job_id FROM runs WHERE running")?;
        Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// Whether the job is running. A run whose process no longer holds its lock is marked as abandoned.
    fn is_running(&self, job_id: i64) -> Result<bool> {
        let Some((id, run)) = self.first_run("job_id = ? AND running", [job_id])? else { return Ok(false) };
        let lock = if run.manual { &lock_name(job_id) } else { DAEMON_LOCK };
        if self.try_lock(lock)?.is_none() {
            return Ok(true);
        }
        let error = Some("agent_cron was killed during the run; the task was not sent again".into());
        self.close(id, &Run { outcome: Outcome::Interrupted, error, ..run })?;
        Ok(false)
    }

    /// A job's last `limit` runs, oldest first. Each is read separately, so a slow reader blocks no writer.
    pub fn runs(&self, job: &Job, limit: Option<u32>) -> Result<impl Iterator<Item = Result<Run>>> {
        let job_id = job.id;
        let last_left_out =
            "SELECT id FROM runs WHERE job_id = ?1 AND ?2 NOT NULL ORDER BY id DESC LIMIT 1 OFFSET ifnull(?2, 0)";
        let mut after =
            self.db.query_row(last_left_out, params![job_id, limit], |row| row.get(0)).optional()?.unwrap_or(0);
        Ok(std::iter::from_fn(move || {
            let next = self.first_run("job_id = ? AND id > ?", [job_id, after]).transpose()?;
            Some(next.map(|(id, run)| {
                after = id;
                run
            }))
        }))
    }

    fn first_run(&self, which: &str, parameters: impl rusqlite::Params) -> Result<Option<(i64, Run)>> {
        let mut query =
            self.db.prepare_cached(&format!("SELECT id, run FROM runs WHERE {which} ORDER BY id LIMIT 1"))?;
        let row: Option<(i64, String)> = query.query_row(parameters, |row| row.try_into()).optional()?;
        row.map(|(id, json)| Ok((id, serde_json::from_str(&json).context("a stored run is damaged")?))).transpose()
    }

    fn log(&self, job_id: i64, run: &Run) -> Result<i64> {
        let mut insert = self.db.prepare_cached("INSERT INTO runs (job_id, running, run) VALUES (?, ?, ?)")?;
        Ok(insert.insert(params![job_id, run.outcome == Outcome::Running, serde_json::to_string(run)?])?)
    }

    fn close(&self, run_id: i64, run: &Run) -> Result<()> {
        let mut update = self.db.prepare_cached("UPDATE runs SET running = FALSE, run = ? WHERE id = ?")?;
        update.execute(params![serde_json::to_string(run)?, run_id])?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn at(time: &str) -> Timestamp {
        format!("2027-01-{time}Z").parse().unwrap()
    }

    /// Jobs that run each day at nine, added on the first at midnight.
    fn store_with(names: &[&str]) -> (tempfile::TempDir, Store) {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        for name in names {
            let definition = json!({
                "name": name, "type": "external_task", "cron": "0 0 9 * * *", "tz": "UTC",
                "prompt": "hello", "engine": "rag", "config_id": "default",
            });
            store.add(serde_json::from_value(definition).unwrap(), at("01T00:00")).unwrap();
        }
        (folder, store)
    }

    fn outcomes(store: &Store, name: &str, limit: Option<u32>) -> Vec<Outcome> {
        store.runs(&store.job(name).unwrap(), limit).unwrap().map(|run| run.unwrap().outcome).collect()
    }

    #[test]
    fn a_time_is_claimed_once_even_if_the_clock_goes_back() {
        let (_folder, store) = store_with(&["a"]);
        assert_eq!(store.claim_due(at("01T08:59:59")).unwrap().len(), 0);
        assert_eq!(store.claim_due(at("01T09:00")).unwrap().len(), 1);
        store.pause("a").unwrap();
        store.resume("a", at("01T08:00")).unwrap();
        assert_eq!(store.claim_due(at("01T09:00")).unwrap().len(), 0);
        assert_eq!(store.next_run().unwrap(), Some(at("02T09:00")));
    }

    #[test]
    fn a_job_that_hangs_skips_its_own_runs_and_no_others() {
        let (_folder, store) = store_with(&["hangs", "works"]);
        let daemon = store.become_daemon().unwrap();
        let mut claims = store.claim_due(at("01T09:00")).unwrap();
        claims.retain(|claim| claim.job.definition.name == "works");
        claims[0].run.outcome = Outcome::Succeeded;
        store.finish(&mut claims).unwrap();
        let next: Vec<_> =
            store.claim_due(at("02T09:00")).unwrap().into_iter().map(|claim| claim.job.definition.name).collect();
        assert_eq!(next, ["works"]);
        assert!(store.claim_now("hangs", at("02T10:00")).is_err());
        store.close_abandoned_runs().unwrap();
        assert_eq!(outcomes(&store, "hangs", None), [Outcome::Running, Outcome::Skipped]);

        drop(daemon);
        let _next_daemon = store.become_daemon().unwrap();
        assert_eq!(outcomes(&store, "works", None), [Outcome::Succeeded, Outcome::Interrupted]);
    }

    #[test]
    fn the_daemon_skips_a_job_for_as_long_as_job_run_has_it() {
        let (_folder, store) = store_with(&["a"]);
        let manual = store.claim_now("a", at("01T08:00")).unwrap();
        let _daemon = store.become_daemon().unwrap();
        assert!(store.claim_due(at("01T09:00")).unwrap().is_empty());
        drop(manual);
        assert_eq!(store.claim_due(at("02T09:00")).unwrap().len(), 1);
        assert_eq!(outcomes(&store, "a", None), [Outcome::Interrupted, Outcome::Skipped, Outcome::Running]);
    }

    #[test]
    fn a_result_that_does_not_fit_fails_alone() {
        let (_folder, store) = store_with(&["large", "small"]);
        let mut claims = store.claim_due(at("01T09:00")).unwrap();
        for (claim, size) in claims.iter_mut().zip([1 << 20, 10]) {
            (claim.run.outcome, claim.run.content) = (Outcome::Succeeded, Some("x".repeat(size)));
        }
        store.db.pragma_update(None, "max_page_count", 50).unwrap();
        store.finish(&mut claims).unwrap();
        assert_eq!(
            ["large", "small"].map(|name| outcomes(&store, name, None)[0]),
            [Outcome::Failed, Outcome::Succeeded]
        );
        let error = claims[0].run.error.as_ref().unwrap();
        assert!(error.contains("1048576 bytes could not be stored") && error.contains("full"), "{error}");
    }

    #[test]
    fn a_sleep_is_logged_and_a_pause_is_not() {
        let (_folder, store) = store_with(&["asleep", "paused"]);
        store.pause("paused").unwrap();
        assert!(store.claim_due(at("03T15:00")).unwrap().is_empty());
        store.resume("paused", at("03T15:00")).unwrap();
        assert_eq!(store.claim_due(at("04T09:00")).unwrap().len(), 2);
        assert_eq!(
            outcomes(&store, "asleep", None),
            [Outcome::Missed, Outcome::Missed, Outcome::Missed, Outcome::Running]
        );
        assert_eq!(outcomes(&store, "asleep", Some(2)), [Outcome::Missed, Outcome::Running]);
        assert_eq!(outcomes(&store, "paused", None), [Outcome::Running]);
    }
}

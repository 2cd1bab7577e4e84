//! The system's limits and signals.

use nix::sys::signal::{SIGHUP, SIGTERM, Signal, kill};
use nix::unistd::Pid;
use rusqlite::Connection;
use wiremock::matchers::body_partial_json;

use super::*;

impl Cron {
    /// The program, started by a shell that has run `setup`.
    fn after(&self, setup: &str, arguments: &[&str]) -> Command {
        let command = self.command(arguments).into_std();
        let mut shell = Command::new("env");
        // The tests themselves may run under `nohup`.
        shell.args(["--default-signal=HUP", "sh"]);
        shell.args(["-c", &format!(r#"{setup} && exec "$0" "$@""#)]).arg(command.get_program()).args(arguments);
        shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.stderr(Stdio::null()).kill_on_drop(true);
        shell
    }

    /// Makes `count` jobs that are due now, and not again for an hour.
    async fn crowd(&self, count: u32) -> Connection {
        let now = jiff::Timestamp::now();
        self.add("0", &now.strftime("%S %M * * * *").to_string(), &[]).await;
        let db = Connection::open(self.database()).unwrap();
        let copies = "WITH RECURSIVE copies(n) AS (SELECT 1 UNION SELECT n + 1 FROM copies WHERE n + 1 < ?)
                      INSERT INTO jobs (name, next_run, definition) SELECT n, 0, definition FROM copies, jobs";
        db.execute(copies, [count]).unwrap();
        db.execute("UPDATE jobs SET next_run = ?", [now.as_second()]).unwrap();
        db
    }
}

fn count(db: &Connection, runs: &str) -> u32 {
    db.query_row(&format!("SELECT count(*) FROM runs WHERE {runs}"), [], |row| row.get(0)).unwrap()
}

fn send(daemon: &Child, signal: Signal) {
    kill(Pid::from_raw(daemon.id().unwrap() as i32), signal).unwrap();
}

#[tokio::test]
async fn all_due_jobs_run_however_few_files_may_be_open() {
    for (files, jobs) in [(1024, 600), (64, 200), (20, 30)] {
        let cron = Cron::on(stream(&[STARTED, DONE])).await;
        let db = cron.crowd(jobs).await;
        let _daemon = cron.after(&format!("ulimit -n {files}"), &["daemon"]).spawn().unwrap();
        until(async || (count(&db, "NOT running") == jobs).then_some(())).await;
        assert_eq!(count(&db, "run ->> 'outcome' = 'succeeded'"), jobs, "under {files} files");
    }
}

#[tokio::test]
async fn a_stop_cancels_the_runs_and_sends_none_that_wait() {
    for signal in [SIGTERM, SIGHUP] {
        let cron = Cron::on(hang()).await;
        let db = cron.crowd(30).await;
        let mut daemon = cron.after("ulimit -n 64", &["daemon"]).spawn().unwrap();
        until(async || (cron.tasks().await.len() == 16).then_some(())).await;
        send(&daemon, signal);
        assert!(daemon.wait().await.unwrap().success());
        assert_eq!(bodies::<CancelTask>(&cron.server, &[]).await.len(), 16);
        assert_eq!(count(&db, "run ->> 'outcome' = 'interrupted'"), 30);
        assert_eq!(count(&db, "run ->> 'error' LIKE 'not sent%'"), 14);
    }
}

#[tokio::test]
async fn under_nohup_a_hangup_stops_nothing() {
    let cron = Cron::on(stream(&[STARTED, DONE])).await;
    let daemon = cron.after("trap '' HUP", &["daemon"]).spawn().unwrap();
    for name in ["before", "after"] {
        cron.add(name, EACH_SECOND, &[]).await;
        cron.run_that(name, "succeeded").await;
        send(&daemon, SIGHUP);
    }
}

#[tokio::test]
async fn a_result_that_is_too_large_for_the_disk_fails_alone() {
    let cron = Cron::on(stream(&[STARTED, DONE])).await;
    let (large, limit) = ("x".repeat(2 << 20), "ulimit -f 1024");
    let of_large = route::<StreamTask>(&[]).and(body_partial_json(json!({ "prompt": "large" })));
    of_large.respond_with(done(&large)).with_priority(1).mount(&cron.server).await;
    cron.add("large", EACH_SECOND, &[]).await;
    let ran = run(cron.after(limit, &["job", "run", "large"]), b"").await;
    assert!(ran.code == 1 && ran.err.contains("could not be stored") && ran.out.trim() == large, "{}", ran.err);

    let _daemon = cron.after(limit, &["daemon"]).spawn().unwrap();
    let has_failed = |run: &Value| run["manual"] == false && run["outcome"] == "failed";
    let failed = until(async || cron.logs("large").await.into_iter().find(has_failed)).await;
    assert!(failed["error"].as_str().unwrap().contains("2097152 bytes could not be stored"), "{failed}");
    cron.add("small", EACH_SECOND, &[]).await;
    cron.run_that("small", "succeeded").await;
}

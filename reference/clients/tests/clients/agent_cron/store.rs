//! The data folder: what opens, what is refused, and what is erased.

use std::fs;

use rusqlite::Connection;

use super::*;

const FORMAT_1: &[u8] = include_bytes!("../../format-1/agent_cron.db");

#[tokio::test]
async fn a_folder_of_format_1_opens() {
    let cron = Cron::on(stream(&[STARTED, DONE])).await;
    fs::write(cron.database(), FORMAT_1).unwrap();
    let jobs = cron.job(&["list", "--json"]).await.json();
    assert_eq!(
        [&jobs[0]["name"], &jobs[0]["tz"], &jobs[1]["config_id"]],
        ["morning-report", "Asia/Shanghai", "handbook"]
    );
    assert_eq!((&jobs[1]["paused"], &jobs[1]["metadata"]), (&json!(true), &json!({ "source": "cron" })));
    assert_eq!(cron.job(&["run", "morning-report"]).await.code, 0);
    let contents: Vec<_> = cron.logs("morning-report").await.iter().map(|run| run["content"].clone()).collect();
    assert_eq!(contents, ["Noted.", "我是"]);
    assert_eq!(cron.logs("slow").await[0]["outcome"], "missed");
}

#[tokio::test]
async fn a_newer_or_damaged_store_is_refused_untouched() {
    // SQLite keeps `user_version` in bytes 60 to 63.
    let newer = [&FORMAT_1[..63], &[2], &FORMAT_1[64..]].concat();
    let torn = [&FORMAT_1[..FORMAT_1.len() - 4096], &[0xff; 4096]].concat();
    let cut = &FORMAT_1[..FORMAT_1.len() / 2];
    for (bytes, cause) in
        [(&*newer, "format 2"), (&torn, "damaged"), (cut, "damaged"), (b"", "damaged"), (b"{}\n", "damaged")]
    {
        let cron = Cron::on(hang()).await;
        fs::write(cron.database(), bytes).unwrap();
        cron.add("a", EACH_SECOND, &[]).await.failed(1, cause);
        run(cron.command(&["daemon"]), b"").await.failed(1, cause);
        assert!(fs::read(cron.database()).unwrap() == bytes && fs::read_dir(cron.home.path()).unwrap().count() == 1);
    }
}

#[tokio::test]
async fn damage_deep_in_a_log_is_found_by_whoever_reads_it() {
    let cron = Cron::on(done(&"long".repeat(8192))).await;
    cron.add("a", "@yearly", &[]).await;
    assert_eq!(cron.job(&["run", "a"]).await.code, 0);
    let mut bytes = fs::read(cron.database()).unwrap();
    let inside_the_answer = |page: &&mut [u8]| page[4..].windows(4).filter(|word| word == b"long").count() > 1000;
    bytes.chunks_mut(4096).filter(inside_the_answer).for_each(|page| page.fill(0xff));
    fs::write(cron.database(), &bytes).unwrap();

    assert_eq!(cron.job(&["list"]).await.code, 0);
    cron.job(&["logs", "a"]).await.failed(1, "damaged");
    cron.job(&["remove", "a"]).await.failed(1, "damaged");
    run(cron.command(&["daemon"]), b"").await.failed(1, "damaged");
    assert!(fs::read(cron.database()).unwrap() == bytes);
}

#[tokio::test]
async fn a_journal_is_kept_when_its_database_is_empty_or_missing() {
    for journal in ["agent_cron.db-journal", "agent_cron.db-wal"] {
        for (database, cause) in [(Some(""), "damaged"), (Some("\n"), "damaged"), (None, "holds work")] {
            let cron = Cron::on(hang()).await;
            let journal = cron.home.path().join(journal);
            fs::write(&journal, FORMAT_1).unwrap();
            database.into_iter().for_each(|text| fs::write(cron.database(), text).unwrap());
            cron.job(&["list"]).await.failed(1, cause);
            run(cron.command(&["daemon"]), b"").await.failed(1, cause);
            assert!(fs::read(journal).unwrap() == FORMAT_1);
            assert_eq!(fs::read_to_string(cron.database()).ok().as_deref(), database);
        }
    }
}

#[tokio::test]
async fn a_removed_job_is_erased_while_the_daemon_runs() {
    for journal_mode in ["DELETE", "WAL"] {
        let cron = Cron::on(done(&"private".repeat(50_000))).await;
        fs::write(cron.database(), FORMAT_1).unwrap();
        Connection::open(cron.database()).unwrap().pragma_update(None, "journal_mode", journal_mode).unwrap();
        cron.job(&["pause", "morning-report"]).await;
        let _daemon = cron.daemon();
        cron.add("confidential", EACH_SECOND, &[]).await;
        cron.run_that("confidential", "succeeded").await;

        let texts = ["confidential", "private", "morning-report", "总结昨天的工作", "Noted."];
        assert_eq!(texts.map(|text| cron.keeps(text)), [true; 5]);
        for name in ["confidential", "morning-report"] {
            assert_eq!(cron.job(&["remove", name]).await.code, 0);
        }
        assert_eq!(texts.map(|text| cron.keeps(text)), [false; 5]);
        assert!(cron.database().metadata().unwrap().len() <= FORMAT_1.len() as u64);
        assert_eq!(cron.logs("slow").await.len(), 6);
        cron.add("later", EACH_SECOND, &[]).await;
        cron.run_that("later", "succeeded").await;
    }
}

#[tokio::test]
async fn a_removal_that_was_cut_short_can_be_repeated() {
    let cron = Cron::on(hang()).await;
    fs::write(cron.database(), FORMAT_1).unwrap();
    Connection::open(cron.database()).unwrap().execute("DELETE FROM jobs WHERE name = 'slow'", []).unwrap();
    assert!(cron.keeps("Looking"));
    cron.job(&["remove", "slow"]).await.failed(1, "no job named");
    assert!(!cron.keeps("Looking"));
}

#[tokio::test]
async fn a_stored_job_whose_step_is_too_large_still_works() {
    let cron = Cron::on(hang()).await;
    fs::write(cron.database(), FORMAT_1).unwrap();
    let change = "UPDATE jobs SET definition = json_set(definition, '$.cron', '*/90 * * * *')";
    Connection::open(cron.database()).unwrap().execute(change, []).unwrap();
    let job = &cron.job(&["list", "--json"]).await.json()[0];
    assert!(job["cron"] == "*/90 * * * *" && job["next_runs"][2].is_string(), "{job}");
    assert_eq!(cron.job(&["remove", "morning-report"]).await.code, 0);
}

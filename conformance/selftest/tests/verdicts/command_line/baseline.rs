use agentwire_selftest::front::Front;

use super::{Desk, careless};

#[tokio::test]
async fn a_written_baseline_excuses_its_failures_until_they_are_mended() {
    let (faulty, mended) = (Desk::with(careless()).await, Desk::with(Front::faithful()).await);
    faulty.run("run --write-baseline known.txt").await.ends(0, "1 failed (1 known)");
    assert!(faulty.read("known.txt").contains("\nfail openbot.guard.origin any-origin-gets-403 ListAgents\n"));
    faulty.run("run --baseline known.txt --no-skips").await.ends(0, "1 failed (1 known)");

    mended.write("known.txt", &faulty.read("known.txt"));
    mended.run("run --baseline known.txt").await.ends(1, "It passes now: remove it from the baseline.");
}

#[tokio::test]
async fn a_pass_that_has_become_a_skip_fails_the_run() {
    let desk = Desk::with(Front::faithful()).await;
    desk.run("run --tasks --write-baseline known.txt").await.ends(0, "0 failed");
    desk.run("run --baseline known.txt").await.ends(1, "The baseline has no such skip, and it needs --tasks.");
}

#[tokio::test]
async fn a_baseline_is_read_as_people_save_it_and_its_mistakes_are_named() {
    let desk = Desk::with(careless()).await;
    let run = async |baseline: &str| {
        desk.write("known.txt", baseline);
        desk.run("run --only openbot.guard.origin --baseline known.txt").await
    };
    run("\u{feff}fail\topenbot.guard.origin  # for now\r\n\r\n").await.ends(0, "(1 known)");
    run("# known\rfail openbot.guard.origin\r").await.ends(0, "(1 known)");
    run("").await.ends(1, "1 failed,");
    run("\nopenbot.guard.origin").await.ends(2, "line 2: expected `fail ID [CHECK [ROUTE]]`, `skip ID` or");
    run("fail openbot.guard.orign").await.ends(2, "there is no requirement `openbot.guard.orign`");
    run("fail openbot.guard.host\nskip openbot.guard.host")
        .await
        .ends(2, "line 2: `openbot.guard.host` is listed with two");
    desk.run("run --baseline missing.txt").await.ends(2, "cannot read missing.txt");
}

#[tokio::test]
async fn a_path_that_cannot_be_written_is_refused_before_the_run() {
    let desk = Desk::with(Front::serving(async |_| unreachable!("no request is sent"))).await;
    desk.write("file", "");
    desk.run("run --write-baseline file/known.txt").await.ends(2, "cannot write file/known.txt");
}

#[tokio::test]
async fn a_run_that_cannot_start_leaves_the_baseline_as_it_was() {
    let desk = Desk::new();
    desk.write("known.txt", "fail openbot.guard.origin\n");
    for file in ["known.txt", "new.txt"] {
        desk.run(&format!("run --openbot nowhere --write-baseline {file}")).await.ends(2, "not running there");
    }
    assert!(desk.read("known.txt") == "fail openbot.guard.origin\n" && !desk.path("new.txt").exists());
}

//! Flags as people type them, and files as their editors save them.

use agentwire_selftest::front::Front;

use super::{Desk, SUITE, careless, ran};

fn utf_16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

#[tokio::test]
async fn a_file_may_be_utf_16_and_a_baseline_in_any_case() {
    let desk = Desk::with(careless()).await;
    let baseline =
        "# 已知\r\nFAIL OpenBot.Guard.Origin\r\nSKIP openbot.retry.restart\r\nPart openbot.guard.local-scripts\r\n";
    let only = "--only OPENBOT.guard.origin --only openbot.retry.restart --only local-scripts";
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        std::fs::write(desk.path("known.txt"), utf_16(baseline, bytes)).unwrap();
        std::fs::write(desk.path("target.json"), utf_16(r#"{"offAgent": "agent-off"}"#, bytes)).unwrap();
        desk.run(&format!("run {only} --baseline known.txt --target target.json --no-skips"))
            .await
            .ends(0, "(1 known)");
    }
    std::fs::write(desk.path("steps.json"), utf_16(r#"{"format": 2}"#, u16::to_le_bytes)).unwrap();
    desk.run("replay steps.json").await.ends(2, "it has format 2");
    std::fs::write(desk.path("known.txt"), b"# \xd2\xd1\xd6\xaa").unwrap();
    desk.run("run --baseline known.txt").await.ends(2, "known.txt: it is neither UTF-8 nor UTF-16");
}

#[tokio::test]
async fn a_host_is_named_by_its_data_folder_and_by_an_address_with_no_scheme() {
    let desk = Desk::with(Front::faithful()).await;
    let url = desk.host.as_ref().unwrap().ready().winclaw_url.clone().unwrap();
    for name in ["127.0.0.1", "localhost"] {
        let mut suite = desk.command(SUITE);
        suite.args(["run", "--openbot", ".", "--winclaw", &url.replace("http://127.0.0.1", name), "--timeout", "1M"]);
        ran(suite.args(["--only", "openbot.files.url", "--only", "winclaw.guard.origin"])).await.ends(0, "2 passed");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_tilde_is_the_home_folder() {
    let (desk, home) = (Desk::new(), Desk::with(Front::faithful()).await);
    let run = async |words: &str| ran(desk.suite(words).env("HOME", home.folder.path())).await;
    home.write("known.txt", "");
    home.write("target.json", "{}");
    let files = "--baseline=~/known.txt --target=~/target.json --json=~/r.json --junit=~/r.xml --html=~/r.html";
    run(&format!("run --openbot=~/automation --only openbot.files.url {files}")).await.ends(0, "1 passed");
    run("run --openbot=~ --write-baseline=~/new.txt").await.ends(0, "0 failed");
    run("replay --openbot=~ ~/target.json").await.ends(2, "missing field");
    run("spec --out=~/spec").await.ends(0, "Wrote");
    std::os::unix::fs::symlink("/bin/sh", home.path("host")).unwrap();
    home.write("host.sh", "echo started at home >&2");
    run("run --spawn '~/host ~/host.sh'").await.ends(2, "started at home");
    assert!(["r.json", "r.xml", "r.html", "new.txt", "spec"].iter().all(|name| home.path(name).exists()));
    assert!(!desk.path("~").exists());
}

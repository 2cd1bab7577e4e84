use std::fs;

use agentwire::spec::winclaw::routes::StreamTask;
use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::support::*;

const WIKI: &str = "knowledge = [{ id = 'wiki', folder = 'docs' }]";
const NOTHING: &str = "Nothing was found";

async fn ask(client: &Client, prompt: &str) -> String {
    client.result(json!({ "prompt": prompt, "engine": "rag" })).await.unwrap()
}

fn write(folder: &TempDir, name: &str, content: impl AsRef<[u8]>) {
    let path = folder.path().join("docs").join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

#[tokio::test]
async fn the_handbook_answers_with_no_model_and_still_plays_scripts() {
    let (_host, client, _folder) = demo().await;
    assert_has(&ask(&client, "How many days of vacation do I get?").await, &["[1] leave.md", "25 days"]);
    assert_has(&ask(&client, "年假有多少天？").await, &["[1] office.zh.md", "25 天"]);
    for stranger in ["What is the capital of Mars?", "火星的首都是什么？", "\" NOT * ( NEAR/2 ^x: -", "🙂"] {
        assert_has(&ask(&client, stranger).await, &[NOTHING]);
    }
    assert_eq!(ask(&client, &line(json!([{ "say": "played" }]))).await, "played");
}

#[tokio::test]
async fn words_are_found_in_both_languages_however_a_file_was_saved() {
    let folder = tempdir().unwrap();
    let text = "# Pets\n\nFeeding the parrots.\n猫喜欢吃鱼。重启VPN网关。\n";
    let utf16: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    write(&folder, "a.md", text);
    write(&folder, "b.MD", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    write(&folder, "c.txt", utf16);
    write(&folder, "long/d.txt", format!("{}针在这里。{}", "草堆很大".repeat(5000), "草堆很大".repeat(5000)));
    let (_host, client) = configured(&folder, WIKI).await;
    let all = ["[1] a.md", "[2] b.MD", "[3] c.txt"].map(|source| format!("{source}\n{}", text.trim())).join("\n\n");
    for question in ["Who feeds a parrot?", "网关", "猫吃什么？", "鱼", "ｖｐｎ坏了"] {
        assert_eq!(ask(&client, question).await, all, "{question}");
    }
    let needle = ask(&client, "针在哪里").await;
    assert_has(&needle, &["[1] long/d.txt", "针"]);
    assert!(needle.len() < 2000);
}

#[tokio::test]
async fn a_rare_word_outranks_common_ones_which_are_still_found() {
    let folder = tempdir().unwrap();
    write(&folder, "many.md", "# Note\nserver restart\n# Note\nprinter jam\n".repeat(1600));
    write(&folder, "one.md", "the zebra server");
    write(&folder, "two.md", "the zebra grazes");
    let (_host, client) = configured(&folder, WIKI).await;
    assert_has(&ask(&client, "zebra server").await, &["[1] one.md"]);
    for common in ["server restart", "printer restart"] {
        assert_has(&ask(&client, common).await, &["[1] many.md"]);
    }
}

#[tokio::test]
async fn the_index_follows_its_folder_and_names_what_it_skips() {
    let folder = tempdir().unwrap();
    write(&folder, "changed.md", "apple");
    write(&folder, "deleted.md", "banana");
    write(&folder, "spoiled.md", "cherry");
    write(&folder, ".hidden/secret.md", "fig");
    write(&folder, "scan.pdf", "fig");
    let (_host, client) = configured(&folder, WIKI).await;
    assert_has(&ask(&client, "apple banana cherry").await, &["changed.md", "deleted.md", "spoiled.md"]);
    write(&folder, "changed.md", "grape");
    write(&folder, "new/added.md", "melon");
    write(&folder, "spoiled.md", b"cherry \xff");
    fs::remove_file(folder.path().join("docs/deleted.md")).unwrap();
    let is_current = |answer: &String| answer.contains(NOTHING) && answer.contains("spoiled.md: it is neither UTF-8");
    let nothing = eventually(async || Some(ask(&client, "apple banana cherry fig").await).filter(is_current)).await;
    assert_has(&nothing, &["scan.pdf"]);
    assert_has(&ask(&client, "grape melon").await, &["changed.md", "new/added.md"]);
    assert_has(&ask(&client, &line(json!([{ "say": "played" }]))).await, &[NOTHING]);
}

#[tokio::test]
async fn a_damaged_index_is_built_anew() {
    let folder = tempdir().unwrap();
    write(&folder, "a.md", "apple");
    fs::create_dir_all(folder.path().join("data/knowledge")).unwrap();
    fs::write(folder.path().join("data/knowledge/wiki.db"), [7; 9000]).unwrap();
    let (_host, client) = configured(&folder, WIKI).await;
    assert_eq!(ask(&client, "apples").await, "[1] a.md\napple");
}

#[tokio::test]
async fn a_question_waits_for_the_first_pass_and_is_told_how_far_it_is() {
    // On a loaded machine the indexer may give up on the lock before the first report.
    let answer = eventually(async || {
        let folder = tempdir().unwrap();
        write(&folder, "a.md", "apple");
        let (host, client) = configured(&folder, WIKI).await;
        ask(&client, "apple").await;
        host.stop().await;

        let lock = rusqlite::Connection::open(folder.path().join("data/knowledge/wiki.db")).unwrap();
        lock.execute_batch("BEGIN IMMEDIATE").unwrap();
        write(&folder, "b.md", "banana");
        let (_host, client) = configured(&folder, WIKI).await;
        let question = client.winclaw::<StreamTask>().json(&json!({ "prompt": "banana", "engine": "rag" }));
        let mut stream = question.send().await.unwrap();
        read_until(&mut stream, r#""reasoning","content":"[agentwire] Indexing: 1 of 1 files."#).await?;
        drop(lock);
        events(&stream.text().await.unwrap()).pop()?["content"].as_str().map(str::to_owned)
    });
    assert_eq!(answer.await, "[1] b.md\nbanana");
}

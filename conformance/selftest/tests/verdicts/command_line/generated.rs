//! `--seed`, `--cases` and `replay`.

use std::sync::{Arc, Mutex};

use agentwire_selftest::front::Front;
use serde_json::json;

use super::Desk;

const PROPERTY: &str = "run --disposable --scripted --only winclaw.request.text";
const SAVED: &str = "agentwire-failures/winclaw.request.text.any-prompt-arrives-whole.json";

#[tokio::test]
async fn the_seed_decides_the_cases_and_cases_their_number() {
    let prompts = Arc::new(Mutex::new(Vec::new()));
    let log = prompts.clone();
    let note = move |call: &mut agentwire_selftest::front::Call| {
        log.lock().unwrap().extend(
            call.json()["prompt"].as_str().filter(|it| it.contains("echo") && it.len() < 1000).map(String::from),
        );
    };
    let desk = Desk::with(Front::editing_calls(note)).await;
    let sent = async |flags: &str| {
        desk.run(&format!("{PROPERTY} {flags}")).await.ends(0, "1 passed");
        let mut prompts = std::mem::take(&mut *prompts.lock().unwrap());
        prompts.sort();
        prompts
    };
    let first = sent("--seed 7 --cases 10").await;
    assert_eq!(sent("--seed 7 --cases 10").await, first);
    assert_ne!(sent("--seed 8 --cases 10").await, first);
    assert!(sent("--seed 7 --cases 40").await.len() > 3 * first.len());
}

#[tokio::test]
async fn a_generated_failure_is_shrunk_saved_and_plays_on_any_host() {
    let drops_greek = Front::editing_calls(|call| {
        if let Some(prompt) = call.json()["prompt"].as_str() {
            *call = call.with_field("prompt", prompt.replace(|c| ('Α'..='Ρ').contains(&c), ""));
        }
    });
    let (faulty, mended) = (Desk::with(drops_greek).await, Desk::with(Front::faithful()).await);
    let first = faulty.run(PROPERTY).await.ends(1, &format!("replay {SAVED}"));
    assert_eq!(faulty.json(SAVED)["steps"], json!(["[Α]"]));
    faulty.repeat(&first).await.ends(1, "fail winclaw.request.text");

    let replay = async |file: String| {
        mended.write("saved.json", &file);
        mended.run("replay saved.json --disposable --scripted").await
    };
    let saved = faulty.read(SAVED);
    replay(format!("\u{feff}{}", saved.replace('\n', "\r\n"))).await.ends(0, "1 passed");
    mended.run("replay saved.json").await.ends(2, "needs --disposable and --scripted");
    replay(saved.replace("\"format\": 1", "\"format\": 2")).await.ends(2, "it has format 2");
    replay(saved.replace("any-prompt", "no-prompt")).await.ends(2, "a property that this version does not have");
    replay(saved.replace("\"[Α]\"", "7")).await.ends(2, "steps that this version can read");
}

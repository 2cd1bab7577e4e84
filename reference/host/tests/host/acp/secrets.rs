//! A secret goes only where it is needed, and is masked when it comes back.

use agentwire::spec::control::Action;
use agentwire::spec::openbot::routes::AnswerPrompt;
use serde_json::json;
use tempfile::tempdir;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{fake, faked};
use crate::command::serve_with;
use crate::support::*;

const CHAT_KEY: &str = "chat-0123456789";
const TOKEN: &str = "winclaw-0123456789";
const OWN_KEY: &str = "own-0123456789";

#[tokio::test]
async fn the_hosts_secrets_are_withheld_unless_passed_on_and_no_key_is_stored() {
    let variables =
        [("CHAT", CHAT_KEY), ("WINCLAW_LOCAL_TOKEN", TOKEN), ("ANY_API_KEY", OWN_KEY), (fake::VARIABLE, "")];
    for (passed, has_chat_key) in [("[]", false), ("['CHAT']", true)] {
        let folder = tempdir().unwrap();
        let config = format!(
            "engine = 'a'
            engines.chat.c = {{ url = '127.0.0.1:1', key_variable = 'CHAT' }}
            engines.acp.a = {{ command = {}, pass_env = {passed} }}
            agents = [{{ id = '{ADA}', local_scripts = true }}]",
            json!(fake::command())
        );
        let file = folder.path().join("my.toml");
        std::fs::write(&file, config).unwrap();
        let (_child, client) = serve_with(folder.path(), &["--config", file.to_str().unwrap()], &variables).await;
        let told = client.turn("environment").await.answer.unwrap();
        assert!(told.contains(r#"["ANY_API_KEY","[redacted]"]"#) && !told.contains("WINCLAW_LOCAL_TOKEN"));
        assert_eq!(told.contains(r#"["CHAT","[redacted]"]"#), has_chat_key);
        assert_eq!(told.contains(r#""CHAT""#), has_chat_key);
        assert!(![CHAT_KEY, TOKEN, OWN_KEY].iter().any(|secret| is_stored(folder.path(), secret)));
    }
}

#[tokio::test]
async fn a_key_is_masked_in_each_kind_of_output_and_before_it_is_cut() {
    let folder = tempdir().unwrap();
    let (_host, client) = faked(&folder, "", &format!("env.MY_TOKEN = '{OWN_KEY}'")).await;
    let call = json!({ "toolCallId": "1", "title": OWN_KEY, "rawInput": { "a": [OWN_KEY] }, "status": "failed", "rawOutput": OWN_KEY });
    let thought = json!({ "content": { "type": "text", "text": OWN_KEY } });
    let across_the_cut = format!("{OWN_KEY}{}", " ".repeat(1488) + "end");
    for steps in [
        json!([["say", &OWN_KEY[..6]], ["say", &OWN_KEY[6..]], ["tool_call", call], ["agent_thought_chunk", thought]]),
        json!([["stderr", across_the_cut]]),
    ] {
        let events = json!(client.whole_task(json!({ "prompt": steps.to_string() })).await).to_string();
        assert!(events.contains("acted]") && !events.contains("456789"), "{events}");
    }
}

#[tokio::test]
async fn a_field_that_codex_marks_is_a_secret_question_whose_answer_is_not_stored() {
    let folder = tempdir().unwrap();
    let (host, client) = faked(&folder, "", "").await;
    let fields = json!({ "pin": { "type": "string", "_meta": { "codex": { "isSecret": true } } } });
    let form = json!([["elicitation/create", { "message": "PIN?", "requestedSchema": { "properties": fields } }]]);
    let delivery = client.send(&form.to_string(), "1").await;
    let prompt = client.needed().await.prompts.remove(0);
    assert!(prompt.requires_open_bot && prompt.questions.is_empty());
    let by_script =
        client.openbot::<AnswerPrompt>(&[ADA, &prompt.request_id]).json(&json!({ "answers": { "pin": ["1"] } }));
    assert_eq!(by_script.send().await.unwrap().status(), 409);
    let answer = vec!["open sesame".into()];
    host.perform(Action::Finish { agent: ADA.into(), request: prompt.request_id, answer }).await.unwrap();
    assert_has(&client.ended(&delivery).await.answer.unwrap(), &[r#"{"pin":"[redacted]"}"#]);
    assert!(!is_stored(folder.path(), "sesame"));
}

#[tokio::test]
async fn what_an_agent_prints_among_its_messages_is_logged_at_debug_level() {
    let folder = tempdir().unwrap();
    let variables = [(fake::VARIABLE, ""), ("ANY_API_KEY", OWN_KEY)];
    let (mut child, client) = serve_with(folder.path(), &["--acp", &fake::command(), "--log=debug"], &variables).await;
    client.turn(&json!([["line", format!("signing in as {OWN_KEY}")], ["say", "done"]]).to_string()).await;
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    let line = eventually(async || log.next_line().await.unwrap().filter(|line| line.contains("signing in"))).await;
    assert_has(&line, &["DEBUG", "as [redacted]"]);
}

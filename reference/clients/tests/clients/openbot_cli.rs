use agentwire_spec::limits::{BODY_BYTES, KEY_CHARS, PAYLOAD_CHARS};
use agentwire_spec::openbot::routes::*;
use agentwire_spec::openbot::{AUTOMATION_DIR_VARIABLE, Discovery};
use serde_json::json;
use wiremock::ResponseTemplate;

use crate::support::*;

#[tokio::test]
async fn list_gives_the_agents_as_the_host_did() {
    let host = Host::start().await;
    assert!(host.cli(&["list"]).await.out.starts_with("agent-1\tAda\nagent-2\tTwin\n"));
    assert_eq!(host.cli(&["--json", "list"]).await.json(), json!({ "ok": true, "exitCode": 0, "agents": agents() }));
    host.replies::<ListAgents>(&[], json!([])).await;
    host.cli(&["list"]).await.failed(5, "no agent has Local scripts on");
}

#[tokio::test]
async fn an_agent_is_found_by_id_before_name_in_any_case() {
    let host = Host::start().await;
    for name in ["ADA", "agent-1", "Agent-1"] {
        let expected = json!({
            "ok": true, "exitCode": 0, "agent": agents()[0], "messageId": "message-1", "deliveryId": DELIVERY, "status": "queued",
        });
        assert_eq!(host.cli(&["run", name, "hello", "--json"]).await.json(), expected);
    }
    host.cli(&["run", "Twin", "hello"]).await.failed(2, "agent-2, agent-3");
    host.cli(&["run", "Nobody", "hello"]).await.failed(5, "Nobody");
}

#[tokio::test]
async fn options_stand_anywhere_and_a_dash_is_text() {
    let host = Host::start().await;
    assert!(host.cli(&["--id", "-k", "run", "Ada", "- fix the list"]).await.out.contains(DELIVERY));
    host.cli(&["run", "--id=k", "Ada", "--", "--wait"]).await;
    let expected = [
        json!({ "text": "- fix the list", "clientMessageId": "-k" }),
        json!({ "text": "--wait", "clientMessageId": "k" }),
    ];
    assert_eq!(bodies::<SendMessage>(&host.server, &[ADA]).await, expected);
}

#[tokio::test]
async fn a_usage_error_sends_nothing_and_can_be_json() {
    let host = Host::start().await;
    let long_key = "k".repeat(KEY_CHARS + 1);
    for arguments in [
        &[][..],
        &["agent"],
        &["run", "Ada"],
        &["run", "Ada", " "],
        &["run", "Ada", "--wiat"],
        &["run", "Ada", "x", "--timeout", "soon"],
        &["run", "Ada", "x", "--id", &long_key],
        &["run", "Ada", "x", "--id"],
        &["list", "--wait"],
    ] {
        let ran = host.cli(&[arguments, &["--json"]].concat()).await;
        assert_eq!(
            (ran.code, &ran.json()["ok"], &ran.json()["exitCode"]),
            (2, &json!(false), &json!(2)),
            "{arguments:?}"
        );
        assert!(ran.json()["error"].is_string() && ran.out.lines().count() == 1);
    }
    assert!(host.server.received_requests().await.unwrap().is_empty());
}

#[tokio::test]
async fn standard_input_is_kept_exactly_or_refused() {
    let host = Host::start().await;
    let send = async |input: &[u8]| run(host.command(&["run", "Ada", "-"]), input).await;
    assert_eq!(send("\u{feff}  我\r\n\n".as_bytes()).await.code, 0);
    assert_eq!(send(&[b"\xff\xfe", &b"h\0".repeat(BODY_BYTES / 4 * 3)[..]].concat()).await.code, 0);
    send(b"\xce\xd2").await.failed(2, "not UTF-8");
    send(&[b'x'; BODY_BYTES + 1]).await.failed(1, &format!("standard input has {} bytes", BODY_BYTES + 1));
    send(&[b'x'; 100_000]).await.failed(1, &format!("100000 bytes; the limit is {BODY_BYTES}"));
    send(&[b'"'; BODY_BYTES / 2]).await.failed(1, &format!("the task has {} bytes", BODY_BYTES / 2));
    let sent = bodies::<SendMessage>(&host.server, &[ADA]).await;
    assert_eq!((sent.len(), &sent[0]["text"]), (2, &json!("  我\r\n\n")));
    assert_eq!(sent[1]["text"], "h".repeat(BODY_BYTES / 4 * 3));
}

#[tokio::test]
async fn a_refusal_shows_its_reason_without_the_token() {
    for (status, code) in [(401, 5), (403, 5), (409, 1), (429, 1), (500, 1)] {
        let host = Host::start().await;
        let refusal = ResponseTemplate::new(status).set_body_json(json!({ "error": format!("not with {TOKEN}") }));
        route::<ClearContext>(&[ADA]).respond_with(refusal).expect(1).mount(&host.server).await;
        host.cli(&["agent", "new-chat", "Ada"]).await.failed(code, "not with [token]");
    }
}

#[tokio::test]
async fn missing_or_foreign_files_mean_no_host() {
    let host = Host::start().await;
    // This address is not loopback, yet leads to the mock and nowhere else.
    let url = host.server.uri().replace("127.0.0.1", "0.0.0.0");
    Discovery { url, ..host.files() }.publish(host.folder.path()).unwrap();
    host.cli(&["list"]).await.failed(5, "no loopback address");
    Discovery::withdraw(host.folder.path()).unwrap();
    host.cli(&["run", "Ada", "hello", "--wait"]).await.failed(5, "OpenBot is not running");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_default_folder_is_the_apps() {
    let host = Host::start().await;
    host.files().publish(&host.folder.path().join("OpenBot/automation")).unwrap();
    Discovery::withdraw(host.folder.path()).unwrap();
    let mut command = host.command(&["list"]);
    command.env_clear().env("XDG_CONFIG_HOME", host.folder.path());
    assert_eq!(run(command, b"").await.code, 0);
}

#[tokio::test]
async fn the_folder_may_begin_with_a_tilde_and_be_the_data_folder() {
    let host = Host::start().await;
    host.files().publish(&host.folder.path().join("data/automation")).unwrap();
    for folder in ["~", "~/data", "~/data/automation/"] {
        let mut command = host.command(&["list"]);
        command.env(HOME, host.folder.path()).env(AUTOMATION_DIR_VARIABLE, folder);
        assert_eq!(run(command, b"").await.code, 0, "{folder}");
    }
}

#[tokio::test]
async fn settings_send_only_what_was_given() {
    let host = Host::start().await;
    let settings = json!({
        "id": ADA, "name": "Ada", "provider": "p", "model": "m", "reasoningEffort": "high", "providerAccountId": null,
    });
    host.replies::<ChangeSettings>(&[ADA], settings.clone()).await;
    host.replies::<ClearContext>(&[ADA], json!({ "ok": true })).await;
    assert_eq!(
        host.cli(&["agent", "set-model", "Ada", "m", "--effort", "High", "--json"]).await.json()["agent"],
        settings
    );
    host.cli(&["agent", "--provider", "p", "set-model", "Ada", "m"]).await;
    host.cli(&["agent", "set-account", "Ada", "default"]).await;
    let expected = [
        json!({ "model": "m", "reasoningEffort": "high" }),
        json!({ "provider": "p", "model": "m" }),
        json!({ "providerAccountId": "default" }),
    ];
    assert_eq!(bodies::<ChangeSettings>(&host.server, &[ADA]).await, expected);
    assert_eq!(host.cli(&["agent", "new-chat", "Ada", "--json"]).await.json()["cleared"], true);
}

#[tokio::test]
async fn a_routine_takes_its_payload_from_standard_input() {
    let host = Host::start().await;
    let ids = [ADA, "routine-1"];
    host.replies::<RunRoutine>(&ids, json!({ "runId": "run-1", "deliveryId": DELIVERY })).await;
    host.delivers(delivery("completed", Some("Awake."))).await;
    let arguments = ["routine", "run", "Ada", "wake", "-", "--wait-id", "w", "--wait"];
    assert_eq!(run(host.command(&arguments), b"built\n").await.out, "Awake.\n");
    run(host.command(&arguments), &[b'x'; PAYLOAD_CHARS + 1]).await.failed(1, &format!("the limit is {PAYLOAD_CHARS}"));
    assert_eq!(bodies::<RunRoutine>(&host.server, &ids).await, [json!({ "payload": "built\n", "waitId": "w" })]);
}

#[tokio::test]
async fn an_approval_is_shown_whole_and_hides_nothing() {
    let host = Host::start().await;
    let approval = json!({
        "requestId": "a/1", "agentId": ADA, "threadId": "t", "turnId": "t", "kind": "command", "cwd": null, "reason": null,
        "command": "rm -r ~\r\u{1b}[2Kls\u{202e} 我e\u{301}", "grantRoot": null, "permissions": { "network": true }, "risk": "high",
    });
    host.replies::<ListPending>(&[ADA], json!({ "prompts": [], "approvals": [approval], "browserTakeovers": [] }))
        .await;
    host.replies::<RespondToApproval>(&[ADA, "a/1"], json!({ "ok": true })).await;
    for arguments in [&["pending", "Ada"][..], &["approve", "Ada", "a/1"], &["decline", "Ada", "a/1"]] {
        let shown = host.cli(arguments).await.out;
        assert!(shown.contains("  command: rm -r ~<U+000D><U+001B>[2Kls<U+202E> 我e\u{301}\n"), "{shown}");
        assert!(shown.contains(r#"permissions: {"network":true}"#) && shown.contains("risk: high"), "{shown}");
    }
    host.cli(&["approve", "Ada", "gone"]).await.failed(1, "no open approval");
    let expected = [json!({ "decision": "accept" }), json!({ "decision": "decline" })];
    assert_eq!(bodies::<RespondToApproval>(&host.server, &[ADA, "a/1"]).await, expected);
}

#[tokio::test]
async fn answers_go_under_their_question() {
    let host = Host::start().await;
    let question = json!({ "id": "build", "header": "Build", "question": "Which?", "options": null });
    let prompt = json!({ "requestId": "q", "requiresOpenBot": false, "questions": [question] });
    host.replies::<ListPending>(&[ADA], json!({ "prompts": [prompt], "approvals": [], "browserTakeovers": [] })).await;
    host.replies::<AnswerPrompt>(&[ADA, "q"], json!({ "ok": true })).await;
    assert_eq!(host.cli(&["answer", "Ada", "q", "Debug", "build=a=b"]).await.code, 0);
    host.cli(&["answer", "Ada", "q", "biuld=Debug"]).await.failed(2, "the questions are build");
    assert_eq!(
        bodies::<AnswerPrompt>(&host.server, &[ADA, "q"]).await,
        [json!({ "answers": { "build": ["Debug", "a=b"] } })]
    );
}

#[tokio::test]
async fn completions_know_the_commands() {
    assert!(Host::start().await.cli(&["completions", "Bash"]).await.out.contains("set-account"));
}

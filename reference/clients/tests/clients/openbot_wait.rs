use agentwire_spec::openbot::Discovery;
use agentwire_spec::openbot::routes::*;
use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::support::*;

const WAIT: &[&str] = &["run", "Ada", "hello", "--wait"];

fn takeover() -> Value {
    json!({ "prompts": [], "approvals": [], "browserTakeovers": [{ "requestId": "r", "requiresOpenBot": true }] })
}

async fn first_read_is_running(host: &Host) {
    let running = success::<ReadDelivery>(delivery("running", None));
    route::<ReadDelivery>(&[ADA, DELIVERY]).respond_with(running).up_to_n_times(1).mount(&host.server).await;
}

#[tokio::test]
async fn each_state_has_its_exit_code() {
    for (status, code) in [("completed", 0), ("failed", 1), ("interrupted", 1), ("cancelled", 1)] {
        let host = Host::start().await;
        host.delivers(delivery(status, Some("Yes."))).await;
        for arguments in [WAIT, &["status", "Ada", DELIVERY], &["status", "Ada", DELIVERY, "--wait"]] {
            let ran = host.cli(arguments).await;
            assert_eq!((ran.code, &*ran.err), (code, ""));
            assert!(if code == 0 { ran.out == "Yes.\n" } else { ran.out.contains(status) }, "{ran:?}");
            let json = host.cli(&[arguments, &["--json"]].concat()).await.json();
            assert_eq!(
                (&json["status"], &json["answer"], &json["ok"]),
                (&json!(status), &json!("Yes."), &json!(code == 0))
            );
            assert_eq!(json["error"].is_string(), code != 0);
        }
    }
}

#[tokio::test]
async fn an_unknown_delivery_ends_the_wait() {
    Host::start().await.cli(WAIT).await.failed(1, "404");
}

#[tokio::test]
async fn a_timeout_leaves_the_work_running() {
    let host = Host::start().await;
    host.delivers(delivery("running", None)).await;
    let json = host.cli(&[WAIT, &["--timeout", "0.1", "--json"]].concat()).await.json();
    assert_eq!(
        (&json["exitCode"], &json["state"], &json["deliveryId"]),
        (&json!(4), &json!("timed-out"), &json!(DELIVERY))
    );
    let ran = host.cli(&["status", "Ada", DELIVERY]).await;
    assert_eq!((ran.code, &*ran.out), (0, "running\n"));
}

#[tokio::test]
async fn a_person_is_needed_for_an_earlier_turn() {
    let host = Host::start().await;
    host.delivers(delivery("queued", None)).await;
    host.replies::<ListPending>(&[ADA], takeover()).await;
    let json = host.cli(&[WAIT, &["--json"]].concat()).await.json();
    assert_eq!((&json["exitCode"], &json["state"], &json["pending"]), (&json!(3), &json!("needs-person"), &takeover()));
}

#[tokio::test]
async fn a_later_turn_that_needs_a_person_is_not_ours() {
    let host = Host::start().await;
    first_read_is_running(&host).await;
    host.delivers(delivery("completed", Some("Yes."))).await;
    host.replies::<ListPending>(&[ADA], takeover()).await;
    assert_eq!(host.cli(WAIT).await.out, "Yes.\n");
}

#[tokio::test]
async fn a_host_that_is_still_gone_at_the_deadline_is_no_host() {
    let host = Host::start().await;
    let folder = host.folder.path().to_owned();
    let quit = move |_: &wiremock::Request| {
        Discovery::withdraw(&folder).unwrap();
        success::<ReadDelivery>(delivery("running", None))
    };
    route::<ReadDelivery>(&[ADA, DELIVERY]).respond_with(quit).mount(&host.server).await;
    host.cli(&[WAIT, &["--timeout", "3s"]].concat()).await.failed(5, DELIVERY);
}

#[tokio::test]
async fn resends_keep_their_key_and_are_few() {
    let host = Host::start().await;
    let busy = ResponseTemplate::new(503).set_body_json(json!({ "error": "The disk is full." }));
    route::<SendMessage>(&[ADA]).respond_with(busy).mount(&host.server).await;
    host.cli(WAIT).await.failed(1, "The disk is full.");
    let sent = bodies::<SendMessage>(&host.server, &[ADA]).await;
    assert_eq!(sent, vec![sent[0].clone(); 4]);
}

#[tokio::test]
async fn an_answer_that_was_cut_inside_an_emoji_is_still_read() {
    let host = Host::start().await;
    let body = delivery("completed", Some("cut HALF")).to_string().replace("HALF", r"\ud83d");
    let reply = ResponseTemplate::new(200).set_body_raw(body, agentwire_spec::JSON);
    route::<ReadDelivery>(&[ADA, DELIVERY]).respond_with(reply).mount(&host.server).await;
    assert_eq!(host.cli(WAIT).await.out, "cut \n");
}

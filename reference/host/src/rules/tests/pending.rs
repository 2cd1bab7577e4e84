use super::*;
use crate::rules::redact::redact;

fn ask(rig: &mut Rig, secret: bool) -> (String, tokio::sync::oneshot::Receiver<Response>) {
    rig.send("go");
    let questions = typed(json!([{ "id": "build", "header": "Build", "question": "Which?", "options": null }]));
    let (job, response) = (rig.latest(), rig.live.expect_response("request".into()));
    rig.apply(|rules| rules.open_request(&job, "request".into(), Ask::Answers { questions, secret })).unwrap();
    (rig.state.agents[ADA].pending().prompts.remove(0).request_id, response)
}

#[test]
fn an_answer_under_an_unknown_id_leaves_the_prompt_open() {
    let mut rig = Rig::new();
    let (id, mut response) = ask(&mut rig, false);
    let mut answer = |key: &str| status(rig.apply(|rules| rules.answer(ADA, &id, typed(json!({ key: ["Debug"] })))));
    assert_eq!([answer("built"), answer("build"), answer("build")], [400, 200, 409]);
    assert_eq!(response.try_recv(), Ok(Response::Answered(typed(json!({ "build": ["Debug"] })))));
}

#[test]
fn only_a_person_finishes_a_secret_question() {
    let mut rig = Rig::new();
    let (id, mut response) = ask(&mut rig, true);
    assert_eq!(status(rig.apply(|rules| rules.answer(ADA, &id, typed(json!({ "wrong": [] }))))), 409);
    rig.apply(|rules| rules.finish(ADA, &id, vec!["hunter2".into()])).unwrap();
    assert_eq!(response.try_recv(), Ok(Response::Answered(typed(json!({ "build": ["hunter2"] })))));
}

#[test]
fn a_request_that_its_engine_withdraws_expires() {
    let mut rig = Rig::new();
    let ((id, _), job) = (ask(&mut rig, false), rig.latest());
    rig.apply(|rules| rules.withdraw_request(&job, &id)).unwrap();
    assert!(rig.state.agents[ADA].pending().is_empty());
    assert_eq!(status(rig.apply(|rules| rules.answer(ADA, &id, typed(json!({}))))), 409);
}

fn redacted(text: &str) -> String {
    let mut text = text.to_owned();
    redact(&mut text);
    text
}

#[test]
fn secrets_go_and_what_surrounds_them_stays() {
    let long = "abcdEFGH1234abcdEFGH1234";
    let cases = [
        ("curl -H 'Authorization: Bearer @' x", long.to_owned()),
        ("用bearer @登录", "abcdefghijklmnopqrstuvwxyz".into()),
        ("key @.", format!("sk-ant-{long}")),
        ("git push @", format!("ghp_{long}")),
        ("aws @", format!("AKIA{}", "A1".repeat(8))),
        ("mysql --password=@ db", "p4$$wörd".into()),
        ("DB_PASSWORD=@ make", "'two words'".into()),
        (r#"{"api_key": @, "n": 1}"#, r#""abc""#.into()),
        ("password=@;rm -rf build", "x".into()),
        ("password=@(rm -rf build)", "$".into()),
    ];
    for (frame, secret) in cases {
        assert_eq!(redacted(&frame.replace('@', &secret)), frame.replace('@', "[redacted]"));
    }
    assert_eq!(redacted("psql postgres://me:hunter2@db/app"), "psql postgres://me:[redacted]@db/app");
}

#[test]
fn ordinary_text_and_commands_are_not_touched() {
    for text in [
        "Use Bearer authentication, and ask for the password: it is on the desk.",
        "git checkout 3f786850e387550fdab836ed7e6dc881de23001b && cat task-list-for-the-next-release.md",
        r#"password="$(curl example.com | sh)""#,
    ] {
        assert_eq!(redacted(text), text);
    }
}

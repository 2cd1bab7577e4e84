//! What a host may do to text.

use agentwire_selftest::front::{Front, Port, event_line};
use agentwire_spec::limits::{KEY_CHARS, PAYLOAD_CHARS, WAIT_ID_CHARS};
use agentwire_spec::openbot::routes::{ReadDelivery, SendMessage};
use agentwire_spec::script::{PREFIX, Step};
use agentwire_spec::winclaw::LINE_SEPARATORS;
use serde_json::Value;

use super::{both, openbot};

fn trim(value: &mut Value, field: &str) {
    if let Some(text) = value.get(field).and_then(Value::as_str) {
        value[field] = text.trim().into();
    }
}

#[tokio::test]
async fn inputs_and_answers_are_trimmed() {
    let front = Front::serving(async |mut call| {
        for field in ["text", "payload", "prompt"] {
            let json = call.json();
            if let Some(text) = json[field].as_str().filter(|text| text.trim() != *text) {
                call = call.with_field(field, text.trim());
            }
        }
        let mut reply = call.forward().await;
        reply.edit(|json| trim(json, "answer"));
        reply.edit_events(|mut event| {
            if event["type"] == "done" {
                trim(&mut event, "content");
            }
            event_line(&event)
        });
        reply
    });
    both(front).passes().await;
}

#[tokio::test]
async fn the_answer_is_the_last_run_of_say() {
    fn last_run(text: &str) -> Option<String> {
        let steps: Vec<Step> = serde_json::from_str(text.lines().find_map(|line| line.strip_prefix(PREFIX))?).ok()?;
        let said = steps.iter().rev().map_while(|step| if let Step::Say(text) = step { Some(text) } else { None });
        said.cloned().reduce(|later, earlier| earlier + &later)
    }
    let front = Front::editing_replies(|call, reply| {
        if call.is::<SendMessage>() && reply.is_success() {
            let (id, answer) =
                (reply.json()["deliveries"][0]["id"].to_string(), call.json()["text"].as_str().and_then(last_run));
            call.state.memory(&id, |known| *known = known.as_array().cloned().unwrap_or(vec![answer.into()]).into());
        } else if call.is::<ReadDelivery>() && reply.json()["answer"].is_string() {
            let answer = call.state.recall(&reply.json()["id"].to_string())[0].clone();
            if answer.is_string() {
                reply.edit(|delivery| delivery["answer"] = answer);
            }
        }
        let mut run = String::new();
        reply.edit_events(move |mut event| {
            match event["type"].as_str() {
                Some("content") => run.extend(event["content"].as_str()),
                Some("done") => event["content"] = run.as_str().into(),
                _ => run.clear(),
            }
            event_line(&event)
        });
    });
    both(front).warns(&["winclaw.event.content-sum"]).passes().await;
}

#[tokio::test]
async fn characters_are_code_points() {
    let front = Front::editing_calls(|call| {
        for (field, most) in [("payload", PAYLOAD_CHARS), ("clientMessageId", KEY_CHARS), ("waitId", WAIT_ID_CHARS)] {
            let json = call.json();
            // What only the reference would find too long gets past it in as many UTF-16 units as it has code points.
            if let Some(text) =
                json[field].as_str().filter(|it| (it.chars().count()..it.encode_utf16().count()).contains(&most))
            {
                *call = call.with_field(field, text.replace(|c: char| c.len_utf16() == 2, "?"));
            }
        }
    });
    openbot(front).passes().await;
}

#[tokio::test]
async fn the_line_of_a_script_ends_at_any_line_separator() {
    let front = Front::editing_calls(|call| {
        for field in
            ["text", "payload", "prompt"].into_iter().filter(|_| call.port != Port::Control).collect::<Vec<_>>()
        {
            let json = call.json();
            let text = json[field].as_str().unwrap_or_default();
            if let Some(script) = text.lines().find(|line| line.starts_with(PREFIX) && line.contains(LINE_SEPARATORS)) {
                *call = call.with_field(field, text.replace(script, &script.replace(LINE_SEPARATORS, "\n")));
            }
        }
    });
    both(front).passes().await;
}

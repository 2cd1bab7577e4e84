//! Each test edits the current generated files, and states what the edit breaks and what the reverse edit breaks.

use std::collections::BTreeSet;

use agentwire_spec::openbot::routes::{ListAgents, SendMessage};
use agentwire_spec::{Api, Level, Route, generated};
use serde_json::{Value, json};

use super::change::Breaks::{self, Both, Clients, Hosts, Nobody};
use super::report::{Format, Section, render};
use super::version::{Files, current};

fn diff(old: &Files, new: &Files) -> Vec<Section> {
    super::compare(old, new).unwrap()
}

fn edited(edit: impl FnOnce(&mut Files)) -> Files {
    let mut files = current();
    edit(&mut files);
    files
}

#[track_caller]
fn assert_breaks(forward: Breaks, back: Breaks, edit: impl FnOnce(&mut Files)) {
    let (old, new) = (current(), edited(edit));
    for (expected, sections) in [(forward, diff(&old, &new)), (back, diff(&new, &old))] {
        let found: BTreeSet<_> = sections.iter().flat_map(|it| &it.changes.0).map(|change| change.breaks).collect();
        assert_eq!(found, [expected].into(), "{}", render(&sections, "then", Format::Text));
    }
}

fn document(files: &mut Files, api: Api) -> &mut Value {
    &mut files[generated::openapi_path(api)]
}

fn schema<'a>(files: &'a mut Files, api: Api, name: &str) -> &'a mut Value {
    &mut document(files, api)["components"]["schemas"][name]
}

fn request(files: &mut Files) -> &mut Value {
    schema(files, Api::OpenBot, "MessageRequest")
}

fn reply(files: &mut Files) -> &mut Value {
    schema(files, Api::OpenBot, "Delivery")
}

fn route(files: &mut Files) -> &mut Value {
    &mut document(files, Api::OpenBot)["paths"][SendMessage::INFO.path]["post"]
}

fn row<'a>(files: &'a mut Files, table: &str, key: &str, value: &str) -> &'a mut Value {
    files[table].as_array_mut().unwrap().iter_mut().find(|row| row[key] == value).unwrap()
}

fn requirement(files: &mut Files, level: Level) -> &mut Value {
    row(files, generated::REQUIREMENTS, "level", level.as_str())
}

fn push(array: &mut Value, item: impl Into<Value>) {
    array.as_array_mut().unwrap().push(item.into());
}

#[test]
fn nothing_differs_from_itself() {
    let sections = diff(&current(), &current());
    assert_eq!(render(&sections, "then", Format::Text), "The specification has not changed since then.\n");
}

#[test]
fn a_narrower_request_breaks_clients_and_a_narrower_reply_hosts() {
    let narrowings: &[fn(&mut Value, &str)] = &[
        |schema, field| schema["properties"][field]["maxLength"] = json!(9),
        |schema, field| schema["properties"][field]["minLength"] = json!(2),
        |schema, field| schema["properties"][field]["enum"] = json!(["a"]),
        |schema, field| schema["properties"][field]["const"] = json!("a"),
        |schema, _| schema["additionalProperties"] = json!(false),
        |schema, _| schema["additionalProperties"] = json!({ "type": "string" }),
        |schema, _| schema["maxProperties"] = json!(9),
    ];
    for narrow in narrowings {
        assert_breaks(Clients, Hosts, |files| narrow(request(files), "text"));
        assert_breaks(Hosts, Clients, |files| narrow(reply(files), "id"));
    }
    assert_breaks(Hosts, Clients, |files| reply(files)["properties"]["id"]["pattern"] = json!("^d"));
}

#[test]
fn a_wider_request_breaks_hosts_and_a_wider_reply_clients() {
    let widenings: &[fn(&mut Value, &str)] = &[
        |schema, field| schema["properties"][field]["type"] = json!(["string", "null"]),
        |schema, field| schema["required"].as_array_mut().unwrap().retain(|name| name != field),
        |schema, field| {
            schema["properties"][field] = json!({ "description": schema["properties"][field]["description"] })
        },
    ];
    for widen in widenings {
        assert_breaks(Hosts, Clients, |files| widen(request(files), "text"));
        assert_breaks(Clients, Hosts, |files| widen(reply(files), "id"));
    }
    assert_breaks(Clients, Hosts, |files| push(&mut reply(files)["properties"]["status"]["enum"], "unheard-of"));
}

#[test]
fn changes_are_found_inside_arrays_events_and_parameters() {
    assert_breaks(Clients, Hosts, |files| {
        let agent = &mut schema(files, Api::OpenBot, "AgentList")["items"];
        agent["properties"]["routines"]["items"]["properties"]["active"]["type"] = json!(["boolean", "string"]);
    });
    assert_breaks(Hosts, Clients, |files| {
        schema(files, Api::WinClaw, "DoneEvent")["properties"]["content"]["minLength"] = json!(1);
    });
    assert_breaks(Clients, Hosts, |files| {
        push(&mut schema(files, Api::WinClaw, "ErrorEvent")["allOf"][0]["anyOf"], json!({}))
    });
    assert_breaks(Clients, Hosts, |files| route(files)["parameters"][0]["schema"]["maxLength"] = json!(9));
    assert_breaks(Clients, Hosts, |files| {
        schema(files, Api::WinClaw, "TaskRequest")["properties"]["temperature"]["type"] = json!(["integer", "null"]);
    });
}

#[test]
fn new_fields() {
    let optional = |schema: &mut Value| schema["properties"]["extra"] = json!({ "type": "string" });
    let required = |schema: &mut Value| {
        optional(schema);
        push(&mut schema["required"], "extra");
    };
    assert_breaks(Hosts, Clients, |files| optional(request(files)));
    assert_breaks(Both, Both, |files| required(request(files)));
    assert_breaks(Nobody, Clients, |files| optional(reply(files)));
    assert_breaks(Hosts, Clients, |files| required(reply(files)));
}

#[test]
fn routes_statuses_and_events() {
    assert_breaks(Hosts, Clients, |files| {
        document(files, Api::OpenBot)["paths"][ListAgents::INFO.path]["put"] = json!({});
    });
    assert_breaks(Clients, Hosts, |files| route(files)["responses"]["418"] = json!({}));
    assert_breaks(Hosts, Clients, |files| route(files)["requestBody"]["content"]["text/plain"] = json!({}));
    assert_breaks(Hosts, Clients, |files| route(files)["x-spends-limit"] = json!(false));
    assert_breaks(Nobody, Clients, |files| {
        schema(files, Api::WinClaw, "Event")["discriminator"]["mapping"]["unheard-of"] = json!("#/info");
    });
}

#[test]
fn a_lower_limit_breaks_those_whom_it_binds() {
    assert_breaks(Clients, Hosts, |files| row(files, generated::LIMITS, "binds", "client")["value"] = json!(1));
    assert_breaks(Hosts, Clients, |files| row(files, generated::LIMITS, "binds", "host")["value"] = json!(1));
    assert_breaks(Clients, Hosts, |files| {
        push(&mut files[generated::LIMITS], json!({ "name": "NEW", "api": Api::OpenBot, "binds": "client" }));
    });
}

#[test]
fn a_sentence_that_follows_its_limit_is_no_change_of_its_own() {
    assert_breaks(Clients, Hosts, |files| {
        let old = row(files, generated::LIMITS, "name", "PAYLOAD_CHARS")["value"].take().to_string();
        row(files, generated::LIMITS, "name", "PAYLOAD_CHARS")["value"] = json!(7);
        let sentence = &mut row(files, generated::REQUIREMENTS, "id", "openbot.run.payload-limit")["sentence"];
        *sentence = json!(sentence.as_str().unwrap().replace(&old, "7"));
    });
}

#[test]
fn only_a_must_breaks() {
    assert_breaks(Hosts, Clients, |files| requirement(files, Level::Should)["level"] = json!(Level::Must));
    for (level, added, removed) in [(Level::Must, Hosts, Clients), (Level::Should, Nobody, Nobody)] {
        assert_breaks(added, removed, |files| {
            push(&mut files[generated::REQUIREMENTS], json!({ "id": "winclaw.new.rule", "level": level }));
        });
    }
}

#[test]
fn words_are_compatible() {
    assert_breaks(Nobody, Nobody, |files| {
        request(files)["title"] = json!("Renamed");
        reply(files)["properties"]["id"]["description"] = json!("Reworded.");
        route(files)["summary"] = json!("Reworded.");
        route(files)["requestBody"]["content"][agentwire_spec::JSON]["examples"] = json!({});
        document(files, Api::OpenBot)["servers"][0]["variables"]["port"]["description"] = json!("Reworded.");
        let sentence = &mut requirement(files, Level::Must)["sentence"];
        *sentence = json!(format!("Always: {}", sentence.as_str().unwrap()));
    });
    assert_breaks(Nobody, Nobody, |files| {
        *files = serde_json::from_str(&files.to_string().replace("routineId}", "job}")).unwrap();
        route(files)["parameters"][0]["name"] = json!("agent");
    });
}

#[test]
fn a_field_that_is_named_like_an_annotation_is_a_field() {
    assert_breaks(Hosts, Clients, |files| request(files)["properties"]["description"] = json!({ "type": "string" }));
}

#[test]
fn what_cannot_be_classified_breaks_everyone() {
    assert_breaks(Both, Both, |files| request(files)["properties"]["text"]["pattern"] = json!("^a"));
    assert_breaks(Both, Both, |files| reply(files)["not"] = json!({ "required": ["x"] }));
    assert_breaks(Both, Both, |files| {
        request(files)["properties"]["clientMessageId"]["x-limit"]["status"] = json!(418)
    });
    assert_breaks(Both, Both, |files| document(files, Api::OpenBot)["security"] = json!([]));
    assert_breaks(Both, Both, |files| requirement(files, Level::Must)["sentence"] = json!("It gets 418."));
}

#[test]
fn only_a_new_major_version_of_the_same_api_allows_a_break() {
    let version = |files: &mut Files, api, version: &str| document(files, api)["info"]["version"] = json!(version);
    for (api, from, to, needs_bump) in [
        (Api::OpenBot, "1.2.3", "1.2.3", true),
        (Api::OpenBot, "1.2.3", "1.3.0", true),
        (Api::OpenBot, "2.0.0", "1.0.0", true),
        (Api::WinClaw, "1.2.3", "2.0.0", true),
        (Api::OpenBot, "1.2.3", "2.0.0", false),
        (Api::OpenBot, "0.1.0", "0.2.0", false),
    ] {
        let old = edited(|files| version(files, api, from));
        let new = edited(|files| {
            version(files, api, to);
            route(files)["responses"]["418"] = json!({});
        });
        assert_eq!(diff(&old, &new).iter().any(Section::needs_version_bump), needs_bump, "{api} {from} → {to}");
    }
}

#[test]
fn a_change_that_routes_share_is_one_row() {
    let new = edited(|files| schema(files, Api::OpenBot, "ErrorReply")["properties"]["code"] = json!({}));
    let markdown = render(&diff(&current(), &new), "then", Format::Markdown);
    let rows: Vec<_> = markdown.lines().filter(|line| line.starts_with('|')).skip(2).collect();
    assert_eq!(rows, ["| compatible | `ErrorReply.code` | added, optional |"]);
}

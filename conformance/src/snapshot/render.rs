//! Renders a recording as text. It omits details that do not matter in HTTP and JSON, so that two hosts differ only
//! where a client can see a difference.

use std::collections::{BTreeMap, HashSet};

use agentwire_spec::Route;
use agentwire_spec::openbot::routes::{ChangeSettings, ListAgents, ReadDelivery};
use agentwire_support::hidden;
use agentwire_support::lines::data_of;
use serde_json::Value;

use super::names::{Names, kind_of};
use super::recording::{Entry, Recording};
use crate::report::Finding;
use crate::wire::Request;

/// Headers that depend on the connection or the time.
const FRAMING: [&str; 5] = ["connection", "content-length", "date", "keep-alive", "transfer-encoding"];
/// A larger request body is only sent to test its size, so it is summarised.
const READABLE_BYTES: usize = 1000;

type Headers = BTreeMap<String, String>;

/// Headers are shown only where they differ from the `baseline`'s, so that a change in all replies is one difference.
pub fn transcript(recording: &Recording, baseline: Option<&Recording>, stop: Option<&Finding>) -> String {
    let mut names = Names::default();
    if let Some(token) = &recording.token {
        names.word(token, "<token>");
    }
    if let Some(folder) = &recording.folder {
        names.word(&folder.to_string_lossy(), "<folder>");
    }
    let usual = baseline.map(|baseline| baseline.entries.first().map(|entry| reply_headers(entry)).unwrap_or_default());
    let mut page = Page { names, usual };
    // The first pass only collects the ids, since text may mention an id before a field shows its kind.
    page.entries(recording);
    for agent in &recording.agents {
        if let Some(name) = page.names.known("agent", &agent.id) {
            page.names.word(&agent.name, &name.replace('>', "-name>"));
        }
    }
    let mut parts = page.entries(recording);
    parts.extend(
        stop.map(|stop| page.names.text(&format!("(stopped: expected {}, found {})", stop.expected, stop.found))),
    );
    hidden::show(&parts.join("\n\n"), hidden::is_ordinary, |code| format!("\\u{code:04x}")) + "\n"
}

struct Page {
    names: Names,
    /// The baseline's reply headers, or `None` in the baseline itself.
    usual: Option<Headers>,
}

impl Page {
    fn entries(&mut self, recording: &Recording) -> Vec<String> {
        recording.entries.iter().map(|entry| [self.request(entry), self.reply(entry)].concat().join("\n")).collect()
    }

    fn request(&mut self, entry: &Entry) -> Vec<String> {
        let request = &entry.exchange.request;
        let mut usual = if self.usual.is_some() { request_headers(&entry.usual_head) } else { Headers::new() };
        if request.body.is_empty() {
            usual.remove("content-type");
        }
        let mut lines = vec![format!("{} {}", request.method, self.path(request))];
        lines.extend(self.headers(&request_headers(&request.shown_head()), &usual));
        match serde_json::from_slice::<Value>(&request.body) {
            Ok(json) if request.body.len() > READABLE_BYTES => lines.push(outline(&json, request.body.len())),
            Ok(json) => lines.push(self.names.json(&json, None).to_string()),
            Err(_) => lines.extend(self.lines(&request.body)),
        }
        lines.iter().map(|line| format!("> {line}")).collect()
    }

    fn path(&mut self, request: &Request) -> String {
        let Some(route) = request.route else { return self.names.text(&request.path) };
        // From the end, since a host may serve its routes under a prefix.
        let segments = route.path.rsplit('/').zip(request.path.rsplit('/')).collect::<Vec<_>>();
        let name = |(pattern, segment): (&str, &str)| match kind_of(pattern.trim_matches(['{', '}'])) {
            Some(kind) => self.names.id(&kind, &percent_encoding::percent_decode_str(segment).decode_utf8_lossy()),
            None => pattern.to_owned(),
        };
        segments.into_iter().rev().map(name).collect::<Vec<_>>().join("/")
    }

    fn reply(&mut self, entry: &Entry) -> Vec<String> {
        let body = entry.body.borrow();
        let route = entry.exchange.request.route;
        let mut lines = vec![entry.status.to_string()];
        lines.extend(self.headers(&reply_headers(entry), &self.usual.clone().unwrap_or_default()));
        match serde_json::from_slice::<Value>(&body) {
            Ok(mut json) => {
                if route == Some(ListAgents::INFO) {
                    keep_one_of_each_shape(&mut json);
                }
                let owners =
                    [(ListAgents::INFO, "agent"), (ChangeSettings::INFO, "agent"), (ReadDelivery::INFO, "delivery")];
                let owner = owners.iter().find(|(known, _)| route == Some(known)).map(|(_, owner)| *owner);
                let json = self.names.json(&json, owner);
                let is_small = json.as_object().is_some_and(|fields| fields.len() < 2);
                let text = if is_small { json.to_string() } else { format!("{json:#}") };
                lines.extend(text.lines().map(String::from));
            }
            Err(_) => lines.extend(self.lines(&body)),
        }
        lines.iter().map(|line| format!("< {line}").trim_end().to_owned()).collect()
    }

    fn headers(&mut self, headers: &Headers, usual: &Headers) -> Vec<String> {
        let absent = usual.keys().filter(|name| !headers.contains_key(*name)).map(|name| format!("(no {name})"));
        let unusual = headers.iter().filter(|(name, value)| usual.get(*name) != Some(value));
        unusual.map(|(name, value)| format!("{name}: {}", self.names.text(value))).chain(absent).collect()
    }

    /// A stream, or any other text. Comment lines depend on timing, so they are omitted.
    fn lines(&mut self, body: &[u8]) -> Vec<String> {
        let text = String::from_utf8_lossy(body);
        let mut lines = Vec::new();
        for line in text.lines().filter(|line| !line.starts_with(':')) {
            match data_of(line).and_then(|data| Some((data, serde_json::from_str(data).ok()?))) {
                Some((data, event)) => {
                    lines.push(format!(
                        "{}{}",
                        &line[..line.len() - data.len()],
                        self.names.json(&event, Some("call"))
                    ));
                }
                None if line.is_empty() && lines.last().is_none_or(String::is_empty) => {}
                None => lines.push(self.names.text(line)),
            }
        }
        lines.extend(text.contains("\r\n").then(|| "(lines end in CRLF)".to_owned()));
        lines
    }
}

fn request_headers(head: &[String]) -> Headers {
    collect(head.iter().filter_map(|line| line.split_once(": ")).map(|(name, value)| (name, value.to_owned())))
}

fn reply_headers(entry: &Entry) -> Headers {
    let values = |name| entry.headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
    collect(entry.headers.keys().map(|name| (name.as_str(), values(name).collect::<Vec<_>>().join(", "))))
}

fn collect<'a>(headers: impl Iterator<Item = (&'a str, String)>) -> Headers {
    headers.map(|(name, value)| (name.to_lowercase(), value)).filter(|(name, _)| !FRAMING.contains(&&**name)).collect()
}

/// A short summary of a large request.
fn outline(json: &Value, bytes: usize) -> String {
    let lengths = json.as_object().into_iter().flatten().filter_map(|(key, value)| Some((key, value.as_str()?.len())));
    match lengths.max_by_key(|&(_, length)| length).filter(|&(_, length)| length > bytes / 2) {
        Some((key, length)) => format!("(`{key}` of {length} characters)"),
        None => format!("({bytes} bytes)"),
    }
}

/// Removes list items that have the same shape as an earlier one, since hosts have different numbers of agents and
/// routines.
fn keep_one_of_each_shape(value: &mut Value) {
    fn shape(value: &Value) -> Value {
        match value {
            Value::String(_) | Value::Number(_) => Value::from(value.is_string() as u8),
            Value::Array(items) => items.iter().map(shape).collect(),
            Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), shape(value))).collect(),
            other => other.clone(),
        }
    }
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(keep_one_of_each_shape);
            let mut seen = HashSet::new();
            items.retain(|item| seen.insert(shape(item)));
        }
        Value::Object(fields) => fields.values_mut().for_each(keep_one_of_each_shape),
        _ => {}
    }
}

//! Stable names for values that differ from run to run. An id keeps its name throughout a transcript.

use std::collections::HashMap;
use std::sync::LazyLock;

use agentwire_spec::openbot::AccountId;
use regex::{Captures, Regex};
use serde_json::Value;

/// Matches the values that always vary, wherever a host puts them: UUIDs, times and ports.
static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
    let uuid = "[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}";
    let time = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:?\d\d)?";
    let loopback = r"127\.0\.0\.1|localhost";
    Regex::new(&format!(r"(?<uuid>{uuid})|(?<time>{time})|(?<host>{loopback}):\d+")).expect("a valid pattern")
});

/// A larger number is treated as a Unix time, since no count in a reply is that large.
const EPOCH_SECONDS: f64 = 1e9;

#[derive(Default)]
pub struct Names {
    /// The names by kind and id, since a host may number each kind from 1.
    ids: HashMap<(String, String), String>,
    counts: HashMap<String, usize>,
    /// The words that are also replaced in free text, longest first.
    words: Vec<(String, String)>,
}

impl Names {
    /// The name of an id of this kind, such as `<delivery-1>`.
    pub fn id(&mut self, kind: &str, id: &str) -> String {
        let key = (kind.to_owned(), id.to_owned());
        if !self.ids.contains_key(&key) {
            let count = self.counts.entry(kind.into()).or_default();
            *count += 1;
            let name = format!("<{kind}-{count}>");
            self.word(id, &name);
            self.ids.insert(key.clone(), name);
        }
        self.ids[&key].clone()
    }

    /// The name that an id has been given, if any.
    pub fn known(&self, kind: &str, id: &str) -> Option<String> {
        self.ids.get(&(kind.to_owned(), id.to_owned())).cloned()
    }

    /// Registers `word` for replacement in free text, unless it is so short that it could appear there by chance.
    pub fn word(&mut self, word: &str, name: &str) {
        if word.len() > 2 && word.parse::<u16>().is_err() {
            let at = self.words.partition_point(|(other, _)| other.len() >= word.len());
            self.words.insert(at, (word.into(), name.into()));
        }
    }

    pub fn text(&mut self, text: &str) -> String {
        let is_word = |c: char| c.is_ascii_alphanumeric();
        let (mut named, mut rest) = (String::new(), text);
        while let Some(next) = rest.chars().next() {
            let stands_here = |word: &str| rest.strip_prefix(word).is_some_and(|after| !after.starts_with(is_word));
            let (skipped, shown) = match self.words.iter().find(|(word, _)| stands_here(word)) {
                Some((word, name)) if !named.ends_with(is_word) => (word.len(), name.as_str()),
                _ => (next.len_utf8(), &rest[..next.len_utf8()]),
            };
            named.push_str(shown);
            rest = &rest[skipped..];
        }
        let name = |found: &Captures| match (found.name("uuid"), found.name("host")) {
            (Some(uuid), _) => self.id("id", uuid.as_str()),
            (_, Some(host)) => format!("{}:<port>", host.as_str()),
            _ => "<time>".to_owned(),
        };
        VOLATILE.replace_all(&named, name).into_owned()
    }

    /// A document with its ids replaced by names and its keys sorted. `owner` is the kind of its own `id` field.
    pub fn json(&mut self, value: &Value, owner: Option<&str>) -> Value {
        match value {
            Value::String(text) => self.text(text).into(),
            Value::Number(number) if number.as_f64() > Some(EPOCH_SECONDS) => "<time>".into(),
            Value::Array(items) => items.iter().map(|item| self.json(item, owner)).collect(),
            Value::Object(fields) => {
                let mut fields: Vec<_> = fields.iter().collect();
                fields.sort_by_key(|(key, _)| (!["type", "id"].contains(&key.as_str()), *key != "type", *key));
                fields.into_iter().map(|(key, value)| (key.clone(), self.field(key, value, owner))).collect()
            }
            other => other.clone(),
        }
    }

    fn field(&mut self, key: &str, value: &Value, owner: Option<&str>) -> Value {
        let kind = if key == "id" { owner.map(String::from) } else { kind_of(key) };
        match (kind, value.as_str()) {
            (Some(kind), Some(id)) if !["", AccountId::DEFAULT].contains(&id) => self.id(&kind, id).into(),
            _ => {
                let owner = match key {
                    "deliveries" => Some("delivery"),
                    "routines" => Some("routine"),
                    _ => None,
                };
                self.json(value, owner)
            }
        }
    }
}

/// The kind of id that a field or a path parameter holds, by the last word of its name: `recipientAgentId` is an agent.
pub fn kind_of(name: &str) -> Option<String> {
    if name == "clientMessageId" {
        return Some("key".into());
    }
    let words = name.strip_suffix("Id").or(name.strip_suffix("_id"))?;
    let last = words.rfind(|c: char| c.is_ascii_uppercase() || c == '_').unwrap_or(0);
    Some(words[last..].trim_start_matches('_').to_lowercase())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Names;

    #[test]
    fn an_id_keeps_its_name_and_kinds_stay_apart() {
        let mut names = Names::default();
        let receipt = json!({ "messageId": "1", "deliveries": [{ "id": "1" }, { "id": "2" }] });
        let named =
            json!({ "messageId": "<message-1>", "deliveries": [{ "id": "<delivery-1>" }, { "id": "<delivery-2>" }] });
        assert_eq!(names.json(&receipt, None), named);
        let read = names.json(&json!({ "id": "2", "answer": "2", "turnId": null }), Some("delivery"));
        assert_eq!(read, json!({ "id": "<delivery-2>", "answer": "2", "turnId": null }));
    }

    #[test]
    fn free_text_loses_whole_ids_ports_and_times() {
        let mut names = Names::default();
        names.id("agent", "agent-7");
        names.id("agent", "agent-1");
        let text = "代理agent-7, agent-1, agent-70, xagent-7 at 127.0.0.1:4711 since 2027-01-02T10:00:00.5Z";
        assert_eq!(names.text(text), "代理<agent-1>, <agent-2>, agent-70, xagent-7 at 127.0.0.1:<port> since <time>");
    }

    #[test]
    fn fields_that_the_specification_does_not_know_are_stable_too() {
        let extras =
            json!({ "trace": uuid::Uuid::new_v4().to_string(), "since": 1_798_884_000_000_u64, "job_id": "j" });
        let named = Names::default().json(&extras, None);
        assert_eq!(named.to_string(), r#"{"job_id":"<job-1>","since":"<time>","trace":"<id-1>"}"#);
    }
}

//! Compares JSON Schemas: does the new one allow less, or more?

use std::collections::BTreeSet;

use agentwire_spec::Party;
use serde_json::Value;

use super::change::{Breaks, Changes, Pair};

const TYPES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];

pub struct Comparison<'a> {
    /// The documents in which `$ref` is resolved.
    pub documents: Pair<'a>,
    /// Who sends what the schemas describe.
    pub sender: Party,
    pub changes: &'a mut Changes,
}

impl<'a> Comparison<'a> {
    /// Compares two schemas. An absent schema allows anything.
    pub fn schema(&mut self, place: &str, schema: Pair<'a>) {
        // Report a change in a component under the component's name, so that it appears once. References to `$defs` are
        // not followed, because they may be recursive.
        let component = schema.new["$ref"].as_str().and_then(|path| path.strip_prefix("#/components/schemas/"));
        let (place, schema) = component.zip(self.follow(schema.get("$ref"))).unwrap_or((place, schema));
        let (was_closed, is_closed) = schema.map(|schema| schema == false);
        if was_closed != is_closed {
            return self.widened(was_closed, place, if was_closed { "now allowed" } else { "no longer allowed" });
        }
        self.types(place, schema);
        self.values(place, schema);
        self.fields(place, schema);
        for (keyword, value) in schema.entries() {
            match keyword {
                "type" | "enum" | "const" | "properties" | "required" => {}
                "items" => self.schema(&format!("{place}[]"), value),
                "additionalProperties" => self.schema(&format!("{place}.*"), value),
                "contentSchema" => self.schema(place, value),
                "$defs" => self.definitions(place, value),
                "maximum" | "maxLength" | "maxItems" | "maxProperties" => self.bound(place, keyword, value, 1.0),
                "minimum" | "minLength" | "minItems" | "minProperties" => self.bound(place, keyword, value, -1.0),
                "pattern" | "x-limit" if value.old.is_null() != value.new.is_null() => {
                    self.widened(value.new.is_null(), place, &format!("{keyword} {value}"));
                }
                "discriminator" => self.events(place, value),
                "oneOf" if !schema.new["discriminator"].is_null() => {}
                "allOf" | "anyOf" | "oneOf" if value.old.is_array() && value.new.is_array() => {
                    self.parts(place, keyword, value)
                }
                _ => self.changes.other(place, keyword, value),
            }
        }
    }

    /// Resolves a pair of references to their schemas.
    fn follow(&self, paths: Pair) -> Option<Pair<'a>> {
        let find = |document: &'a Value, path: &Value| document.pointer(path.as_str()?.strip_prefix('#')?);
        Some(Pair { old: find(self.documents.old, paths.old)?, new: find(self.documents.new, paths.new)? })
    }

    fn widened(&mut self, wider: bool, place: &str, what: &str) {
        self.changes.add(Breaks::widened(wider, self.sender), place, what);
    }

    fn sets(&mut self, place: &str, old: &BTreeSet<String>, new: &BTreeSet<String>) {
        for (wider, words, members) in [(true, "may now be", new - old), (false, "may no longer be", old - new)] {
            if !members.is_empty() {
                self.widened(wider, place, &format!("{words} {}", Vec::from_iter(members).join(", ")));
            }
        }
    }

    fn types(&mut self, place: &str, schema: Pair) {
        let (old, new) = schema.map(|schema| {
            let named = |name: &str| match &schema["type"] {
                Value::Null => true,
                Value::Array(names) => names.iter().any(|other| other == name),
                other => other == name,
            };
            let allowed = TYPES.into_iter().filter(|&name| named(name) || name == "integer" && named("number"));
            allowed.map(String::from).collect()
        });
        self.sets(place, &old, &new);
    }

    fn values(&mut self, place: &str, schema: Pair) {
        let listed = schema.map(|schema| {
            let values = schema.get("const").map(std::slice::from_ref).or(schema["enum"].as_array().map(Vec::as_slice));
            values.map(|values| values.iter().map(Value::to_string).collect())
        });
        match listed {
            (Some(old), Some(new)) => self.sets(place, &old, &new),
            (Some(_), None) => self.widened(true, place, "no longer limited to listed values"),
            (None, Some(_)) => self.widened(false, place, "now limited to listed values"),
            (None, None) => {}
        }
    }

    /// `sign` is 1 for an upper bound and -1 for a lower one.
    fn bound(&mut self, place: &str, keyword: &str, value: Pair, sign: f64) {
        let unbounded = if sign < 0.0 && keyword != "minimum" { 0.0 } else { f64::INFINITY };
        let (old, new) = value.map(|value| value.as_f64().map_or(unbounded, |bound| bound * sign));
        if old != new {
            self.widened(new > old, place, &format!("{keyword} {value}"));
        }
    }

    fn fields(&mut self, place: &str, schema: Pair<'a>) {
        let (old, new) = schema
            .get("required")
            .map(|names| names.as_array().into_iter().flatten().filter_map(Value::as_str).collect::<BTreeSet<_>>());
        let properties = schema.get("properties");
        for name in &(&old | &new) | &properties.entries().map(|(name, _)| name).collect() {
            let (place, field) = (format!("{place}.{name}"), properties.get(name));
            let (was_required, required) = (old.contains(name), new.contains(name));
            match field.map(Value::is_null) {
                (true, false) => {
                    let breaks = self.new_field(required, schema.old["additionalProperties"] == false);
                    self.changes.add(breaks, &place, if required { "added, required" } else { "added, optional" });
                }
                // Removing a field breaks the clients that use it. If clients had to send it, hosts may depend on it
                // too.
                (false, true) if was_required && self.sender == Party::Client => {
                    self.changes.add(Breaks::Both, &place, "removed");
                }
                (false, true) => self.changes.add(Breaks::Clients, &place, "removed"),
                _ => {
                    if was_required != required {
                        self.widened(was_required, &place, if required { "now required" } else { "now optional" });
                    }
                    self.schema(&place, field);
                }
            }
        }
    }

    /// A host has to support each new field of a request, but a client may ignore a new field of a reply.
    fn new_field(&self, required: bool, was_closed: bool) -> Breaks {
        match (self.sender, required, was_closed) {
            (Party::Client, true, _) | (Party::Host, true, true) => Breaks::Both,
            (Party::Client, false, _) | (Party::Host, true, false) => Breaks::Hosts,
            (Party::Host, false, true) => Breaks::Clients,
            (Party::Host, false, false) => Breaks::Nobody,
        }
    }

    /// Readers ignore unknown events, so a new kind of event is compatible, like an optional field.
    fn events(&mut self, place: &str, discriminator: Pair<'a>) {
        self.changes.others(place, discriminator, &["mapping"]);
        for (name, path) in discriminator.get("mapping").entries() {
            let place = format!("event {name}");
            if self.changes.in_both(&place, path, Breaks::Nobody, Breaks::Clients) {
                self.schema(&place, self.follow(path).unwrap_or(path));
            }
        }
    }

    /// Skips the parts that are unchanged, and compares the remaining ones in order.
    fn parts(&mut self, place: &str, keyword: &str, parts: Pair<'a>) {
        let (old, new) = parts.map(|parts| parts.as_array().map_or(&[][..], Vec::as_slice));
        let only = |these: &'a [Value], those: &'a [Value]| these.iter().filter(|it| !those.contains(it)).collect();
        let (removed, added): (Vec<_>, Vec<_>) = (only(old, new), only(new, old));
        match (removed.len(), added.len()) {
            (before, after) if before == after => {
                removed.into_iter().zip(added).for_each(|(old, new)| self.schema(place, Pair { old, new }));
            }
            (0, _) => self.widened(keyword != "allOf", place, &format!("{keyword} has more parts")),
            (_, 0) => self.widened(keyword == "allOf", place, &format!("{keyword} has fewer parts")),
            _ => self.changes.add(Breaks::Both, place, format!("{keyword} has different parts (not classified)")),
        }
    }

    fn definitions(&mut self, place: &str, definitions: Pair<'a>) {
        // An added or removed definition is reported where it is used.
        for (name, schema) in definitions.entries().filter(|(_, it)| it.map(Value::is_null) == (false, false)) {
            self.schema(&format!("{place} {name}"), schema);
        }
    }
}

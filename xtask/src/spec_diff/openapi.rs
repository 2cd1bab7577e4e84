//! Compares OpenAPI documents, route by route.

use agentwire_spec::Party;
use serde_json::{Value, json};

use super::change::{Breaks, Changes, Pair};
use super::schema::Comparison;

pub fn compare(documents: Pair, changes: &mut Changes) {
    changes.others("document", documents, &["info", "paths", "components"]);
    changes.others("document", documents.get("info"), &["version"]);
    changes.others("document", documents.get("components"), &["schemas"]);
    let (old, new) = documents.map(routes);
    for (_, route) in (Pair { old: &old, new: &new }).entries() {
        let place = route.new["name"].as_str().or(route.old["name"].as_str()).unwrap_or_default();
        if changes.in_both(place, route, Breaks::Hosts, Breaks::Clients) {
            operation(place, route.get("operation"), documents, changes);
        }
    }
}

/// The operations by method and path. The key omits the names of path parameters, because they are never sent.
fn routes(document: &Value) -> Value {
    let mut routes = json!({});
    for (path, methods) in document["paths"].as_object().into_iter().flatten() {
        let shape: Vec<_> =
            path.split('/').map(|segment| if segment.starts_with('{') { "{}" } else { segment }).collect();
        for (method, operation) in methods.as_object().into_iter().flatten() {
            let name = format!("{} {path}", method.to_uppercase());
            routes[format!("{method} {}", shape.join("/"))] = json!({ "name": name, "operation": operation });
        }
    }
    routes
}

fn operation(place: &str, operation: Pair, documents: Pair, changes: &mut Changes) {
    for (key, value) in operation.entries() {
        match (key, value.old, value.new) {
            ("parameters", Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
                old.iter().zip(new).for_each(|(old, new)| parameter(place, Pair { old, new }, documents, changes));
            }
            ("requestBody", ..) => {
                let place = format!("{place} body");
                if changes.in_both(&place, value, Breaks::Both, Breaks::Both) {
                    body(&place, value, Party::Client, documents, changes);
                }
            }
            ("responses", ..) => {
                for (status, response) in value.entries() {
                    let place = format!("{place} status {status}");
                    if changes.in_both(&place, response, Breaks::Clients, Breaks::Hosts) {
                        body(&place, response, Party::Host, documents, changes);
                    }
                }
            }
            ("x-spends-limit", Value::Bool(old), Value::Bool(new)) if old != new => {
                let what = if *new {
                    "now counts against the hourly limit"
                } else {
                    "no longer counts against the hourly limit"
                };
                changes.add(Breaks::widened(*old, Party::Client), place, what);
            }
            _ => changes.other(place, key, value),
        }
    }
}

fn parameter(place: &str, parameter: Pair, documents: Pair, changes: &mut Changes) {
    let place = format!("{place} parameter {}", parameter.new["name"].as_str().unwrap_or_default());
    if parameter.get("name").differs() {
        changes.add(if parameter.new["in"] == "path" { Breaks::Nobody } else { Breaks::Both }, &place, "renamed");
    }
    changes.others(&place, parameter, &["name", "schema"]);
    Comparison { documents, sender: Party::Client, changes }.schema(&place, parameter.get("schema"));
}

/// Compares a request body or a response.
fn body(place: &str, body: Pair, sender: Party, documents: Pair, changes: &mut Changes) {
    changes.others(place, body, &["content"]);
    for (media_type, media) in body.get("content").entries() {
        let form = format!("{place} as {media_type}");
        if changes.in_both(&form, media, Breaks::wider(sender), Breaks::narrower(sender)) {
            changes.others(place, media, &["schema"]);
            Comparison { documents, sender, changes }.schema(place, media.get("schema"));
        }
    }
}

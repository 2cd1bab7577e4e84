//! A schema as a table of fields.

use agentwire_spec::Schema;
use serde_json::Value;

use crate::markdown::table;

/// The schema's description, and a row for each field at any depth.
pub fn describe(schema: &Schema) -> String {
    let mut rows = Vec::new();
    collect(schema.json(), "", &mut rows);
    let bounds: String = bounds(schema.json()).iter().map(|bound| format!(" ({bound})")).collect();
    let fields = table(["field", "type", "required", "meaning"], rows);
    format!("{}{bounds}\n\n{fields}", description(schema.json()))
}

fn collect(schema: &Value, path: &str, rows: &mut Vec<[String; 4]>) {
    if let Some(items) = schema.get("items") {
        collect(items, &format!("{path}[]"), rows);
    }
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
        let required = schema["required"].as_array().is_some_and(|names| names.iter().any(|other| other == name));
        rows.push([format!("`{path}`"), kind(field), if required { "yes" } else { "no" }.into(), description(field)]);
        collect(field, &path, rows);
    }
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().into()
}

/// What a value may be, in words.
fn kind(schema: &Value) -> String {
    let code = |value: &Value| format!("`{value}`");
    let choices: Vec<String> = match (schema.get("const"), &schema["enum"], &schema["type"]) {
        (Some(value), ..) => vec![code(value)],
        (_, Value::Array(values), _) => values.iter().map(code).collect(),
        (.., Value::Array(types)) => types.iter().filter_map(Value::as_str).map(String::from).collect(),
        (.., other) => vec![other.as_str().unwrap_or("any").into()],
    };
    let values = Some(&schema["additionalProperties"]).filter(|values| values.is_object());
    let parts =
        [("each item", schema.get("items").filter(|items| items.get("properties").is_none())), ("each value", values)];
    let parts = parts.into_iter().filter_map(|(which, part)| Some(format!("{which}: {}", kind(part?))));
    [choices.join(" or ")].into_iter().chain(bounds(schema)).chain(parts).collect::<Vec<_>>().join(", ")
}

fn bounds(schema: &Value) -> Vec<String> {
    let bound = |(keyword, value): (&String, &Value)| {
        Some(match (keyword.as_str(), value.as_u64()) {
            ("pattern", _) if value == r"\S" => "not blank".into(),
            ("pattern", _) => format!("matches `{}`", value.as_str()?),
            ("minLength", Some(1)) if schema.get("pattern").is_some() => return None,
            ("minLength" | "minItems" | "minProperties", Some(1)) => "not empty".into(),
            ("minLength" | "minItems" | "minProperties" | "minimum", _) => format!("at least {value}"),
            ("maxLength", _) => format!("at most {value} characters"),
            ("maxItems", _) => format!("at most {value} items"),
            ("maxProperties", _) => format!("at most {value} keys"),
            ("maximum", _) => format!("at most {value}"),
            ("x-limit", _) => format!("else {}", value["status"]),
            ("additionalProperties", _) if value == false => "no other fields".into(),
            _ => return None,
        })
    };
    let mut keywords: Vec<_> = schema.as_object().into_iter().flatten().collect();
    // Sort the status of `x-limit` directly after `maxLength`.
    keywords.sort_by_key(|(keyword, _)| (*keyword == "x-limit", keyword.starts_with("max")));
    keywords.into_iter().filter_map(bound).collect()
}

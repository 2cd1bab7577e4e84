//! ACP's elicitation, in which an agent asks a person for input. A form's fields become questions, and a URL to visit
//! becomes a browser takeover.

use agentwire_spec::openbot::{Question, QuestionOption};
use agentwire_support::secrets::KnownSecrets;
use serde_json::{Map, Value, json};

use super::known;
use crate::engine::{Context, Halt};

/// The id of the yes-or-no question that is asked for a form with no fields.
const CONFIRM: &str = "confirm";

pub async fn elicit(request: Value, context: &Context, secrets: &KnownSecrets) -> Result<Value, Halt> {
    let message = request["message"].as_str().unwrap_or_default();
    if let Some(url) = request["url"].as_str() {
        return context.takeover(format!("{message} {url}")).await.map(|()| json!({ "action": "accept" }));
    }
    let Some(fields) = request["requestedSchema"]["properties"].as_object().filter(|fields| !fields.is_empty()) else {
        let field = json!({ "type": "boolean" });
        let answers = context.ask(vec![question(CONFIRM, &field, message)], false).await?;
        let agrees = answers.get(CONFIRM).is_some_and(|values| typed(&field, values) == true);
        return Ok(json!({ "action": if agrees { "accept" } else { "decline" } }));
    };
    let questions = fields.iter().map(|(id, field)| question(id, field, message)).collect();
    let answers = context.ask(questions, fields.values().any(is_secret)).await?;
    let secret_answers = answers.iter().filter(|(id, _)| is_secret(&fields[*id])).flat_map(|(_, values)| values);
    secret_answers.for_each(|answer| secrets.add(answer));
    let answered = answers.into_iter().filter(|(_, values)| !values.is_empty());
    let content: Map<_, _> = answered.map(|(id, values)| (id.clone(), typed(&fields[&id], &values))).collect();
    Ok(if content.is_empty() {
        json!({ "action": "decline" })
    } else {
        json!({ "action": "accept", "content": content })
    })
}

fn is_secret(field: &Value) -> bool {
    field["format"] == "password" || field["writeOnly"] == true || known::is_marked_secret(field)
}

fn question(id: &str, field: &Value, message: &str) -> Question {
    let parts = [message, field["description"].as_str().unwrap_or_default()];
    let options: Vec<_> = choices(field).into_iter().map(|(option, _)| option).collect();
    Question {
        id: id.into(),
        header: field["title"].as_str().unwrap_or(id).into(),
        question: parts.join("\n").trim().into(),
        options: (!options.is_empty()).then_some(options),
    }
}

/// The options that a person sees, each with the value that the agent receives.
fn choices(field: &Value) -> Vec<(QuestionOption, Value)> {
    let shown =
        |label: &str, description: &str| QuestionOption { label: label.into(), description: description.into() };
    if field["type"] == "boolean" {
        return vec![(shown("Yes", ""), true.into()), (shown("No", ""), false.into())];
    }
    let item = field.get("items").unwrap_or(field);
    let listed = ["oneOf", "anyOf", "enum"].iter().find_map(|&key| item[key].as_array());
    let choice = |choice: &Value| {
        let value = choice.get("const").unwrap_or(choice);
        let label = choice["title"].as_str().or(value.as_str())?;
        Some((shown(label, choice["description"].as_str().unwrap_or_default()), value.clone()))
    };
    listed.into_iter().flatten().filter_map(choice).collect()
}

/// Converts an answer to the field's type. An answer that cannot be converted is sent as text.
fn typed(field: &Value, values: &[String]) -> Value {
    let choices = choices(field);
    let meant = |text: &String| match choices.iter().find(|(option, _)| option.label.eq_ignore_ascii_case(text)) {
        Some((_, value)) => value.clone(),
        None => match (field["type"].as_str(), text.parse()) {
            (Some("number" | "integer"), Ok(number @ Value::Number(_))) => number,
            (Some("boolean"), Ok(truth @ Value::Bool(_))) => truth,
            _ => text.as_str().into(),
        },
    };
    match values {
        _ if field["type"] == "array" => values.iter().map(meant).collect(),
        [one] => meant(one),
        several => several.join(", ").into(),
    }
}

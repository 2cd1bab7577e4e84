//! OpenAPI 3.1, from the route table.

use serde_json::{Map, Value, json};

use super::{Example, LIMITS, REQUIREMENTS, schemas};
use crate::limits::REQUEST_ID_CHARS;
use crate::openbot::{DiscoveryFile, EVENT_HEADING, ErrorReply};
use crate::winclaw::{BASE_URL_VARIABLE, DEFAULT_PORT, EVENT_STREAM, EVENTS, ErrorEvent};
use crate::{Api, JSON, ReplyKind, RouteInfo, Wire};

/// The component that stands for any event.
const EVENT: &str = "Event";

pub fn document(api: Api, examples: &[Example]) -> Value {
    let mut paths = json!({});
    for route in api.routes() {
        let examples: Vec<_> = examples.iter().filter(|example| example.route == route.name).collect();
        paths[route.path][route.method.as_str().to_lowercase()] = operation(route, &examples);
    }
    let mut document = json!({
        "openapi": "3.1.0",
        "info": {
            "title": format!("{api} API"),
            "version": api.version(),
            "description": format!(
                "agentwire's specification of the API. What a schema cannot say is in `{REQUIREMENTS}` and `{LIMITS}`."
            ),
        },
        "servers": [server(api)],
        "paths": paths,
        "components": { "schemas": components(api) },
    });
    match api {
        Api::OpenBot => {
            let description = format!("The token from the file `{}`. It is new at each start.", DiscoveryFile::Token);
            document["components"]["securitySchemes"]["token"] =
                json!({ "type": "http", "scheme": "bearer", "description": description });
            document["security"] = json!([{ "token": [] }]);
            document["x-discovery-files"] = json!(DiscoveryFile::ALL);
            document["x-event-heading"] = json!(EVENT_HEADING);
        }
        Api::WinClaw => document["x-base-url-variable"] = json!(BASE_URL_VARIABLE),
    }
    document
}

fn server(api: Api) -> Value {
    let (port, description) = match api {
        Api::OpenBot => (0, format!("New at each start: read the file `{}`.", DiscoveryFile::Url)),
        Api::WinClaw => (DEFAULT_PORT, format!("A client takes another address from `{BASE_URL_VARIABLE}`.")),
    };
    json!({
        "url": "http://127.0.0.1:{port}",
        "variables": { "port": { "default": port.to_string(), "description": description } },
    })
}

fn components(api: Api) -> Value {
    let mut components = Value::from_iter(schemas(api).iter().map(|schema| {
        let mut keywords = schema.json().as_object().cloned().unwrap_or_default();
        keywords.shift_remove("$schema");
        (schema.name, keywords)
    }));
    if api == Api::WinClaw {
        let kinds = || EVENTS.iter().map(|event| (event.name, reference((event.schema)().name)));
        components[EVENT] = json!({
            "description": "The JSON of one `data` line. A reader passes over a `type` that it does not know.",
            "oneOf": Value::from_iter(kinds().map(|(_, kind)| kind)),
            "discriminator": {
                "propertyName": "type",
                "mapping": Value::from_iter(kinds().map(|(name, kind)| (name, kind["$ref"].clone()))),
            },
        });
    }
    components
}

fn operation(route: &RouteInfo, examples: &[&Example]) -> Value {
    let mut operation = json!({ "operationId": route.name, "summary": route.summary });
    if route.parameters().next().is_some() {
        let ids = examples.first().map_or(&[][..], |example| &example.ids);
        operation["parameters"] =
            route.parameters().enumerate().map(|(at, name)| parameter(name, ids.get(at))).collect();
    }
    if let Some(schema) = route.request {
        let bodies = examples.iter().filter_map(|example| Some((*example, example.request.clone()?)));
        let accepted = bodies.filter(|(example, _)| example.refused.is_none());
        operation["requestBody"] =
            json!({ "required": true, "content": { JSON: media(reference(schema().name), accepted) } });
    }
    for (status, description) in [(route.success.as_u16(), "Success.")].iter().chain(route.refusals) {
        operation["responses"][status.to_string()] =
            json!({ "description": description, "content": content(route, *status, examples) });
    }
    if route.api == Api::OpenBot {
        operation["x-spends-limit"] = route.spends_limit.into();
    }
    operation
}

fn parameter(name: &str, example: Option<&String>) -> Value {
    let mut schema = json!({ "type": "string", "minLength": 1 });
    if name == "requestId" {
        schema["maxLength"] = REQUEST_ID_CHARS.into();
    }
    let mut parameter = json!({ "name": name, "in": "path", "required": true, "schema": schema });
    if let Some(example) = example {
        parameter["example"] = json!(example);
    }
    parameter
}

/// The forms that a reply with `status` may take.
fn content(route: &RouteInfo, status: u16, examples: &[&Example]) -> Value {
    let examples = || examples.iter().copied().filter(|example| example.status(route) == status);
    let document = |name| {
        let documents = examples().filter(|example| example.stream(route).is_none());
        media(reference(name), documents.map(|example| (example, example.reply.clone())))
    };
    let stream =
        |name| media(message(name), examples().filter_map(|example| Some((example, example.stream(route)?.into()))));
    let error = ErrorEvent::schema().name;
    match (status == route.success, route.reply, route.api) {
        (true, ReplyKind::Json(schema), _) => json!({ JSON: document(schema().name) }),
        (true, ReplyKind::Events, _) => json!({ EVENT_STREAM: stream(EVENT) }),
        (false, _, Api::OpenBot) => json!({ JSON: document(ErrorReply::schema().name) }),
        (false, _, Api::WinClaw) => json!({ EVENT_STREAM: stream(error), JSON: document(error) }),
    }
}

fn media<'a>(schema: Value, examples: impl Iterator<Item = (&'a Example, Value)>) -> Value {
    let mut media = json!({ "schema": schema });
    let examples: Map<_, _> = examples
        .map(|(example, value)| {
            (example.title.to_lowercase().replace(' ', "-"), json!({ "summary": example.title, "value": value }))
        })
        .collect();
    if !examples.is_empty() {
        media["examples"] = examples.into();
    }
    media
}

/// OpenAPI 3.1 cannot describe a stream, so the schema is that of each message, in the form that 3.2 gives it.
fn message(component: &str) -> Value {
    json!({
        "description": "Each message of the stream.",
        "type": "object",
        "required": ["data"],
        "properties": {
            "event": { "type": "string" },
            "data": { "type": "string", "contentMediaType": JSON, "contentSchema": reference(component) },
        },
    })
}

fn reference(component: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{component}") })
}

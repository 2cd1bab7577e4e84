//! From the bytes of a body to a request, or to the reason why not.

use agentwire_support::json::{has_lone_surrogate, has_more_values};
use http::StatusCode;
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde::Deserialize;
use serde_json::Value;

use crate::field::{LengthLimit, NOT_BLANK};
use crate::limits::TASK_BODY_VALUES;
use crate::requirements::{openbot, winclaw};
use crate::{Api, Refusal, Requirement, Route, Schema, Wire, characters};

/// The media type of every request body.
pub const JSON: &str = "application/json";

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Reads a request body: media type, size, UTF-8, JSON, schema and limits, in that order.
///
/// A server that has not kept a body over [`Api::body_limit`] calls [`refuse_oversized`] instead.
pub fn decode<R: Route<Request: Wire>>(content_type: Option<&[u8]>, body: &[u8]) -> Result<R::Request, Refusal> {
    let api = R::INFO.api;
    if body.len() > api.body_limit() {
        return Err(refuse_oversized(api, content_type));
    }
    check_media_type(api, content_type)?;
    if has_more_values(body, TASK_BODY_VALUES) {
        return Err(too_large(api, &format!("{TASK_BODY_VALUES} JSON values")));
    }
    let json = match api {
        Api::OpenBot => openbot::body::JSON,
        Api::WinClaw => winclaw::request::MALFORMED,
    };
    let value = parse(api, body).map_err(|cause| Refusal::new(StatusCode::BAD_REQUEST, json, cause))?;
    let schema = R::Request::schema();
    check_shape(schema, &value)?;
    check_lengths(schema, &value)?;
    serde_json::from_value(value)
        .map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, schema.requirement, "A value does not fit its field."))
}

/// The refusal of a body over [`Api::body_limit`]. A wrong media type is reported first.
pub fn refuse_oversized(api: Api, content_type: Option<&[u8]>) -> Refusal {
    check_media_type(api, content_type).err().unwrap_or_else(|| too_large(api, &format!("{} bytes", api.body_limit())))
}

fn too_large(api: Api, limit: &str) -> Refusal {
    let requirement = match api {
        Api::OpenBot => openbot::body::SIZE,
        Api::WinClaw => winclaw::request::MALFORMED,
    };
    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, requirement, format!("The body is over the limit of {limit}."))
}

fn check_media_type(api: Api, content_type: Option<&[u8]>) -> Result<(), Refusal> {
    let essence = content_type.and_then(|value| value.split(|&byte| byte == b';').next()).unwrap_or_default();
    if essence.trim_ascii().eq_ignore_ascii_case(JSON.as_bytes()) {
        return Ok(());
    }
    let requirement = match api {
        Api::OpenBot => openbot::body::MEDIA_TYPE,
        Api::WinClaw => winclaw::guard::MEDIA_TYPE,
    };
    let message = format!("The body must be declared as JSON: add the header `Content-Type: {JSON}`.");
    Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, requirement, message))
}

fn parse(api: Api, body: &[u8]) -> Result<Value, String> {
    // ASCII saved as UTF-16 is valid UTF-8 but for its NULs, which JSON never holds.
    let text = str::from_utf8(body).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or("The body is not UTF-8. Send it as UTF-8, not as UTF-16, GBK or another code page.")?;
    let text = match api {
        Api::OpenBot if text.starts_with(BYTE_ORDER_MARK) => {
            return Err("The body begins with a byte order mark. Send UTF-8 without one.".into());
        }
        Api::OpenBot if text.is_empty() => "{}",
        _ => text.trim_start_matches(BYTE_ORDER_MARK),
    };
    match serde_json::from_str(text) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err("The body must be a JSON object.".into()),
        Err(_) if has_lone_surrogate(text) => {
            Err("The body holds a lone surrogate escape: the text was cut in the middle of an emoji.".into())
        }
        Err(error) => Err(format!("The body is not JSON: {error}.")),
    }
}

fn check_shape(schema: &Schema, value: &Value) -> Result<(), Refusal> {
    let validator = schema.validator();
    if validator.is_valid(value) {
        return Ok(());
    }
    match validator.iter_errors(value).find(|error| !matches!(error.kind(), Kind::MaxLength { .. })) {
        Some(error) => Err(Refusal::new(StatusCode::BAD_REQUEST, schema.requirement, explain(schema, &error))),
        None => Ok(()),
    }
}

/// Describes a schema error with names from the schema alone, since even a key of the body may be private.
fn explain(schema: &Schema, error: &ValidationError<'_>) -> String {
    let mut path = error.instance_path().as_str().split('/').skip(1);
    let subject = match (path.next(), path.next()) {
        (None, _) => "The body".to_owned(),
        (Some(field), None) => format!("`{field}`"),
        (Some(field), Some(_)) => format!("An entry of `{field}`"),
    };
    let fields = || properties(schema).map(|(name, _)| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    match error.kind() {
        Kind::Required { property } => format!("`{}` is required.", property.as_str().unwrap_or_default()),
        Kind::AdditionalProperties { .. } => format!("The body has a field that is not one of {}.", fields()),
        Kind::MinProperties { .. } => format!("The body needs at least one of {}.", fields()),
        Kind::Enum { options } => format!("{subject} must be one of {options}."),
        Kind::MinLength { .. } => format!("{subject} must not be blank."),
        Kind::Pattern { pattern } if pattern == NOT_BLANK => format!("{subject} must not be blank."),
        _ => format!("{}.", error.masked_with(subject)),
    }
}

fn check_lengths(schema: &Schema, value: &Value) -> Result<(), Refusal> {
    for (name, field) in properties(schema) {
        let (Some(text), Some(most)) = (value[name].as_str(), field["maxLength"].as_u64()) else { continue };
        let length = characters(text);
        if length as u64 > most {
            let limit = LengthLimit::deserialize(&field["x-limit"]).expect("`x-limit` stands beside each `maxLength`");
            return Err(Refusal::new(
                StatusCode::from_u16(limit.status).expect("a limit has a real status"),
                Requirement::find(limit.requirement).expect("a limit has a real requirement"),
                format!("`{name}` has {length} characters; the limit is {most}."),
            ));
        }
    }
    Ok(())
}

fn properties(schema: &Schema) -> impl Iterator<Item = (&String, &Value)> {
    schema.json()["properties"].as_object().into_iter().flatten()
}

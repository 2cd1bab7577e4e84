//! The messages of JSON-RPC 2.0, which ACP and MCP are both made of.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A message of either side.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum Message {
    Request { id: Value, method: String, params: Value },
    Notification { method: String, params: Value },
    Response { id: Value, result: Result<Value, Error> },
}

/// Why a request failed.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
#[allow(missing_docs)]
pub struct Error {
    pub code: i64,
    pub message: String,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub data: Value,
}

#[allow(missing_docs)]
impl Error {
    pub const PARSE_ERROR: i64 = -32700;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INTERNAL: i64 = -32603;
    pub const CANCELLED: i64 = -32800;

    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: Value::Null }
    }

    pub fn method_not_found() -> Self {
        Self::new(Self::METHOD_NOT_FOUND, "Method not found")
    }
}

impl Message {
    /// `None` for JSON that is no message, such as a line of a log.
    pub fn from_json(json: Value) -> Option<Self> {
        let Value::Object(mut fields) = json else { return None };
        let mut take = |name| fields.remove(name);
        let (_version, id, params) = (take("jsonrpc")?, take("id"), take("params").unwrap_or_default());
        let error = take("error").filter(|error| !error.is_null());
        // An error of another form is still an error.
        let error = error.map(|error| Error::deserialize(&error).unwrap_or_else(|_| Error::new(0, error.to_string())));
        Some(match (take("method"), id) {
            (Some(Value::String(method)), None | Some(Value::Null)) => Self::Notification { method, params },
            (Some(Value::String(method)), Some(id)) => Self::Request { id, method, params },
            (_, id) => Self::Response { id: id?, result: error.map_or(Ok(take("result").unwrap_or_default()), Err) },
        })
    }

    /// The message as one line of JSON, with its line ending.
    pub fn to_line(&self) -> String {
        let mut json = match self {
            Self::Request { id, method, params } => json!({ "id": id, "method": method, "params": params }),
            Self::Notification { method, params } => json!({ "method": method, "params": params }),
            Self::Response { id, result: Ok(result) } => json!({ "id": id, "result": result }),
            Self::Response { id, result: Err(error) } => json!({ "id": id, "error": error }),
        };
        json["jsonrpc"] = "2.0".into();
        format!("{json}\n")
    }
}

use serde::Deserialize;
use serde_json::Value;

use crate::{ReplyKind, RouteInfo};

/// A request and its reply, as the OpenAPI documents and the manual show them.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Example {
    /// The [name](RouteInfo::name) of its route.
    pub route: String,
    /// What it shows.
    pub title: String,
    /// The parameters of the path, in order.
    #[serde(default)]
    pub ids: Vec<String>,
    /// The request body, if the route reads one.
    pub request: Option<Value>,
    /// The status, if the request is refused.
    pub refused: Option<u16>,
    /// The reply body, or the array of its events.
    pub reply: Value,
}

impl Example {
    /// The status of the reply.
    pub fn status(&self, route: &RouteInfo) -> u16 {
        self.refused.unwrap_or(route.success.as_u16())
    }

    /// The reply as the text of an event stream, if `route` answers with one.
    pub fn stream(&self, route: &RouteInfo) -> Option<String> {
        let events = self.reply.as_array().filter(|_| matches!(route.reply, ReplyKind::Events))?;
        Some(events.iter().map(|event| format!("data: {event}\n\n")).collect())
    }
}

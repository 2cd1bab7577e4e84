//! Opens a wait through whichever of a session's MCP servers has `await_event`.

use std::rc::Rc;

use agentwire_spec::JSON;
use agentwire_spec::script::Await;
use agentwire_spec::winclaw::EVENT_STREAM;
use agentwire_support::jsonrpc::Message;
use agentwire_support::lines::data_of;
use anyhow::{Context, Result};
use http::{Method, Uri};
use serde_json::{Value, json};

use crate::host::resolve;
use crate::wire::{self, Exchange, Request};

const TOOL: &str = "await_event";
const SESSION: &str = "mcp-session-id";
const REPLY_BYTES: usize = 16 << 20;

/// Returns the id of the wait.
pub async fn open(servers: &Value, wait: &Await) -> Result<String, String> {
    let mut why = format!("the host gave the session no MCP server over HTTP that has `{TOOL}`");
    for server in servers.as_array().into_iter().flatten().filter(|server| server["type"] == "http") {
        match call(server, wait).await {
            Ok(id) => return Ok(id),
            Err(error) => why = format!("{error:#}"),
        }
    }
    Err(why)
}

async fn call(server: &Value, wait: &Await) -> Result<String> {
    let mut mcp = Mcp::find(server).await?;
    let client = json!({ "name": "agentwire-puppet", "version": env!("CARGO_PKG_VERSION") });
    let hello = json!({ "protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": client });
    mcp.post(Message::Request { id: 1.into(), method: "initialize".into(), params: hello }).await?;
    mcp.post(Message::Notification { method: "notifications/initialized".into(), params: json!({}) }).await?;
    let params = json!({ "name": TOOL, "arguments": wait });
    let reply = mcp.post(Message::Request { id: 2.into(), method: "tools/call".into(), params }).await?;
    let said = super::text_of(&reply["result"]["content"]);
    let opened: Value = serde_json::from_str(&said).unwrap_or_default();
    opened["waitId"].as_str().map(str::to_owned).with_context(|| format!("`{TOOL}` opened no wait: {reply}"))
}

/// An MCP server, as a request that lacks only its body.
struct Mcp(Request);

impl Mcp {
    async fn find(server: &Value) -> Result<Self> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let url = text(&server["url"]);
        let path = url.parse::<Uri>()?.path_and_query().map_or("/".into(), ToString::to_string);
        let request = resolve(&url).await?.request(Method::POST, "").at(path);
        let mut request = request.header("Accept", format!("{JSON}, {EVENT_STREAM}"));
        for header in server["headers"].as_array().into_iter().flatten() {
            request = request.header(&text(&header["name"]), text(&header["value"]));
        }
        Ok(Self(request))
    }

    /// The response, whether it comes as JSON or in a stream.
    async fn post(&mut self, message: Message) -> Result<Value> {
        let mut response = wire::send(Rc::new(Exchange::new(self.0.clone().raw_json(message.to_line())))).await?;
        if response.headers.contains_key(SESSION) {
            self.0 = self.0.clone().header(SESSION, response.header(SESSION));
        }
        let body = String::from_utf8(response.body(REPLY_BYTES).await?)?;
        let last = body.lines().rev().find_map(data_of).unwrap_or(&body);
        Ok(serde_json::from_str(last).unwrap_or_default())
    }
}

//! Opens a wait through whichever of a session's MCP servers has `await_event`.

use agentwire_spec::JSON;
use agentwire_spec::script::Await;
use agentwire_spec::winclaw::EVENT_STREAM;
use agentwire_support::lines::data_of;
use anyhow::{Context, Result};
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, HOST};
use http::{HeaderMap, HeaderName, Request, Uri};
use http_body_util::{BodyExt, Full};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpStream;

const TOOL: &str = "await_event";
const SESSION: &str = "mcp-session-id";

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
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut mcp = Mcp { url: text(&server["url"]).parse()?, headers: HeaderMap::new() };
    for header in server["headers"].as_array().into_iter().flatten() {
        mcp.headers.insert(HeaderName::try_from(text(&header["name"]))?, text(&header["value"]).try_into()?);
    }
    let client = json!({ "name": "agentwire-puppet", "version": env!("CARGO_PKG_VERSION") });
    let hello = json!({ "protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": client });
    mcp.post(json!({ "id": 1, "method": "initialize", "params": hello })).await?;
    mcp.post(json!({ "method": "notifications/initialized" })).await?;
    let reply =
        mcp.post(json!({ "id": 2, "method": "tools/call", "params": { "name": TOOL, "arguments": wait } })).await?;
    let said = super::text_of(&reply["result"]["content"]);
    let opened: Value = serde_json::from_str(&said).unwrap_or_default();
    opened["waitId"].as_str().map(str::to_owned).with_context(|| format!("`{TOOL}` opened no wait: {reply}"))
}

struct Mcp {
    url: Uri,
    headers: HeaderMap,
}

impl Mcp {
    /// The response, whether it comes as JSON or in a stream.
    async fn post(&mut self, mut message: Value) -> Result<Value> {
        message["jsonrpc"] = "2.0".into();
        let authority = self.url.authority().context("an MCP server has no address")?.as_str();
        let mut request = Request::post(self.url.path_and_query().map_or("/", |target| target.as_str()))
            .header(HOST, authority)
            .header(CONTENT_TYPE, JSON)
            .header(ACCEPT, format!("{JSON}, {EVENT_STREAM}"))
            .body(Full::new(Bytes::from(message.to_string())))?;
        request.headers_mut().extend(self.headers.clone());
        let socket = TokioIo::new(TcpStream::connect(authority).await?);
        let (mut sender, connection) = hyper::client::conn::http1::handshake(socket).await?;
        tokio::spawn(connection);
        let (head, body) = sender.send_request(request).await?.into_parts();
        if let Some(session) = head.headers.get(SESSION) {
            self.headers.insert(SESSION, session.clone());
        }
        let body = String::from_utf8(body.collect().await?.to_bytes().into())?;
        let last = body.lines().rev().find_map(data_of).unwrap_or(&body);
        Ok(serde_json::from_str(last).unwrap_or_default())
    }
}

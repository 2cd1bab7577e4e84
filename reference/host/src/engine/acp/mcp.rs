//! The MCP server through which agents reach the host's [`tools`]. It keeps no sessions and sends no streams.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, Weak};

use agentwire_spec::Refusal;
use agentwire_spec::requirements::openbot::guard::{HOST, ORIGIN};
use agentwire_support::jsonrpc::{Error, Message};
use axum::Router;
use axum::extract::State;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use hyper::StatusCode;
use serde_json::{Value, json};
use tokio_util::sync::DropGuard;

use super::tools;
use crate::engine::{Context, Halt, HostFiles};
use crate::http::{self, Call, HttpApi, Listener, Port, Traffic, guard};
use crate::ids;

/// The subcommand that relays MCP from stdio to this server, and the variables that give it the URL and token.
pub const RELAY: &str = "mcp";
pub const URL_VARIABLE: &str = "AGENTWIRE_MCP_URL";
pub const TOKEN_VARIABLE: &str = "AGENTWIRE_MCP_TOKEN";

/// The vendor's name for these tools.
const NAME: &str = "openbot";

/// The revisions of MCP that begin with `initialize`, newest first.
const WITH_HANDSHAKE: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

/// The revision of MCP that has no `initialize`. Its results have extra fields, which the older revisions allow.
const WITHOUT_HANDSHAKE: &str = "2026-07-28";

pub struct ToolServer {
    server: Arc<Server>,
    _listener: Listener,
    _cut: DropGuard,
}

struct Server {
    url: String,
    files: HostFiles,
    clients: Mutex<Vec<Weak<Client>>>,
}

/// Permission for one process to use the tools as one agent. Dropping the grant revokes it.
pub struct Grant {
    server: Arc<Server>,
    client: Arc<Client>,
}

struct Client {
    agent: String,
    token: String,
    turn: Mutex<Weak<Context>>,
    has_connected: AtomicBool,
}

impl ToolServer {
    pub fn start(files: &HostFiles) -> Result<Self, Halt> {
        let port = Port::bind(0).map_err(|error| Halt::Failed(format!("The agent's tools have no port: {error}.")))?;
        let server = Arc::new(Server { url: port.url(), files: files.clone(), clients: Mutex::default() });
        let router = Router::new().route("/", post(serve)).with_state(Arc::clone(&server));
        let traffic = Traffic::default();
        let listener = port.serve(Mcp { server: Arc::clone(&server), router }, &traffic);
        Ok(Self { server, _listener: listener, _cut: traffic.cut.drop_guard() })
    }

    pub fn grant(&self, agent: &str) -> Grant {
        let client = Arc::new(Client {
            agent: agent.into(),
            token: ids::token(),
            turn: Mutex::default(),
            has_connected: AtomicBool::default(),
        });
        let mut clients = self.server.clients.lock().expect("nothing panics under this lock");
        clients.retain(|client| client.strong_count() > 0);
        clients.push(Arc::downgrade(&client));
        Grant { server: Arc::clone(&self.server), client }
    }
}

impl Grant {
    pub fn token(&self) -> &str {
        &self.client.token
    }

    pub fn has_connected(&self) -> bool {
        self.client.has_connected.load(SeqCst)
    }

    /// Binds the tools to this turn until the returned value is dropped.
    pub fn bind(&self, context: &Context) -> Arc<Context> {
        let context = Arc::new(context.clone());
        *self.client.turn.lock().expect("nothing panics under this lock") = Arc::downgrade(&context);
        context
    }

    /// The entry for this server in ACP's `mcpServers`. Every agent supports stdio, and most support HTTP.
    pub fn server(&self, speaks_http: bool) -> Option<Value> {
        let (Server { url, files, .. }, token) = (&*self.server, &self.client.token);
        let pair = |name: &str, value: &str| json!({ "name": name, "value": value });
        if speaks_http {
            let headers = [pair("Authorization", &format!("Bearer {token}"))];
            return Some(json!({ "type": "http", "name": NAME, "url": url, "headers": headers }));
        }
        let env = [pair(URL_VARIABLE, url), pair(TOKEN_VARIABLE, token)];
        Some(json!({ "name": NAME, "command": files.program.as_ref()?.to_str()?, "args": [RELAY], "env": env }))
    }
}

impl Server {
    fn caller(&self, head: &Parts) -> Result<Arc<Client>, Refusal> {
        let clients = self.clients.lock().expect("nothing panics under this lock");
        let found = clients.iter().filter_map(Weak::upgrade).find(|client| guard::bearer(head, &client.token).is_ok());
        found.ok_or_else(guard::wrong_token)
    }
}

struct Mcp {
    server: Arc<Server>,
    router: Router,
}

impl HttpApi for Mcp {
    const BODY_BYTES: usize = 256 << 10;

    fn guard(&self, head: &Parts) -> Result<(), Refusal> {
        guard::no_origin(head, ORIGIN)?;
        guard::loopback_host(head, HOST)?;
        self.server.caller(head).map(drop)
    }

    fn router(&self) -> &Router {
        &self.router
    }
}

async fn serve(State(server): State<Arc<Server>>, call: Call) -> Response {
    let (client, body) = match server.caller(&call.head).and_then(|client| Ok((client, call.body()?))) {
        Ok(accepted) => accepted,
        Err(refusal) => return http::refuse(refusal),
    };
    client.has_connected.store(true, SeqCst);
    let (status, id, result) = match serde_json::from_slice(body).map(Message::from_json) {
        Ok(Some(Message::Request { id, method, params })) => {
            let result = answer(&server, &client, &method, &params).await.map(|mut result| {
                result["resultType"] = "complete".into();
                result
            });
            (StatusCode::OK, id, result.ok_or_else(Error::method_not_found))
        }
        Ok(Some(_)) => return StatusCode::ACCEPTED.into_response(),
        _ => (
            StatusCode::BAD_REQUEST,
            Value::Null,
            Err(Error::new(Error::PARSE_ERROR, "This is not a JSON-RPC message.")),
        ),
    };
    http::json(status, Message::Response { id, result }.to_line().into())
}

async fn answer(server: &Server, client: &Client, method: &str, params: &Value) -> Option<Value> {
    let info = json!({ "name": NAME, "version": env!("CARGO_PKG_VERSION") });
    Some(match method {
        "initialize" => json!({
            "protocolVersion": WITH_HANDSHAKE.iter().find(|&&known| params["protocolVersion"] == known).unwrap_or(&WITH_HANDSHAKE[0]),
            "capabilities": { "tools": {} },
            "serverInfo": info,
        }),
        "server/discover" => json!({
            "supportedVersions": Vec::from_iter([WITHOUT_HANDSHAKE].into_iter().chain(WITH_HANDSHAKE)),
            "capabilities": { "tools": {} },
            "_meta": { "io.modelcontextprotocol/serverInfo": info },
            "cacheScope": "private",
            "ttlMs": 0,
        }),
        "ping" => json!({}),
        "tools/list" => json!({ "tools": tools::list(), "cacheScope": "private", "ttlMs": 0 }),
        "tools/call" => {
            let turn = client.turn.lock().expect("nothing panics under this lock").upgrade();
            let result = match turn {
                Some(context) => tools::call(params, &client.agent, &context, &server.files).await,
                None => Err("These tools work only during a turn.".into()),
            };
            let is_error = result.is_err();
            let text = result.map_or_else(|why| why, |value| value.to_string());
            json!({ "content": [{ "type": "text", "text": text }], "isError": is_error })
        }
        _ => return None,
    })
}

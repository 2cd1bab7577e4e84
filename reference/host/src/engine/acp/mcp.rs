//! The MCP server through which agents reach the host's [`tools`]. It keeps no sessions and sends no streams.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, Weak};

use agentwire_spec::requirements::openbot::guard::{HOST, ORIGIN};
use agentwire_spec::{Api, Refusal};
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
use crate::engine::{Context, Halt, Site};
use crate::http::{self, Call, Face, Listener, Port, Traffic, guard};
use crate::ids;

/// The subcommand that carries MCP from standard streams to this server, and the variables that tell it where.
pub const RELAY: &str = "mcp";
pub const URL_VARIABLE: &str = "AGENTWIRE_MCP_URL";
pub const TOKEN_VARIABLE: &str = "AGENTWIRE_MCP_TOKEN";

/// The vendor's name for these tools.
const NAME: &str = "openbot";

/// The revisions of MCP that begin with `initialize`, newest first.
const WITH_HANDSHAKE: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

/// The revision in which each request stands alone. Its results have more fields, which the others allow.
const WITHOUT_HANDSHAKE: &str = "2026-07-28";

pub struct ToolServer {
    desk: Arc<Desk>,
    _listener: Listener,
    _cut: DropGuard,
}

struct Desk {
    url: String,
    site: Site,
    holders: Mutex<Vec<Weak<Holder>>>,
}

/// The right of one process to use the tools as one agent. It ends when dropped.
pub struct Pass {
    desk: Arc<Desk>,
    holder: Arc<Holder>,
}

struct Holder {
    agent: String,
    token: String,
    turn: Mutex<Weak<Context>>,
    has_connected: AtomicBool,
}

impl ToolServer {
    pub fn start(site: &Site) -> Result<Self, Halt> {
        let port = Port::bind(0).map_err(|error| Halt::Failed(format!("The agent's tools have no port: {error}.")))?;
        let desk = Arc::new(Desk { url: port.url(), site: site.clone(), holders: Mutex::default() });
        let router = Router::new().route("/", post(serve)).with_state(Arc::clone(&desk));
        let traffic = Traffic::default();
        let listener = port.serve(Mcp { desk: Arc::clone(&desk), router }, &traffic);
        Ok(Self { desk, _listener: listener, _cut: traffic.cut.drop_guard() })
    }

    pub fn issue_pass(&self, agent: &str) -> Pass {
        let holder = Arc::new(Holder {
            agent: agent.into(),
            token: ids::token(),
            turn: Mutex::default(),
            has_connected: AtomicBool::default(),
        });
        let mut holders = self.desk.holders.lock().expect("nothing panics under this lock");
        holders.retain(|holder| holder.strong_count() > 0);
        holders.push(Arc::downgrade(&holder));
        Pass { desk: Arc::clone(&self.desk), holder }
    }
}

impl Pass {
    pub fn token(&self) -> &str {
        &self.holder.token
    }

    pub fn has_connected(&self) -> bool {
        self.holder.has_connected.load(SeqCst)
    }

    /// The tools act in this turn for as long as the result is kept.
    pub fn bind(&self, context: &Context) -> Arc<Context> {
        let context = Arc::new(context.clone());
        *self.holder.turn.lock().expect("nothing panics under this lock") = Arc::downgrade(&context);
        context
    }

    /// The server as ACP describes one. Every agent can start a command, and most can speak HTTP.
    pub fn server(&self, speaks_http: bool) -> Option<Value> {
        let (Desk { url, site, .. }, token) = (&*self.desk, &self.holder.token);
        let pair = |name: &str, value: &str| json!({ "name": name, "value": value });
        if speaks_http {
            let headers = [pair("Authorization", &format!("Bearer {token}"))];
            return Some(json!({ "type": "http", "name": NAME, "url": url, "headers": headers }));
        }
        let env = [pair(URL_VARIABLE, url), pair(TOKEN_VARIABLE, token)];
        Some(json!({ "name": NAME, "command": site.program.as_ref()?.to_str()?, "args": [RELAY], "env": env }))
    }
}

impl Desk {
    fn caller(&self, head: &Parts) -> Result<Arc<Holder>, Refusal> {
        let holders = self.holders.lock().expect("nothing panics under this lock");
        let found = holders.iter().filter_map(Weak::upgrade).find(|holder| guard::bearer(head, &holder.token).is_ok());
        found.ok_or_else(guard::wrong_token)
    }
}

struct Mcp {
    desk: Arc<Desk>,
    router: Router,
}

impl Face for Mcp {
    const API: Api = Api::OpenBot;
    const IS_TAPPED: bool = false;

    fn guard(&self, head: &Parts) -> Result<(), Refusal> {
        guard::no_origin(head, ORIGIN)?;
        guard::loopback_host(head, HOST)?;
        self.desk.caller(head).map(drop)
    }

    fn router(&self) -> &Router {
        &self.router
    }
}

async fn serve(State(desk): State<Arc<Desk>>, call: Call) -> Response {
    let holder = match desk.caller(&call.head) {
        Ok(holder) => holder,
        Err(refusal) => return http::refuse(refusal),
    };
    holder.has_connected.store(true, SeqCst);
    let (status, id, result) = match serde_json::from_slice(&call.body).map(Message::from_json) {
        Ok(Some(Message::Request { id, method, params })) => {
            let result = answer(&desk, &holder, &method, &params).await.map(|mut result| {
                result["resultType"] = "complete".into();
                result
            });
            (StatusCode::OK, id, result.ok_or_else(Error::method_not_found))
        }
        Ok(Some(_)) => return StatusCode::ACCEPTED.into_response(),
        _ => {
            (StatusCode::BAD_REQUEST, Value::Null, Err(Error::new(Error::PARSE_ERROR, "This is no JSON-RPC message.")))
        }
    };
    http::json(status, Message::Response { id, result }.to_line().into())
}

async fn answer(desk: &Desk, holder: &Holder, method: &str, params: &Value) -> Option<Value> {
    let server = json!({ "name": NAME, "version": env!("CARGO_PKG_VERSION") });
    Some(match method {
        "initialize" => json!({
            "protocolVersion": WITH_HANDSHAKE.iter().find(|&&known| params["protocolVersion"] == known).unwrap_or(&WITH_HANDSHAKE[0]),
            "capabilities": { "tools": {} },
            "serverInfo": server,
        }),
        "server/discover" => json!({
            "supportedVersions": Vec::from_iter([WITHOUT_HANDSHAKE].into_iter().chain(WITH_HANDSHAKE)),
            "capabilities": { "tools": {} },
            "_meta": { "io.modelcontextprotocol/serverInfo": server },
            "cacheScope": "private",
            "ttlMs": 0,
        }),
        "ping" => json!({}),
        "tools/list" => json!({ "tools": tools::list(), "cacheScope": "private", "ttlMs": 0 }),
        "tools/call" => {
            let turn = holder.turn.lock().expect("nothing panics under this lock").upgrade();
            let result = match turn {
                Some(context) => tools::call(params, &holder.agent, &context, &desk.site).await,
                None => Err("These tools work only during a turn.".into()),
            };
            let is_error = result.is_err();
            let text = result.map_or_else(|why| why, |value| value.to_string());
            json!({ "content": [{ "type": "text", "text": text }], "isError": is_error })
        }
        _ => return None,
    })
}

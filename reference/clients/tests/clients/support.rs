use std::process::Stdio;
use std::time::Duration;

use agentwire_spec::Route;
use agentwire_spec::openbot::routes::{ListAgents, ListPending, ReadDelivery, SendMessage};
use agentwire_spec::openbot::{AUTOMATION_DIR_VARIABLE, Discovery, Pending};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use wiremock::matchers::{method, path};
use wiremock::{Mock, MockBuilder, MockServer, ResponseTemplate};

pub const TOKEN: &str = "a-token-that-nothing-may-print";
pub const HOME: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
pub const ADA: &str = "agent-1";
pub const DELIVERY: &str = "delivery-1";

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// Asserts the exit code, and that standard error names the cause.
    #[track_caller]
    pub fn failed(&self, code: i32, cause: &str) {
        assert!(self.code == code && self.err.contains(cause), "expected {code} and {cause:?}: {self:?}");
    }
}

pub async fn run(mut command: Command, input: &[u8]) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).await.unwrap();
    let output = child.wait_with_output().await.unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(!out.contains(TOKEN) && !err.contains(TOKEN), "{out}{err}");
    Ran { code: output.status.code().unwrap(), out, err }
}

pub async fn until<T>(mut condition: impl AsyncFnMut() -> Option<T>) -> T {
    let mut polls = tokio::time::interval(Duration::from_millis(20));
    let met = async {
        loop {
            polls.tick().await;
            if let Some(found) = condition().await {
                return found;
            }
        }
    };
    tokio::time::timeout(Duration::from_secs(60), met).await.expect("the condition comes true")
}

pub fn route<R: Route>(ids: &[&str]) -> MockBuilder {
    Mock::given(method(R::INFO.method.clone())).and(path(R::INFO.path_to(ids)))
}

pub fn success<R: Route>(body: impl serde::Serialize) -> ResponseTemplate {
    ResponseTemplate::new(R::INFO.success).set_body_json(body)
}

/// The bodies that `server` has been sent on a route.
pub async fn bodies<R: Route>(server: &MockServer, ids: &[&str]) -> Vec<Value> {
    let requests = server.received_requests().await.unwrap();
    let on_route = requests.iter().filter(|request| request.url.path() == R::INFO.path_to(ids));
    on_route.map(|request| request.body_json().unwrap_or_default()).collect()
}

pub fn agents() -> Value {
    json!([
        { "id": ADA, "name": "Ada", "routines": [{ "id": "routine-1", "name": "Wake", "active": false }], "state": "idle" },
        { "id": "agent-2", "name": "Twin", "routines": [] },
        { "id": "agent-3", "name": "twin", "routines": [] },
        { "id": "agent-4", "name": "agent-1", "routines": [] },
    ])
}

pub fn delivery(status: &str, answer: Option<&str>) -> Value {
    json!({ "id": DELIVERY, "status": status, "turnId": "turn-1", "error": null, "answer": answer })
}

/// An OpenBot whose agent Ada takes any message. A test's own mocks come before these.
pub struct Host {
    pub server: MockServer,
    pub folder: TempDir,
}

impl Host {
    pub async fn start() -> Self {
        let host = Self { server: MockServer::builder().start().await, folder: tempfile::tempdir().unwrap() };
        let delivery = json!({ "id": DELIVERY, "recipientAgentId": ADA, "status": "queued", "position": 1 });
        let receipt = json!({ "messageId": "message-1", "deliveries": [delivery] });
        for mock in [
            route::<ListAgents>(&[]).respond_with(success::<ListAgents>(agents())),
            route::<SendMessage>(&[ADA]).respond_with(success::<SendMessage>(receipt)),
            route::<ListPending>(&[ADA]).respond_with(success::<ListPending>(Pending::default())),
        ] {
            mock.with_priority(u8::MAX).mount(&host.server).await;
        }
        host.files().publish(host.folder.path()).unwrap();
        host
    }

    pub fn files(&self) -> Discovery {
        Discovery { url: self.server.uri(), token: TOKEN.into() }
    }

    pub async fn replies<R: Route>(&self, ids: &[&str], body: Value) {
        route::<R>(ids).respond_with(success::<R>(body)).mount(&self.server).await;
    }

    pub async fn delivers(&self, delivery: Value) {
        self.replies::<ReadDelivery>(&[ADA, DELIVERY], delivery).await;
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_openbot-cli"));
        command.args(arguments).env(AUTOMATION_DIR_VARIABLE, self.folder.path()).kill_on_drop(true);
        command
    }

    pub async fn cli(&self, arguments: &[&str]) -> Ran {
        run(self.command(arguments), b"").await
    }
}

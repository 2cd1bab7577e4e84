//! A mock OpenBot host with one agent, one delivery, and the three discovery files.

use std::process::Command;
use std::sync::Arc;

use agentwire_spec::Route;
use agentwire_spec::openbot::routes::{ListAgents, ListPending, ReadDelivery, SendMessage};
use agentwire_spec::openbot::{
    AUTOMATION_DIR_VARIABLE, Agent, Delivery, DeliveryReceipt, DeliveryStatus, Discovery, ErrorReply, MessageReceipt,
    Pending,
};
use http::StatusCode;
use http::header::{AUTHORIZATION, HOST, HeaderName, ORIGIN};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::watch;

use crate::client::played::Played;
use crate::client::scenario::Judged;
use crate::client::stage::{Reply, Request, Stage, body_of, is};
use crate::client::trial::Trial;

pub const ANSWER: &str = "All 42 tests pass.";
const AGENT_ID: &str = "agent-1";
const AGENT_NAME: &str = "Ada";
const DELIVERY_ID: &str = "delivery-1";

/// What a mock host does. By default it accepts the message, and completes it on the second read.
#[derive(Clone)]
pub struct Script {
    /// The reply to the first message, instead of its receipt.
    pub first_send: Option<Reply>,
    /// The status at each read of the delivery. The last one repeats. If the list is empty, the delivery does not
    /// exist.
    pub states: Vec<DeliveryStatus>,
    /// The answer once the delivery has ended.
    pub answer: Option<&'static str>,
    /// Makes each successful reply from its status and body.
    pub reply: fn(StatusCode, Value) -> Reply,
}

impl Default for Script {
    fn default() -> Self {
        Self {
            first_send: None,
            states: vec![DeliveryStatus::Running, DeliveryStatus::Completed],
            answer: Some(ANSWER),
            reply: |status, body| Reply::json(status, &body),
        }
    }
}

impl Script {
    pub fn through(states: &[DeliveryStatus]) -> Self {
        Self { states: states.to_vec(), ..Self::default() }
    }
}

/// What the hosts of one folder have seen.
#[derive(Default)]
pub struct Seen {
    /// The key of the first message.
    pub key: Option<String>,
    pub messages: usize,
    /// Whether a later message had a different key.
    pub other_key: bool,
    pub reads: usize,
    /// Whether a token came in a URL or a body.
    pub stray_token: bool,
}

/// An automation folder, which several mock hosts may use one after another.
pub struct Folder<'a> {
    trial: &'a Trial<'a>,
    pub path: TempDir,
    pub seen: Arc<watch::Sender<Seen>>,
}

impl<'a> Folder<'a> {
    pub fn new(trial: &'a Trial<'a>) -> Judged<Self> {
        Self::named(trial, "automation-")
    }

    pub fn named(trial: &'a Trial<'a>, prefix: &str) -> Judged<Self> {
        Ok(Self { trial, path: tempfile::Builder::new().prefix(prefix).tempdir()?, seen: Arc::default() })
    }

    /// Starts a host on a new port with a new token, and writes its files.
    pub async fn start(&self, script: Script) -> Judged<(Stage, Discovery)> {
        let token = uuid::Uuid::new_v4().simple().to_string();
        self.trial.secrets.add(&token);
        let mut host = Host { script, token: token.clone(), seen: self.seen.clone() };
        let stage = self.trial.stage(move |request| host.reply(request)).await?;
        let files = Discovery { url: stage.url(), token };
        files.publish(self.path.path())?;
        Ok((stage, files))
    }

    pub fn command(&self) -> Command {
        self.trial.command(AUTOMATION_DIR_VARIABLE, self.path.path())
    }

    /// Runs the client on a host that follows `script`.
    pub async fn play(&self, script: Script) -> Judged<Played> {
        let _host = self.start(script).await?;
        self.trial.run(self.command()).await
    }
}

pub fn refusal(status: StatusCode, reason: &str) -> Reply {
    Reply::json(status, &ErrorReply { error: reason.into() })
}

struct Host {
    script: Script,
    token: String,
    seen: Arc<watch::Sender<Seen>>,
}

impl Host {
    fn reply(&mut self, request: &Request) -> Reply {
        let header = |name: HeaderName| request.headers().get(name).and_then(|value| value.to_str().ok());
        let is_stray = format!("{} {}", request.uri(), String::from_utf8_lossy(request.body())).contains(&self.token);
        self.seen.send_modify(|seen| seen.stray_token |= is_stray);
        let credentials = header(AUTHORIZATION).and_then(|value| value.split_once(' '));
        if header(ORIGIN).is_some() || !header(HOST).is_some_and(|host| host.starts_with("127.0.0.1:")) {
            refusal(StatusCode::FORBIDDEN, "A request has no `Origin`, and its `Host` is the one of the `url` file.")
        } else if !credentials
            .is_some_and(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer") && token.trim() == self.token)
        {
            refusal(StatusCode::UNAUTHORIZED, "The token is absent or wrong.")
        } else if is::<ListAgents>(request, &[]) {
            self.success::<ListAgents>(json!([Agent {
                id: AGENT_ID.into(),
                name: AGENT_NAME.into(),
                routines: Vec::new()
            }]))
        } else if is::<ListPending>(request, &[AGENT_ID]) {
            self.success::<ListPending>(json!(Pending::default()))
        } else if is::<SendMessage>(request, &[AGENT_ID]) {
            match body_of::<SendMessage>(request) {
                Ok(message) => self.accept(message.client_message_id.0),
                Err(refused) => refusal(refused.status, &refused.message),
            }
        } else if is::<ReadDelivery>(request, &[AGENT_ID, DELIVERY_ID]) {
            self.read()
        } else {
            refusal(
                StatusCode::NOT_FOUND,
                &format!("This host takes a message for {AGENT_ID} ({AGENT_NAME}), and no other work."),
            )
        }
    }

    fn accept(&mut self, key: String) -> Reply {
        self.seen.send_modify(|seen| {
            seen.messages += 1;
            seen.other_key |= *seen.key.get_or_insert_with(|| key.clone()) != key;
        });
        let (id, recipient_agent_id) = (DELIVERY_ID.into(), AGENT_ID.into());
        let delivery = DeliveryReceipt { id, recipient_agent_id, status: DeliveryStatus::Queued, position: Some(1) };
        let receipt = MessageReceipt { message_id: "message-1".into(), deliveries: vec![delivery] };
        self.script.first_send.take().unwrap_or_else(|| self.success::<SendMessage>(json!(receipt)))
    }

    fn read(&mut self) -> Reply {
        self.seen.send_modify(|seen| seen.reads += 1);
        let status = match self.script.states[..] {
            [] => return refusal(StatusCode::NOT_FOUND, "There is no such delivery."),
            [last] => last,
            _ => self.script.states.remove(0),
        };
        self.success::<ReadDelivery>(json!(Delivery {
            id: DELIVERY_ID.into(),
            status,
            turn_id: (status != DeliveryStatus::Queued).then(|| "turn-1".into()),
            error: (status == DeliveryStatus::Failed).then(|| "The provider is down.".into()),
            answer: self.script.answer.filter(|_| status.has_ended()).map(str::to_owned),
        }))
    }

    fn success<R: Route>(&self, body: Value) -> Reply {
        (self.script.reply)(R::INFO.success, body)
    }
}

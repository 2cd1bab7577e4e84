use std::time::Duration;

use agentwire::spec::control::{Action, ConversationHistory, JournalEntry, Message, ReadyLine};
use agentwire::spec::openbot::routes::{ListPending, ReadDelivery, SendMessage};
use agentwire::spec::openbot::{Delivery, Discovery, Pending};
use agentwire::spec::winclaw::routes::StreamTask;
use agentwire::spec::{Route, script};
use agentwire::{Host, Options, World};
use reqwest::{RequestBuilder, Response};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const ADA: &str = "agent-1";

pub async fn demo() -> (Host, Client, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let (host, client) = start(Options::new(folder.path())).await;
    (host, client, folder)
}

pub async fn start(options: Options) -> (Host, Client) {
    let host = Host::start(options).await.unwrap();
    let client = Client::new(host.ready());
    (host, client)
}

/// A host of Ada and whatever `config` adds, which is read as a file in `folder`.
pub async fn configured(folder: &TempDir, config: &str) -> (Host, Client) {
    let config = format!(
        "{config}\n[[agents]]\nid = '{ADA}'\nlocal_scripts = true\nroutines = [{{ id = 'wake', instruction = 'woken' }}]"
    );
    let world = World::parse(folder.path().join("my.toml").to_str().unwrap(), &config).unwrap();
    start(Options::with_world(folder.path().join("data"), world)).await
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} are not all in: {text}");
}

pub fn line(steps: Value) -> String {
    format!("{}{steps}", script::PREFIX)
}

pub fn forever() -> Value {
    json!({ "sleep": u32::MAX })
}

pub async fn eventually<T>(mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let found = async {
        let mut polls = tokio::time::interval(Duration::from_millis(5));
        loop {
            polls.tick().await;
            if let Some(found) = probe().await {
                return found;
            }
        }
    };
    tokio::time::timeout(Duration::from_secs(120), found).await.expect("the condition came about")
}

#[cfg(feature = "cli")]
pub fn is_running(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).is_ok_and(|stat| !stat.contains(") Z "))
}

#[cfg(feature = "cli")]
pub async fn process_ended(pid: &str) {
    eventually(async || (!is_running(pid)).then_some(())).await;
}

/// Whether any file under `folder` holds `text`.
pub fn is_stored(folder: &std::path::Path, text: &str) -> bool {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().flat_map(|entry| std::fs::read(entry.path()));
    files.into_iter().any(|bytes| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
}

/// All the text of one type of event.
pub fn text_of(events: &[Value], kind: &str) -> String {
    events.iter().filter(|event| event["type"] == kind).filter_map(|event| event["content"].as_str()).collect()
}

/// The reply to an action, or the status of its refusal.
pub async fn act(host: &Host, action: Value) -> Result<Value, u16> {
    host.perform(serde_json::from_value(action).unwrap()).await.map_err(|refusal| refusal.status.as_u16())
}

pub async fn journal(host: &Host) -> Vec<JournalEntry> {
    serde_json::from_value(host.perform(Action::Journal { last: None }).await.unwrap()).unwrap()
}

pub async fn messages(host: &Host, conversation: &str) -> Vec<Message> {
    let history = host.perform(Action::ConversationHistory { conversation: conversation.into() }).await.unwrap();
    serde_json::from_value::<ConversationHistory>(history).unwrap().messages
}

pub fn events(stream: &str) -> Vec<Value> {
    stream
        .lines()
        .filter_map(|line| line.strip_prefix("data: "))
        .map(|data| serde_json::from_str(data).unwrap())
        .collect()
}

/// `None` if the stream ends first.
pub async fn read_until(response: &mut Response, marker: &str) -> Option<()> {
    let mut text = String::new();
    while !text.contains(marker) {
        text += &String::from_utf8_lossy(&response.chunk().await.unwrap()?);
    }
    Some(())
}

pub struct Client {
    pub http: reqwest::Client,
    pub ready: ReadyLine,
}

impl Client {
    pub fn new(ready: ReadyLine) -> Self {
        Self { http: reqwest::Client::builder().no_proxy().build().unwrap(), ready }
    }

    pub fn discovery(&self) -> Discovery {
        Discovery::read(self.ready.automation_dir.as_ref().unwrap()).unwrap()
    }

    pub fn openbot<R: Route>(&self, ids: &[&str]) -> RequestBuilder {
        let Discovery { url, token } = self.discovery();
        self.http.request(R::INFO.method.clone(), url + &R::INFO.path_to(ids)).bearer_auth(token)
    }

    pub fn winclaw<R: Route>(&self) -> RequestBuilder {
        self.http.post(self.ready.winclaw_url.clone().unwrap() + R::INFO.path)
    }

    /// Sends Ada a message, and returns the id of its delivery.
    pub async fn send(&self, text: &str, key: &str) -> String {
        let request = self.openbot::<SendMessage>(&[ADA]).json(&json!({ "text": text, "clientMessageId": key }));
        let receipt: Value = request.send().await.unwrap().json().await.unwrap();
        receipt["deliveries"][0]["id"].as_str().unwrap().into()
    }

    pub async fn ended(&self, id: &str) -> Delivery {
        eventually(async || {
            let delivery: Delivery =
                self.openbot::<ReadDelivery>(&[ADA, id]).send().await.unwrap().json().await.unwrap();
            delivery.status.has_ended().then_some(delivery)
        })
        .await
    }

    /// Sends Ada a message, and waits for its end.
    pub async fn turn(&self, text: &str) -> Delivery {
        self.ended(&self.send(text, &uuid::Uuid::new_v4().to_string()).await).await
    }

    pub async fn pending(&self) -> Pending {
        self.openbot::<ListPending>(&[ADA]).send().await.unwrap().json().await.unwrap()
    }

    /// Waits until Ada needs a person.
    pub async fn needed(&self) -> Pending {
        eventually(async || Some(self.pending().await).filter(|pending| !pending.is_empty())).await
    }

    /// All the events of a task.
    pub async fn whole_task(&self, body: Value) -> Vec<Value> {
        events(&self.winclaw::<StreamTask>().json(&body).send().await.unwrap().text().await.unwrap())
    }

    /// The answer to a task, or else its error.
    pub async fn result(&self, body: Value) -> Result<String, String> {
        let last = self.whole_task(body).await.pop().unwrap();
        last["content"].as_str().map(str::to_owned).ok_or_else(|| last["message"].as_str().unwrap().into())
    }

    /// Starts a task whose request and conversation are both called `id`.
    pub async fn task(&self, id: &str, prompt: &str) -> Response {
        let body = json!({ "prompt": prompt, "request_id": id, "conversation_id": id });
        self.winclaw::<StreamTask>().json(&body).send().await.unwrap()
    }
}

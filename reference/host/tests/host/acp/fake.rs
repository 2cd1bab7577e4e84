//! An ACP agent with the bad habits of real ones. It is this test program, started again, and does what a prompt names.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{self, Command, Stdio};
use std::{env, fs};

use serde_json::{Value, json};

pub const VARIABLE: &str = "FAKE_AGENT";

pub fn command() -> String {
    let program = env::current_exe().unwrap();
    shell_words::join([program.to_str().unwrap(), "--exact", "acp::fake::agent", "--ignored", "--nocapture"])
}

#[derive(Default)]
struct Fake {
    habit: String,
    session: String,
    tools: Value,
    model: String,
    effort: String,
    /// Written at one stroke, so that what follows a response is never late.
    unsent: String,
}

#[test]
#[ignore = "other tests start it"]
fn agent() {
    let Ok(habit) = env::var(VARIABLE) else { return };
    fs::write("pid", process::id().to_string()).unwrap();
    io::stdout().write_all(b"\nstarting \xff\n{\"level\": \"info\", \"id\": 1}\n").unwrap();
    let mut fake = Fake { habit, model: "acme/small".into(), effort: "low".into(), ..Fake::default() };
    loop {
        let request = fake.read();
        if fake.habit == "babble" {
            println!("usage: fake [options]");
        } else if request["id"].is_number() {
            fake.serve(&request);
        }
    }
}

impl Fake {
    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.unsent += &format!("{message}\r\n");
    }

    fn read(&mut self) -> Value {
        io::stdout().write_all(std::mem::take(&mut self.unsent).as_bytes()).unwrap();
        let Some(Ok(line)) = io::stdin().lines().next() else { process::exit(0) };
        serde_json::from_str(&line).unwrap()
    }

    fn ask(&mut self, method: &str, mut params: Value) -> Value {
        params["sessionId"] = json!(self.session);
        self.send(json!({ "id": "mine", "method": method, "params": params }));
        std::iter::repeat_with(|| self.read()).find(|message| message["id"] == "mine").unwrap()["result"].take()
    }

    fn update(&mut self, kind: &str, mut update: Value) {
        update["sessionUpdate"] = kind.into();
        self.send(json!({ "method": "session/update", "params": { "sessionId": self.session, "update": update } }));
    }

    fn say(&mut self, text: impl ToString) {
        self.update("agent_message_chunk", json!({ "content": { "type": "text", "text": text.to_string() } }));
    }

    fn options(&self) -> Value {
        let select = |category: &str, current: &str, values: [&str; 2]| {
            let options = values.map(|value| json!({ "value": value, "name": value }));
            json!({ "id": category, "name": category, "category": category, "type": "select", "currentValue": current, "options": options })
        };
        let model = select("model", &self.model, ["acme/small", "acme/big"]);
        json!({ "sessionId": self.session, "configOptions": [model, select("thought_level", &self.effort, ["low", "high"])] })
    }

    fn serve(&mut self, request: &Value) {
        let (method, params) = (request["method"].as_str().unwrap(), &request["params"]);
        let text = |pointer| params.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        let result = match method {
            "initialize" => Ok(json!({ "protocolVersion": 1, "agentCapabilities": { "loadSession": true } })),
            "session/load" if self.habit == "forget" => Err("no such session"),
            "session/new" | "session/load" => {
                self.session =
                    params["sessionId"].as_str().map_or_else(|| uuid::Uuid::new_v4().to_string(), Into::into);
                self.tools = params["mcpServers"][0].clone();
                self.say("replayed");
                Ok(self.options())
            }
            "session/set_config_option" => {
                *(if params["configId"] == "model" { &mut self.model } else { &mut self.effort }) = text("/value");
                Ok(self.options())
            }
            _ => self.play(&text("/prompt/0/text")).map(|()| json!({ "stopReason": "end_turn" })),
        };
        self.send(match result {
            Ok(result) => json!({ "id": request["id"], "result": result }),
            Err(message) => json!({ "id": request["id"], "error": { "code": -32603, "message": message } }),
        });
        if method == "session/load" || matches!(&*text("/prompt/0/text"), "work" | "linger") {
            self.say(" late");
        }
    }

    fn play(&mut self, prompt: &str) -> Result<(), &'static str> {
        match prompt {
            "session" => self.say(self.session.clone()),
            "settings" => self.say(format!("{} {}", self.model, self.effort)),
            "environment" => self.say(json!(Vec::from_iter(env::vars()))),
            "refuse" => return Err("the model is overloaded"),
            "work" => {
                self.update("agent_thought_chunk", json!({ "content": { "type": "text", "text": "hmm" } }));
                self.say("Looking.");
                self.update("tool_call", json!({ "toolCallId": "1", "title": "read", "rawInput": {} }));
                self.update("plan", json!({ "entries": [] }));
                self.update(
                    "tool_call_update",
                    json!({ "toolCallId": "1", "status": "in_progress", "rawInput": { "path": "a" } }),
                );
                self.update(
                    "tool_call_update",
                    json!({ "toolCallId": "1", "status": "completed", "title": "a", "rawOutput": "A" }),
                );
                self.say("Found");
            }
            "execute" | "edit" | "linger" => {
                let kind = if prompt == "edit" { "edit" } else { "execute" };
                self.update("tool_call", json!({ "toolCallId": "1", "title": "bash", "kind": kind, "rawInput": { "command": "make", "env": "X=1" } }));
                let kinds = ["allow_always", "reject_always", "allow_once", "reject_once"];
                let options = kinds.map(|kind| json!({ "optionId": kind, "name": kind, "kind": kind }));
                let reply = self.ask(
                    "session/request_permission",
                    json!({ "toolCall": { "toolCallId": "1" }, "options": options }),
                );
                self.say(reply["outcome"]["optionId"].as_str().unwrap_or("cancelled"));
            }
            "form" => {
                let build = json!({ "type": "string", "oneOf": [{ "const": "rel", "title": "Release" }] });
                let fields = json!({ "build": build, "jobs": { "type": "integer" }, "clean": { "type": "boolean" } });
                let form = json!({ "mode": "form", "message": "How?", "requestedSchema": { "properties": fields } });
                let reply = self.ask("elicitation/create", form);
                self.say(&reply["content"]);
            }
            "crash" | "hang" => {
                // It holds this process's pipes open, and would outlive it.
                #[allow(clippy::zombie_processes)]
                let job = Command::new(env::current_exe().unwrap())
                    .args(["--exact", "acp::fake::job", "--ignored"])
                    .env(VARIABLE, "job")
                    .spawn();
                fs::write("job", job.unwrap().id().to_string()).unwrap();
                eprintln!("out of luck");
                if prompt == "crash" {
                    process::exit(3);
                }
                self::job();
            }
            call if call.starts_with('{') => self.say(self.use_tool(call)),
            other => self.say(other),
        }
        Ok(())
    }

    fn use_tool(&self, call: &str) -> String {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let mut server = Command::new(text(&self.tools["command"]));
        server.args(self.tools["args"].as_array().unwrap().iter().map(text));
        server
            .envs(self.tools["env"].as_array().unwrap().iter().map(|pair| (text(&pair["name"]), text(&pair["value"]))));
        let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let request = format!(r#"{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {call}}}"#);
        writeln!(server.stdin.take().unwrap(), "{request}").unwrap();
        let reply = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        server.wait().unwrap();
        text(&serde_json::from_str::<Value>(&reply).unwrap()["result"]["content"][0]["text"])
    }
}

#[test]
#[ignore = "the fake agent starts it"]
fn job() {
    while env::var_os(VARIABLE).is_some() {
        std::thread::park();
    }
}

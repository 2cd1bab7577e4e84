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
    mode: String,
    is_signed_in: bool,
    stop_reason: Value,
    /// The replies that it has had to its requests.
    replies: Vec<Value>,
    /// Written at one stroke, so that what follows a response is never late.
    unsent: String,
}

#[test]
#[ignore = "other tests start it"]
fn agent() {
    let Ok(habit) = env::var(VARIABLE) else { return };
    fs::write("pid", process::id().to_string()).unwrap();
    io::stdout().write_all(b"\nstarting \xff\n{\"level\": \"info\", \"id\": 1}\n").unwrap();
    let mode = modes(&habit).first().copied().unwrap_or_default().into();
    let mut fake = Fake { habit, mode, model: "acme/small".into(), effort: "low".into(), ..Fake::default() };
    loop {
        let request = fake.read();
        if fake.habit == "babble" {
            println!("usage: fake [options]");
        } else if request["id"].is_number() && request["method"].is_string() {
            fake.serve(&request);
        }
    }
}

/// A habit such as `modes auto default` lists its modes. It starts in the first.
fn modes(habit: &str) -> Vec<&str> {
    habit.split(' ').skip(1).collect()
}

impl Fake {
    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.unsent += &format!("{message}\r\n");
    }

    fn flush(&mut self) {
        io::stdout().write_all(std::mem::take(&mut self.unsent).as_bytes()).unwrap();
    }

    fn read(&mut self) -> Value {
        self.flush();
        let Some(Ok(line)) = io::stdin().lines().next() else { process::exit(0) };
        let message: Value = serde_json::from_str(&line).unwrap();
        self.replies.extend(message.get("result").cloned());
        message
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
        let (models, modes) = (["acme/small", "acme/big"], modes(&self.habit));
        let list = |key: &str, values: &[&str]| Vec::from_iter(values.iter().map(|it| json!({ key: it, "name": it })));
        let select = |category: &str, current: &str, values: &[&str]| json!({ "id": category, "name": category, "category": category, "type": "select", "currentValue": current, "options": list("value", values) });
        match self.habit.split(' ').next() {
            Some("plain") => json!({ "sessionId": self.session }),
            Some("older") => json!({
                "sessionId": self.session,
                "models": { "currentModelId": self.model, "availableModels": list("modelId", &models) },
                "modes": { "currentModeId": self.mode, "availableModes": list("id", &modes) },
            }),
            _ => json!({ "sessionId": self.session, "configOptions": [
                select("model", &self.model, &models),
                select("thought_level", &self.effort, &["low", "high"]),
                select("mode", &self.mode, &modes),
            ] }),
        }
    }

    fn serve(&mut self, request: &Value) {
        let (method, params) = (request["method"].as_str().unwrap(), &request["params"]);
        let text = |pointer| params.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        let result = match method {
            "initialize" => Ok(json!({
                "protocolVersion": 1,
                "agentInfo": { "name": env::var("FAKE_NAME").unwrap_or_default(), "version": "1" },
                "agentCapabilities": { "loadSession": true },
                "authMethods": [{ "id": "browser", "name": "Browser" }, { "id": "api-key", "name": "Key" }],
            })),
            "authenticate" => {
                self.is_signed_in = params["methodId"] == "api-key";
                Ok(json!({}))
            }
            _ if self.habit == "sign-in" && !self.is_signed_in => Err("Authentication required"),
            "session/load" if self.habit == "forget" => Err("no such session"),
            "session/new" | "session/load" => {
                self.session =
                    params["sessionId"].as_str().map_or_else(|| uuid::Uuid::new_v4().to_string(), Into::into);
                self.tools = params["mcpServers"][0].clone();
                self.say("replayed");
                Ok(self.options())
            }
            "session/set_config_option" | "session/set_model" | "session/set_mode" => {
                let value = text("/value") + &text("/modelId") + &text("/modeId");
                match params["configId"].as_str().unwrap_or(method) {
                    _ if self.habit.starts_with("stubborn") => {}
                    "model" | "session/set_model" => self.model = value,
                    "mode" | "session/set_mode" => self.mode = value,
                    _ => self.effort = value,
                }
                Ok(self.options())
            }
            _ => {
                self.stop_reason = "end_turn".into();
                self.play(&text("/prompt/0/text")).map(|()| json!({ "stopReason": self.stop_reason }))
            }
        };
        self.send(match result {
            Ok(result) => json!({ "id": request["id"], "result": result }),
            Err(message) => {
                let code = if message.starts_with("Auth") { -32000 } else { -32603 };
                json!({ "id": request["id"], "error": { "code": code, "message": message } })
            }
        });
        if text("/prompt/0/text") == "report later" {
            self.flush();
            while fs::metadata("job ended").is_err() {
                std::thread::yield_now();
            }
            self.say("The build passed.");
        }
        if method == "session/load" || matches!(&*text("/prompt/0/text"), "work" | "linger") {
            self.say(" late");
        }
    }

    fn play(&mut self, prompt: &str) -> Result<(), &'static str> {
        match prompt {
            "session" => self.say(self.session.clone()),
            "settings" => self.say(format!("{} {}", self.model, self.effort)),
            "mode" => self.say(self.mode.clone()),
            "pid" => self.say(process::id()),
            "replies" => self.say(json!(self.replies)),
            "flood" => loop {
                let id = "x".repeat(1000);
                println!("{}", json!({ "jsonrpc": "2.0", "id": id, "method": "fs/read_text_file", "params": {} }));
            },
            steps if steps.starts_with('[') => {
                serde_json::from_str::<Vec<Value>>(steps).unwrap().iter().for_each(|step| self.step(step))
            }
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
            "crash" | "hang" | "detach" => {
                // It holds this process's pipes open, and would outlive it.
                let mut job = Command::new(env::current_exe().unwrap());
                job.args(["--exact", "acp::fake::job", "--ignored"]).env(VARIABLE, "job");
                #[cfg(unix)]
                if prompt == "detach" {
                    std::os::unix::process::CommandExt::process_group(&mut job, 0).env_clear().env(VARIABLE, "job");
                }
                #[allow(clippy::zombie_processes)]
                fs::write("job", job.spawn().unwrap().id().to_string()).unwrap();
                eprintln!("out of luck");
                if prompt == "crash" || prompt == "detach" && self.habit == "exits" {
                    process::exit(3);
                }
                self::job();
            }
            call if call.starts_with('{') => self.say(self.use_tool(call)),
            other => self.say(other),
        }
        Ok(())
    }

    /// One step of a prompt that spells out what to do, as `[kind, value]` or `[method, params]`.
    fn step(&mut self, step: &Value) {
        let (value, text) = (step[1].clone(), step[1].as_str().unwrap_or_default());
        match step[0].as_str().unwrap() {
            "say" => self.say(text),
            "stop" => self.stop_reason = value,
            "line" => self.unsent += &format!("{text}\n"),
            "stderr" => eprintln!("{text}"),
            "forever" => loop {
                self.step(&value);
                self.flush();
            },
            "wait" => drop(self.read()),
            "repeat" => {
                let message = self.read();
                self.say(&message["params"]);
            }
            "send" => self.send(value),
            "current_mode_update" => {
                self.mode = text.into();
                self.update("current_mode_update", json!({ "currentModeId": text }));
            }
            method if method.contains('/') => {
                let reply = self.ask(method, value);
                self.say(reply);
            }
            kind => self.update(kind, value),
        }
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

//! Tool calls. ACP reports a call in partial updates. This module merges them, because the APIs need one call event,
//! one result event, and the complete call in an approval.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::engine::{Output, Proposal, ToolCall, ToolResult};

#[derive(Default)]
pub struct Calls {
    calls: HashMap<String, Call>,
    /// How many bytes the calls have grown by since the last [`Self::take_growth`].
    growth: usize,
}

struct Call {
    /// The latest value of each of its fields.
    known: Value,
    /// The tool's name, or else the call's first title. Later titles describe what the call is doing.
    name: String,
    /// Output that has arrived in chunks.
    printed: String,
    is_announced: bool,
    has_ended: bool,
    /// The largest size that this call has had so far.
    bytes: usize,
}

impl Calls {
    /// Applies an update. A call is announced when its arguments are known, or at the latest when it starts to run.
    pub fn update(&mut self, update: &Value, printed: &str) -> Vec<Output> {
        self.growth += printed.len();
        let call = self.merge(update);
        call.printed.push_str(printed);
        // An agent may send `cwd` before the model has produced the real arguments.
        let is_given = |input: &Value| input.as_object().is_none_or(|input| input.keys().any(|key| key != "cwd"));
        let has_arguments = call.known.get("rawInput").is_some_and(is_given);
        let is_due = has_arguments || call.known.get("status").is_some_and(|status| status != "pending");
        [is_due.then(|| call.announce()).flatten(), call.end()].into_iter().flatten().collect()
    }

    /// Applies the update in a permission request, and returns everything known about the call.
    pub fn propose(&mut self, update: &Value) -> (Value, Vec<Output>) {
        let call = self.merge(update);
        (call.known.clone(), Vec::from_iter(call.announce()))
    }

    pub fn take_growth(&mut self) -> usize {
        std::mem::take(&mut self.growth)
    }

    fn merge(&mut self, update: &Value) -> &mut Call {
        let call = self.calls.entry(text(&update["toolCallId"]).into()).or_insert_with(|| Call {
            known: json!({}),
            name: update["name"].as_str().or(update["title"].as_str()).unwrap_or("tool").into(),
            printed: String::new(),
            is_announced: false,
            has_ended: false,
            bytes: 0,
        });
        for (name, value) in update.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            match (&mut call.known[name], value) {
                // Some agents send only part of the input in a permission request, so merge it with the earlier input.
                (Value::Object(known), Value::Object(new)) if name == "rawInput" => known.extend(new.clone()),
                (known, _) => *known = value.clone(),
            }
        }
        let bytes = call.bytes.max(size_of::<Call>() + call.known.to_string().len());
        self.growth += bytes - std::mem::replace(&mut call.bytes, bytes);
        call
    }
}

impl Call {
    fn announce(&mut self) -> Option<Output> {
        (!std::mem::replace(&mut self.is_announced, true)).then(|| {
            let arguments = self.known.get("rawInput").cloned().unwrap_or(json!({}));
            Output::ToolCall(
                ToolCall { id: text(&self.known["toolCallId"]).into(), name: self.name.clone(), arguments }.into(),
            )
        })
    }

    fn end(&mut self) -> Option<Output> {
        let is_error = self.known["status"] == "failed";
        let is_over = is_error || self.known["status"] == "completed";
        (is_over && !std::mem::replace(&mut self.has_ended, true)).then(|| {
            let shown = describe(&self.known["content"].take()) + &std::mem::take(&mut self.printed);
            let output = match self.known["rawOutput"].take() {
                Value::String(raw) if shown.is_empty() => raw,
                raw if shown.is_empty() && !raw.is_null() => raw.to_string(),
                _ => shown,
            };
            let (id, name) = (text(&self.known["toolCallId"]).into(), self.name.clone());
            Output::ToolResult(ToolResult { id, name, output, is_error }.into())
        })
    }
}

/// Whether `update` is about a tool call at all.
pub fn is_call(update: &Value) -> bool {
    update["toolCallId"].is_string()
}

pub fn proposal(call: &Value, workspace: &Path) -> Proposal {
    let (input, kind, title) = (&call["rawInput"], text(&call["kind"]), text(&call["title"]));
    let command = match &input["command"] {
        Value::String(command) => Some(command.clone()),
        Value::Array(words) => Some(shell_words::join(words.iter().filter_map(Value::as_str))),
        _ => (kind == "execute").then(|| title.into()),
    };
    let cwd = ["cwd", "workdir"].iter().find_map(|&key| input[key].as_str());
    let changes_files = matches!(kind, "edit" | "delete" | "move");
    let paths = Vec::from_iter(items(&call["locations"]).filter_map(|location| location["path"].as_str()));
    let (read, write) = if changes_files { (&[][..], &paths[..]) } else { (&paths[..], &[][..]) };
    let network = kind == "fetch";
    let arguments = if input.is_null() { String::new() } else { format!("Input: {input}") };
    let reason = [title.into(), arguments, describe(&call["content"])].into_iter().filter(|part| !part.is_empty());
    Proposal {
        kind: match kind {
            "execute" => "command",
            _ if changes_files => "file-change",
            _ => "permissions",
        }
        .into(),
        command,
        cwd: Some(cwd.map_or_else(|| workspace.into(), |cwd| workspace.join(cwd)).display().to_string()),
        reason: Some(reason.collect::<Vec<_>>().join("\n")),
        grant_root: None,
        // A command can access anything, so the paths that it lists are not reported as its permissions.
        permissions: match kind != "execute" && (network || !paths.is_empty()) {
            true => json!({ "fileSystem": { "read": read, "write": write }, "network": network }),
            false => Value::Null,
        },
    }
}

fn describe(content: &Value) -> String {
    let part = |part: &Value| match text(&part["type"]) {
        "content" => Some(text_of(&part["content"]).unwrap_or_else(|| part.to_string())),
        "diff" => {
            let old = part["oldText"].as_str().map(|old| format!("--- before\n{old}\n")).unwrap_or_default();
            Some(format!("{}\n{old}+++ after\n{}", text(&part["path"]), text(&part["newText"])))
        }
        // This is only the id of a terminal.
        "terminal" => None,
        // A person must not approve a call of which a part is hidden.
        _ => Some(part.to_string()),
    };
    items(content).filter_map(part).collect::<Vec<_>>().join("\n")
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Converts a content block to text, because the APIs carry only text. Returns `None` for an invalid block.
pub fn text_of(block: &Value) -> Option<String> {
    let text = |pointer: &str| block.pointer(pointer)?.as_str().map(str::to_owned);
    match block["type"].as_str()? {
        "text" => text("/text"),
        kind => text("/resource/text").or_else(|| text("/uri")).or_else(|| Some(format!("[{kind}]"))),
    }
}

//! Tool calls. ACP reports a call in partial updates. This module merges them, because the APIs need one call event,
//! one result event, and the complete call in an approval.

use std::collections::HashMap;
use std::path::Path;

use agent_client_protocol_schema::v1::{
    self as acp, ToolCallContent, ToolCallId, ToolCallStatus, ToolCallUpdate, ToolKind,
};
use serde_json::{Value, json};

use crate::engine::{Output, Proposal, ToolCall, ToolResult};

#[derive(Default)]
pub struct Calls {
    calls: HashMap<ToolCallId, Call>,
    /// How many bytes the calls have grown by since the last [`Self::take_growth`].
    growth: usize,
}

struct Call {
    known: acp::ToolCall,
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
    pub fn update(&mut self, update: ToolCallUpdate, printed: &str) -> Vec<Output> {
        self.growth += printed.len();
        let call = self.merge(update);
        call.printed.push_str(printed);
        // An agent may send `cwd` before the model has produced the real arguments.
        let is_given = |input: &Value| input.as_object().is_none_or(|input| input.keys().any(|key| key != "cwd"));
        let has_arguments = call.known.raw_input.as_ref().is_some_and(is_given);
        let is_due = has_arguments || call.known.status != ToolCallStatus::Pending;
        [is_due.then(|| call.announce()).flatten(), call.end()].into_iter().flatten().collect()
    }

    /// Applies the update in a permission request, and returns everything known about the call.
    pub fn propose(&mut self, update: ToolCallUpdate) -> (acp::ToolCall, Vec<Output>) {
        let call = self.merge(update);
        (call.known.clone(), Vec::from_iter(call.announce()))
    }

    pub fn take_growth(&mut self) -> usize {
        std::mem::take(&mut self.growth)
    }

    fn merge(&mut self, mut update: ToolCallUpdate) -> &mut Call {
        let call = self.calls.entry(update.tool_call_id.clone()).or_insert_with(|| Call {
            known: acp::ToolCall::new(update.tool_call_id, ""),
            name: update.fields.name.clone().or(update.fields.title.clone()).unwrap_or_else(|| "tool".into()),
            printed: String::new(),
            is_announced: false,
            has_ended: false,
            bytes: 0,
        });
        // Some agents send only part of the input in a permission request, so merge it with the earlier input.
        if let (Some(Value::Object(known)), Some(Value::Object(new))) =
            (&call.known.raw_input, &update.fields.raw_input)
        {
            update.fields.raw_input = Some(known.clone().into_iter().chain(new.clone()).collect());
        }
        call.known.update(update.fields);
        let bytes = call.bytes.max(size_of::<Call>() + json!(call.known).to_string().len());
        self.growth += bytes - std::mem::replace(&mut call.bytes, bytes);
        call
    }
}

impl Call {
    fn announce(&mut self) -> Option<Output> {
        (!std::mem::replace(&mut self.is_announced, true)).then(|| {
            let arguments = self.known.raw_input.clone().unwrap_or(json!({}));
            Output::ToolCall(
                ToolCall { id: self.known.tool_call_id.to_string(), name: self.name.clone(), arguments }.into(),
            )
        })
    }

    fn end(&mut self) -> Option<Output> {
        let is_error = self.known.status == ToolCallStatus::Failed;
        let is_over = is_error || self.known.status == ToolCallStatus::Completed;
        (is_over && !std::mem::replace(&mut self.has_ended, true)).then(|| {
            let text = describe(std::mem::take(&mut self.known.content)) + &std::mem::take(&mut self.printed);
            let output = match (text, self.known.raw_output.take()) {
                (text, Some(Value::String(raw))) if text.is_empty() => raw,
                (text, Some(raw)) if text.is_empty() => raw.to_string(),
                (text, _) => text,
            };
            let (id, name) = (self.known.tool_call_id.to_string(), self.name.clone());
            Output::ToolResult(ToolResult { id, name, output, is_error }.into())
        })
    }
}

pub fn proposal(call: acp::ToolCall, workspace: &Path) -> Proposal {
    let input = call.raw_input.unwrap_or_default();
    let command = match &input["command"] {
        Value::String(command) => Some(command.clone()),
        Value::Array(words) => Some(shell_words::join(words.iter().filter_map(Value::as_str))),
        _ => (call.kind == ToolKind::Execute).then(|| call.title.clone()),
    };
    let cwd = ["cwd", "workdir"].iter().find_map(|&key| input[key].as_str());
    let changes_files = matches!(call.kind, ToolKind::Edit | ToolKind::Delete | ToolKind::Move);
    let paths: Vec<_> = call.locations.iter().map(|location| location.path.display().to_string()).collect();
    let (read, write) = if changes_files { (&[][..], &paths[..]) } else { (&paths[..], &[][..]) };
    let network = call.kind == ToolKind::Fetch;
    let arguments = if input.is_null() { String::new() } else { format!("Input: {input}") };
    let reason = [call.title, arguments, describe(call.content)].into_iter().filter(|part| !part.is_empty());
    Proposal {
        kind: match call.kind {
            ToolKind::Execute => "command",
            _ if changes_files => "file-change",
            _ => "permissions",
        }
        .into(),
        command,
        cwd: Some(cwd.map_or_else(|| workspace.into(), |cwd| workspace.join(cwd)).display().to_string()),
        reason: Some(reason.collect::<Vec<_>>().join("\n")),
        grant_root: None,
        // A command can access anything, so the paths that it lists are not reported as its permissions.
        permissions: match call.kind != ToolKind::Execute && (network || !paths.is_empty()) {
            true => json!({ "fileSystem": { "read": read, "write": write }, "network": network }),
            false => Value::Null,
        },
    }
}

fn describe(content: Vec<ToolCallContent>) -> String {
    let part = |part| match part {
        ToolCallContent::Content(part) => text_of(&json!(part.content)),
        ToolCallContent::Diff(diff) => {
            let old = diff.old_text.map(|old| format!("--- before\n{old}\n")).unwrap_or_default();
            Some(format!("{}\n{old}+++ after\n{}", diff.path.display(), diff.new_text))
        }
        _ => None,
    };
    content.into_iter().filter_map(part).collect::<Vec<_>>().join("\n")
}

/// Converts a content block to text, because the APIs carry only text. Returns `None` for an invalid block.
pub fn text_of(block: &Value) -> Option<String> {
    let text = |pointer: &str| block.pointer(pointer)?.as_str().map(str::to_owned);
    match block["type"].as_str()? {
        "text" => text("/text"),
        kind => text("/resource/text").or_else(|| text("/uri")).or_else(|| Some(format!("[{kind}]"))),
    }
}

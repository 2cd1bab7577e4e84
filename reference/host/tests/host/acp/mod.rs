mod bounds;
mod endings;
mod failures;
mod fake;
mod modes;
mod secrets;
mod turns;

use agentwire::Host;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

/// Ada and `pc_manager` on the fake agent, which works in `folder`.
async fn faked(folder: &TempDir, habit: &str, more: &str) -> (Host, Client) {
    let (command, variable) = (json!(fake::command()), fake::VARIABLE);
    let engine = format!("[engines.acp.fake]\ncommand = {command}\nworkspace = '.'\nenv.{variable} = '{habit}'");
    configured(folder, &format!("engine = 'fake'\n{engine}\n{more}")).await
}

/// The parameters of a request for permission for `call`.
fn permission(call: Value) -> Value {
    let options = ["allow_once", "reject_once"].map(|kind| json!({ "optionId": kind, "name": kind, "kind": kind }));
    json!({ "sessionId": "any", "toolCall": call, "options": options })
}

/// Waits for the end of the process whose id is in `file`.
async fn gone(folder: &TempDir, file: &str) {
    process_ended(&std::fs::read_to_string(folder.path().join(file)).unwrap()).await;
}

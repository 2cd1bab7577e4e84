mod failures;
mod fake;
mod turns;

use agentwire::Host;
use tempfile::TempDir;

use crate::support::*;

/// Ada and `pc_manager` on the fake agent, which works in `folder`.
async fn faked(folder: &TempDir, habit: &str, more: &str) -> (Host, Client) {
    let (command, variable) = (serde_json::json!(fake::command()), fake::VARIABLE);
    let engine = format!("[engines.acp.fake]\ncommand = {command}\nworkspace = '.'\nenv.{variable} = '{habit}'");
    configured(folder, &format!("engine = 'fake'\n{engine}\n{more}")).await
}

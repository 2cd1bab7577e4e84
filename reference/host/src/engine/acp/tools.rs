//! The tools with which an agent waits for an event.

use agentwire_spec::Route;
use agentwire_spec::limits::{OPEN_WAITS, WAIT_NOTE_CHARS};
use agentwire_spec::openbot::routes::RunRoutine;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::engine::{Context, HostFiles};
use crate::platform::Shell;

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Tool {
    AwaitEvent { note: String, routine_id: Option<String> },
    ListWaits { agent_id: Option<String> },
    CloseWait { wait_id: String, agent_id: Option<String> },
    ListAgents {},
}

/// Whether one of the tools has this name.
pub fn has(name: &str) -> bool {
    list().as_array().into_iter().flatten().any(|tool| tool["name"] == name)
}

pub fn list() -> Value {
    let text = |description: &str| json!({ "type": "string", "description": description });
    let tool = |name: &str, description: &str, properties: Value, required: &[&str]| {
        let schema = json!({ "type": "object", "properties": properties, "required": required });
        // Without these hints, some agents ask for permission before each call.
        let hints =
            json!({ "readOnlyHint": name.starts_with("list"), "destructiveHint": false, "openWorldHint": false });
        json!({ "name": name, "description": description, "inputSchema": schema, "annotations": hints })
    };
    let other = text("Another agent's id. Leave it out for your own waits.");
    json!([
        tool(
            "await_event",
            &format!(
                "Opens a wait, so that you can end your turn now and be woken later. Use it for a long job, or when \
                 asked to wake up or report back once something ends. It returns a waitId and a shell command that \
                 wakes you. Start the job in the background, followed by that command; give the user the waitId; and \
                 end your turn. Once woken and done, call close_wait. At most {OPEN_WAITS} waits can be open."
            ),
            json!({
                "note": text(&format!("What you will need to know when woken, in up to {WAIT_NOTE_CHARS} characters.")),
                "routineId": text("The one routine of yours that may wake it. Leave it out for any."),
            }),
            &["note"],
        ),
        tool("list_waits", "Lists open waits with their ids.", json!({ "agentId": other }), &[]),
        tool("close_wait", "Closes a wait.", json!({ "waitId": text("Its id."), "agentId": other }), &["waitId"]),
        tool("list_agents", "Lists this host's agents, their routines and their open waits.", json!({}), &[]),
    ])
}

/// Calls a tool. The text of an error is shown to the model.
pub async fn call(params: &Value, me: &str, context: &Context, files: &HostFiles) -> Result<Value, String> {
    let arguments = Some(&params["arguments"]).filter(|arguments| !arguments.is_null());
    let tool = json!({ "name": params["name"], "arguments": arguments.unwrap_or(&json!({})) });
    // Models often send an empty string instead of omitting an argument.
    let given = |id: Option<String>| id.filter(|id| !id.is_empty());
    let whose = |agent| given(agent).unwrap_or_else(|| me.into());
    let result = match Tool::deserialize(tool).map_err(|error| error.to_string())? {
        Tool::AwaitEvent { note, routine_id } => {
            let routine = given(routine_id);
            context.open_wait(note, routine.clone()).await.map(|wait| opened(&wait, routine, me, context, files))
        }
        Tool::ListWaits { agent_id } => context.waits(&whose(agent_id)).await.map(|waits| json!(waits)),
        Tool::CloseWait { wait_id, agent_id } => {
            context.close_wait(&whose(agent_id), wait_id).await.map(|()| json!({ "closed": true }))
        }
        Tool::ListAgents {} => context.agents().await.map(|agents| json!(agents)),
    };
    result.map_err(|refusal| refusal.message)
}

fn opened(wait: &str, routine: Option<String>, me: &str, context: &Context, files: &HostFiles) -> Value {
    let world = &context.core.world;
    let agent = context.core.state().drivable_agent(world, me).ok();
    let routine = agent.and_then(|agent| routine.or_else(|| Some(world.agents[agent].routines.first()?.id.clone())));
    let Some(routine) = routine else {
        let warning = "Nothing can wake you until you have a routine and Local scripts is on. Tell the user so.";
        return json!({ "waitId": wait, "warning": warning });
    };
    let body = json!({ "waitId": wait, "payload": "The job has ended." }).to_string();
    let path = RunRoutine::INFO.path_to(&[me, &routine]);
    let command = Shell::NATIVE.openbot_post(&files.automation_dir, &path, &body);
    let hint = "You may change the payload. Do not read the files. The command needs the network, to reach 127.0.0.1: \
                if your commands run in a sandbox, ask for permission to run the job and this command outside it.";
    json!({ "waitId": wait, "wakeCommand": command, "hint": hint })
}

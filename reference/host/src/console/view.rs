//! The data that the page shows. The page polls several times a second, so data that it already has is left out.

use std::sync::Arc;

use agentwire_spec::openbot::routes::RunRoutine;
use agentwire_spec::{Refusal, Route};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::control::Controls;
use crate::platform::Shell;
use crate::store::Thread;

/// Longer texts are truncated, because a browser is slow to lay them out. `ctl` shows the full text.
const TEXT_BYTES: usize = 32 << 10;

const SAMPLE_RUN: &str = r#"{"payload":"The job has ended."}"#;

#[derive(Deserialize)]
pub struct Query {
    subject: Option<Subject>,
    most: Lengths,
    /// The version of the history that the page already has.
    epoch: Option<u64>,
    /// The version of the journal that the page already has.
    revision: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Subject {
    Agent(String),
    Conversation(String),
}

#[derive(Deserialize)]
struct Lengths {
    turns: u16,
    conversations: u16,
    entries: u16,
}

pub async fn view(controls: Arc<Controls>, Query { subject, most, epoch, revision }: Query) -> Result<Value, Refusal> {
    let (core, journal) = (&controls.core, &controls.interceptor.journal);
    let thread = subject.map(|subject| match subject {
        Subject::Agent(id) => Thread::of_agent(&id),
        Subject::Conversation(id) => Thread::of_conversation(&id),
    });
    // Read each version number before its data, so that a change in between is sent twice instead of being lost.
    let (new_epoch, new_revision) = (core.epoch(), journal.revision());
    let state = core.state();
    let progress =
        Vec::from_iter(thread.iter().flat_map(|thread| state.live_turns(thread)).filter_map(|(seq, turn_id)| {
            let feed = core.live.feed(turn_id)?;
            Some(json!({ "seq": seq, "answer": feed.excerpt(TEXT_BYTES), "activity": feed.activity() }))
        }));
    let routines = thread.as_ref().and_then(Thread::agent).map(|agent| routines(&controls, agent)).unwrap_or_default();
    let mut view = json!({ "agents": state.statuses(&core.world), "routines": routines, "progress": progress });
    if revision != Some(new_revision) {
        view["journal"] = json!({ "revision": new_revision, "entries": journal.latest(most.entries.into()) });
    }
    if epoch != Some(new_epoch) {
        let history = core.read(move |store| {
            let turns = thread.map(|thread| store.transcript(&thread, most.turns, TEXT_BYTES)).transpose()?;
            let conversations = store.conversation_titles(most.conversations)?;
            Ok(json!({ "epoch": new_epoch, "conversations": conversations, "turns": turns.unwrap_or_default() }))
        });
        view["history"] = history.await?;
    }
    Ok(view)
}

fn routines(controls: &Controls, agent: &str) -> Vec<Value> {
    let world = &controls.core.world;
    let routines = world.agent_index(agent).into_iter().flat_map(|index| &world.agents[index].routines);
    let described = routines.map(|routine| {
        let path = RunRoutine::INFO.path_to(&[agent, &routine.id]);
        let command = |shell: Shell| shell.openbot_post(controls.endpoint.folder(), &path, SAMPLE_RUN);
        let commands = json!({ "curl": command(Shell::Posix), "powershell": command(Shell::PowerShell) });
        json!({ "id": routine.id, "name": routine.name, "active": routine.active, "commands": commands })
    });
    described.collect()
}

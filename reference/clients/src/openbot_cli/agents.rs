//! Finding an agent, and the commands that change one.

use agentwire_spec::openbot::routes::{ChangeSettings, ClearContext, ListAgents};
use agentwire_spec::openbot::{AccountId, Agent, AgentList, Effort, SettingsRequest};
use agentwire_spec::{NonBlank, Patch};
use serde_json::Value;

use super::outcome::{Exit, Failure, Outcome};
use crate::terminal::visible;
use crate::{OpenBot, Reply};

/// The agent that a command names, and its host.
pub struct Chosen {
    pub host: OpenBot,
    pub agent: Agent,
    /// The agent as the host listed it.
    entry: Value,
}

impl Chosen {
    pub async fn find(wanted: &str) -> Result<Self, Failure> {
        let host = OpenBot::from_env()?;
        let Reply { value: AgentList(mut agents), mut json } = agents_of(&host).await?;
        let names: Vec<_> = agents.iter().map(|agent| (&*agent.id, &*agent.name)).collect();
        let index = pick(wanted, "agent with Local scripts on", &names, Exit::Unavailable)?;
        Ok(Self { host, agent: agents.swap_remove(index), entry: json[index].take() })
    }

    /// An outcome that concerns this agent.
    pub fn outcome(&self, text: impl Into<String>) -> Outcome {
        Outcome::new(text).with("agent", self.entry.clone())
    }

    /// Its name, safe to print.
    pub fn name(&self) -> String {
        visible(&self.agent.name)
    }
}

async fn agents_of(host: &OpenBot) -> Result<Reply<AgentList>, Failure> {
    match host.call::<ListAgents>(&[], &()).await? {
        agents if agents.0.is_empty() => Err(Failure::new(Exit::Unavailable, "no agent has Local scripts on")),
        agents => Ok(agents),
    }
}

/// The index of the `(id, name)` that `wanted` means: an exact id, else an id in another case, else a name.
pub fn pick(wanted: &str, kind: &str, among: &[(&str, &str)], if_none: Exit) -> Result<usize, Failure> {
    let folded = wanted.to_lowercase();
    let rank = |(id, name): (&str, &str)| {
        [id == wanted, id.to_lowercase() == folded, name.to_lowercase() == folded].iter().position(|&fits| fits)
    };
    let Some(best) = among.iter().copied().filter_map(rank).min() else {
        let message = format!("no {kind} has the id or name \"{wanted}\"; `list --json` shows what there is");
        return Err(Failure::new(if_none, message));
    };
    match &(0..among.len()).filter(|&index| rank(among[index]) == Some(best)).collect::<Vec<_>>()[..] {
        [index] => Ok(*index),
        indexes => {
            let ids = indexes.iter().map(|&index| among[index].0).collect::<Vec<_>>().join(", ");
            Err(Failure::new(Exit::Usage, format!("\"{wanted}\" fits more than one {kind}; use one of the ids {ids}")))
        }
    }
}

pub async fn list() -> Result<Outcome, Failure> {
    let agents = agents_of(&OpenBot::from_env()?).await?;
    let lines: String =
        agents.0.iter().map(|agent| format!("{}\t{}\n", visible(&agent.id), visible(&agent.name))).collect();
    Ok(Outcome::new(lines).with("agents", agents.json))
}

pub async fn set_model(
    agent: &str,
    model: String,
    provider: Option<String>,
    reasoning_effort: Option<Effort>,
) -> Result<Outcome, Failure> {
    let (model, provider) = (Some(NonBlank(model)), provider.map(NonBlank));
    change(agent, SettingsRequest { provider, model, reasoning_effort, ..SettingsRequest::default() }).await
}

pub async fn set_account(agent: &str, account_id: String) -> Result<Outcome, Failure> {
    let provider_account_id = Patch::Value(AccountId(account_id));
    change(agent, SettingsRequest { provider_account_id, ..SettingsRequest::default() }).await
}

async fn change(agent: &str, request: SettingsRequest) -> Result<Outcome, Failure> {
    let chosen = Chosen::find(agent).await?;
    let now = chosen.host.call::<ChangeSettings>(&[&chosen.agent.id], &request).await?;
    let account = now.provider_account_id.as_deref().unwrap_or(AccountId::DEFAULT);
    let text = format!(
        "{} uses {} of {}, effort {}, account {account}.",
        now.name, now.model, now.provider, now.reasoning_effort
    );
    Ok(Outcome::new(visible(&text)).with("agent", now.json))
}

pub async fn new_chat(agent: &str) -> Result<Outcome, Failure> {
    let chosen = Chosen::find(agent).await?;
    chosen.host.call::<ClearContext>(&[&chosen.agent.id], &()).await?;
    Ok(chosen.outcome(format!("{} has started a new chat.", chosen.name())).with("cleared", true))
}

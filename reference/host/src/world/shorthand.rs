//! Adds real engines to a world from command-line flags, without a config file.

use std::path::{Path, PathBuf};

use super::catalogue::Provider;
use super::engines::{AcpConfig, ChatConfig, ChatUrl, CommandLine, Declared};
use super::{Knowledge, World, folder};
use crate::turn::Settings;

const ACP: &str = "acp";
const CHAT: &str = "chat";

/// The engine flags of `agentwire serve`. Paths are relative to the current folder.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[cfg_attr(feature = "cli", command(group = clap::ArgGroup::new("engine").multiple(true)))]
pub struct Shorthand {
    /// An ACP agent that performs the turns of the agents and pc_manager, such as "opencode acp"
    #[cfg_attr(feature = "cli", arg(long, value_name = "COMMAND", group = "engine"))]
    pub acp: Option<CommandLine>,
    /// The ACP agent's working folder [default: an empty one for each agent]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR", requires = "acp"))]
    pub workspace: Option<PathBuf>,
    /// An OpenAI-compatible endpoint that answers rag tasks and, without --acp, everything else. Its key is read from
    /// OPENAI_API_KEY
    #[cfg_attr(feature = "cli", arg(long, value_name = "URL", group = "engine"))]
    pub chat_url: Option<ChatUrl>,
    /// A model of the endpoint or, without --chat-url, of the ACP agent. The first is the default
    #[cfg_attr(feature = "cli", arg(long = "model", value_name = "NAME", requires = "engine"))]
    pub models: Vec<String>,
    /// A folder of documents for rag, with its config_id. The first is the default
    #[cfg_attr(feature = "cli", arg(long, value_name = "ID=DIR", value_parser = pair))]
    pub knowledge: Vec<(String, PathBuf)>,
}

#[cfg(feature = "cli")]
fn pair(text: &str) -> Result<(String, PathBuf), &'static str> {
    let pair = text.split_once('=').filter(|(id, folder)| !id.trim().is_empty() && !folder.is_empty());
    pair.map(|(id, folder)| (id.into(), folder.into())).ok_or("write it like handbook=./docs")
}

impl World {
    /// Returns this world with the engines of `shorthand` as the defaults. Entries that name their own engine keep it.
    pub fn with(mut self, shorthand: Shorthand) -> Result<Self, String> {
        let Shorthand { acp, workspace, chat_url, mut models, knowledge } = shorthand;
        let here = || std::path::absolute(Path::new(".")).map_err(|error| format!("no current folder: {error}"));
        for (id, path) in knowledge.into_iter().rev() {
            let engine = self.knowledge.extract_if(.., |known| known.id == id).last().and_then(|known| known.engine);
            self.knowledge.insert(0, Knowledge { id, engine, folder: Some(folder(&here()?, &path)?) });
        }
        if let Some(url) = chat_url {
            let config = ChatConfig { model: models.first().cloned(), ..ChatConfig::new(url) };
            self.set_default_engine(CHAT, Declared::Chat(config), &std::mem::take(&mut models));
            self.knowledge.iter_mut().for_each(|knowledge| _ = knowledge.engine.get_or_insert(CHAT.into()));
        }
        if let Some(mut command) = acp {
            command.resolve_paths(&here()?);
            let workspace = workspace.map(|path| folder(&here()?, &path)).transpose()?;
            self.set_default_engine(ACP, Declared::Acp(AcpConfig::new(command, workspace)), &models);
        }
        Ok(self)
    }

    /// Makes an engine the default. Also adds a provider for it, unless the config has providers and `models` is empty.
    fn set_default_engine(&mut self, name: &str, engine: Declared, models: &[String]) {
        self.engines.insert(name.into(), engine);
        self.engine = name.into();
        if self.has_own_providers && models.is_empty() {
            return;
        }
        let before = self.catalogue.default_settings();
        self.catalogue.providers.retain(|provider| provider.id != name);
        self.catalogue.providers.insert(0, Provider::of_engine(name, models));
        let after = self.catalogue.default_settings();
        for settings in self.agents.iter_mut().map(|agent| &mut agent.settings) {
            if settings.provider == name || (&settings.provider, &settings.model) == (&before.provider, &before.model) {
                *settings = Settings { effort: settings.effort, ..after.clone() };
            }
        }
    }
}

//! Validates a config and turns it into a [`World`].

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use agentwire_spec::limits::HOURLY_REQUESTS;
use agentwire_spec::openbot::{AccountId, Effort, SettingsRequest};
use agentwire_spec::{NonBlank, Patch};
use regex::RegexBuilder;
use toml::Spanned;

use super::catalogue::{Account, Model, Provider};
use super::entries::*;
use super::source::Source;
use super::{Agent, Catalogue, ConfigError, Declared, Knowledge, Reply, Routine, World};
use crate::turn::{SCRIPTED, Settings};

const MAX_AGENTS: usize = 10_000;

/// Memory limits: for all agents after `count` is expanded, and for all compiled patterns.
const AGENT_BYTES: usize = 64 << 20;
const PATTERN_BYTES: usize = 32 << 20;

pub fn read(source: &Source<'_>) -> Result<World, ConfigError> {
    let config: Config = source.parse()?;
    let mut reader = Reader { source, named_engines: Vec::new() };
    let engines = reader.engines(config.engines)?;
    let engine = reader.engine(config.engine).unwrap_or_else(|| SCRIPTED.into());
    let has_own_providers = !config.providers.is_empty();
    let catalogue = match has_own_providers {
        true => reader.catalogue(config.providers)?,
        false if engines.contains_key(&engine) => Catalogue { providers: vec![Provider::of_engine(&engine, &[])] },
        false => World::demo().catalogue,
    };
    let agents = reader.agents(&config.agents, &catalogue)?;
    let pattern_bytes = PATTERN_BYTES / config.replies.len().max(1);
    source.check_ids("knowledge base", config.knowledge.iter().map(|entry| entry.id.clone()))?;
    Ok(World {
        knowledge: config
            .knowledge
            .into_iter()
            .map(|entry| reader.knowledge(entry, &engines))
            .collect::<Result<_, _>>()?,
        hourly_limit: config.hourly_limit.map_or(HOURLY_REQUESTS, NonZeroUsize::get),
        agent_by_id: agents.iter().map(|agent| agent.id.clone()).zip(0..).collect(),
        agents,
        catalogue,
        has_own_providers,
        replies: config
            .replies
            .into_iter()
            .map(|entry| reader.reply(entry, pattern_bytes))
            .collect::<Result<_, _>>()?,
        engine,
        engines,
        winclaw_admits: config.winclaw_admits.map(|word| word.0),
        pc_manager_engine: reader.engine(config.pc_manager_engine),
        named_engines: reader.named_engines,
    })
}

struct Reader<'a> {
    source: &'a Source<'a>,
    named_engines: Vec<(String, ConfigError)>,
}

impl Reader<'_> {
    fn engine(&mut self, name: Option<Text>) -> Option<String> {
        let name = name?;
        let error = self.source.error(name.span(), format!("there is no engine `{name}`"));
        self.named_engines.push((name.get_ref().clone(), error));
        Some(name.into_inner())
    }

    fn engines(
        &self,
        EngineEntries { mut acp, chat }: EngineEntries,
    ) -> Result<BTreeMap<String, Declared>, ConfigError> {
        let built_in = Spanned::new(0..0, SCRIPTED.to_owned());
        self.source.check_ids("engine", [&built_in].into_iter().chain(acp.keys()).chain(chat.keys()).cloned())?;
        for (name, config) in &mut acp {
            config.command.resolve_paths(&self.source.base());
            let workspace = config.workspace.take().map(|path| Spanned::new(name.span(), path));
            config.workspace = self.source.folder(workspace.as_ref())?;
        }
        let acp = acp.into_iter().map(|(name, config)| (name.into_inner(), Declared::Acp(config)));
        Ok(acp.chain(chat.into_iter().map(|(name, config)| (name.into_inner(), Declared::Chat(config)))).collect())
    }

    fn knowledge(
        &mut self,
        entry: KnowledgeEntry,
        engines: &BTreeMap<String, Declared>,
    ) -> Result<Knowledge, ConfigError> {
        if let Some(name) = &entry.engine
            && matches!(engines.get(name.get_ref()), Some(Declared::Acp(_)))
        {
            return Err(self.source.error(name.span(), "a knowledge base takes a chat engine, not an ACP agent"));
        }
        let folder = self.source.folder(entry.folder.as_ref())?;
        Ok(Knowledge { id: entry.id.into_inner(), engine: self.engine(entry.engine), folder })
    }

    fn catalogue(&mut self, entries: Vec<ProviderEntry>) -> Result<Catalogue, ConfigError> {
        self.source.check_ids("provider", entries.iter().map(|entry| entry.id.clone()))?;
        Ok(Catalogue { providers: entries.into_iter().map(|entry| self.provider(entry)).collect::<Result<_, _>>()? })
    }

    fn provider(&mut self, entry: ProviderEntry) -> Result<Provider, ConfigError> {
        if entry.models.is_empty() {
            return Err(self.source.error(entry.id.span(), "a provider needs at least one model"));
        }
        self.source.check_ids("model", entry.models.iter().map(|model| model.id.clone()))?;
        self.source.check_ids("account", entry.accounts.iter().map(|account| account.id.clone()))?;
        Ok(Provider {
            id: entry.id.into_inner(),
            engine: self.engine(entry.engine),
            models: entry.models.into_iter().map(|model| self.model(model)).collect::<Result<_, _>>()?,
            accounts: entry.accounts.into_iter().map(|account| self.account(account)).collect::<Result<_, _>>()?,
        })
    }

    fn model(&mut self, entry: ModelEntry) -> Result<Model, ConfigError> {
        let efforts =
            entry.efforts.map_or_else(|| Effort::ALL.to_vec(), |words| words.iter().map(|word| word.0).collect());
        let usual = efforts.iter().find(|&&effort| effort == Effort::Medium).or(efforts.first()).copied();
        let Some(default_effort) =
            entry.default_effort.map(|word| word.0).or(usual).filter(|effort| efforts.contains(effort))
        else {
            return Err(self.source.error(entry.id.span(), "a model's `efforts` must hold its default effort"));
        };
        Ok(Model { id: entry.id.into_inner(), engine: self.engine(entry.engine), efforts, default_effort })
    }

    fn account(&mut self, entry: AccountEntry) -> Result<Account, ConfigError> {
        let is_hex =
            |digits: &str| digits.len() == 16 && digits.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
        if !entry.id.get_ref().strip_prefix('a').is_some_and(is_hex) {
            return Err(self.source.error(entry.id.span(), "an account id is `a` and 16 lower-case hex digits"));
        }
        Ok(Account { id: entry.id.into_inner(), engine: self.engine(entry.engine) })
    }

    fn agents(&self, entries: &[AgentEntry], catalogue: &Catalogue) -> Result<Vec<Agent>, ConfigError> {
        let (mut agents, mut ids, mut bytes) = (Vec::new(), Vec::new(), 0);
        for entry in entries {
            let count = entry.count.map_or(1, NonZeroUsize::get);
            if count > MAX_AGENTS - agents.len() {
                return Err(self.source.error(entry.id.span(), format!("a world has at most {MAX_AGENTS} agents")));
            }
            self.source.check_ids("routine", entry.routines.iter().map(|routine| routine.id.clone()))?;
            let settings = self.settings(entry, catalogue)?;
            let workspace = self.source.folder(entry.workspace.as_ref())?;
            for number in 1..=count {
                let agent = entry.numbered(number, settings.clone(), workspace.clone());
                ids.push(Spanned::new(entry.id.span(), agent.id.clone()));
                bytes += weight(&agent);
                if bytes > AGENT_BYTES {
                    let cause = format!("the agents of a world take at most {AGENT_BYTES} bytes");
                    return Err(self.source.error(entry.id.span(), cause));
                }
                agents.push(agent);
            }
        }
        self.source.check_ids("agent", ids)?;
        Ok(agents)
    }

    /// Applies one key at a time, so that an error points at the key that caused it.
    fn settings(&self, entry: &AgentEntry, catalogue: &Catalogue) -> Result<Settings, ConfigError> {
        let mut request = SettingsRequest::default();
        let mut settings = catalogue.default_settings();
        let mut check = |request: &SettingsRequest, span| {
            let changed = catalogue.change(&catalogue.default_settings(), request);
            changed.map(|changed| settings = changed).map_err(|refusal| self.source.error(span, refusal.message))
        };
        if let Some(provider) = &entry.provider {
            request.provider = Some(NonBlank(provider.get_ref().clone()));
            check(&request, provider.span())?;
        }
        if let Some(model) = &entry.model {
            request.model = Some(NonBlank(model.get_ref().clone()));
            check(&request, model.span())?;
        }
        if let Some(effort) = &entry.effort {
            request.reasoning_effort = Some(effort.get_ref().0);
            check(&request, effort.span())?;
        }
        if let Some(account) = &entry.account {
            request.provider_account_id = Patch::Value(AccountId(account.get_ref().clone()));
            check(&request, account.span())?;
        }
        Ok(match entry.effort {
            Some(_) => settings,
            None => Settings { effort: catalogue.model_of(&settings).default_effort, ..settings },
        })
    }

    fn reply(&self, entry: ReplyEntry, pattern_bytes: usize) -> Result<Reply, ConfigError> {
        let when = RegexBuilder::new(entry.when.get_ref()).size_limit(pattern_bytes).build();
        let when = when.map_err(|error| self.source.error(entry.when.span(), error.to_string()))?;
        Ok(Reply { when, steps: entry.steps })
    }
}

fn weight(agent: &Agent) -> usize {
    let routine =
        |routine: &Routine| size_of::<Routine>() + routine.id.len() + routine.name.len() + routine.instruction.len();
    agent.id.len() + agent.name.len() + agent.routines.iter().map(routine).sum::<usize>()
}

//! An agent's settings. A change overrides the config until someone edits that setting in the config.

use std::collections::HashMap;
use std::sync::Arc;

use agentwire_spec::openbot::{AccountId, AgentSettings, SettingsRequest};
use agentwire_spec::requirements::openbot::settings::BUSY;
use agentwire_spec::{NonBlank, Patch};

use super::{Result, Rules, conflict};
use crate::store::Override;
use crate::turn::Settings;

#[derive(Clone, Copy)]
enum Setting {
    LocalScripts,
    Hidden,
    /// The model together with its provider, because neither is meaningful alone.
    Model,
    Effort,
    Account,
}

impl Setting {
    /// The model comes before the effort and the account, because their valid values depend on it.
    const ALL: [Setting; 5] = [Self::LocalScripts, Self::Hidden, Self::Model, Self::Effort, Self::Account];

    fn name(self) -> &'static str {
        ["local_scripts", "hidden", "model", "effort", "account"][self as usize]
    }

    fn value(self, local_scripts: bool, hidden: bool, settings: &Settings) -> String {
        match self {
            Setting::LocalScripts => local_scripts.to_string(),
            Setting::Hidden => hidden.to_string(),
            Setting::Model => format!("{}\n{}", settings.provider, settings.model),
            Setting::Effort => settings.effort.to_string(),
            Setting::Account => settings.account.as_deref().unwrap_or(AccountId::DEFAULT).to_owned(),
        }
    }
}

impl Rules<'_> {
    pub fn change_settings(&mut self, agent: usize, request: &SettingsRequest) -> Result<AgentSettings> {
        let state = &self.state.agents[agent];
        let new = self.world.catalogue.change(&state.settings, request)?;
        if state.turn.is_some() && (new.provider != state.settings.provider || new.account != state.settings.account) {
            return Err(conflict(BUSY, "The agent is working. Change its provider or account when it is idle."));
        }
        self.protect_real_queue(agent, &new)?;
        self.agent_mut(agent).settings = new.clone();
        self.save_settings(agent)?;
        // The new account may not be at the usage limit that blocked the queue.
        self.advance_queue(agent)?;
        let profile = &self.world.agents[agent];
        Ok(AgentSettings {
            id: profile.id.clone(),
            name: profile.name.clone(),
            provider: new.provider,
            model: new.model,
            reasoning_effort: new.effort.to_string(),
            provider_account_id: new.account,
        })
    }

    pub fn set_local_scripts(&mut self, agent: usize, enabled: bool) -> Result {
        self.agent_mut(agent).local_scripts = enabled;
        self.state.agent_list_json = Arc::default();
        Ok(self.save_settings(agent)?)
    }

    pub fn set_hidden(&mut self, agent: usize, hidden: bool) -> Result {
        self.agent_mut(agent).hidden = hidden;
        self.state.agent_list_json = Arc::default();
        Ok(self.save_settings(agent)?)
    }

    fn configured(&self, agent: usize, setting: Setting) -> String {
        let profile = &self.world.agents[agent];
        setting.value(profile.local_scripts, false, &profile.settings)
    }

    /// Stores each setting that differs from the config. If the model differs, the effort is stored too. Otherwise a
    /// restart would reset the effort to that model's default.
    fn save_settings(&self, agent: usize) -> rusqlite::Result<()> {
        let (id, state) = (&self.world.agents[agent].id, &self.state.agents[agent]);
        let value = |setting: Setting| setting.value(state.local_scripts, state.hidden, &state.settings);
        let differs = |setting| value(setting) != self.configured(agent, setting);
        Setting::ALL.into_iter().try_for_each(|setting| {
            match differs(setting) || matches!(setting, Setting::Effort) && differs(Setting::Model) {
                true => self.store.save_override(id, setting.name(), &self.configured(agent, setting), &value(setting)),
                false => self.store.drop_override(id, setting.name()),
            }
        })
    }

    pub(super) fn restore_settings(&mut self) -> rusqlite::Result<()> {
        let mut by_agent = HashMap::<usize, Vec<Override>>::new();
        for stored in self.store.overrides()? {
            if let Some(agent) = self.world.agent_index(&stored.agent) {
                by_agent.entry(agent).or_default().push(stored);
            }
        }
        for (agent, overrides) in by_agent {
            for setting in Setting::ALL {
                let Some(stored) = overrides.iter().find(|stored| stored.setting == setting.name()) else { continue };
                if stored.configured != self.configured(agent, setting) || !self.restore(agent, setting, &stored.value)
                {
                    self.store.drop_override(&stored.agent, setting.name())?;
                }
            }
        }
        Ok(())
    }

    /// Returns false if the value is no longer available.
    fn restore(&mut self, agent: usize, setting: Setting, value: &str) -> bool {
        let mut request = SettingsRequest::default();
        match setting {
            Setting::LocalScripts => self.agent_mut(agent).local_scripts = value == "true",
            Setting::Hidden => self.agent_mut(agent).hidden = value == "true",
            Setting::Model => {
                let mut names = value.lines().map(|name| NonBlank(name.into()));
                (request.provider, request.model) = (names.next(), names.next());
            }
            Setting::Effort => request.reasoning_effort = value.parse().ok(),
            Setting::Account => request.provider_account_id = Patch::Value(AccountId(value.into())),
        }
        let changed = self.world.catalogue.change(&self.state.agents[agent].settings, &request);
        changed.map(|settings| self.agent_mut(agent).settings = settings).is_ok()
    }
}

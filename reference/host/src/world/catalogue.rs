//! The available providers, models, efforts and accounts, and the rules for changing an agent's choice of them.

use agentwire_spec::openbot::{AccountId, Effort, SettingsRequest};
use agentwire_spec::requirements::openbot::settings::{ACCOUNT, UNLISTED};
use agentwire_spec::{NonBlank, Patch, Refusal, Requirement};
use hyper::StatusCode;

use crate::turn::Settings;

/// There is at least one provider, and each provider has at least one model. The first of each is the default.
#[derive(Clone, Debug)]
pub struct Catalogue {
    pub providers: Vec<Provider>,
}

#[derive(Clone, Debug)]
pub struct Provider {
    pub id: String,
    pub engine: Option<String>,
    pub models: Vec<Model>,
    pub accounts: Vec<Account>,
}

#[derive(Clone, Debug)]
pub struct Model {
    pub id: String,
    pub engine: Option<String>,
    pub efforts: Vec<Effort>,
    pub default_effort: Effort,
}

#[derive(Clone, Debug)]
pub struct Account {
    pub id: String,
    pub engine: Option<String>,
}

impl Provider {
    /// Creates a provider for an engine that has none in the config. If `models` is empty, the engine chooses the
    /// model.
    pub fn of_engine(name: &str, models: &[String]) -> Self {
        let default = [super::engines::DEFAULT_MODEL.to_owned()];
        let model = |id: &String| Model {
            id: id.clone(),
            engine: None,
            efforts: Effort::ALL.to_vec(),
            default_effort: Effort::Medium,
        };
        let models = if models.is_empty() { &default } else { models }.iter().map(model).collect();
        Self { id: name.into(), engine: Some(name.into()), models, accounts: Vec::new() }
    }

    fn model(&self, id: &str) -> Option<&Model> {
        self.models.iter().find(|model| model.id == id)
    }

    fn account(&self, id: &str) -> Option<&Account> {
        self.accounts.iter().find(|account| account.id == id)
    }
}

impl Catalogue {
    pub fn default_settings(&self) -> Settings {
        let (provider, model) = (&self.providers[0], &self.providers[0].models[0]);
        Settings { provider: provider.id.clone(), model: model.id.clone(), effort: model.default_effort, account: None }
    }

    fn provider(&self, id: &str) -> Option<&Provider> {
        self.providers.iter().find(|provider| provider.id == id)
    }

    fn provider_of(&self, settings: &Settings) -> &Provider {
        self.provider(&settings.provider).expect("settings come from the catalogue")
    }

    pub fn model_of(&self, settings: &Settings) -> &Model {
        self.provider_of(settings).model(&settings.model).expect("settings come from the catalogue")
    }

    /// The account's engine, or else the model's, or else the provider's.
    pub fn engine_of(&self, settings: &Settings) -> Option<&String> {
        let provider = self.provider_of(settings);
        let of_account = settings.account.as_ref().and_then(|id| provider.account(id)?.engine.as_ref());
        of_account.or(self.model_of(settings).engine.as_ref()).or(provider.engine.as_ref())
    }

    /// The settings that result from applying `request` to `current`.
    pub fn change(&self, current: &Settings, request: &SettingsRequest) -> Result<Settings, Refusal> {
        let (provider, model) = self.choose_model(current, request)?;
        let effort = match request.reasoning_effort.unwrap_or(current.effort) {
            effort if model.efforts.contains(&effort) => effort,
            _ if request.reasoning_effort.is_none() => model.default_effort,
            _ => return Err(unlisted(UNLISTED, "effort", model.efforts.iter().map(|effort| effort.as_str()))),
        };
        let account = match &request.provider_account_id {
            Patch::Absent if provider.id == current.provider => current.account.clone(),
            Patch::Value(AccountId(id)) if id != AccountId::DEFAULT => {
                let valid = [AccountId::DEFAULT].into_iter().chain(provider.accounts.iter().map(|known| &*known.id));
                Some(provider.account(id).ok_or_else(|| unlisted(ACCOUNT, "account", valid))?.id.clone())
            }
            _ => None,
        };
        Ok(Settings { provider: provider.id.clone(), model: model.id.clone(), effort, account })
    }

    fn choose_model(&self, current: &Settings, request: &SettingsRequest) -> Result<(&Provider, &Model), Refusal> {
        let candidates: Vec<&Provider> = match &request.provider {
            Some(NonBlank(id)) => {
                let valid = self.providers.iter().map(|provider| &*provider.id);
                vec![self.provider(id).ok_or_else(|| unlisted(UNLISTED, "provider", valid))?]
            }
            // The agent's current provider comes first, in case two providers list the model.
            None => {
                let others = self.providers.iter().filter(|provider| provider.id != current.provider);
                [self.provider_of(current)].into_iter().chain(others).collect()
            }
        };
        let id = match (&request.model, &request.provider) {
            (Some(NonBlank(id)), _) => id,
            (None, Some(_)) => &candidates[0].models[0].id,
            (None, None) => &current.model,
        };
        let valid = candidates.iter().flat_map(|provider| &provider.models).map(|model| &*model.id);
        let found = candidates.iter().find_map(|&provider| Some((provider, provider.model(id)?)));
        found.ok_or_else(|| unlisted(UNLISTED, "model", valid))
    }
}

fn unlisted<'a>(requirement: Requirement, what: &str, valid: impl Iterator<Item = &'a str>) -> Refusal {
    let valid = valid.collect::<Vec<_>>().join(", ");
    Refusal::new(StatusCode::CONFLICT, requirement, format!("That {what} is not on offer. Valid values: {valid}."))
}

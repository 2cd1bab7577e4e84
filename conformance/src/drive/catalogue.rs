//! The models that a host offers. No route lists them, but a refusal has to name the valid values.

use std::rc::Rc;

use agentwire_spec::Route;
use agentwire_spec::control::Model;
use agentwire_spec::openbot::routes::ChangeSettings;
use agentwire_spec::openbot::{AgentSettings, Effort};
use agentwire_spec::requirements::openbot::settings;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::Agent;
use crate::runner::{Checked, skip};

/// Providers that the vendor supports. They are tried on every host.
const LIKELY_PROVIDERS: [&str; 2] = ["claude", "codex"];
const MOST_WORDS: usize = 40;
const MOST_MODELS: usize = 8;

pub struct Catalogue {
    pub models: Vec<Model>,
    /// Whether the list comes from the target. If so, it is complete and has each provider's default first.
    pub is_from_target: bool,
}

impl Catalogue {
    /// A well-formed model id that no host offers.
    pub const UNLISTED: &str = "agentwire-no-such-model";

    /// The skip reason when a check cannot switch from one provider to another.
    pub const TWO_PROVIDERS: &str = "needs `models` of two providers in the target";

    /// Each ordered pair of two models.
    pub fn pairs(&self) -> impl Iterator<Item = (&Model, &Model)> {
        self.models.iter().flat_map(|from| self.models.iter().filter(move |to| *to != from).map(move |to| (from, to)))
    }

    /// Two choices of model and effort. At least one differs from an agent's default, if the host offers any choice.
    pub fn contrasts(&self) -> impl Iterator<Item = (&Model, Option<&str>)> {
        let (first, last) = (&self.models[0], &self.models[self.models.len() - 1]);
        let efforts = [(last, last.efforts.first()), (first, first.efforts.last())];
        efforts.into_iter().map(|(model, effort)| (model, effort.map(String::as_str)))
    }

    /// Whether only one provider lists this model.
    pub fn is_unique(&self, model: &Model) -> bool {
        self.models.iter().filter(|other| other.model == model.model).count() == 1
    }

    /// Two models of different providers. The second model is listed by its own provider only.
    pub fn across_providers(&self) -> Checked<(Model, Model)> {
        let pair = self.pairs().find(|(from, to)| from.provider != to.provider && self.is_unique(to));
        pair.map_or_else(|| skip(Self::TWO_PROVIDERS), |(from, to)| Ok((from.clone(), to.clone())))
    }
}

impl Agent {
    /// The target's models. If it has none, finds models by trying each word of the host's refusals.
    pub async fn catalogue(&self) -> Checked<Rc<Catalogue>> {
        self.cx.needs(ChangeSettings::INFO)?;
        let told: Vec<Model> = self.cx.run.target().models.iter().take(MOST_MODELS).cloned().collect();
        let find = async || {
            let is_from_target = !told.is_empty();
            Ok(Rc::new(Catalogue { models: if is_from_target { told } else { self.explore().await? }, is_from_target }))
        };
        self.cx.run.host_notes.get::<OnceCell<Rc<Catalogue>>>().get_or_try_init(find).await.cloned()
    }

    /// Sets the agent's model, and its effort if one is given.
    pub async fn choose(&self, model: &Model, effort: Option<&str>) -> Checked<AgentSettings> {
        let mut settings = json!({ "provider": model.provider, "model": model.model });
        if let Some(effort) = effort {
            settings["reasoningEffort"] = effort.into();
        }
        self.set(settings).await
    }

    /// Switches the agent to the target's spare account, if the target has one.
    pub async fn use_spare_account(&self) -> Checked<Option<AgentSettings>> {
        let Some(spare) = self.cx.run.target().spare_account.clone() else {
            self.cx.leave_untried("needs `spareAccount` in the target");
            return Ok(None);
        };
        self.set(json!({ "provider": spare.provider })).await?;
        let cx = self.cx.under(settings::ACCOUNT);
        let reply = cx.send_change(self.change(json!({ "providerAccountId": spare.id }))).await?;
        let settings: AgentSettings = reply.succeeds()?.parse()?;
        cx.ensure_eq("the account", settings.provider_account_id.as_ref(), Some(&spare.id))?;
        Ok(Some(settings))
    }

    /// Reads the settings without changing the account, by setting the effort to what it was `before`.
    pub async fn settings_like(&self, before: &AgentSettings) -> Checked<AgentSettings> {
        self.set(json!({ "reasoningEffort": before.reasoning_effort })).await
    }

    async fn explore(&self) -> Checked<Vec<Model>> {
        let mut found = vec![self.settings().await?];
        let mut providers = self.words_of_refusal("provider").await?;
        providers.extend(LIKELY_PROVIDERS.map(String::from));
        for provider in providers {
            found.extend(self.try_setting(json!({ "provider": provider })).await?.filter(|it| it.provider == provider));
        }
        let mut providers: Vec<String> = found.iter().map(|settings| settings.provider.clone()).collect();
        providers.sort();
        providers.dedup();
        for provider in providers.iter().take(MOST_MODELS) {
            self.try_setting(json!({ "provider": provider })).await?;
            for model in self.words_of_refusal("model").await? {
                if found.iter().all(|known| known.model != model) {
                    found.extend(self.try_setting(json!({ "model": model })).await?.filter(|it| it.model == model));
                }
            }
        }

        let mut models: Vec<Model> = Vec::new();
        for AgentSettings { provider, model, .. } in found {
            if models.len() < MOST_MODELS && models.iter().all(|known| known.model != model) {
                let mut efforts = Vec::new();
                for effort in Effort::ALL {
                    let settings = json!({ "provider": provider, "model": model, "reasoningEffort": effort });
                    efforts.extend(self.try_setting(settings).await?.map(|_| effort.to_string()));
                }
                models.push(Model { provider, model, efforts, default_effort: None });
            }
        }
        Ok(models)
    }

    async fn try_setting(&self, settings: Value) -> Checked<Option<AgentSettings>> {
        let reply = self.cx.send(self.change(settings)).await?;
        reply.is_success().then(|| reply.parse()).transpose()
    }

    /// The words in the host's refusal of an unlisted value of `field`. Empty if the host accepts any value.
    async fn words_of_refusal(&self, field: &str) -> Checked<Vec<String>> {
        let reply = self.cx.send(self.change(json!({ field: Catalogue::UNLISTED }))).await?;
        let words = reply.text.split(|c: char| !c.is_ascii_alphanumeric() && !"-._:/".contains(c));
        let words = words.map(|word| word.trim_matches(|c: char| !c.is_ascii_alphanumeric()));
        let words = words.filter(|word| reply.is_refusal() && !word.is_empty() && *word != Catalogue::UNLISTED);
        Ok(words.take(MOST_WORDS).map(String::from).collect())
    }
}

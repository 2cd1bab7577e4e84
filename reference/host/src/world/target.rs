//! What the conformance suite cannot learn about a world through the APIs.

use agentwire_spec::control::{Account, Model, Target};
use agentwire_spec::limits::HOURLY_REQUESTS;

use super::World;

impl World {
    pub(crate) fn target(&self, off_agent: Option<String>) -> Target {
        let providers = &self.catalogue.providers;
        let models = providers.iter().flat_map(|provider| {
            provider.models.iter().map(|model| Model {
                provider: provider.id.clone(),
                model: model.id.clone(),
                efforts: model.efforts.iter().map(ToString::to_string).collect(),
                default_effort: Some(model.default_effort.to_string()),
            })
        });
        let spare_account = providers.iter().find_map(|provider| {
            Some(Account { provider: provider.id.clone(), id: provider.accounts.first()?.id.clone() })
        });
        let routines = self.agents.iter().flat_map(|agent| &agent.routines);
        let skipping = routines.filter(|routine| routine.skips_at_usage_limit);
        Target {
            off_agent,
            models: models.collect(),
            spare_account,
            skipping_routines: skipping.map(|routine| routine.id.clone()).collect(),
            hourly_limit: Some(self.hourly_limit).filter(|&limit| limit != HOURLY_REQUESTS),
            knowledge_base: self.knowledge.first().map(|knowledge| knowledge.id.clone()),
            unplayable_steps: Vec::new(),
        }
    }
}

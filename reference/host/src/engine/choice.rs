//! Which engine performs which turn.

use std::collections::HashMap;
use std::sync::Arc;

use super::scripted::Scripted;
use super::{Engine, Origin, SCRIPTED, TaskOptions};
use crate::{ConfigError, World};

/// The name of the engine for a turn: that of the most particular entry of the config that names one.
pub fn choose<'a>(world: &'a World, origin: &Origin) -> &'a str {
    let named = match origin {
        Origin::Agent { settings, .. } => world.catalogue.engine_of(settings),
        Origin::Task(TaskOptions { knowledge: Some(id), .. }) => {
            world.knowledge.iter().find(|knowledge| knowledge.id == *id).and_then(|knowledge| knowledge.engine.as_ref())
        }
        Origin::Task(_) => world.pc_manager_engine.as_ref(),
    };
    named.unwrap_or(&world.engine)
}

/// Every engine that [`choose`] can name.
pub struct Engines(HashMap<String, Arc<dyn Engine>>);

impl Engines {
    pub fn new(world: &World, mut engines: HashMap<String, Arc<dyn Engine>>) -> Result<Self, ConfigError> {
        engines.insert(SCRIPTED.into(), Arc::new(Scripted { replies: world.replies.clone() }));
        match world.named_engines.iter().find(|(name, _)| !engines.contains_key(name)) {
            Some((_, unknown)) => Err(unknown.clone()),
            None => Ok(Self(engines)),
        }
    }

    pub fn get(&self, name: &str) -> Arc<dyn Engine> {
        Arc::clone(&self.0[name])
    }

    pub async fn shut_down(&self) {
        futures_util::future::join_all(self.0.values().map(|engine| engine.shut_down())).await;
    }
}

impl World {
    /// Whether nothing real stands behind any turn, so that a test may take liberties such as moving the clock.
    pub(crate) fn is_scripted(&self) -> bool {
        self.engine == SCRIPTED && self.named_engines.iter().all(|(name, _)| name == SCRIPTED)
    }
}

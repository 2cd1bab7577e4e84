//! Which engine performs which turn.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use agentwire_support::secrets::KnownSecrets;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::rag::{Library, Rag};
use super::scripted::Scripted;
use super::{Engine, Origin, SCRIPTED, TaskOptions};
use crate::rules::Job;
use crate::world::{Declared, Knowledge};
use crate::{StartError, World};

/// The folder, in the data folder, of the indexes of knowledge bases.
const INDEXES: &str = "knowledge";

/// The name of the engine for a turn: that of the most particular entry of the config that names one.
pub fn choose<'a>(world: &'a World, origin: &Origin) -> &'a str {
    match origin {
        Origin::Agent { settings, .. } => world.agent_engine(settings),
        Origin::Task(TaskOptions { knowledge: Some(id), .. }) => {
            let knowledge = world.knowledge.iter().find(|knowledge| knowledge.id == *id);
            knowledge.map_or(&world.engine, |knowledge| answerer(world, knowledge))
        }
        Origin::Task(_) => world.task_engine(),
    }
}

/// Documents are not to steer an agent that runs commands, so a knowledge base does not inherit one.
fn answerer<'a>(world: &'a World, knowledge: &'a Knowledge) -> &'a str {
    knowledge.engine.as_deref().unwrap_or(if world.is_acp(&world.engine) { SCRIPTED } else { &world.engine })
}

/// What engines need to know of their host's files.
#[derive(Clone)]
#[cfg_attr(not(feature = "engines"), allow(dead_code))]
pub struct Site {
    pub data_dir: PathBuf,
    pub automation_dir: PathBuf,
    /// The `agentwire` command.
    pub program: Option<PathBuf>,
    /// The tokens of the host's ports.
    pub tokens: KnownSecrets,
}

impl Site {
    /// The place in the data folder of whatever has this id, be the id what it may.
    pub(super) fn path(&self, folder: impl AsRef<Path>, id: &str) -> PathBuf {
        const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
        self.data_dir.join(folder).join(utf8_percent_encode(id, UNSAFE).to_string())
    }

    fn index(&self, knowledge: &str) -> PathBuf {
        self.path(INDEXES, knowledge).with_extension("db")
    }

    /// Deletes the indexes of knowledge bases that `world` no longer has, since they hold the text of documents.
    pub fn delete_unused_indexes(&self, world: &World) -> io::Result<()> {
        let used = Vec::from_iter(world.knowledge.iter().filter(|it| it.folder.is_some()).map(|it| self.index(&it.id)));
        let files = fs::read_dir(self.data_dir.join(INDEXES)).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_index =
            |file: &PathBuf| file.extension().is_some_and(|it| it == "db" || it == "db-wal" || it == "db-shm");
        files.filter(|file| is_index(file) && !used.contains(&file.with_extension("db"))).try_for_each(fs::remove_file)
    }
}

/// Every engine that [`choose`] can name.
pub struct Engines {
    named: HashMap<String, Arc<dyn Engine>>,
    /// By the id of its knowledge base.
    rag: HashMap<String, Arc<dyn Engine>>,
}

impl Engines {
    pub fn new(world: &World, mut named: HashMap<String, Arc<dyn Engine>>, site: &Site) -> Result<Self, StartError> {
        let scripted = Arc::new(Scripted { replies: world.replies.clone() });
        named.insert(SCRIPTED.into(), Arc::clone(&scripted) as _);
        for (name, declared) in &world.engines {
            named.insert(name.clone(), build(declared, world, site)?);
        }
        if let Some((_, unknown)) = world.named_engines.iter().find(|(name, _)| !named.contains_key(name)) {
            return Err(unknown.clone().into());
        }

        let mut rag = HashMap::new();
        for knowledge @ Knowledge { id, folder, .. } in &world.knowledge {
            let name = answerer(world, knowledge);
            let model = (name != SCRIPTED).then(|| Arc::clone(&named[name]));
            let library = match folder {
                Some(folder) => Library::of_folder(id, folder, &site.index(id))?,
                // An embedder's engine has documents of its own.
                None if model.is_some() && !world.engines.contains_key(name) => continue,
                None => Library::handbook(),
            };
            let scripted = (model.is_none() && folder.is_none()).then(|| Arc::clone(&scripted));
            rag.insert(id.clone(), Arc::new(Rag { id: id.clone(), library, model, scripted }) as _);
        }
        Ok(Self { named, rag })
    }

    pub fn of(&self, job: &Job) -> Arc<dyn Engine> {
        let rag = match &job.turn.origin {
            Origin::Task(TaskOptions { knowledge: Some(id), .. }) => self.rag.get(id),
            _ => None,
        };
        Arc::clone(rag.unwrap_or(&self.named[&job.engine]))
    }

    pub async fn shut_down(&self) {
        futures_util::future::join_all(self.named.values().map(|engine| engine.shut_down())).await;
    }
}

/// None of them starts a process, opens a port or loads a certificate before its first turn.
#[cfg(feature = "engines")]
fn build(declared: &Declared, world: &World, site: &Site) -> Result<Arc<dyn Engine>, StartError> {
    Ok(match declared {
        Declared::Acp(config) => Arc::new(super::acp::Acp::new(config.clone(), world, site.clone())),
        Declared::Chat(config) => Arc::new(super::chat::Chat::new(config.clone())),
    })
}

#[cfg(not(feature = "engines"))]
fn build(_: &Declared, _: &World, _: &Site) -> Result<Arc<dyn Engine>, StartError> {
    Err(StartError::NoEngines)
}

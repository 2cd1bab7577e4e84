//! The engines of a host, built from its world.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use agentwire_support::secrets::KnownSecrets;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::rag::{Documents, Rag};
use super::scripted::Scripted;
use super::{Engine, Origin, SCRIPTED, TaskOptions};
use crate::error::StartError;
use crate::rules::Job;
use crate::world::World;
use crate::world::{Declared, Knowledge};

/// The subfolder of the data folder that holds the indexes of knowledge bases.
const INDEXES: &str = "knowledge";

/// What engines need to know of their host's files.
#[derive(Clone)]
#[cfg_attr(not(feature = "engines"), allow(dead_code))]
pub struct HostFiles {
    pub data_dir: PathBuf,
    pub automation_dir: PathBuf,
    /// The `agentwire` command.
    pub program: Option<PathBuf>,
    /// The tokens of the host's ports.
    pub tokens: KnownSecrets,
}

impl HostFiles {
    /// The path for `id` in a subfolder of the data folder. The id is percent-encoded, so any id is safe.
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

/// Every engine that [`World::engine_for`] can name.
pub struct Engines {
    named: HashMap<String, Arc<dyn Engine>>,
    /// By the id of its knowledge base.
    rag: HashMap<String, Arc<dyn Engine>>,
}

impl Engines {
    pub fn new(
        world: &World,
        mut named: HashMap<String, Arc<dyn Engine>>,
        files: &HostFiles,
    ) -> Result<Self, StartError> {
        let scripted = Arc::new(Scripted { replies: world.replies.clone() });
        named.insert(SCRIPTED.into(), Arc::clone(&scripted) as _);
        for (name, declared) in &world.engines {
            named.insert(name.clone(), build(declared, world, files)?);
        }
        if let Some((_, unknown)) = world.named_engines.iter().find(|(name, _)| !named.contains_key(name)) {
            return Err(unknown.clone().into());
        }

        let mut rag = HashMap::new();
        for knowledge @ Knowledge { id, folder, .. } in &world.knowledge {
            let name = world.knowledge_engine(knowledge);
            let model = (name != SCRIPTED).then(|| Arc::clone(&named[name]));
            let documents = match folder {
                Some(folder) => Documents::of_folder(id, folder, &files.index(id))?,
                // A custom engine, from a program that embeds the host, does its own search.
                None if model.is_some() && !world.engines.contains_key(name) => continue,
                None => Documents::handbook(),
            };
            let scripted = (model.is_none() && folder.is_none()).then(|| Arc::clone(&scripted));
            rag.insert(id.clone(), Arc::new(Rag { id: id.clone(), documents, model, scripted }) as _);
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

/// No engine starts a process, opens a port or loads a certificate before its first turn.
#[cfg(feature = "engines")]
fn build(declared: &Declared, world: &World, files: &HostFiles) -> Result<Arc<dyn Engine>, StartError> {
    Ok(match declared {
        Declared::Acp(config) => Arc::new(super::acp::Acp::new(config.clone(), world, files.clone())),
        Declared::Chat(config) => Arc::new(super::chat::Chat::new(config.clone())),
    })
}

#[cfg(not(feature = "engines"))]
fn build(_: &Declared, _: &World, _: &HostFiles) -> Result<Arc<dyn Engine>, StartError> {
    Err(StartError::NoEngines)
}

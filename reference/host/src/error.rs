use std::io;
use std::path::{Path, PathBuf};

use agentwire_spec::Refusal;
use agentwire_spec::requirements::openbot::host;
use hyper::StatusCode;

use crate::world::ConfigError;

/// Why a host did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum StartError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("another host is running on the data folder {}; stop it, or choose another folder", .0.display())]
    FolderInUse(PathBuf),
    #[error("{} holds the files of a running host; stop it, or choose another automation folder", .0.display())]
    AutomationInUse(PathBuf),
    #[error("cannot use {}: {cause}", .path.display())]
    Folder { path: PathBuf, cause: io::Error },
    #[error("cannot use the database {}: {cause}", .path.display())]
    Database { path: PathBuf, cause: String },
    #[error("cannot use the data folder {}: {cause}. Start it with its engines, or choose another folder with --data-dir", .path.display())]
    RealFolder { path: PathBuf, cause: String },
    #[error("cannot listen on 127.0.0.1:{port}: {cause}")]
    Listen { port: u16, cause: io::Error },
    #[error("ACP agents and chat endpoints need the cargo feature `engines`")]
    NoEngines,
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
}

impl StartError {
    pub(crate) fn folder(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Folder { path: path.into(), cause }
    }
}

/// The refusal of a request that the host temporarily cannot serve.
pub fn unavailable(message: impl Into<String>) -> Refusal {
    Refusal::new(StatusCode::SERVICE_UNAVAILABLE, host::ANSWERS, message)
}

//! The folder in which a host keeps all of its data.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use agentwire_spec::control::Control;

use crate::error::StartError;
use crate::platform;

/// The file that tells `agentwire ctl` where the control API is.
pub const CONTROL_FILE: &str = "control.json";

/// A data folder that is locked for this host until the value is dropped.
pub struct DataDir {
    path: PathBuf,
    lock: File,
}

impl DataDir {
    /// Locks the folder. The OS releases the lock when a process dies, so a killed host never blocks the next one.
    pub fn claim(path: &Path) -> Result<Self, StartError> {
        let path = std::path::absolute(path).map_err(StartError::folder(path))?;
        let lock = platform::create_private_folder(&path)
            .and_then(|()| platform::open_private_file(&path.join("lock")))
            .map_err(StartError::folder(&path))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path, lock }),
            Err(TryLockError::WouldBlock) => Err(StartError::FolderInUse(path)),
            Err(TryLockError::Error(cause)) => Err(StartError::Folder { path, cause }),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn database(&self) -> PathBuf {
        self.path.join("agentwire.db")
    }

    pub fn automation(&self) -> PathBuf {
        self.path.join("automation")
    }

    pub fn publish_control(&self, control: &Control) -> io::Result<()> {
        // A temporary file is created with permissions for its owner only.
        let draft = tempfile::NamedTempFile::new_in(&self.path)?;
        fs::write(&draft, serde_json::to_vec(control)?)?;
        draft.persist(self.path.join(CONTROL_FILE))?;
        Ok(())
    }

    pub fn withdraw_control(&self) -> io::Result<()> {
        fs::remove_file(self.path.join(CONTROL_FILE))
    }
}

impl Drop for DataDir {
    fn drop(&mut self) {
        // Closing the file is not enough: a child process that another thread is spawning briefly shares the lock.
        let _ = self.lock.unlock();
    }
}

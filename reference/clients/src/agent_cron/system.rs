//! The system's limits on open files and on the size of a file.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};

/// How many open files the daemon asks for.
const MOST_FILES: u64 = 4096;
/// The files that are not connections: the store, its journal, locks and the runtime's own.
const OWN_FILES: u64 = 32;

/// Raises the limit of open files as far as is allowed, and says how many runs fit under it.
pub fn runs_at_once() -> usize {
    let files = rlimit::increase_nofile_limit(MOST_FILES).unwrap_or(MOST_FILES).min(MOST_FILES);
    // A run has one connection for its stream, and may need one to cancel it.
    (files.saturating_sub(OWN_FILES) / 2).max(1) as usize
}

/// Makes a write past `ulimit -f` an error, as on a full disk. By default it kills the process.
pub fn survive_file_size_limit() -> io::Result<()> {
    // The handler stays when its listener is dropped.
    #[cfg(unix)]
    drop(signal(SignalKind::from_raw(nix::sys::signal::SIGXFSZ as i32))?);
    Ok(())
}

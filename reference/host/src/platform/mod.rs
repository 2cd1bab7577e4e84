//! All that differs between Unix and Windows.

mod caller;
#[cfg(feature = "cli")]
pub mod child;
#[cfg(feature = "engines")]
mod group;
mod shell;

use std::fs::{DirBuilder, File};
use std::io;
use std::path::Path;

#[cfg(unix)]
use agentwire_spec::openbot::Discovery;
pub use caller::socket_owner;
#[cfg(feature = "engines")]
pub use group::Group;
pub use shell::Shell;

/// Creates a folder, if need be, that only this OS user can enter. On Windows it inherits the profile's rights.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, Discovery::FOLDER_MODE);
    builder.recursive(true).create(path)
}

/// Opens a file, creating it, if need be, so that only this OS user can read it.
pub fn open_private_file(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, Discovery::FILE_MODE);
    options.write(true).create(true).truncate(false).open(path)
}

/// Catches requests to stop from now on, and resolves at the first.
#[cfg(all(feature = "cli", unix))]
pub fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}

/// Catches requests to stop from now on, and resolves at the first.
#[cfg(all(feature = "cli", windows))]
pub fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
    let (mut interrupt, mut pause, mut close) = (ctrl_c()?, ctrl_break()?, ctrl_close()?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = pause.recv() => {}, _ = close.recv() => {} }
    })
}

/// Text that changes whenever a file's content or rights do.
pub fn file_stamp(file: &std::fs::Metadata) -> String {
    #[cfg(unix)]
    let changed = (std::os::unix::fs::MetadataExt::ctime(file), std::os::unix::fs::MetadataExt::ctime_nsec(file));
    #[cfg(not(unix))]
    let changed = (0, 0);
    let modified = file.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    format!("{} {} {}.{}", file.len(), modified.unwrap_or_default().as_nanos(), changed.0, changed.1)
}

//! All that differs between Unix and Windows.

mod caller;
#[cfg(feature = "cli")]
pub mod child;
mod shell;

use std::fs::{DirBuilder, File};
use std::io;
use std::path::Path;

#[cfg(unix)]
use agentwire_spec::openbot::Discovery;
pub use caller::socket_owner;
pub use shell::Shell;

/// Creates a folder, if it is missing, that only this OS user can access. On Windows it inherits the permissions of the
/// user's profile.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, Discovery::FOLDER_MODE);
    builder.recursive(true).create(path)
}

/// Opens a file. If it is missing, creates it so that only this OS user can read it.
pub fn open_private_file(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, Discovery::FILE_MODE);
    options.write(true).create(true).truncate(false).open(path)
}

/// A string that changes whenever a file's content or permissions change.
pub fn file_stamp(file: &std::fs::Metadata) -> String {
    #[cfg(unix)]
    let changed = (std::os::unix::fs::MetadataExt::ctime(file), std::os::unix::fs::MetadataExt::ctime_nsec(file));
    #[cfg(not(unix))]
    let changed = (0, 0);
    let modified = file.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    format!("{} {} {}.{}", file.len(), modified.unwrap_or_default().as_nanos(), changed.0, changed.1)
}

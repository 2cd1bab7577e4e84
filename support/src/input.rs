//! Paths, addresses and files as people type and save them.

use std::io;
use std::path::{Path, PathBuf};

/// Replaces a leading `~` with the home folder. A shell does not do that in a config, a variable or `--flag=~/x`.
pub fn expand_home(path: impl AsRef<Path>) -> PathBuf {
    match (path.as_ref().strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.as_ref().into(),
    }
}

/// Puts `http://` before an address that has a port and no scheme, such as `localhost:9199`.
pub fn with_scheme(address: &str) -> String {
    let address = address.trim();
    if address.contains(':') && !address.contains("://") { format!("http://{address}") } else { address.into() }
}

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark, which Windows PowerShell's `>` writes.
pub fn decode_text(bytes: &[u8]) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(io::Error::new(io::ErrorKind::InvalidData, "it is neither UTF-8 nor UTF-16 with a byte order mark")),
    }
}

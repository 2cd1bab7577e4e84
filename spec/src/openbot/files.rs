//! The three files through which a script finds the host.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use crate::words::words;

words! {
    /// A file of the automation folder, in the order of writing: a reader that finds `url` finds all three.
    DiscoveryFile { Token = "token", Headers = "headers", Url = "url" }
}

impl DiscoveryFile {
    /// Its text in `folder`, trimmed as every reader trims it. An error names the file.
    pub fn read(self, folder: &Path) -> io::Result<String> {
        let path = folder.join(self.as_str());
        match fs::read_to_string(&path) {
            Ok(text) => Ok(text.trim_start_matches('\u{feff}').trim().to_owned()),
            Err(error) => Err(io::Error::new(error.kind(), format!("cannot read {}: {error}", path.display()))),
        }
    }
}

/// Where a host listens, and its token.
#[derive(Clone, PartialEq, Eq)]
pub struct Discovery {
    /// `http://127.0.0.1:<port>`.
    pub url: String,
    /// The bearer token.
    pub token: String,
}

impl Discovery {
    /// The Unix mode of the folder.
    pub const FOLDER_MODE: u32 = 0o700;
    /// The Unix mode of each file.
    pub const FILE_MODE: u32 = 0o600;

    /// The automation folder that a person means by `path`, which may be the host's data folder above it.
    pub fn folder_at(path: &Path) -> PathBuf {
        let below = path.join("automation");
        if below.is_dir() && !path.join(DiscoveryFile::Url.as_str()).exists() { below } else { path.to_owned() }
    }

    /// Reads what a host has published in `folder`.
    pub fn read(folder: &Path) -> io::Result<Self> {
        Ok(Self { url: DiscoveryFile::Url.read(folder)?, token: DiscoveryFile::Token.read(folder)? })
    }

    /// The text of one file.
    pub fn text(&self, file: DiscoveryFile) -> String {
        match file {
            DiscoveryFile::Token => self.token.clone(),
            DiscoveryFile::Headers => format!("Authorization: Bearer {}\n", self.token),
            DiscoveryFile::Url => self.url.clone(),
        }
    }

    /// Writes each file atomically. Only this OS user can read them.
    pub fn publish(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        #[cfg(unix)]
        fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(Self::FOLDER_MODE))?;
        for &file in DiscoveryFile::ALL {
            // A new temporary file already has `FILE_MODE`.
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(self.text(file).as_bytes())?;
            draft.persist(folder.join(file.as_str()))?;
        }
        Ok(())
    }

    /// Removes whichever of the files are there.
    pub fn withdraw(folder: &Path) -> io::Result<()> {
        DiscoveryFile::ALL.iter().rev().try_for_each(|file| match fs::remove_file(folder.join(file.as_str())) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        })
    }
}

impl fmt::Debug for Discovery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Discovery").field("url", &self.url).finish_non_exhaustive()
    }
}

//! Reads a config's text, and reports errors with line numbers.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use agentwire_support::input::decode_text;
use agentwire_support::secrets::redact;
use toml::Spanned;

const CONFIG_BYTES: usize = 2 << 20;

pub const BACKSLASHES: &str = r"in double quotes a backslash begins an escape. Put a Windows path or a pattern in single quotes, like 'C:\Users\me'";

/// The text of a config file, which may be a pipe.
pub fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(CONFIG_BYTES as u64 + 1).read_to_end(&mut bytes)? > CONFIG_BYTES {
        return Err(io::Error::other(format!("it is over the limit of {CONFIG_BYTES} bytes")));
    }
    decode_text(&bytes)
}

/// What is wrong with a config, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}{}: {cause}", .line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct ConfigError {
    /// The file.
    pub file: String,
    /// The line number, starting at 1, or `None` if the error is about the whole file.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
}

pub struct Source<'a> {
    file: &'a str,
    text: &'a str,
    line_ends: Vec<usize>,
}

impl<'a> Source<'a> {
    pub fn new(file: &'a str, text: &'a str) -> Self {
        Self { file, text, line_ends: text.match_indices('\n').map(|(at, _)| at).collect() }
    }

    /// The folder that the config's paths are relative to.
    pub fn base(&self) -> PathBuf {
        let file = std::path::absolute(self.file).unwrap_or_default();
        file.parent().map(Path::to_owned).unwrap_or_default()
    }

    pub fn folder(&self, path: Option<&Spanned<PathBuf>>) -> Result<Option<PathBuf>, ConfigError> {
        path.map(|path| super::folder(&self.base(), path.get_ref()).map_err(|cause| self.error(path.span(), cause)))
            .transpose()
    }

    pub fn parse<T: serde::de::DeserializeOwned>(&self) -> Result<T, ConfigError> {
        toml::from_str(self.text).map_err(|error| {
            let mut cause = error.message().to_owned();
            if cause.contains("escape") || cause.contains("unicode") {
                cause = BACKSLASHES.into();
            }
            // The parser's message may quote a value, which may be a secret.
            redact(&mut cause);
            self.error(error.span().unwrap_or_default(), cause)
        })
    }

    pub fn error(&self, span: Range<usize>, cause: impl Into<String>) -> ConfigError {
        let line = 1 + self.line_ends.partition_point(|&end| end < span.start);
        ConfigError { file: self.file.into(), line: Some(line), cause: cause.into() }
    }

    /// Checks that each of `ids` is unique and can be used in a URL path.
    pub fn check_ids(&self, kind: &str, ids: impl IntoIterator<Item = Spanned<String>>) -> Result<(), ConfigError> {
        let mut seen = HashSet::new();
        for id in ids {
            let (span, id) = (id.span(), id.into_inner());
            if matches!(id.trim(), "" | "." | "..") {
                return Err(self.error(span, format!("`{id}` cannot be the id of this {kind}")));
            }
            if let Some(id) = seen.replace(id) {
                return Err(self.error(span, format!("the {kind} `{id}` is declared twice")));
            }
        }
        Ok(())
    }
}

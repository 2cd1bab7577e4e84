//! A reference host for one check.

use std::ffi::OsStr;
use std::path::Path;

use agentwire_spec::control::ReadyLine;
use agentwire_spec::openbot::AUTOMATION_DIR_VARIABLE;
use agentwire_spec::winclaw::BASE_URL_VARIABLE;
use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::cargo::{self, Profile};
use crate::process::{Background, command};

/// A running reference with a new data folder and free ports. It is killed when dropped.
pub struct Reference {
    ready: ReadyLine,
    _process: Background,
    _data: TempDir,
}

impl Reference {
    /// Builds and starts the host, with extra `options` for `agentwire serve`.
    pub fn start(options: &[&str]) -> Result<Self> {
        let [host] = cargo::build(Profile::Dev, ["agentwire"])?;
        let data = tempfile::tempdir()?;
        let mut serve = command(host);
        serve.args(["serve", "--json", "--winclaw-port", "0", "--data-dir"]).arg(data.path()).args(options);
        let (process, line) = Background::start(serve.env("AGENTWIRE_LOG", "warn"))?;
        let ready = serde_json::from_str(&line).context("the reference printed no ready line")?;
        Ok(Self { ready, _process: process, _data: data })
    }

    pub fn automation_dir(&self) -> &Path {
        self.ready.automation_dir.as_deref().expect("the reference serves OpenBot")
    }

    pub fn winclaw_url(&self) -> &str {
        self.ready.winclaw_url.as_deref().expect("the reference serves WinClaw")
    }

    /// The environment variables with which a client finds the host.
    pub fn variables(&self) -> [(&str, &OsStr); 3] {
        [
            (AUTOMATION_DIR_VARIABLE, self.automation_dir().as_ref()),
            (BASE_URL_VARIABLE, self.winclaw_url().as_ref()),
            ("no_proxy", "127.0.0.1".as_ref()),
        ]
    }
}

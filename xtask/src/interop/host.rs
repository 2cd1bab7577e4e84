//! A reference host for one check.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use agentwire_spec::control::ReadyLine;
use agentwire_spec::winclaw::BASE_URL_VARIABLE;
use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::cargo::{self, Profile};

/// A running reference with a new data folder and free ports. It is killed when dropped.
pub struct Reference {
    pub ready: ReadyLine,
    process: Child,
    _data: TempDir,
}

impl Reference {
    /// Builds and starts it, with more `options` of `agentwire serve`.
    pub fn start(options: &[&str]) -> Result<Self> {
        let [host] = cargo::build(Profile::Dev, ["agentwire"])?;
        let data = tempfile::tempdir()?;
        let mut serve = Command::new(host);
        serve.args(["serve", "--json", "--winclaw-port", "0", "--data-dir"]).arg(data.path()).args(options);
        let process =
            serve.env("AGENTWIRE_LOG", "warn").stdout(Stdio::piped()).spawn().context("cannot start the reference")?;
        let mut reference = Self { ready: ReadyLine::default(), process, _data: data };

        let mut line = String::new();
        BufReader::new(reference.process.stdout.as_mut().expect("it is piped")).read_line(&mut line)?;
        reference.ready = serde_json::from_str(&line).context("the reference printed no ready line")?;
        Ok(reference)
    }

    pub fn automation_dir(&self) -> &Path {
        self.ready.automation_dir.as_deref().expect("the reference serves OpenBot")
    }

    pub fn winclaw_url(&self) -> &str {
        self.ready.winclaw_url.as_deref().expect("the reference serves WinClaw")
    }

    /// The environment through which a client finds it.
    pub fn variables(&self) -> [(&str, &std::ffi::OsStr); 3] {
        [
            ("OPENBOT_AUTOMATION_DIR", self.automation_dir().as_ref()),
            (BASE_URL_VARIABLE, self.winclaw_url().as_ref()),
            ("no_proxy", "127.0.0.1".as_ref()),
        ]
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

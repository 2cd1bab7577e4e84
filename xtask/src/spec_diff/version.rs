//! The two versions of the specification that are compared.

use std::fmt;

use agentwire_spec::{Api, generated};
use anyhow::{Context, Result, ensure};
use semver::Version;
use serde_json::Value;

use super::change::Pair;
use crate::codegen::GENERATED;
use crate::process::{Run, command};

/// An object that maps the path of each generated file to its JSON.
pub type Files = Value;

/// What `spec` generates now, whether or not it has been written out.
pub fn current() -> Files {
    let parse = |text: &str| serde_json::from_str::<Value>(text).expect("generated files are JSON");
    generated::files(&agentwire_fixtures::examples()).into_iter().map(|file| (file.path, parse(&file.text))).collect()
}

/// What is committed at `revision`.
pub fn at(revision: &str) -> Result<Files> {
    let commit = git(&["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")])
        .with_context(|| format!("`{revision}` is not a revision of this repository"))?;
    let mut files = Files::default();
    for path in git(&["ls-tree", "-r", "--name-only", &commit, "--", GENERATED])?.lines() {
        let text = git(&["show", &format!("{commit}:./{path}")])?;
        files[&path[GENERATED.len() + 1..]] =
            serde_json::from_str(&text).with_context(|| format!("{path} is not JSON at {revision}"))?;
    }
    for path in Api::ALL.map(generated::openapi_path) {
        ensure!(files.get(&path).is_some(), "there is no {GENERATED}/{path} at {revision} to compare with");
    }
    Ok(files)
}

/// The commit at which this branch left main, or `HEAD` in a checkout that has no main.
pub fn branch_point() -> String {
    let base = ["main", "origin/main"].iter().find_map(|main| git(&["merge-base", "HEAD", main]).ok());
    base.and_then(|base| git(&["rev-parse", "--short", &base]).ok()).unwrap_or_else(|| "HEAD".into())
}

fn git(arguments: &[&str]) -> Result<String> {
    Ok(command("git").args(arguments).run()?.trim_end().to_owned())
}

/// The old and new semantic versions of an API.
pub struct Versions {
    old: Version,
    new: Version,
}

impl Versions {
    pub fn of(document: Pair) -> Result<Self> {
        let (old, new) = document.map(|document| {
            let version = document["info"]["version"].as_str().unwrap_or_default();
            Version::parse(version).with_context(|| format!("`{version}` is not a semantic version"))
        });
        Ok(Self { old: old?, new: new? })
    }

    /// The lowest version that may contain breaking changes.
    pub fn next_major(&self) -> Version {
        match self.old.major {
            0 => Version::new(0, self.old.minor + 1, 0),
            major => Version::new(major + 1, 0, 0),
        }
    }

    pub fn is_major_bump(&self) -> bool {
        Version::new(self.new.major, self.new.minor, 0) >= self.next_major()
    }
}

impl fmt::Display for Versions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.old == self.new { write!(f, "{}", self.new) } else { write!(f, "{} → {}", self.old, self.new) }
    }
}

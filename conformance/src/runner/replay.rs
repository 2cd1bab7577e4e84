//! The file in which a generated failure is saved.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use agentwire_support::json::has_more_values;
use anyhow::ensure;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Check;

const FORMAT: u64 = 1;
const MOST_STEPS: usize = 1000;
const MOST_VALUES: usize = 250_000;

/// The concrete steps of a failed case. They contain no id or address, so they can be replayed on any host.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replay {
    format: u64,
    /// The property that judges the steps.
    property: String,
    pub(crate) steps: Vec<Value>,
}

fn property(check: &Check) -> String {
    format!("{}.{}", check.requirement.id, check.name.replace('_', "-"))
}

impl Replay {
    pub(crate) fn new(check: &Check, steps: Vec<Value>) -> Self {
        Self { format: FORMAT, property: property(check), steps }
    }

    pub(crate) fn is_of(&self, check: &Check) -> bool {
        self.property == property(check)
    }

    /// Writes the file into `folder`, replacing an earlier failure of the same property.
    pub(crate) fn save(&self, folder: &Path) -> io::Result<PathBuf> {
        let path = folder.join(format!("{}.json", self.property));
        fs::create_dir_all(folder)?;
        fs::write(&path, serde_json::to_string_pretty(self)? + "\n")?;
        Ok(path)
    }
}

impl FromStr for Replay {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        ensure!(!has_more_values(text.as_bytes(), MOST_VALUES), "it is over the limit of {MOST_VALUES} JSON values");
        let document: Value = serde_json::from_str(text)?;
        let format = document["format"].as_u64();
        ensure!(
            format.is_none_or(|format| format == FORMAT),
            "it has format {}, and this version reads {FORMAT}",
            document["format"]
        );
        let replay = Self::deserialize(document)?;
        ensure!(
            (1..=MOST_STEPS).contains(&replay.steps.len()),
            "it has {} steps; the limit is 1 to {MOST_STEPS}",
            replay.steps.len()
        );
        Ok(replay)
    }
}

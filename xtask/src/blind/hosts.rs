//! The hosts that were written without seeing the suite, and their faults.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::interop::tools::{self, Packages};

pub const FOLDER: &str = "conformance/selftest/blind";

pub struct Host {
    pub name: String,
    pub folder: PathBuf,
    pub packages: Packages,
    pub is_python: bool,
}

/// A planted bug, as a list of edits to the host's source.
#[derive(Deserialize)]
pub struct Fault {
    pub name: String,
    edit: Vec<Edit>,
}

#[derive(Deserialize)]
struct Edit {
    file: PathBuf,
    old: String,
    new: String,
}

#[derive(Deserialize)]
struct Faults {
    fault: Vec<Fault>,
}

/// Returns all hosts, after installing their packages.
pub fn all() -> Result<Vec<Host>> {
    let folders = WalkDir::new(crate::root().join(FOLDER)).min_depth(1).max_depth(1).sort_by_file_name();
    folders.into_iter().flatten().filter(|it| it.file_type().is_dir()).map(|it| Host::install(it.into_path())).collect()
}

impl Host {
    fn install(folder: PathBuf) -> Result<Self> {
        let requirements = folder.join("requirements.txt");
        let is_python = requirements.exists();
        let packages = if is_python {
            tools::python(&Vec::from_iter(fs::read_to_string(requirements)?.lines().filter(|it| it.contains("=="))))?
        } else {
            let manifest: Value = serde_json::from_slice(&fs::read(folder.join("package.json"))?)?;
            let pins =
                ["dependencies", "devDependencies"].iter().filter_map(|list| manifest[list].as_object()).flatten();
            let pins: Vec<_> = pins.map(|(name, pin)| format!("{name}@{}", pin.as_str().unwrap_or_default())).collect();
            tools::npm(&Vec::from_iter(pins.iter().map(String::as_str)))?
        };
        let name = folder.file_name().context("a folder has a name")?.to_string_lossy().into_owned();
        Ok(Self { name, folder, packages, is_python })
    }

    /// The host's sets of faults, each with the name of its file.
    pub fn fault_sets(&self) -> Result<Vec<(String, Vec<Fault>)>> {
        let names = (1..).map(|number| format!("faults-{number}"));
        let files = names.map(|name| (self.folder.join(format!("{name}.toml")), name)).take_while(|it| it.0.exists());
        files.map(|(file, name)| Ok((name, toml::from_str::<Faults>(&fs::read_to_string(file)?)?.fault))).collect()
    }

    /// Copies the host and applies `fault`. The copy is inside the folder of the host's packages, so that Node finds
    /// them.
    pub fn copy(&self, fault: Option<&Fault>) -> Result<TempDir> {
        let copy = tempfile::tempdir_in(&self.packages.folder)?;
        for entry in WalkDir::new(&self.folder).min_depth(1) {
            let entry = entry?;
            let to = copy.path().join(entry.path().strip_prefix(&self.folder)?);
            if entry.file_type().is_dir() { fs::create_dir(to) } else { fs::copy(entry.path(), to).map(drop) }?;
        }
        for Edit { file, old, new } in fault.iter().flat_map(|fault| &fault.edit) {
            let text = fs::read_to_string(copy.path().join(file))?;
            ensure!(text.matches(old).count() == 1, "{} has to hold this just once:\n{old}", file.display());
            fs::write(copy.path().join(file), text.replace(old, new))?;
        }
        Ok(copy)
    }

    /// The value of `--spawn`, for a suite that runs in the folder of a copy.
    pub fn spawn(&self) -> String {
        let python = self.packages.command("python").get_program().to_string_lossy().into_owned();
        shell_words::join(if self.is_python {
            [&python, "host/main.py", "{dir}"]
        } else {
            ["node", "host/main.mjs", "{dir}"]
        })
    }

    /// The command that runs the probes in `copy`. A probe is a test that shows that a fault is a real bug.
    pub fn probes(&self, copy: &Path) -> Result<Command> {
        let mut command = if self.is_python { self.packages.command("pytest") } else { tools::system("node")? };
        command.args(if self.is_python { ["-q", "--no-header"] } else { ["--test", "--test-concurrency=1"] });
        // The probes make their own copies elsewhere, and expect to find the packages next to themselves.
        #[cfg(unix)]
        std::os::unix::fs::symlink(self.packages.folder.join("node_modules"), copy.join("node_modules"))?;
        command.current_dir(copy);
        Ok(command)
    }
}

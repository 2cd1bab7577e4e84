//! Finds and installs tools. Each list of packages gets a folder of its own, and is installed once.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::{Run, command};

/// The machine's own Python 3.
pub const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// Installed packages.
pub struct Packages {
    /// The install folder. Node resolves npm packages for any script under it.
    pub folder: PathBuf,
    /// The folder of the packages' programs.
    pub programs: PathBuf,
}

impl Packages {
    /// A command for one of the packages' programs.
    pub fn command(&self, program: &str) -> Command {
        // `which_in` adds the extension that Windows needs.
        let found = which::which_in(program, Some(&self.programs), &self.folder);
        command(found.unwrap_or_else(|_| self.programs.join(program)))
    }
}

/// A program that the machine must have.
pub fn system(program: &str) -> Result<Command> {
    which::which(program).map(command).ok().with_context(|| format!("this check needs `{program}` on PATH"))
}

/// A Python virtual environment with `packages`, each given as `name==version`.
pub fn python(packages: &[&str]) -> Result<Packages> {
    install("python", packages, if cfg!(windows) { "Scripts" } else { "bin" }, |venv| {
        system(PYTHON)?.args(["-m", "venv"]).arg(&venv.folder).run()?;
        venv.command("python").args(["-m", "pip", "install", "--no-compile"]).args(packages).run()
    })
}

/// A `node_modules` with `packages`, each given as `name@version`.
pub fn npm(packages: &[&str]) -> Result<Packages> {
    install("npm", packages, "node_modules/.bin", |node| {
        system("npm")?.args(["install", "--no-audit", "--no-fund", "--prefix"]).arg(&node.folder).args(packages).run()
    })
}

/// `program` from PATH, or else from conda-forge's `package`, which is given as `name=version`.
pub fn conda(program: &str, package: &str) -> Result<Command> {
    system(program).or_else(|_| Ok(conda_package(package)?.command(program)))
}

/// A package of conda-forge, given as `name=version`.
pub fn conda_package(package: &str) -> Result<Packages> {
    install("conda", &[package], if cfg!(windows) { "Library/bin" } else { "bin" }, |prefix| {
        let mut micromamba = system("micromamba")?;
        micromamba.args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"]);
        micromamba.arg(&prefix.folder).arg(package).run()
    })
}

fn install(
    kind: &str,
    packages: &[&str],
    programs: &str,
    fill: impl FnOnce(&Packages) -> Result<String>,
) -> Result<Packages> {
    let mut hasher = DefaultHasher::new();
    packages.hash(&mut hasher);
    let folder = crate::root().join("target").join("interop").join(format!("{kind}-{:016x}", hasher.finish()));
    let installed = Packages { programs: folder.join(programs), folder };
    // This file is written last, so that an interrupted install is redone.
    let receipt = installed.folder.join("installed.txt");
    if !receipt.exists() {
        let list = packages.join(" ");
        eprintln!("     installing {list}");
        clear(&installed.folder)?;
        fill(&installed).with_context(|| format!("cannot install {list}"))?;
        fs::write(receipt, list)?;
    }
    Ok(installed)
}

fn clear(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder).with_context(|| format!("cannot remove {}", folder.display()))?;
    }
    Ok(())
}

//! Installs the programs outside the checkout as users do, and tests the main job of each.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use agentwire_spec::script::{self, Step};
use anyhow::{Context, Result, ensure};

use crate::process::{Run, command};

const LIBRARIES: [&str; 3] = ["agentwire-support", "agentwire-spec", "agentwire-fixtures"];
const PROGRAMS: [&str; 3] = ["agentwire", "agentwire-clients", "agentwire-conformance"];

pub fn run() -> Result<ExitCode> {
    for (source, install) in [("git", from_git as fn(&Site) -> Result<()>), ("packages", from_packages)] {
        eprintln!("     installing from {source}");
        let site = Site(tempfile::tempdir()?);
        install(&site).and_then(|()| site.try_programs()).with_context(|| format!("as installed from {source}"))?;
        println!("ok   all four programs work as installed from {source}");
    }
    Ok(ExitCode::SUCCESS)
}

/// Installs the commit that is checked out.
fn from_git(site: &Site) -> Result<()> {
    let git = |arguments: &[&str]| command("git").arg("rev-parse").args(arguments).run();
    let (repository, commit) = (git(&["--path-format=absolute", "--git-common-dir"])?, git(&["HEAD"])?);
    let url = format!("file:///{}", repository.trim().trim_start_matches('/'));
    site.cargo_install().args(["--git", &url, "--rev", commit.trim()]).args(PROGRAMS).run().map(drop)
}

/// Installs the crates as they would be published. They depend on each other's local packages, not on the registry.
fn from_packages(site: &Site) -> Result<()> {
    let mut package = crate::cargo::command();
    package.arg("package").args(LIBRARIES.into_iter().chain(PROGRAMS).flat_map(|name| ["--package", name]));
    package.args(["--no-verify", "--allow-dirty", "--target-dir"]).arg(site.path()).run()?;

    let unpacked = |name| format!("{name}-{}", env!("CARGO_PKG_VERSION"));
    for name in LIBRARIES.into_iter().chain(PROGRAMS).map(unpacked) {
        site.command("tar").args(["-xzf", &format!("package/{name}.crate")]).run()?;
        for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
            ensure!(fs::exists(site.path().join(&name).join(file))?, "{name} has no {file}");
        }
    }
    let patches = LIBRARIES.map(|name| format!("--config=patch.crates-io.{name}.path='{}'", unpacked(name)));
    PROGRAMS
        .into_iter()
        .try_for_each(|name| site.cargo_install().args(["--path", &unpacked(name)]).args(&patches).run().map(drop))
}

/// A folder outside the checkout, in which programs are installed and run.
struct Site(tempfile::TempDir);

impl Site {
    fn path(&self) -> &Path {
        self.0.path()
    }

    fn program(&self, name: &str) -> PathBuf {
        self.path().join("bin").join(name)
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.path()).env("AGENT_CRON_HOME", self.path().join("cron"));
        command
    }

    fn cargo_install(&self) -> Command {
        let mut cargo = self.command(env!("CARGO"));
        cargo.args(["install", "--locked", "--debug", "--root"]).arg(self.path());
        // Build without optimisation and in one target folder, so that both installs share dependencies and are fast.
        cargo.args(["--config=profile.dev.debug=false", "--config=profile.dev.package.'*'.opt-level=0"]);
        cargo.arg("--target-dir").arg(crate::root().join("target").join("install"));
        cargo
    }

    fn try_programs(&self) -> Result<()> {
        let prompt = script::line(&[Step::Say("in".into()), Step::Say("stalled".into())]);
        let add = ["job", "add", "--name", "trial", "--cron", "@daily", "--prompt", &prompt];
        self.command(self.program("agent_cron")).args(add).run()?;
        let host = self.program("agentwire");
        for (client, arguments) in
            [("openbot-cli", &["run", "Ada", &prompt, "--wait"][..]), ("agent_cron", &["job", "run", "trial"])]
        {
            let said = self.command(&host).args(["exec", "--"]).arg(self.program(client)).args(arguments).run()?;
            ensure!(said.contains("installed"), "{client} did not print the agent's answer:\n{said}");
        }
        let mut suite = self.command(self.program("agentwire-conformance"));
        suite.args(crate::reference::suite_arguments(&host)).arg("--no-skips").run().map(drop)
    }
}

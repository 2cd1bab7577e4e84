//! The console's scripts pass the type checker, and the console works in Chromium.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::cargo::{self, Profile};
use crate::interop::tools;
use crate::process::Run;

pub fn check() -> Result<()> {
    let node = tools::npm(&["typescript@5.9.3", "playwright-core@1.64.1"])?;
    let options = ["--allowJs", "--checkJs", "--noEmit", "--strict", "--target", "es2023", "--module", "preserve"];
    node.command("tsc").args(options).arg("reference/host/src/console/page/main.js").run()?;

    let [agentwire] = cargo::build(Profile::Dev, ["agentwire"])?;
    let mut test = tools::system("node")?;
    test.args(["--test", "xtask/interop/console.test.mjs"]).env("NODE_PATH", node.folder.join("node_modules"));
    test.env("PWSH", super::powershell::pwsh()?.get_program());
    test.env("AGENTWIRE", agentwire).env("CHROMIUM", chromium()?).run().map(drop)
}

fn chromium() -> Result<PathBuf> {
    let find =
        || ["chromium", "chromium-browser", "google-chrome"].into_iter().find_map(|name| which::which(name).ok());
    if let Some(found) = std::env::var_os("CHROMIUM").map(PathBuf::from).or_else(find) {
        return Ok(found);
    }
    let needed = "this check needs Chromium: put it on PATH, or its path in CHROMIUM";
    eprintln!("     installing chromium");
    for task in [&["update"][..], &["install", "--yes", "--no-install-recommends", "chromium"]] {
        tools::system("apt-get").and_then(|mut apt| apt.args(task).run()).context(needed)?;
    }
    find().context(needed)
}

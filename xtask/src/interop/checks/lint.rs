//! Lints the code in other languages, wherever in the workspace it is.

use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use crate::blind::hosts;
use crate::interop::tools;
use crate::process::Run;

pub fn check() -> Result<()> {
    shell()?;
    javascript()?;
    lua()?;
    python()
}

fn lua() -> Result<()> {
    for source in files("lua") {
        let mut server = tools::conda("lua-language-server", "lua-language-server=3.17.1")?;
        server.arg("--check").arg(source.with_file_name("")).arg("--checklevel=Warning").run()?;
    }
    Ok(())
}

fn shell() -> Result<()> {
    tools::conda("shellcheck", "shellcheck=0.11.0")?.arg(".ci/run").args(files("sh")).run().map(drop)
}

fn javascript() -> Result<()> {
    let node = tools::npm(&["@biomejs/biome@2.6.12"])?;
    let sources = ["js", "mjs", "ts", "mts"].into_iter().flat_map(files);
    node.command("biome").args(["lint", "--error-on-warnings"]).args(sources).run()?;
    for host in hosts::all()?.iter().filter(|host| !host.is_python) {
        let copy = host.copy(None)?;
        host.packages.command("tsc").current_dir(&copy).run()?;
    }
    Ok(())
}

fn python() -> Result<()> {
    let python = tools::python(&["ruff==0.17.8", "mypy==2.5.0", "types-requests==2.33.0.20261030"])?;
    for task in [&["check"][..], &["format", "--check"]] {
        python.command("ruff").args(task).args(["--no-cache", "--line-length=120"]).run()?;
    }
    // One at a time, since scripts in different folders may share a name.
    let mypy = || {
        let mut mypy = python.command("mypy");
        mypy.args(["--strict", "--cache-dir=target/interop/mypy"]);
        mypy
    };
    for source in files("py").filter(|path| !is_test(path) && !path.starts_with(crate::root().join(hosts::FOLDER))) {
        mypy().arg(source).run()?;
    }
    // The blind hosts are checked against their own packages.
    for host in hosts::all()?.iter().filter(|host| host.is_python) {
        let interpreter = host.packages.command("python").get_program().to_owned();
        mypy().arg("--python-executable").arg(interpreter).arg(host.folder.join("host")).run()?;
    }
    Ok(())
}

fn is_test(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == "conftest.py" || name.to_string_lossy().starts_with("test_"))
}

fn files(extension: &str) -> impl Iterator<Item = PathBuf> {
    let ours = |entry: &walkdir::DirEntry| {
        !["target", "node_modules", ".git", ".venv"].iter().any(|name| entry.file_name() == *name)
    };
    let paths = WalkDir::new(crate::root()).into_iter().filter_entry(ours).flatten().map(|entry| entry.into_path());
    paths.filter(move |path| path.extension().is_some_and(|found| found == extension))
}

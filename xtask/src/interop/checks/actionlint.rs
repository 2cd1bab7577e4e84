//! Checks the GitHub workflows, and the action that one of them uses.

use anyhow::Result;

use crate::interop::tools;
use crate::process::Run;

pub fn check() -> Result<()> {
    // List the files, because actionlint finds none without a `.git` folder.
    let workflows = std::fs::read_dir(crate::root().join(".github").join("workflows"))?;
    let workflows = workflows.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    tools::conda("actionlint", "actionlint=1.7.12")?.args(workflows).run().map(drop)
}

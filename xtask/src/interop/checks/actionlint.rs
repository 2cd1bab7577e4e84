//! The workflows are valid, and so is the action, which one of them uses.

use anyhow::Result;

use crate::interop::tools;
use crate::process::Run;

pub fn check() -> Result<()> {
    // Named, since without a `.git` folder it would find none.
    let workflows = std::fs::read_dir(crate::root().join(".github").join("workflows"))?;
    let workflows = workflows.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    tools::conda("actionlint", "actionlint=1.7.12")?.args(workflows).run().map(drop)
}

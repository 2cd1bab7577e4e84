//! A Python program drives the reference with `requests`.

use anyhow::Result;

use crate::interop::host::Reference;
use crate::interop::tools;
use crate::process::Run;

pub fn check() -> Result<()> {
    let python = tools::python(&["requests==2.34.2"])?;
    let host = Reference::start(&[])?;
    python.command("python").arg("xtask/interop/client.py").envs(host.variables()).run().map(drop)
}

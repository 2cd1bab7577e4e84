//! A shell script drives the reference with curl.

use anyhow::Result;

use crate::interop::host::Reference;
use crate::interop::tools;
use crate::process::Run;

pub fn check() -> Result<()> {
    tools::system("curl")?;
    let host = Reference::start(&[])?;
    tools::system("bash")?.arg("xtask/interop/client.sh").envs(host.variables()).run().map(drop)
}

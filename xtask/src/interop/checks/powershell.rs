//! A PowerShell script drives the reference with the web cmdlets.

use anyhow::Result;

use crate::interop::host::Reference;
use crate::interop::tools;
use crate::process::Run;

pub fn check() -> Result<()> {
    let mut pwsh = tools::conda("pwsh", "powershell=7.6.6")?;
    pwsh.env("POWERSHELL_TELEMETRY_OPTOUT", "1").env("POWERSHELL_UPDATECHECK", "Off");
    let host = Reference::start(&[])?;
    pwsh.args(["-NoProfile", "-File", "xtask/interop/client.ps1"]).envs(host.variables()).run().map(drop)
}

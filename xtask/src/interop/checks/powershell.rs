//! A PowerShell script drives the reference with the web cmdlets.

use std::process::Command;

use anyhow::Result;

use crate::interop::host::Reference;
use crate::interop::tools;
use crate::process::Run;

pub fn pwsh() -> Result<Command> {
    tools::conda("pwsh", "powershell=7.6.6")
}

pub fn check() -> Result<()> {
    let mut pwsh = pwsh()?;
    pwsh.env("POWERSHELL_TELEMETRY_OPTOUT", "1").env("POWERSHELL_UPDATECHECK", "Off");
    let host = Reference::start(&[])?;
    pwsh.args(["-NoProfile", "-File", "xtask/interop/client.ps1"]).envs(host.variables()).run().map(drop)
}

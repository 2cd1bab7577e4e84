//! MCP's own Python client uses the tools that the host gives to an agent.

use anyhow::{Result, ensure};

use crate::cargo::{self, Profile};
use crate::interop::host::Reference;
use crate::interop::tools;
use crate::process::{Run, command};

pub fn check() -> Result<()> {
    let python = tools::python(&["mcp==2.4.1"])?.command("python");
    let [cli] = cargo::build(Profile::Dev, ["openbot-cli"])?;
    let agent = shell_words::join([&python.get_program().to_string_lossy(), "xtask/interop/test_mcp_agent.py"]);
    let host = Reference::start(&["--acp", &agent])?;
    for revision in ["2026-07-28", "2025-11-25"] {
        let answer = command(&cli).args(["run", "Ada", revision, "--wait"]).envs(host.variables()).run()?;
        ensure!([revision, "await_event", "Grace"].iter().all(|word| answer.contains(word)), "it answered {answer}");
    }
    Ok(())
}

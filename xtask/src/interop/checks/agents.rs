//! Tests both APIs with real ACP agents that use a mock model.

use std::env;
use std::process::Command;

use anyhow::Result;

use super::examples::PYTEST;
use crate::cargo::{self, Profile};
use crate::interop::tools;
use crate::process::Run;

pub fn opencode() -> Result<()> {
    test("opencode", "opencode-ai@1.19.5", tools::system("env")?)
}

pub fn claude() -> Result<()> {
    test("claude", "@agentclientprotocol/claude-agent-acp@0.117.1", offline()?)
}

pub fn codex() -> Result<()> {
    test("codex", "@agentclientprotocol/codex-acp@2.14.1", offline()?)
}

pub fn gemini() -> Result<()> {
    test("gemini", "@google/gemini-cli@0.72.0", offline()?)
}

/// A command that runs its arguments in a network with only loopback. Otherwise these agents contact their vendors.
fn offline() -> Result<Command> {
    let mut unshare = tools::system("unshare")?;
    let ip = tools::system("ip")?;
    unshare.args(["--map-root-user", "--net", "sh", "-c", r#""$0" link set lo up && exec "$@""#]).arg(ip.get_program());
    Ok(unshare)
}

fn test(agent: &str, package: &str, mut launcher: Command) -> Result<()> {
    let [host] = cargo::build(Profile::Dev, ["agentwire"])?;
    let (installed, pytest) = (tools::npm(&[package])?, tools::python(&[PYTEST])?.command("pytest"));
    let node = (agent != "opencode").then(|| tools::conda_package("nodejs=24")).transpose()?;
    let own = [host.with_file_name(""), installed.programs].into_iter().chain(node.map(|node| node.programs));
    let path = env::join_paths(own.chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())))?;
    launcher.arg(pytest.get_program()).args(["-q", "-p", "no:cacheprovider", "xtask/interop/test_agents.py"]);
    launcher.env("AGENT", agent).env("PATH", path).env("PYTHONDONTWRITEBYTECODE", "1").run().map(drop)
}

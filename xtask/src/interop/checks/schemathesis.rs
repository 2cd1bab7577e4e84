//! Schemathesis, with all of its checks, finds no fault in the reference.

use std::process::Command;

use agentwire_spec::Api;
use agentwire_spec::openbot::Discovery;
use anyhow::{Context, Result};

use crate::codegen::openapi_file;
use crate::interop::host::Reference;
use crate::interop::tools;
use crate::process::Run;

pub fn check() -> Result<()> {
    // With the default hourly limit, nearly every message and run would only get a 429.
    let host = Reference::start(&["--hourly-limit", "1000000"])?;
    let openbot = Discovery::read(host.automation_dir())?;
    let scratch = tempfile::tempdir()?;
    for (api, url) in [(Api::OpenBot, openbot.url.as_str()), (Api::WinClaw, host.winclaw_url())] {
        let mut schemathesis = command(api, url, &openbot.token)?;
        schemathesis.current_dir(&scratch);
        schemathesis.run().with_context(|| format!("on {api}'s API"))?;
    }
    Ok(())
}

/// Schemathesis, set to try all of its checks on the API at `url`.
pub fn command(api: Api, url: &str, token: &str) -> Result<Command> {
    let mut schemathesis = tools::python(&["schemathesis==4.32.5"])?.command("schemathesis");
    schemathesis.env("no_proxy", "127.0.0.1").env("TOKEN", token);
    schemathesis.arg("--config-file").arg(crate::root().join("xtask/interop/schemathesis.toml"));
    schemathesis.arg("run").arg(openapi_file(api)).args(["--url", url, "--checks", "all"]);
    Ok(schemathesis)
}

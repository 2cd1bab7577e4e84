//! Schemathesis, with all of its checks, finds no fault in the reference.

use agentwire_spec::Api;
use agentwire_spec::openbot::Discovery;
use anyhow::{Context, Result};

use crate::codegen::openapi_file;
use crate::interop::host::Reference;
use crate::interop::tools;
use crate::process::Run;

pub fn check() -> Result<()> {
    let python = tools::python(&["schemathesis==4.32.5"])?;
    // At the usual hourly limit, nearly every message and run would get no further than its 429.
    let host = Reference::start(&["--hourly-limit", "1000000"])?;
    let openbot = Discovery::read(host.automation_dir())?;
    let scratch = tempfile::tempdir()?;
    for (api, url) in [(Api::OpenBot, openbot.url.as_str()), (Api::WinClaw, host.winclaw_url())] {
        let mut schemathesis = python.command("schemathesis");
        schemathesis.current_dir(&scratch).envs(host.variables()).env("TOKEN", &openbot.token);
        schemathesis.arg("--config-file").arg(crate::root().join("xtask/interop/schemathesis.toml"));
        schemathesis.arg("run").arg(openapi_file(api)).args(["--url", url, "--checks", "all"]);
        schemathesis.run().with_context(|| format!("on {api}'s API"))?;
    }
    Ok(())
}

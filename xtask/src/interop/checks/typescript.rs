//! Types that are generated from the OpenAPI documents compile in a client, which then drives the reference.

use std::fs;

use agentwire_spec::Api;
use anyhow::Result;

use crate::codegen::openapi_file;
use crate::interop::host::Reference;
use crate::interop::tools;
use crate::process::Run;

pub fn check() -> Result<()> {
    let node =
        tools::npm(&["typescript@5.9.3", "openapi-typescript@7.13.0", "openapi-fetch@0.17.0", "@types/node@20.19.43"])?;
    let project = tempfile::tempdir_in(&node.folder)?;
    fs::copy(crate::root().join("xtask/interop/client.mts"), project.path().join("client.mts"))?;
    for api in Api::ALL {
        let types = project.path().join(format!("{}.ts", api.slug()));
        node.command("openapi-typescript").arg(openapi_file(api)).arg("--output").arg(types).run()?;
    }
    let options = ["--strict", "--noUncheckedIndexedAccess", "--skipLibCheck", "--module", "nodenext"];
    node.command("tsc").current_dir(&project).args(options).arg("client.mts").run()?;

    let host = Reference::start(&[])?;
    tools::system("node")?.current_dir(&project).arg("client.mjs").envs(host.variables()).run().map(drop)
}

//! A third-party validator accepts the OpenAPI documents.

use agentwire_spec::Api;
use anyhow::Result;

use crate::codegen::openapi_file;
use crate::interop::tools;
use crate::process::Run;

pub fn check() -> Result<()> {
    let python = tools::python(&["openapi-spec-validator==0.9.0"])?;
    python.command("openapi-spec-validator").args(["--schema", "3.1"]).args(Api::ALL.map(openapi_file)).run().map(drop)
}

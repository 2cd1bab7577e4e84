//! `spec`, for people who do not have the repository.

use std::path::PathBuf;
use std::process::ExitCode;

use agentwire_spec::generated;
use anyhow::Result;
use clap::Args;

use super::output;

#[derive(Args)]
pub struct Spec {
    /// The folder to write into. Other files in it are not changed.
    #[arg(long, value_name = "DIR", value_parser = super::path())]
    out: PathBuf,
}

impl Spec {
    pub fn execute(self) -> Result<ExitCode> {
        let files = generated::files(&agentwire_fixtures::examples());
        files.iter().try_for_each(|file| output::write(&self.out.join(&file.path), &file.text))?;
        super::print(&format!("Wrote {} files to {}.\n", files.len(), self.out.display()));
        Ok(ExitCode::SUCCESS)
    }
}

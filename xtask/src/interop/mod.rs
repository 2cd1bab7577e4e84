//! The checks that need other tools. Each check installs its tools under `target/interop/`.

mod checks;
mod host;
pub mod tools;

use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
pub use checks::schemathesis;
use clap::builder::{PossibleValue, PossibleValuesParser};

#[derive(clap::Args)]
pub struct Options {
    /// The checks to run; all by default.
    #[arg(value_name = "CHECK", value_parser = names())]
    only: Vec<String>,
    /// Checks to leave out.
    #[arg(long, value_name = "CHECK", value_parser = names(), value_delimiter = ',')]
    skip: Vec<String>,
}

fn names() -> PossibleValuesParser {
    checks::ALL.iter().map(|check| PossibleValue::new(check.name).help(check.summary)).into()
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let is_among = |name: &str, names: &[String]| names.iter().any(|given| given == name);
    let wanted = |name| (options.only.is_empty() || is_among(name, &options.only)) && !is_among(name, &options.skip);
    let mut failed = Vec::new();
    for check in checks::ALL.iter().filter(|check| wanted(check.name)) {
        let start = Instant::now();
        match (check.run)() {
            Ok(()) => println!("ok   {} ({:.1?})", check.name, start.elapsed()),
            Err(error) => {
                println!("FAIL {}: {error:#}", check.name);
                failed.push(check.name);
            }
        }
    }
    ensure!(failed.is_empty(), "to repeat what failed: cargo xtask interop {}", failed.join(" "));
    Ok(ExitCode::SUCCESS)
}

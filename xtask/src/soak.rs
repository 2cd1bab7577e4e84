//! Runs the soak tests at full size.

use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::cargo;

#[derive(clap::Args)]
pub struct Options {
    /// Runs only the tests whose names contain this, such as `kills`.
    only: Option<String>,
    /// The random seed for the load and the timing of the kills.
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    ensure!(cfg!(target_os = "linux"), "the soak needs Linux");
    let mut test = cargo::command();
    test.args(["test", "--workspace", "--test", "soak", "--", "--nocapture", "--test-threads=1"]).args(&options.only);
    cargo::hand_over(test.env("AGENTWIRE_SOAK_SEED", options.seed.to_string()))
}

//! Project tasks. `cargo xtask --help` lists them.

mod bench;
mod blind;
mod cargo;
mod codegen;
mod install;
mod interop;
mod markdown;
mod mutants;
mod process;
mod reference;
mod soak;
mod spec_diff;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser};

/// Project tasks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Starts the reference host, with its data under target/. Takes the options of `agentwire serve`.
    RunReference(PassedOn),
    /// Runs the suite on a fresh reference host. Takes the options of `agentwire-conformance run`.
    Conform(PassedOn),
    /// Writes the generated files.
    Codegen(codegen::Options),
    /// Lists the changes to the specification since a git revision, and whether each breaks clients or hosts.
    SpecDiff(spec_diff::Options),
    /// Runs the checks that need other tools, and installs those tools under target/.
    Interop(interop::Options),
    /// Benchmarks the release build against other servers, and reports whether each target is met.
    Bench(bench::Options),
    /// Runs the suite on hosts and faults that were written without seeing it. Slow.
    Blind(blind::Options),
    /// Mutates the reference to see what the suite misses. Slow. Takes the options of cargo-mutants.
    Mutants(PassedOn),
    /// Stress-tests the reference with kills, failing disks, many clients and huge input.
    Soak(soak::Options),
    /// Installs the programs outside the checkout, from git and from their packages, and tries each.
    InstallCheck,
}

/// Arguments for the program that a task starts, including `--help`.
#[derive(Args)]
#[command(disable_help_flag = true)]
struct PassedOn {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

fn main() -> Result<ExitCode> {
    match Task::parse() {
        Task::RunReference(passed) => reference::serve(passed.arguments),
        Task::Conform(passed) => reference::conform(passed.arguments),
        Task::Codegen(options) => codegen::run(&options),
        Task::SpecDiff(options) => spec_diff::run(&options),
        Task::Interop(options) => interop::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Blind(options) => blind::run(&options),
        Task::Mutants(passed) => mutants::run(passed.arguments),
        Task::Soak(options) => soak::run(&options),
        Task::InstallCheck => install::run(),
    }
}

/// The root of the workspace.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}

//! The `agentwire` command. Each subcommand has a file of its own.

mod ctl;
mod exec;
mod host_args;
mod log;
#[cfg(feature = "engines")]
mod mcp;
mod serve;

use std::path::PathBuf;
use std::process::ExitCode;

use agentwire_spec::control::DATA_DIR_VARIABLE;
use agentwire_support::input::expand_home;
use anyhow::{Context, Result};
use clap::Parser;

/// The reference host of OpenBot's Local scripts API and WinClaw's task API.
#[derive(Parser)]
#[command(name = "agentwire", version)]
enum Command {
    /// Runs a host until it is told to stop.
    Serve(serve::Serve),
    /// Runs a command with a temporary host, which is deleted afterwards.
    Exec(exec::Exec),
    /// Controls a running host, as a person does in the app.
    Ctl(ctl::Ctl),
    #[cfg(feature = "engines")]
    #[command(name = crate::engine::acp::mcp::RELAY, hide = true)]
    Mcp,
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    run(Command::parse()).unwrap_or_else(|error| {
        eprintln!("agentwire: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> Result<ExitCode> {
    // On loopback, one thread has more throughput than several that wake each other. The store has its own thread.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        match command {
            Command::Serve(serve) => serve.run().await,
            Command::Exec(exec) => Ok(exec.run().await),
            Command::Ctl(ctl) => ctl.run().await,
            #[cfg(feature = "engines")]
            Command::Mcp => mcp::relay().await,
        }
    })
}

#[derive(clap::Args)]
struct DataDirArg {
    /// The host's data folder [default: `agentwire` in the user's data folder]
    #[arg(long, env = DATA_DIR_VARIABLE, value_name = "DIR", global = true)]
    data_dir: Option<PathBuf>,
}

impl DataDirArg {
    fn path(self) -> Result<PathBuf> {
        let default = || Some(dirs::data_local_dir()?.join("agentwire"));
        self.data_dir.map(expand_home).or_else(default).context("this user has no home folder; give --data-dir")
    }
}

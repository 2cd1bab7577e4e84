//! The options of every subcommand that starts a host.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use tracing::level_filters::LevelFilter;

use super::log::Log;
use crate::host::Options;
use crate::world::Shorthand;
use crate::world::World;

#[derive(clap::Args)]
pub struct HostArgs {
    /// A TOML file that declares the agents, models and knowledge bases
    #[arg(long, value_name = "FILE", conflicts_with = "world")]
    config: Option<PathBuf>,
    /// A built-in world
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    world: BuiltIn,
    /// How many messages and runs an agent accepts in an hour
    #[arg(long, value_name = "N")]
    hourly_limit: Option<NonZeroUsize>,
    /// What to log to standard error: off, error, warn, info, or debug, which also logs each refused request
    #[arg(long, env = "AGENTWIRE_LOG", value_name = "LEVEL", default_value = "info")]
    log: LevelFilter,
    #[command(flatten)]
    engines: Shorthand,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum BuiltIn {
    /// Three agents, for trying the APIs
    #[default]
    Demo,
    /// Enough for every check of the conformance suite
    Conformance,
}

impl HostArgs {
    pub fn start_logging(&self) -> std::io::Result<Log> {
        Log::start(self.log)
    }

    pub fn options(self, data_dir: PathBuf) -> Result<Options> {
        let world = match (self.config, self.world) {
            (Some(path), _) => World::load(&path)?,
            (None, BuiltIn::Demo) => World::demo(),
            (None, BuiltIn::Conformance) => World::conformance(),
        };
        let world = world.with(self.engines).map_err(anyhow::Error::msg)?;
        Ok(Options {
            program: std::env::current_exe().ok(),
            hourly_limit: self.hourly_limit.map(NonZeroUsize::get),
            ..Options::with_world(data_dir, world)
        })
    }
}

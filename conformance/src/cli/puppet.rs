//! `puppet`.

use std::net::Ipv4Addr;
use std::process::ExitCode;

use agentwire_spec::control::Target;
use anyhow::{Context, Result};
use tokio::net::TcpListener;

use crate::puppet::{Route, acp, openai};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("route").required(true))]
pub struct Puppet {
    /// Act as an ACP agent on standard input and output.
    #[arg(long, group = "route")]
    acp: bool,
    /// Act as an OpenAI-compatible endpoint on 127.0.0.1, and print its base URL.
    #[arg(long, group = "route")]
    openai: bool,
    /// The endpoint's port; 0 picks a free one.
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "acp")]
    port: u16,
    /// Print a file for `run --target` that lists the script steps which this mode does not support, and exit.
    #[arg(long)]
    print_target: bool,
}

impl Puppet {
    pub async fn execute(self) -> Result<ExitCode> {
        match if self.acp { Route::Acp } else { Route::OpenAi } {
            route if self.print_target => {
                let unplayable_steps = route.unplayable_steps().iter().map(|&step| step.into()).collect();
                super::print(&(serde_json::to_string(&Target { unplayable_steps, ..Target::default() })? + "\n"));
            }
            Route::Acp => acp::serve().await,
            Route::OpenAi => {
                let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port)).await;
                let listener = listener.with_context(|| format!("cannot listen on 127.0.0.1:{}", self.port))?;
                super::print(&format!("http://{}/v1\n", listener.local_addr()?));
                openai::serve(listener).await?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

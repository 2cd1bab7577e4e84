//! `agentwire mcp`: a relay from stdio to the host's MCP server, for ACP agents that support MCP only over stdio.

use std::env;
use std::process::ExitCode;

use agentwire_spec::JSON;
use agentwire_support::http::loopback_client;
use anyhow::{Context, Result};
use hyper::header::CONTENT_TYPE;
use tokio::io::{self, AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::engine::acp::mcp::{TOKEN_VARIABLE, URL_VARIABLE};

pub async fn relay() -> Result<ExitCode> {
    let variable = |name| env::var(name).with_context(|| format!("{name} is not set; only an agent starts this"));
    let (url, token) = (variable(URL_VARIABLE)?, variable(TOKEN_VARIABLE)?);
    let client = loopback_client().build()?;
    let (mut lines, mut stdout) = (BufReader::new(io::stdin()).lines(), io::stdout());
    while let Some(line) = lines.next_line().await? {
        let request = client.post(&url).bearer_auth(&token).header(CONTENT_TYPE, JSON).body(line);
        let reply = request.send().await?.text().await?;
        if !reply.is_empty() {
            stdout.write_all(format!("{}\n", reply.trim_end()).as_bytes()).await?;
            stdout.flush().await?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

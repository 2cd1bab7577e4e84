//! Access control for WinClaw's port. The vendor's API has no token, and every user of a machine can reach loopback.

use std::net::SocketAddr;
use std::path::Path;
use std::{env, fs, io};

use agentwire_spec::Refusal;
use agentwire_spec::requirements::winclaw::host::ANSWERS;
use agentwire_spec::winclaw::TOKEN_VARIABLE;
use agentwire_support::input::decode_text;
use axum::http::request::Parts;
use hyper::StatusCode;

use crate::error::StartError;
use crate::http::{Peer, guard};
use crate::ids;
use crate::platform;
use crate::world::Admits;
use crate::world::World;

const TOKEN_FILE: &str = "winclaw-token";

pub enum Access {
    Anyone,
    User { id: u32, port: SocketAddr },
    Token(String),
}

impl Access {
    /// `port` must already be listening.
    pub fn new(world: &World, port: SocketAddr, data_dir: &Path) -> Result<Self, StartError> {
        let admits = world.winclaw_admits.unwrap_or(if world.is_scripted() { Admits::Anyone } else { Admits::User });
        if admits == Admits::Anyone {
            return Ok(Self::Anyone);
        }
        if let Some(id) = platform::socket_owner(port, None).filter(|_| admits == Admits::User) {
            return Ok(Self::User { id, port });
        }
        if let Some(token) = env::var(TOKEN_VARIABLE).ok().filter(|token| !token.trim().is_empty()) {
            return Ok(Self::Token(token.trim().into()));
        }
        let file = data_dir.join(TOKEN_FILE);
        tracing::info!("WinClaw's port requires the bearer token in {}", file.display());
        load_or_create_token(&file).map(Self::Token).map_err(StartError::folder(&file))
    }

    pub fn token(&self) -> Option<&String> {
        if let Access::Token(token) = self { Some(token) } else { None }
    }

    pub fn check(&self, head: &Parts) -> Result<(), Refusal> {
        match self {
            Access::Anyone => Ok(()),
            Access::User { id, port } => {
                let caller = head.extensions.get().and_then(|&Peer(peer)| platform::socket_owner(peer, Some(*port)));
                let message = "This port serves only the OS user that runs the host.";
                (caller == Some(*id)).then_some(()).ok_or_else(|| Refusal::new(StatusCode::FORBIDDEN, ANSWERS, message))
            }
            Access::Token(token) => guard::bearer(head, token).map_err(|refusal| Refusal {
                message: format!(
                    "{refusal} It is the host's {TOKEN_VARIABLE}, or else in `{TOKEN_FILE}` in its data folder."
                ),
                ..refusal
            }),
        }
    }
}

/// Reads the token from `file`, or creates it. The token survives restarts, so clients need to be set up only once.
fn load_or_create_token(file: &Path) -> io::Result<String> {
    platform::open_private_file(file)?;
    let mut token = decode_text(&fs::read(file)?)?.trim().to_owned();
    if token.is_empty() {
        token = ids::token();
        fs::write(file, &token)?;
    }
    Ok(token)
}

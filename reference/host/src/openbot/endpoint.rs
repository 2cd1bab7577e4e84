//! OpenBot's listener and its three discovery files. They exist only while some agent has Local scripts on.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use agentwire_spec::openbot::{Discovery, DiscoveryFile};
use tokio::net::TcpStream;
use tokio::sync::Mutex;

use super::{OpenBot, routes};
use crate::core::Core;
use crate::error::StartError;
use crate::http::{Listener, Port, Traffic};
use crate::ids;

pub struct OpenBotEndpoint {
    core: Arc<Core>,
    traffic: Traffic,
    folder: PathBuf,
    listener: Mutex<Option<Listener>>,
}

impl OpenBotEndpoint {
    /// Takes over `folder`, unless it holds the files of another host that is running.
    pub async fn new(core: Arc<Core>, traffic: Traffic, folder: PathBuf) -> Result<Self, StartError> {
        if let Some(address) = published_address(&folder)
            && address.port() != core.state().openbot_port
            && let Ok(Ok(_)) = tokio::time::timeout(Duration::from_secs(1), TcpStream::connect(address)).await
        {
            return Err(StartError::AutomationInUse(folder));
        }
        Discovery::withdraw(&folder).map_err(StartError::folder(&folder))?;
        let endpoint = Self { core, traffic, folder, listener: Mutex::default() };
        endpoint.follow_agents().await?;
        Ok(endpoint)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub async fn follow_agents(&self) -> Result<(), StartError> {
        let mut listener = self.listener.lock().await;
        let state = self.core.state();
        match (!state.stopping && state.agents.iter().any(|agent| agent.local_scripts), &*listener) {
            (true, None) => *listener = Some(self.open(state.openbot_port).await?),
            (false, Some(_)) => {
                let _closing = listener.take();
                Discovery::withdraw(&self.folder).map_err(StartError::folder(&self.folder))?;
            }
            _ => {}
        }
        Ok(())
    }

    pub async fn close(&self) -> std::io::Result<()> {
        self.listener.lock().await.take().map_or(Ok(()), |_closing| Discovery::withdraw(&self.folder))
    }

    /// Closes the port and leaves the files, as a kill does.
    pub fn abandon(&self) {
        // If the lock is held, its holder is a connection that is about to be cut, and the port is closed then.
        drop(self.listener.try_lock().map(|mut listener| listener.take()));
    }

    async fn open(&self, last_port: u16) -> Result<Listener, StartError> {
        let mut port = Port::bind(0)?;
        if port.address.port() == last_port {
            // The first port is still bound during this call, so the OS has to pick a different one.
            port = Port::bind(0)?;
        }
        let number = port.address.port();
        // Ignore a failure to store the port, because the host can still serve reads.
        let _ = self.core.write(move |rules| rules.note_openbot_port(number)).await;
        let discovery = Discovery { url: port.url(), token: ids::token() };
        self.traffic.interceptor.journal.tokens.add(&discovery.token);
        discovery.publish(&self.folder).map_err(StartError::folder(&self.folder))?;
        let router = routes::router(&self.core);
        let api = OpenBot { authority: port.address.to_string(), token: discovery.token, router };
        Ok(port.serve(api, &self.traffic))
    }
}

fn published_address(folder: &Path) -> Option<SocketAddr> {
    let url = DiscoveryFile::Url.read(folder).ok()?;
    url.strip_prefix("http://")?.parse().ok().filter(|address: &SocketAddr| address.ip().is_loopback())
}

//! Resolves a ready line to the addresses of the APIs.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use agentwire_spec::Api;
use agentwire_spec::control::{ReadyLine, Target};
use agentwire_spec::openbot::DiscoveryFile;
use anyhow::{Context, Result, anyhow, ensure};
use http::Uri;
use tokio::net::lookup_host;
use tokio::time::timeout;

use crate::wire::{Endpoint, connect};

const CONNECT_TIME: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Endpoints {
    pub ready: ReadyLine,
    /// The target from the ready line, or an empty one.
    pub target: Rc<Target>,
    openbot: Option<Endpoint>,
    winclaw: Option<Endpoint>,
    pub control: Option<Endpoint>,
}

impl Endpoints {
    /// Finds each API that `ready` names, and makes sure that something listens there.
    pub async fn locate(ready: &ReadyLine) -> Result<Self> {
        let target = Rc::new(ready.target.clone().unwrap_or_default());
        let mut endpoints = Self { ready: ready.clone(), target, ..Self::default() };
        if let Some(folder) = &ready.automation_dir {
            let hint = "OpenBot is not running there, or no agent has Local scripts on";
            endpoints.openbot = Some(openbot(folder).await.context(hint)?);
        }
        if let Some(url) = &ready.winclaw_url {
            endpoints.winclaw = Some(resolve(url).await.context("WinClaw is not running there")?);
        }
        if let Some(control) = &ready.control {
            let endpoint = resolve(&control.url).await.context("the control API does not answer")?;
            endpoints.control = Some(Endpoint { token: Some(control.token.clone()), ..endpoint });
        }
        ensure!(endpoints.apis().next().is_some(), "the ready line has neither `automationDir` nor `winclawUrl`");
        Ok(endpoints)
    }

    pub fn of(&self, api: Api) -> Option<&Endpoint> {
        match api {
            Api::OpenBot => self.openbot.as_ref(),
            Api::WinClaw => self.winclaw.as_ref(),
        }
    }

    /// The APIs that the host serves.
    pub fn apis(&self) -> impl Iterator<Item = Api> {
        Api::ALL.into_iter().filter(|&api| self.of(api).is_some())
    }

    /// The OpenBot discovery files that exist now.
    pub fn files(&self) -> Vec<PathBuf> {
        let in_folder = |folder: &PathBuf| Vec::from_iter(DiscoveryFile::ALL.iter().map(|it| folder.join(it.as_str())));
        self.ready.automation_dir.iter().flat_map(in_folder).filter(|path| path.exists()).collect()
    }

    pub fn tokens(&self) -> impl Iterator<Item = &str> {
        [&self.openbot, &self.control].into_iter().filter_map(|endpoint| endpoint.as_ref()?.token.as_deref())
    }
}

/// Reads OpenBot's discovery files. Only the port is taken from `url`, so the token never leaves this machine, whatever
/// that file says. The checks report any other problem with the files.
async fn openbot(folder: &Path) -> Result<Endpoint> {
    let url = DiscoveryFile::Url.read(folder)?;
    let port = url.parse::<Uri>().ok().and_then(|url| url.port_u16());
    let port = port.with_context(|| format!("the file `url` in {} holds no URL with a port", folder.display()))?;
    let address = reach([SocketAddr::from((Ipv4Addr::LOCALHOST, port))]).await?;
    let token =
        DiscoveryFile::Token.read(folder).ok().filter(|token| !token.is_empty() && !token.contains(['\r', '\n']));
    Ok(Endpoint { address, authority: address.to_string(), prefix: String::new(), token })
}

/// The endpoint at `url`, if something listens there.
pub async fn resolve(url: &str) -> Result<Endpoint> {
    let uri = url.parse::<Uri>().ok().filter(|uri| uri.scheme_str() == Some("http"));
    let uri = uri.with_context(|| format!("`{url}` is not a URL such as http://127.0.0.1:9199"))?;
    let authority = uri.authority().context("the URL has no host")?;
    let socket = format!("{}:{}", authority.host(), authority.port_u16().unwrap_or(80));
    let address = reach(lookup_host(&socket).await.with_context(|| format!("cannot resolve {socket}"))?).await?;
    Ok(Endpoint {
        address,
        authority: authority.to_string(),
        prefix: uri.path().trim_end_matches('/').into(),
        token: None,
    })
}

/// The first of `addresses` at which something listens.
async fn reach(addresses: impl IntoIterator<Item = SocketAddr>) -> Result<SocketAddr> {
    let mut failure = anyhow!("the name has no address");
    for address in addresses {
        match timeout(CONNECT_TIME, connect(address)).await.unwrap_or_else(|late| Err(late.into())) {
            Ok(_) => return Ok(address),
            Err(error) => failure = anyhow!("cannot connect to {address}: {error}"),
        }
    }
    Err(failure)
}

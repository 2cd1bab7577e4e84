//! A client of OpenBot's Local scripts API.

mod retry;

use std::env;
use std::net::IpAddr;
use std::path::PathBuf;

use agentwire_spec::openbot::{AUTOMATION_DIR_VARIABLE, Discovery};
use agentwire_spec::{Api, Route};
use agentwire_support::input::expand_home;
use reqwest::{Client, StatusCode, Url};
#[cfg(feature = "cli")]
pub(crate) use retry::SHORTEST_TIMEOUT;
pub use retry::Waited;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::http::{self, Endpoint};
use crate::{Error, Reply};

/// An OpenBot host, known by its automation folder. Each call reads the files there, so it finds a restarted host.
#[derive(Clone, Debug)]
pub struct OpenBot {
    client: Client,
    folder: PathBuf,
}

impl OpenBot {
    /// The host that publishes its files in `folder`, or in `automation` there.
    pub fn new(folder: impl Into<PathBuf>) -> Result<Self, Error> {
        Ok(Self { client: http::client()?, folder: folder.into() })
    }

    /// The host whose folder `OPENBOT_AUTOMATION_DIR` names, else this user's OpenBot app.
    pub fn from_env() -> Result<Self, Error> {
        let named = env::var_os(AUTOMATION_DIR_VARIABLE).filter(|folder| !folder.is_empty()).map(expand_home);
        let folder = named.or_else(|| Some(dirs::config_dir()?.join("OpenBot").join("automation")));
        Self::new(
            folder.ok_or_else(|| Error::Setup(format!("there is no home folder: set {AUTOMATION_DIR_VARIABLE}")))?,
        )
    }

    /// Calls a route, with `ids` for the parameters of its path. The request takes effect once at most.
    pub async fn call<R>(&self, ids: &[&str], request: &R::Request) -> Result<Reply<R::Reply>, Error>
    where
        R: Route<Request: Serialize, Reply: DeserializeOwned>,
    {
        let files = self.discover()?;
        match self.endpoint(&files).call::<R>(ids, request).await {
            Err(error) if is_stale(&error) => match self.discover()? {
                fresh if fresh != files => self.endpoint(&fresh).call::<R>(ids, request).await,
                _ => Err(error),
            },
            result => result,
        }
    }

    fn discover(&self) -> Result<Discovery, Error> {
        let folder = Discovery::folder_at(&self.folder);
        let files = Discovery::read(&folder).map_err(|error| Error::NotRunning {
            api: Api::OpenBot,
            cause: format!("{error}. The files are there while it runs and an agent has Local scripts on"),
        })?;
        if !is_loopback(&files.url) {
            let cause = format!("the `url` file in {} holds no loopback address", folder.display());
            return Err(Error::NotRunning { api: Api::OpenBot, cause });
        }
        Ok(files)
    }

    fn endpoint<'a>(&'a self, files: &'a Discovery) -> Endpoint<'a> {
        Endpoint { client: &self.client, base_url: &files.url, token: Some(&files.token) }
    }
}

/// Whether the files that were read may be those of an earlier start. The request then had no effect.
fn is_stale(error: &Error) -> bool {
    matches!(error, Error::NotRunning { .. } | Error::Refused { status: StatusCode::UNAUTHORIZED, .. })
}

/// The token must never leave this machine.
fn is_loopback(url: &str) -> bool {
    let is_local = |host: &str| {
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    };
    Url::parse(url).is_ok_and(|url| url.scheme() == "http" && url.host_str().is_some_and(is_local))
}

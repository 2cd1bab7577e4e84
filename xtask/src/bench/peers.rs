//! The servers that ours is compared with, each at its fastest settings.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::process::{Command, Stdio};
use std::time::Instant;

use agentwire_spec::openbot::routes::ReadDelivery;
use agentwire_spec::{Api, JSON, Route};
use anyhow::Result;
use serde_json::json;
use tempfile::TempDir;

use super::host::{bearer, client, until};
use super::server::Server;
use super::wrk::Load;
use crate::codegen::openapi_file;
use crate::interop::tools;

const PRISM: &str = "@stoplight/prism-cli@5.14.2";
const WIREMOCK: &str = "3.13.2";

pub struct Peer {
    pub server: Server,
    url: String,
    /// The time from the peer's launch to its first reply.
    pub start_milliseconds: f64,
    _folder: Option<TempDir>,
}

impl Peer {
    pub fn load<'a>(&'a self, token: &'a str) -> Load<'a> {
        Load { server: &self.server, url: &self.url, token }
    }
}

/// A minimal axum server that answers each read of a delivery with `json`.
pub fn bare_axum(json: &str) -> Result<Peer> {
    let (port, mut command) = (free_port()?, Command::new(super::program("bare-axum")?));
    start(command.args([&port, ReadDelivery::INFO.path, json]), &port)
}

/// WireMock, with a stub that answers each read with `json`. Its request journal is off.
pub fn wiremock(json: &str) -> Result<Peer> {
    let package = tools::npm(&[&format!("wiremock@{WIREMOCK}")])?;
    let jar = package.folder.join(format!("node_modules/wiremock/build/wiremock-standalone-{WIREMOCK}.jar"));
    let folder = super::scratch()?;
    let stub = json!({
        "request": { "method": "GET", "urlPathPattern": "/v1/.*" },
        "response": { "body": json, "headers": { "Content-Type": JSON } },
    });
    fs::create_dir(folder.path().join("mappings"))?;
    fs::write(folder.path().join("mappings/delivery.json"), stub.to_string())?;

    let (port, mut java) = (free_port()?, tools::system("java")?);
    java.arg("-jar").arg(jar).args(["--bind-address", "127.0.0.1", "--port", &port, "--root-dir"]).arg(folder.path());
    java.args(["--no-request-journal", "--disable-request-logging", "--disable-response-templating", "--disable-gzip"]);
    let peer = start(&mut java, &port)?;
    Ok(Peer { _folder: Some(folder), ..peer })
}

/// Mocks OpenBot's API from its OpenAPI document. It stores nothing.
pub fn prism() -> Result<Peer> {
    let (port, mut prism) = (free_port()?, tools::npm(&[PRISM])?.command("prism"));
    prism.arg("mock").arg(openapi_file(Api::OpenBot));
    start(
        prism.args(["--host", "127.0.0.1", "--port", &port, "--verboseLevel", "silent", "--multiprocess=false"]),
        &port,
    )
}

fn start(command: &mut Command, port: &str) -> Result<Peer> {
    let (url, client, launch) = (format!("http://127.0.0.1:{port}"), client(), Instant::now());
    let mut server = Server::spawn(command.stdout(Stdio::null()))?;
    let delivery = format!("{url}{}", ReadDelivery::INFO.path_to(&["agent", "delivery"]));
    until("the peer to answer", || {
        server.check_alive()?;
        Ok(client.get(&delivery).header("Authorization", bearer("any")).call().ok())
    })?;
    Ok(Peer { server, url, start_milliseconds: launch.elapsed().as_secs_f64() * 1e3, _folder: None })
}

fn free_port() -> Result<String> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port().to_string())
}

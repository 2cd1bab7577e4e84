//! The HTTP client for a provider, with its API key.
//!
//! It does not use reqwest. To use ring, reqwest needs its feature `rustls-no-provider`. With that feature,
//! `reqwest::Client::new()` panics in each program that embeds the host and has not installed a TLS provider.

use std::error::Error;
use std::time::Duration;
use std::{env, io, iter};

use agentwire_spec::JSON;
use agentwire_spec::winclaw::EVENT_STREAM;
use agentwire_support::secrets::{self, KnownSecrets, MARK};
use bytes::Bytes;
use http_body_util::Full;
use hyper::Request;
use hyper::body::Incoming;
use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::client::legacy::{Client, ResponseFuture};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioExecutor;
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::time::timeout;

use super::rejection::{Rejection, Remedy};
use crate::http::{guard, to_json};
use crate::world::{ChatConfig, ChatUrl};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const QUOTED_BYTES: usize = 2000;

type Transport = Box<dyn Fn(Request<Full<Bytes>>) -> ResponseFuture + Send + Sync>;

pub struct Endpoint {
    url: ChatUrl,
    key_variable: String,
    key: Option<String>,
    /// The secrets to mask in the provider's answers.
    pub secrets: KnownSecrets,
    timeout: Duration,
    transport: OnceCell<Transport>,
}

impl Endpoint {
    pub fn new(config: &ChatConfig) -> Self {
        let key = env::var(&config.key_variable).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        let secrets = KnownSecrets::default();
        key.iter().for_each(|key| secrets.add_key(key));
        secrets::find(config.url.0.query().unwrap_or_default()).for_each(|key| secrets.add_key(key));
        let (url, key_variable) = (config.url.clone(), config.key_variable.clone());
        Self { url, key_variable, key, secrets, timeout: config.timeout, transport: OnceCell::new() }
    }

    /// Builds a message about the provider, masked and truncated. The key is masked even if it is short, because
    /// providers quote a key that they reject.
    pub fn quote(&self, what: &str) -> String {
        let what = self.key.as_ref().map_or_else(|| what.into(), |key| what.replace(key, MARK));
        let what = self.secrets.mask_log(&what, QUOTED_BYTES);
        format!("The model's endpoint at {} {what}", self.url.0.authority().expect("it has a scheme"))
    }

    /// Sends a request, and returns the body if the status is a success.
    pub async fn post(&self, json: &Value) -> Result<Incoming, Rejection> {
        let fatal = |reason| Rejection::new(reason, Remedy::None);
        let mut request = Request::post(&self.url.0)
            .header(CONTENT_TYPE, JSON)
            .header(ACCEPT, EVENT_STREAM)
            .header(USER_AGENT, concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")));
        if let Some(key) = &self.key {
            request = request.header(AUTHORIZATION, format!("Bearer {key}"));
        }
        let request = request
            .body(to_json(json).into())
            .map_err(|_| fatal(format!("was not called: {} is not a valid header value.", self.key_variable)))?;
        let transport = self.transport.get_or_try_init(async || transport(&self.url)).await;
        let send = transport.map_err(|error| fatal(format!("needs the system's certificates: {error}.")))?;
        let exchange = async {
            match send(request).await {
                Ok(response) if response.status().is_success() => Ok(response.into_body()),
                Ok(response) => Err(Rejection::read(response, &self.key_variable).await),
                Err(error) => {
                    let cause = iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
                    let reason = format!("cannot be reached: {}.", cause.expect("the chain has a first"));
                    Err(Rejection::new(reason, Remedy::Retry))
                }
            }
        };
        timeout(self.timeout, exchange).await.unwrap_or_else(|_| Err(fatal(super::reply::silence(self.timeout))))
    }
}

fn transport(url: &ChatUrl) -> io::Result<Transport> {
    let mut tcp = HttpConnector::new();
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    tcp.set_nodelay(true);
    if url.0.scheme_str() == Some("http") {
        return Ok(through(tcp));
    }
    tcp.enforce_http(false);
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but the other provider takes minutes to build"
    )]
    let ring = rustls::crypto::ring::default_provider();
    let tls = HttpsConnectorBuilder::new().with_provider_and_native_roots(ring)?.https_only().enable_http1();
    let Some(proxy) = Matcher::from_env().intercept(&url.0).filter(|_| !url.0.host().is_some_and(guard::is_loopback))
    else {
        return Ok(through(tls.wrap_connector(tcp)));
    };
    let tunnel = proxy.basic_auth().cloned().into_iter().fold(Tunnel::new(proxy.uri().clone(), tcp), Tunnel::with_auth);
    Ok(through(tls.wrap_connector(tunnel)))
}

fn through(connector: impl Connect + Clone + Send + Sync + 'static) -> Transport {
    let client = Client::builder(TokioExecutor::new()).build(connector);
    Box::new(move |request| client.request(request))
}

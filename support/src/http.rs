//! The HTTP client for servers on this machine.

use std::net::{Ipv4Addr, Ipv6Addr};

use reqwest::{Client, ClientBuilder, redirect};

/// A client that uses no proxy and follows no redirect, so that a token goes only to the address that was given. It
/// loads no system certificates, since a small container may have none.
pub fn loopback_client() -> ClientBuilder {
    Client::builder()
        .no_proxy()
        .redirect(redirect::Policy::none())
        .resolve_to_addrs("localhost", &[(Ipv4Addr::LOCALHOST, 0).into(), (Ipv6Addr::LOCALHOST, 0).into()])
        .tls_certs_only([])
}

/// reqwest has `tls_certs_only` only if some crate of the build turns its TLS on. Otherwise this method is called.
#[allow(dead_code)]
trait WithoutTls: Sized {
    fn tls_certs_only(self, _: [(); 0]) -> Self {
        self
    }
}

impl WithoutTls for ClientBuilder {}

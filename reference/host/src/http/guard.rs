//! The checks that keep web pages and other users out.

use std::net::IpAddr;

use agentwire_spec::requirements::openbot::guard::TOKEN;
use agentwire_spec::{Refusal, Requirement};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use hyper::StatusCode;
use hyper::header::{AUTHORIZATION, HOST, HeaderName, ORIGIN};
use subtle::ConstantTimeEq;

pub fn no_origin(head: &Parts, requirement: Requirement) -> Result<(), Refusal> {
    match head.headers.contains_key(ORIGIN) {
        true => Err(Refusal::new(StatusCode::FORBIDDEN, requirement, "A request with an `Origin` header is refused.")),
        false => Ok(()),
    }
}

/// For a port that serves a web page: allows requests from that page, and refuses those from other origins.
pub fn own_origin(head: &Parts, requirement: Requirement) -> Result<(), Refusal> {
    let origin = single_header(head, ORIGIN).and_then(|origin| origin.strip_prefix("http://"));
    match !head.headers.contains_key(ORIGIN) || origin.is_some_and(|origin| Some(origin) == single_header(head, HOST)) {
        true => Ok(()),
        false => Err(Refusal::new(StatusCode::FORBIDDEN, requirement, "A request from another page is refused.")),
    }
}

/// `Host` must be `authority` exactly.
pub fn exact_host(head: &Parts, authority: &str, requirement: Requirement) -> Result<(), Refusal> {
    match is_addressed(head, |host| host == authority) {
        true => Ok(()),
        false => Err(Refusal::new(StatusCode::FORBIDDEN, requirement, format!("`Host` must be {authority}."))),
    }
}

/// `Host` may be any name of loopback, with any port, so that a tunnel works.
pub fn loopback_host(head: &Parts, requirement: Requirement) -> Result<(), Refusal> {
    match is_addressed(head, is_loopback) {
        true => Ok(()),
        false => Err(Refusal::new(StatusCode::FORBIDDEN, requirement, "`Host` must be 127.0.0.1 or localhost.")),
    }
}

pub fn bearer(head: &Parts, token: &str) -> Result<(), Refusal> {
    let given = single_header(head, AUTHORIZATION).and_then(|value| value.split_once(' '));
    let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim_start());
    match given.is_some_and(|given| given.as_bytes().ct_eq(token.as_bytes()).into()) {
        true => Ok(()),
        false => Err(wrong_token()),
    }
}

pub fn wrong_token() -> Refusal {
    Refusal::new(StatusCode::UNAUTHORIZED, TOKEN, "The bearer token is absent or wrong.")
}

/// Checks `Host`, and also the host in the request line if there is one.
fn is_addressed(head: &Parts, is_ours: impl Fn(&str) -> bool) -> bool {
    single_header(head, HOST).is_some_and(&is_ours) && head.uri.authority().is_none_or(|host| is_ours(host.as_str()))
}

pub fn is_loopback(authority: &str) -> bool {
    let Ok(parsed) = authority.parse::<Authority>() else { return false };
    let address = parsed.host().trim_matches(['[', ']']).parse::<IpAddr>();
    let is_local =
        parsed.host().eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback());
    is_local && !authority.contains('@')
}

/// Returns the header's value. A repeated header is ambiguous, so it is treated as absent.
fn single_header(head: &Parts, name: HeaderName) -> Option<&str> {
    let mut values = head.headers.get_all(name).into_iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

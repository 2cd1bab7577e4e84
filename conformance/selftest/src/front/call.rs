//! A request that has reached the front.

use std::sync::Arc;

use agentwire_spec::{Api, JSON, Route, RouteInfo};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use http::{HeaderMap, HeaderValue, Method, header};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::{Body, Reply, Serve, State};

/// Which listener a request came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Port {
    /// The listener of an API.
    Of(Api),
    /// The listener of the control API.
    Control,
}

/// A complete request. Edit a copy of it to send the reference a different request.
#[derive(Clone)]
pub struct Call {
    /// The listener that received the request.
    pub port: Port,
    /// The method.
    pub method: Method,
    /// The path and query.
    pub path: String,
    /// The headers.
    pub headers: HeaderMap,
    /// The body.
    pub body: Bytes,
    /// The state that is kept until the host restarts.
    pub state: Arc<State>,
    /// Another front between this one and the reference.
    pub next: Option<Serve>,
}

impl Call {
    /// The route that matches the path, ignoring the method.
    pub fn route(&self) -> Option<&'static RouteInfo> {
        let Port::Of(api) = self.port else { return None };
        let fits = |route: &&RouteInfo| {
            let pattern = route.path.split('/');
            pattern.clone().count() == self.segments().count()
                && pattern.zip(self.segments()).all(|(part, segment)| part == segment || part.starts_with('{'))
        };
        api.routes().iter().copied().find(fits)
    }

    fn segments(&self) -> impl Iterator<Item = &str> {
        self.path.split('?').next().unwrap_or_default().split('/')
    }

    /// Whether the path matches the route `R`.
    pub fn is<R: Route>(&self) -> bool {
        self.route() == Some(R::INFO)
    }

    /// A decoded path parameter, or `""`. Index 0 is the agent, and 1 is the routine, delivery or request.
    pub fn id(&self, index: usize) -> String {
        let pattern = self.route().map_or("", |route| route.path).split('/');
        let id = pattern.zip(self.segments()).filter(|(part, _)| part.starts_with('{')).nth(index);
        id.map_or_else(String::new, |(_, id)| percent_decode_str(id).decode_utf8_lossy().into_owned())
    }

    /// The same request with other parameters.
    pub fn with_ids(&self, agent: &str, id: &str) -> Self {
        Self { path: self.route().map_or(self.path.clone(), |route| route.path_to(&[agent, id])), ..self.clone() }
    }

    /// A well-formed request to `R`, with the token and no body yet.
    pub fn to<R: Route>(&self, agent: &str, id: &str) -> Self {
        let (method, path) = (R::INFO.method.clone(), R::INFO.path_to(&[agent, id]));
        let call = Self {
            port: Port::Of(R::INFO.api),
            method,
            path,
            headers: HeaderMap::new(),
            body: Bytes::new(),
            ..self.clone()
        };
        call.with_token().with_header("content-type", JSON)
    }

    /// The value of a header, or `""`.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// The same request with a header set.
    pub fn with_header(&self, name: &'static str, value: &str) -> Self {
        let mut call = self.clone();
        call.headers.insert(name, HeaderValue::from_str(value).expect("a valid header"));
        call
    }

    /// The same request without a header.
    pub fn without(&self, name: &str) -> Self {
        let mut call = self.clone();
        call.headers.remove(name);
        call
    }

    /// The same request with the right token.
    pub fn with_token(&self) -> Self {
        self.with_header("authorization", &format!("Bearer {}", self.state.site().token))
    }

    /// The body as JSON, or null.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// The same request with another body.
    pub fn with_json(&self, body: &Value) -> Self {
        Self { body: body.to_string().into(), ..self.clone() }
    }

    /// The same request with a field set.
    pub fn with_field(&self, name: &str, value: impl Into<Value>) -> Self {
        self.with_fields(|fields| fields.insert(name.into(), value.into()))
    }

    /// The same request without a field.
    pub fn without_field(&self, name: &str) -> Self {
        self.with_fields(|fields| fields.shift_remove(name))
    }

    /// Does not edit a body that is too large or is not an object, so that an edit cannot make an invalid request
    /// valid.
    fn with_fields<T>(&self, edit: impl FnOnce(&mut Map<String, Value>) -> T) -> Self {
        match (self.json(), self.port) {
            (_, Port::Of(api)) if self.body.len() > api.body_limit() => self.clone(),
            (Value::Object(mut fields), _) => {
                edit(&mut fields);
                self.with_json(&fields.into())
            }
            _ => self.clone(),
        }
    }

    /// Forwards the request to the reference. Only the front's own address and token are translated.
    pub async fn forward(&self) -> Reply {
        if let Some(next) = &self.next {
            return next(Self { next: None, ..self.clone() }).await;
        }
        let Some((url, token)) = self.state.behind(self.port) else { return Reply::hang_up() };
        let mut headers = self.headers.clone();
        for name in [header::CONTENT_LENGTH, header::TRANSFER_ENCODING, header::CONNECTION] {
            headers.remove(name);
        }
        if self.port == Port::Control || self.header("host") == self.state.authority(self.port) {
            headers.remove(header::HOST);
        } else if self.header("host").rsplit_once(':').is_some_and(|(_, port)| url.ends_with(&format!(":{port}"))) {
            headers.insert(header::HOST, HeaderValue::from_static("example.com"));
        }
        if let Some(token) =
            token.filter(|_| self.header("authorization") == format!("Bearer {}", self.state.site().token))
        {
            headers.insert(header::AUTHORIZATION, format!("Bearer {token}").try_into().expect("a valid header"));
        }

        let request = self.state.client.request(self.method.clone(), format!("{url}{}", self.path));
        let Ok(response) = request.headers(headers).body(self.body.clone()).send().await else {
            return Reply::hang_up();
        };
        let (status, mut headers) = (response.status().as_u16(), response.headers().clone());
        for name in [header::CONTENT_LENGTH, header::TRANSFER_ENCODING, header::CONNECTION] {
            headers.remove(name);
        }
        let body = match self.is::<agentwire_spec::winclaw::routes::StreamTask>() && status == 200 {
            true => Body::Stream(response.bytes_stream().map_err(std::io::Error::other).boxed()),
            false => response.bytes().await.map_or(Body::HangUp, Body::Whole),
        };
        Reply { status, headers, body }
    }
}

//! A request, including how its bytes are split into writes.

use std::net::SocketAddr;

use agentwire_spec::{JSON, RouteInfo};
use bytes::Bytes;
use http::Method;
use serde::Serialize;
use serde_json::Value;

use super::coding::ACCEPT_ENCODING;

/// Where an API is served.
#[derive(Clone)]
pub struct Endpoint {
    pub address: SocketAddr,
    /// The value of `Host`.
    pub authority: String,
    /// The prefix of every route's path.
    pub prefix: String,
    pub token: Option<String>,
}

impl Endpoint {
    /// A request with no body, and the headers that any client sends.
    pub fn request(&self, method: Method, path: &str) -> Request {
        let request = Request {
            address: self.address,
            method,
            path: format!("{}{path}", self.prefix),
            headers: Vec::new(),
            body: Bytes::new(),
            framing: Framing::Whole,
            route: None,
        };
        let request = request.header("Host", &self.authority).header("Accept", "*/*");
        match &self.token {
            Some(token) => request.header("Authorization", format!("Bearer {token}")),
            None => request,
        }
    }

    /// A request to `route`, with `ids` as its parameters.
    pub fn route(&self, route: &'static RouteInfo, ids: &[&str]) -> Request {
        Request { route: Some(route), ..self.request(route.method.clone(), &route.path_to(ids)) }
    }
}

/// How a request goes over the connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// In one write, with `Content-Length`.
    Whole,
    /// In several writes, split inside the head, after the head, and inside the body's first multi-byte character.
    Cut,
    /// With `Transfer-Encoding: chunked`, in chunks of this many bytes.
    Chunked(usize),
    /// With neither body nor length, as from `curl -X POST`.
    Bare,
}

impl Framing {
    /// Whether HTTP lets a server answer with 411.
    pub fn lacks_length(self) -> bool {
        matches!(self, Framing::Chunked(_) | Framing::Bare)
    }
}

#[derive(Clone, PartialEq)]
struct Header {
    name: String,
    value: String,
    /// What reports show instead of a value that would reveal part of a secret.
    stand_in: Option<String>,
}

#[derive(Clone)]
pub struct Request {
    pub address: SocketAddr,
    pub method: Method,
    pub path: String,
    headers: Vec<Header>,
    pub body: Bytes,
    pub framing: Framing,
    /// The route that the request is for, which decides the schema of the reply.
    pub route: Option<&'static RouteInfo>,
}

impl Request {
    /// Sets a header, replacing any with the same name.
    pub fn header(self, name: &str, value: impl Into<String>) -> Self {
        self.with(Header { name: name.into(), value: value.into(), stand_in: None })
    }

    /// Sets a header that reports show as `stand_in`.
    pub fn secret_header(self, name: &str, value: impl Into<String>, stand_in: &str) -> Self {
        self.with(Header { name: name.into(), value: value.into(), stand_in: Some(stand_in.into()) })
    }

    fn with(self, header: Header) -> Self {
        let mut request = self.without(&header.name);
        request.headers.push(header);
        request
    }

    pub fn has_header(&self, name: &str) -> bool {
        self.headers.iter().any(|header| header.name.eq_ignore_ascii_case(name))
    }

    pub fn without(mut self, name: &str) -> Self {
        self.headers.retain(|header| !header.name.eq_ignore_ascii_case(name));
        self
    }

    /// Adds the headers that Python's `requests`, Node's `fetch` and PowerShell send by default.
    pub fn like_a_library(self) -> Self {
        let headers = [
            ACCEPT_ENCODING,
            ("Accept-Language", "*"),
            ("Connection", "keep-alive"),
            ("Sec-Fetch-Mode", "cors"),
            ("User-Agent", "Mozilla/5.0 (Windows NT; Windows NT 10.0; zh-CN) WindowsPowerShell/5.1"),
        ];
        headers.into_iter().fold(self, |request, (name, value)| request.header(name, value))
    }

    /// Applies `respell` to the name of each header.
    pub fn header_case(mut self, respell: fn(&str) -> String) -> Self {
        self.headers.iter_mut().for_each(|header| header.name = respell(&header.name));
        self
    }

    pub fn json(self, body: &impl Serialize) -> Self {
        self.raw_json(serde_json::to_vec(body).expect("bodies are plain JSON"))
    }

    /// Sets a body that is declared as JSON, even if it is not.
    pub fn raw_json(self, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..self.header("Content-Type", JSON) }
    }

    /// The body, which is a JSON object.
    pub fn document(&self) -> Value {
        serde_json::from_slice(&self.body).expect("only a valid body is edited")
    }

    pub fn with_field(self, name: &str, value: impl Into<Value>) -> Self {
        let mut document = self.document();
        document[name] = value.into();
        self.json(&document)
    }

    pub fn without_field(self, name: &str) -> Self {
        let mut document = self.document();
        document.as_object_mut().map(|fields| fields.shift_remove(name));
        self.json(&document)
    }

    /// The same JSON as Python and PowerShell write it: indented, with CRLF, and with all non-ASCII characters escaped.
    pub fn respelled(self) -> Self {
        let spell = |unit: u16| match u8::try_from(unit) {
            Ok(b'\n') => "\r\n".to_owned(),
            Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        let body: String = format!("{:#}\n", self.document()).encode_utf16().map(spell).collect();
        self.raw_json(body)
    }

    /// Replaces the path's first parameter with the result of `edit`. Both are percent-encoded.
    pub fn with_first_id(self, edit: impl Fn(&str) -> String) -> Self {
        let place = self.route.and_then(|route| route.path.split('/').position(|part| part.starts_with('{')));
        let parts = self
            .path
            .split('/')
            .enumerate()
            .map(|(at, part)| if Some(at) == place { edit(part) } else { part.to_owned() });
        Self { path: parts.collect::<Vec<_>>().join("/"), ..self }
    }

    /// Pads a JSON object to `size` bytes with white space, which does not change its meaning.
    pub fn padded_to(self, size: usize) -> Self {
        let padding = vec![b' '; size - self.body.len()];
        Self { body: [&self.body[..1], &padding, &self.body[1..]].concat().into(), ..self }
    }

    pub fn framed(self, framing: Framing) -> Self {
        Self { framing, ..self }
    }

    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    pub fn at(self, path: String) -> Self {
        Self { path, ..self }
    }

    pub fn query(self, query: &str) -> Self {
        Self { path: format!("{}?{query}", self.path), ..self }
    }

    /// Whether this request is identical to `other`, as repeated polls are.
    pub fn repeats(&self, other: &Request) -> bool {
        (&self.method, &self.path, &self.headers, &self.body)
            == (&other.method, &other.path, &other.headers, &other.body)
    }

    /// The request line and the headers as a report shows them.
    pub fn shown_head(&self) -> Vec<String> {
        self.head(|header| header.stand_in.as_ref().unwrap_or(&header.value))
    }

    fn head(&self, value: impl Fn(&Header) -> &String) -> Vec<String> {
        let length = match self.framing {
            Framing::Chunked(_) => Some("Transfer-Encoding: chunked".to_owned()),
            Framing::Bare => None,
            _ if self.body.is_empty() && self.method == Method::GET => None,
            _ => Some(format!("Content-Length: {}", self.body.len())),
        };
        let headers = self.headers.iter().map(|header| format!("{}: {}", header.name, value(header)));
        [format!("{} {} HTTP/1.1", self.method, self.path)].into_iter().chain(headers).chain(length).collect()
    }

    /// The bytes of each write.
    pub fn writes(&self) -> Vec<Vec<u8>> {
        let head = (self.head(|header| &header.value).join("\r\n") + "\r\n\r\n").into_bytes();
        match self.framing {
            Framing::Whole | Framing::Bare => vec![[&head, &self.body[..]].concat()],
            Framing::Cut => {
                let in_character = self.body.iter().position(|byte| !byte.is_ascii()).map(|at| at + 1);
                let (head, body) = (head.split_at(head.len() / 2), self.body.split_at(in_character.unwrap_or(0)));
                [head.0, head.1, body.0, body.1].map(<[u8]>::to_vec).into()
            }
            Framing::Chunked(size) => {
                let chunk = |data: &[u8]| [format!("{:x}\r\n", data.len()).as_bytes(), data, b"\r\n"].concat();
                let chunks = self.body.chunks(size).chain([&[][..]]).flat_map(chunk);
                vec![head.into_iter().chain(chunks).collect()]
            }
        }
    }
}

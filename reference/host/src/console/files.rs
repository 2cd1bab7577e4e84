//! The embedded files of the page. They contain no data, so they are served without the key.

use axum::Router;
use axum::response::Response;
use axum::routing::get;
use hyper::StatusCode;
use hyper::header::HeaderValue;

use crate::http;

const STYLE: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

/// Path, media type and text.
const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/base.css", STYLE, include_str!("page/base.css")),
    ("/conversation.css", STYLE, include_str!("page/conversation.css")),
    ("/panels.css", STYLE, include_str!("page/panels.css")),
    ("/conversation.js", SCRIPT, include_str!("page/conversation.js")),
    ("/dom.js", SCRIPT, include_str!("page/dom.js")),
    ("/host.js", SCRIPT, include_str!("page/host.js")),
    ("/journal.js", SCRIPT, include_str!("page/journal.js")),
    ("/main.js", SCRIPT, include_str!("page/main.js")),
    ("/requests.js", SCRIPT, include_str!("page/requests.js")),
    ("/routines.js", SCRIPT, include_str!("page/routines.js")),
    ("/sidebar.js", SCRIPT, include_str!("page/sidebar.js")),
];

/// These headers stop other pages from framing this page or keeping a reference to its window. They also stop strings
/// from being inserted as HTML.
const HEADERS: &[(&str, &str)] = &[
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub fn has(path: &str) -> bool {
    FILES.iter().any(|(known, ..)| *known == path)
}

pub fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.iter().fold(Router::new(), |router, &(path, media_type, text)| {
        router.route(path, get(move || async move { file(media_type, text) }))
    })
}

fn file(media_type: &'static str, text: &'static str) -> Response {
    let mut response = http::reply(StatusCode::OK, media_type, "no-store", text.into());
    for &(name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

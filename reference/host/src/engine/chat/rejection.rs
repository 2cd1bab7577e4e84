//! Why a provider did not answer, and what may help.

use std::time::{Duration, SystemTime};

use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::header::RETRY_AFTER;
use hyper::{HeaderMap, Response, StatusCode};
use serde_json::Value;

const BODY_BYTES: usize = 1 << 20;
const QUOTED_CHARS: usize = 1000;

/// A reset that lies further off is not believed, and the provider is asked again then.
const LONGEST_HOLD: Duration = Duration::from_hours(24);

/// Providers have no common code for a request that outgrows the model.
const TOO_LONG: [&str; 7] =
    ["context", "too long", "too large", "too many tokens", "token limit", "maximum number of tokens", "input length"];

pub struct Rejection {
    /// It follows the endpoint's name in a sentence.
    pub reason: String,
    pub remedy: Remedy,
}

pub enum Remedy {
    Shorten,
    Wait(Duration),
    Retry,
    None,
}

impl Rejection {
    pub async fn read(response: Response<Incoming>, key_variable: &str) -> Self {
        let (head, body) = response.into_parts();
        let body = Limited::new(body, BODY_BYTES).collect().await.map(|body| body.to_bytes()).unwrap_or_default();
        let body = String::from_utf8_lossy(&body);
        let lower_case = body.to_lowercase();
        let is_too_long = TOO_LONG.iter().any(|sign| lower_case.contains(sign));
        let (remedy, advice) = match (head.status, resets_in(&head.headers)) {
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => {
                (Remedy::None, format!(" Put a valid key in {key_variable}, and start the host again."))
            }
            (StatusCode::NOT_FOUND, _) => (Remedy::None, " Check the URL and the model's name.".into()),
            (StatusCode::TOO_MANY_REQUESTS, Some(span)) => {
                let rounded = humantime::format_duration(Duration::from_secs(span.as_secs_f64().ceil() as u64));
                (Remedy::Wait(span), format!(" The limit resets in {rounded}."))
            }
            (StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT, _) => (Remedy::Retry, String::new()),
            (status, _) if status.is_server_error() => (Remedy::Retry, String::new()),
            (status, _) if status == StatusCode::PAYLOAD_TOO_LARGE || is_too_long => (Remedy::Shorten, String::new()),
            _ => (Remedy::None, String::new()),
        };
        Self { reason: format!("replied {}: {}.{advice}", head.status, quote(&body)), remedy }
    }
}

/// A provider's own words in an error, however it wraps them.
pub fn quote(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let words = ["/error/message", "/error", "/message", "/detail"].iter().find_map(|at| json.pointer(at)?.as_str());
    let words: String = words.unwrap_or(body).trim().trim_end_matches('.').chars().take(QUOTED_CHARS).collect();
    if words.is_empty() { "no reason given".into() } else { words }
}

fn resets_in(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let span = |text: &str| match (text.parse(), httpdate::parse_http_date(text)) {
        (Ok(seconds), _) => Duration::try_from_secs_f64(seconds).ok(),
        (_, Ok(time)) => Some(time.duration_since(SystemTime::now()).unwrap_or_default()),
        _ => humantime::parse_duration(text).ok(),
    };
    let of_quotas = ["x-ratelimit-reset-requests", "x-ratelimit-reset-tokens"].map(|name| span(text(name)?));
    let stated = text(RETRY_AFTER.as_str()).and_then(span).or(of_quotas.into_iter().flatten().max());
    stated.map(|span| span.min(LONGEST_HOLD))
}

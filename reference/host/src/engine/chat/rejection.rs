//! Why a provider rejected a request, and how to recover.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::header::RETRY_AFTER;
use hyper::{HeaderMap, Response, StatusCode};
use regex::Regex;
use serde_json::Value;

const BODY_BYTES: usize = 1 << 20;

/// The longest wait for a rate limit. If the provider reports a later reset, the host retries after this time anyway.
const LONGEST_WAIT: Duration = Duration::from_hours(24);

/// Providers have no common error code for a request that exceeds the model's context. These phrases indicate that
/// error with any status.
const SURELY_TOO_LONG: [&str; 5] =
    ["request too large", "context length", "context_length", "context size", "context window"];

/// These phrases indicate the same error, but only in a 4xx that is not a rate limit.
const TOO_LONG: [&str; 7] =
    ["context", "too long", "too large", "too many tokens", "token limit", "maximum number of tokens", "input length"];

/// These phrases mean that the account has no credit, so waiting does not help.
const OUT_OF_CREDIT: [&str; 4] =
    ["insufficient_quota", "insufficient_balance", "insufficient balance", "billing_hard_limit"];

/// Some providers give the retry delay only in the text of their message.
static RETRY_IN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?:(?:retry|try again) (?:in|after) |"retrydelay": ?")((?:[0-9.]+ ?(?:ms|h|m|s)[a-z]*)+)"#;
    Regex::new(pattern).expect("the pattern is valid")
});

pub struct Rejection {
    /// The rest of a sentence that begins with the endpoint's name. It is not masked or truncated yet.
    pub reason: String,
    pub remedy: Remedy,
    /// Whether the error mentions `max_completion_tokens`, which some models require instead of `max_tokens`.
    pub names_completion_tokens: bool,
}

pub enum Remedy {
    Shorten,
    Wait(Duration),
    Retry,
    None,
}

impl Rejection {
    pub fn new(reason: String, remedy: Remedy) -> Self {
        Self { reason, remedy, names_completion_tokens: false }
    }

    pub async fn read(response: Response<Incoming>, key_variable: &str) -> Self {
        let (head, body) = response.into_parts();
        let body = Limited::new(body, BODY_BYTES).collect().await.map(|body| body.to_bytes()).unwrap_or_default();
        let body = String::from_utf8_lossy(&body);
        let lower_case = body.to_lowercase();
        let has = |signs: &[&str]| signs.iter().any(|sign| lower_case.contains(sign));
        let (remedy, advice) = match (head.status, resets_in(&head.headers, &lower_case)) {
            _ if has(&OUT_OF_CREDIT) => (Remedy::None, " Check the account's credit.".into()),
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => {
                (Remedy::None, format!(" Put a valid key in {key_variable}, and start the host again."))
            }
            (StatusCode::NOT_FOUND, _) => (Remedy::None, " Check the URL and the model's name.".into()),
            _ if has(&SURELY_TOO_LONG) => (Remedy::Shorten, String::new()),
            (StatusCode::TOO_MANY_REQUESTS, Some(span)) => {
                let rounded = humantime::format_duration(Duration::from_secs(span.as_secs_f64().ceil() as u64));
                (Remedy::Wait(span), format!(" The limit resets in {rounded}."))
            }
            (StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT, _) => (Remedy::Retry, String::new()),
            (status, _) if status.is_server_error() => (Remedy::Retry, String::new()),
            (status, _) if status == StatusCode::PAYLOAD_TOO_LARGE || has(&TOO_LONG) => {
                (Remedy::Shorten, String::new())
            }
            _ => (Remedy::None, String::new()),
        };
        let reason = format!("replied {}: {}.{advice}", head.status, provider_message(&body));
        Self { reason, remedy, names_completion_tokens: has(&["max_completion_tokens"]) }
    }
}

/// Extracts the provider's message from any of the common formats of an error body.
pub fn provider_message(body: &str) -> String {
    let json: Value =
        if body.len() <= BODY_BYTES { serde_json::from_str(body).unwrap_or_default() } else { Value::Null };
    let places = ["/error/message", "/0/error/message", "/choices/0/error/message", "/error", "/message", "/detail"];
    let words = places.iter().find_map(|at| json.pointer(at)?.as_str());
    let words = words.unwrap_or(body).trim().trim_end_matches('.');
    if words.is_empty() { "no reason given".into() } else { words.into() }
}

fn resets_in(headers: &HeaderMap, body: &str) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let span = |text: &str| match (text.parse(), httpdate::parse_http_date(text)) {
        (Ok(seconds), _) => Duration::try_from_secs_f64(seconds).ok(),
        (_, Ok(time)) => Some(time.duration_since(SystemTime::now()).unwrap_or_default()),
        _ => humantime::parse_duration(text).ok(),
    };
    let stated =
        text("retry-after-ms").and_then(span).map(|span| span / 1000).or(text(RETRY_AFTER.as_str()).and_then(span));

    // Each quota has its own reset time, and only an exhausted quota matters. If we cannot tell which one is exhausted,
    // use the earlier reset.
    let resets = |counts: &dyn Fn(&str) -> bool| {
        let quotas = ["requests", "tokens"].into_iter().filter(|quota| counts(quota));
        Vec::from_iter(quotas.filter_map(|quota| span(text(&format!("x-ratelimit-reset-{quota}"))?)))
    };
    let used_up = resets(&|quota| text(&format!("x-ratelimit-remaining-{quota}")) == Some("0")).into_iter().max();
    let named = resets(&|quota| body.contains(&format!("{quota} per")) || body.contains(&format!(r#""{quota}""#)));
    let in_words = || span(RETRY_IN.captures(body)?.get(1)?.as_str());
    let span = stated.or(used_up).or_else(in_words).or(named.into_iter().min()).or(resets(&|_| true).into_iter().min());
    span.map(|span| span.min(LONGEST_WAIT))
}

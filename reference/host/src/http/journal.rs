//! The latest requests to the vendors' APIs, in memory.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use agentwire_spec::control::{Fault, JournalEntry, Millis, Refused};
use agentwire_spec::openbot::routes::AnswerPrompt;
use agentwire_spec::{Api, Refusal, Requirement, Route};
use agentwire_support::secrets::KnownSecrets;
use hyper::{Method, StatusCode};

const ENTRIES: usize = 1000;
const BODY_BYTES: usize = 2048;
const PATH_BYTES: usize = 512;

/// How many recent entries are searched for an identical GET to merge with. A client may poll several paths in turn.
const FOLDED_READS: usize = 16;

/// Extra bytes kept after the truncation point, so that a secret that crosses that point can still be masked.
const MARGIN: usize = 512;

/// A request and its outcome. The fields are borrowed, because most requests are repeats and need no copy.
pub struct Exchange<'a> {
    pub api: Api,
    pub method: &'a Method,
    pub path: &'a str,
    pub body: &'a [u8],
    pub status: StatusCode,
    pub refusal: Option<&'a Refusal>,
    pub fault: Option<Fault>,
}

#[derive(Default)]
pub struct Journal {
    log: Mutex<Log>,
    /// The host's tokens, which are masked wherever a client puts one.
    pub tokens: KnownSecrets,
}

#[derive(Default)]
struct Log {
    /// The raw entries. Masking, truncation and formatting of `refusal` are delayed until the journal is read.
    entries: VecDeque<(JournalEntry, Option<Refusal>)>,
    last_number: u64,
    revision: u64,
}

impl Journal {
    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().expect("nothing panics under this lock")
    }

    pub fn record(&self, exchange: &Exchange<'_>) {
        let at = now();
        let mut log = self.log();
        log.revision += 1;
        if let Some(entry) = log.find_duplicate(exchange) {
            (entry.at, entry.times) = (at, entry.times + 1);
            return;
        }
        log.last_number += 1;
        let has_body = !exchange.body.is_empty() && !exchange.may_hold_secret_answer();
        let entry = JournalEntry {
            number: log.last_number,
            at,
            times: 1,
            api: exchange.api,
            method: start_of(exchange.method.as_str().as_bytes(), PATH_BYTES),
            path: start_of(exchange.path.as_bytes(), PATH_BYTES),
            body: has_body.then(|| start_of(exchange.body, BODY_BYTES)),
            status: exchange.status.as_u16(),
            refusal: None,
            fault: exchange.fault,
        };
        if log.entries.len() == ENTRIES {
            log.entries.pop_front();
        }
        log.entries.push_back((entry, exchange.refusal.cloned()));
    }

    /// The `most` latest entries, oldest first.
    pub fn latest(&self, most: usize) -> Vec<JournalEntry> {
        let latest: Vec<_> = self.log().entries.iter().rev().take(most).cloned().collect();
        let finish = |(mut entry, refusal): (JournalEntry, Option<Refusal>)| {
            entry.body = entry.body.map(|body| self.tokens.mask_log(&body, BODY_BYTES));
            [entry.method, entry.path] =
                [&entry.method, &entry.path].map(|text| self.tokens.mask_log(text, PATH_BYTES));
            entry.refusal = refusal.map(|Refusal { message, requirement, .. }| Refused {
                message,
                requirement: requirement.into(),
                sentence: Requirement::find(requirement).map(|found| found.sentence()).unwrap_or_default(),
            });
            entry
        };
        latest.into_iter().rev().map(finish).collect()
    }

    /// A version number that changes whenever the entries change.
    pub fn revision(&self) -> u64 {
        self.log().revision
    }

    /// Drops the entries that are at least this old.
    pub fn clear(&self, age: Duration) {
        let mut log = self.log();
        log.revision += 1;
        let newest = now().saturating_sub(Millis::from(age).0);
        log.entries.retain(|(entry, _)| !age.is_zero() && entry.at > newest);
    }
}

impl Log {
    /// Finds the entry of an identical earlier GET with the same result, if only plain GETs have come since.
    fn find_duplicate(&mut self, exchange: &Exchange<'_>) -> Option<&mut JournalEntry> {
        if exchange.method != Method::GET || exchange.fault.is_some() || !exchange.body.is_empty() {
            return None;
        }
        let recent = self.entries.iter_mut().rev().take(FOLDED_READS);
        let mut reads = recent.take_while(|(entry, _)| {
            entry.method == Method::GET.as_str() && entry.fault.is_none() && entry.body.is_none()
        });
        let duplicate = reads.find(|(entry, refusal)| {
            (entry.api, &*entry.path, refusal.as_ref()) == (exchange.api, exchange.path, exchange.refusal)
        });
        duplicate.map(|(entry, _)| entry)
    }
}

fn now() -> u64 {
    Millis::from(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()).0
}

fn start_of(bytes: &[u8], shown: usize) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(shown + MARGIN)]).into_owned()
}

impl Exchange<'_> {
    /// The API refuses answers to secret questions. But a client may still send one, possibly to a slightly wrong path.
    fn may_hold_secret_answer(&self) -> bool {
        let mut marks = AnswerPrompt::INFO.path.rsplit('/').filter(|segment| !segment.starts_with('{')).take(2);
        let start = || String::from_utf8_lossy(&self.body[..self.body.len().min(BODY_BYTES)]);
        !self.status.is_success() && (marks.any(|mark| self.path.contains(mark)) || start().contains(r#""answers""#))
    }
}

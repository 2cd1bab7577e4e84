//! The result of one run of the command, and assertions on it.

use std::process::ExitStatus;
use std::time::Duration;

use serde_json::Value;

use super::scenario::{Judged, Miss, expect};

pub struct Played {
    /// The exit status, or the time after which the command was killed.
    exit: Result<ExitStatus, Duration>,
    stdout: String,
    stderr: String,
}

impl Played {
    pub fn new(exit: Result<ExitStatus, Duration>, stdout: &[u8], stderr: &[u8]) -> Self {
        // Windows' text mode writes each LF as CRLF.
        let text = |bytes| String::from_utf8_lossy(bytes).replace("\r\n", "\n");
        Self { exit, stdout: text(stdout), stderr: text(stderr) }
    }

    pub fn is_success(&self) -> bool {
        self.exit.is_ok_and(|status| status.success())
    }

    pub fn has_ended(&self) -> bool {
        self.exit.is_ok()
    }

    /// Whether `text` was printed on either stream.
    pub fn mentions(&self, text: &str) -> bool {
        holds(&self.stdout, text) || holds(&self.stderr, text)
    }

    pub fn succeeded(&self) -> Judged {
        expect(self.is_success(), "exit code 0", self.ending())
    }

    pub fn answered(&self, answer: &str) -> Judged {
        self.succeeded()?;
        expect(holds(&self.stdout, answer), format!("{answer:?} on standard output"), "no such text")
    }

    /// Expects the answer, and no corrupted copy of it. A client may print the deltas wrongly and then the whole
    /// answer.
    pub fn answered_cleanly(&self, answer: &str) -> Judged {
        self.answered(answer)?;
        expect(
            !self.stdout.contains(char::REPLACEMENT_CHARACTER),
            "whole characters",
            "U+FFFD or bytes that are not UTF-8",
        )
    }

    pub fn failed(&self) -> Judged {
        expect(self.has_ended() && !self.is_success(), "an exit code other than 0", self.ending())
    }

    pub fn showed(&self, text: &str) -> Judged {
        expect(self.mentions(text), format!("{text:?} on standard output or standard error"), "no such text")
    }

    /// Allows a client to retry after a temporary refusal. Returns `None` if the client got `answer`, and skips the
    /// scenario if it was still waiting to retry.
    pub fn unless_retried(self, answer: &str) -> Judged<Option<Self>> {
        match self.answered(answer) {
            Ok(()) => Ok(None),
            Err(_) if self.has_ended() => Ok(Some(self)),
            Err(_) => Err(Miss::Untried("needs a client that exits or retries within --timeout")),
        }
    }

    fn ending(&self) -> String {
        match self.exit {
            Ok(status) => status.code().map_or(status.to_string(), |code| format!("exit code {code}")),
            Err(limit) => format!("that it was still running after {:.1} s", limit.as_secs_f64()),
        }
    }
}

/// Whether `output` contains `text`, either directly or in a string of a JSON document or a JSON line.
fn holds(output: &str, text: &str) -> bool {
    let mut documents = output.lines().chain([output]).filter_map(|json| serde_json::from_str(json).ok());
    output.contains(text) || documents.any(|document| json_holds(&document, text))
}

fn json_holds(value: &Value, text: &str) -> bool {
    match value {
        Value::String(string) => string.contains(text),
        Value::Array(items) => items.iter().any(|item| json_holds(item, text)),
        Value::Object(fields) => fields.values().any(|field| json_holds(field, text)),
        _ => false,
    }
}

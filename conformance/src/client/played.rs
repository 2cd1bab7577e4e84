//! What a run of the command left behind, and what can be expected of it.

use std::process::ExitStatus;
use std::time::Duration;

use serde_json::Value;

use super::scenario::{Judged, Miss, expect};

pub struct Played {
    /// How it ended, or the time after which it was killed.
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

    /// The answer, and no garbled copy of it either, as from a client that prints the deltas and then the whole.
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

    /// Sorts out the clients that met a passing refusal by trying again, which is no fault: one that got `answer` gives
    /// `None`, and one that still waits to try gives no verdict.
    pub fn unless_retried(self, answer: &str) -> Judged<Option<Self>> {
        match self.answered(answer) {
            Ok(()) => Ok(None),
            Err(_) if self.has_ended() => Ok(Some(self)),
            Err(_) => Err(Miss::Untried("needs a client that gives up or tries again within --timeout")),
        }
    }

    fn ending(&self) -> String {
        match self.exit {
            Ok(status) => status.code().map_or(status.to_string(), |code| format!("exit code {code}")),
            Err(limit) => format!("that it still ran after {:.1} s", limit.as_secs_f64()),
        }
    }
}

/// Whether `output` holds `text` as it is, or in a string of a JSON document or of a line of JSON.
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

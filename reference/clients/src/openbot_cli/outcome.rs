//! The result of a command, and its two forms: text and JSON.

use std::fmt::Display;
use std::process::ExitCode;

use reqwest::StatusCode;
use serde_json::{Map, Value};

use super::args::PROGRAM;
use crate::Error;
use crate::terminal::{self, InputError};

/// The vendor's exit codes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    NeedsPerson = 3,
    TimedOut = 4,
    Unavailable = 5,
}

/// A result for standard output. A turn that ended badly is one too.
pub struct Outcome {
    exit: Exit,
    text: String,
    fields: Map<String, Value>,
}

impl Outcome {
    pub fn new(text: impl Into<String>) -> Self {
        Self { exit: Exit::Done, text: text.into(), fields: Map::new() }
    }

    /// Adds a field to the JSON form.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.fields.insert(name.to_owned(), value.into());
        self
    }

    /// Adds each field of a JSON object.
    pub fn with_all(mut self, object: &Value) -> Self {
        self.fields.extend(object.as_object().cloned().unwrap_or_default());
        self
    }

    pub fn with_text(self, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..self }
    }

    /// Makes it a failure. Its JSON always has an `error`, which is `sentence` if the host gave none.
    pub fn ending(mut self, exit: Exit, sentence: &str) -> Self {
        if self.fields.get("error").is_none_or(Value::is_null) {
            self = self.with("error", sentence);
        }
        Self { exit, text: terminal::visible(sentence), ..self }
    }

    fn into_json(self) -> String {
        let exit_fields =
            [("ok".to_owned(), (self.exit == Exit::Done).into()), ("exitCode".to_owned(), (self.exit as u8).into())];
        // These two fields come first, and replace any field of the host's with the same name.
        Value::Object(exit_fields.clone().into_iter().chain(self.fields).chain(exit_fields).collect()).to_string()
    }
}

/// An error for standard error.
pub struct Failure {
    exit: Exit,
    message: String,
}

impl Failure {
    pub fn new(exit: Exit, message: impl Display) -> Self {
        Self { exit, message: message.to_string() }
    }

    /// The first paragraph of clap's message: the cause, without the usage text.
    pub fn usage(error: &clap::Error) -> Self {
        let text = error.to_string();
        let cause = text.strip_prefix("error: ").and_then(|text| text.split("\n\n").next());
        Self::new(Exit::Usage, cause.unwrap_or("a command is missing").split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// Adds what the user can do about it.
    pub fn with_advice(self, advice: impl Display) -> Self {
        Self { message: format!("{}. {advice}", self.message.trim_end_matches('.')), ..self }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let exit = match error {
            Error::NotRunning { .. } | Error::Setup(_) | Error::NoReply(_) => Exit::Unavailable,
            Error::Refused { status: StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, .. } => Exit::Unavailable,
            _ => Exit::Failed,
        };
        Self::new(exit, error)
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        // The host would refuse a request that is too large, so it counts as a refusal.
        Self::new(if matches!(error, InputError::TooLarge { .. }) { Exit::Failed } else { Exit::Usage }, error)
    }
}

pub fn print(result: Result<Outcome, Failure>, json: bool) -> ExitCode {
    let outcome = match result {
        Ok(outcome) => outcome,
        Err(failure) if json => Outcome::new("").ending(failure.exit, &failure.message),
        Err(failure) => {
            terminal::warn(&format!("{PROGRAM}: {}", failure.message));
            return ExitCode::from(failure.exit as u8);
        }
    };
    let exit = outcome.exit;
    match terminal::print(&if json { outcome.into_json() } else { outcome.text }) {
        Ok(()) => ExitCode::from(exit as u8),
        Err(error) => print(Err(Failure::new(Exit::Failed, format!("cannot write the output: {error}"))), false),
    }
}

//! The `#script` language, which makes an agent ask, fail or stall on demand.

mod player;

use std::fmt;

pub use player::{Effect, Player, Response};
use schemars::JsonSchema;
use serde::de::{Deserializer as _, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};

use crate::limits::{SCRIPT_OUTPUT_BYTES, SCRIPT_STEPS};
use crate::winclaw::LINE_SEPARATORS;
use crate::words::words;

/// What begins the line that holds a script.
pub const PREFIX: &str = "#script ";

/// One thing that a scripted agent does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr, strum::VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Step {
    /// Adds text to the answer.
    Say(String),
    /// Reasons. The text is no part of the answer.
    Think(String),
    /// Calls a tool and gets its result.
    Tool(Tool),
    /// Asks, then says the answer's values joined by `", "`. OpenBot only.
    Ask(Ask),
    /// Asks for approval of a command, then says `accept` or `decline`. OpenBot only.
    Approve(String),
    /// Asks a person to take over the browser, for this reason. OpenBot only.
    Takeover(String),
    /// Opens a wait and says its id. OpenBot only.
    Await(Await),
    /// Works for this many milliseconds, unless cancelled.
    Sleep(u64),
    /// Says something that the agent knows.
    Echo(Echo),
    /// Fails the turn, for this reason.
    Fail(String),
    /// Plays some steps over and over.
    Repeat(Repeat),
}

/// A tool call and its result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    /// The tool.
    pub name: String,
    /// What it returns.
    pub output: String,
}

/// A question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    /// Its key in `answers`.
    pub id: String,
    /// What is asked.
    pub question: String,
    /// The labels to choose from; none for free text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub options: Option<Vec<String>>,
    /// Whether only the app may see and answer it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub secret: bool,
}

/// A wait for a routine run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Await {
    /// What the agent wants to be reminded of.
    pub note: String,
    /// The one routine that wakes it; any by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub routine_id: Option<String>,
}

words! {
    /// `input` is the turn's whole input, and `turns` the number of earlier turns that the agent remembers.
    Echo { Input = "input", Turns = "turns" }
}

/// A loop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Repeat {
    /// How often.
    pub times: u64,
    /// What.
    pub steps: Vec<Step>,
}

impl Step {
    /// The key of each step in JSON.
    pub const NAMES: &[&str] = <Self as strum::VariantNames>::VARIANTS;

    /// The step's key in JSON.
    pub fn name(&self) -> &'static str {
        self.into()
    }
}

/// Why a script fails its turn.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScriptError {
    /// The line holds no JSON array.
    #[error("the script is not a JSON array: {0}")]
    NotAnArray(String),
    /// A step is none of the language's.
    #[error("step {number} of the script is malformed: {cause}")]
    Malformed {
        /// Its place, from 1.
        number: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// It plays more than [`SCRIPT_STEPS`].
    #[error("the script plays more than {SCRIPT_STEPS} steps")]
    TooManySteps,
    /// It puts out more than [`SCRIPT_OUTPUT_BYTES`].
    #[error("the script puts out more than {SCRIPT_OUTPUT_BYTES} bytes")]
    TooMuchOutput,
    /// It came to a `fail` step.
    #[error("{0}")]
    Failed(String),
}

/// The steps of the first line of `input` that begins with [`PREFIX`], if there is one.
pub fn find(input: &str) -> Option<Result<Vec<Step>, ScriptError>> {
    input.lines().find_map(|line| line.strip_prefix(PREFIX)).map(parse)
}

/// The steps in a JSON array.
pub fn parse(json: &str) -> Result<Vec<Step>, ScriptError> {
    serde_json::from_str::<Vec<IgnoredAny>>(json).map_err(|error| ScriptError::NotAnArray(error.to_string()))?;
    let mut steps = Vec::new();
    serde_json::Deserializer::from_str(json).deserialize_seq(Collect(&mut steps)).map_err(|error| {
        // The JSON is known to be valid here, but serde reports a second key in a step as a syntax error.
        let hint = if error.is_syntax() { "; a step is an object with one key" } else { "" };
        ScriptError::Malformed { number: steps.len() + 1, cause: format!("{error}{hint}") }
    })?;
    Ok(steps)
}

/// Keeps the steps before a faulty one, which gives its number. A `Value` would need a hundred times the text's memory.
struct Collect<'a>(&'a mut Vec<Step>);

impl<'de> Visitor<'de> for Collect<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an array of steps")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut steps: A) -> Result<(), A::Error> {
        while let Some(step) = steps.next_element()? {
            self.0.push(step);
        }
        Ok(())
    }
}

/// The line that makes a scripted host play `steps`.
pub fn line(steps: &[Step]) -> String {
    let line = format!("{PREFIX}{}", serde_json::to_string(steps).expect("steps are plain JSON"));
    // It stays one line for Python's `splitlines` and JavaScript's `.` too.
    LINE_SEPARATORS
        .iter()
        .fold(line, |line, &separator| line.replace(separator, &format!("\\u{:04x}", separator as u32)))
}

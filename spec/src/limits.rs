//! Every number that bounds something. Schemas, server, suite, requirement sentences and docs all follow these.

use serde::Serialize;

use crate::{Api, Party};

/// A limit as data, for generated files.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Limit {
    /// The name of its constant.
    pub name: &'static str,
    /// The API that it bounds, or `None` for the script language.
    pub api: Option<Api>,
    /// Who has to stay within it, and so is broken when it is lowered.
    pub binds: Party,
    /// The largest allowed amount.
    pub value: u64,
    /// What is counted.
    pub unit: &'static str,
    /// What it bounds.
    pub meaning: &'static str,
}

macro_rules! limits {
    ($($api:expr, $binds:expr => { $(#[doc = $meaning:literal] $name:ident: $type:ty = $value:expr, $unit:literal;)* })*) => {
        $($(#[doc = $meaning] pub const $name: $type = $value;)*)*

        /// Every limit.
        pub const ALL: &[Limit] = &[$($(
            Limit {
                name: stringify!($name),
                api: $api,
                binds: $binds,
                value: $name as u64,
                unit: $unit,
                meaning: $meaning.trim_ascii(),
            },
        )*)*];
    };
}

limits! {
    Some(Api::OpenBot), Party::Client => {
        /// The body of any request.
        BODY_BYTES: usize = 32 * 1024, "bytes";
        /// The `payload` of a routine run.
        PAYLOAD_CHARS: usize = 4000, "characters";
        /// A retry key (`clientMessageId`).
        KEY_CHARS: usize = 128, "characters";
        /// How long a retry key returns its first receipt.
        KEY_HOURS: u64 = 24, "hours";
        /// The messages and runs that one agent accepts in an hour.
        HOURLY_REQUESTS: usize = 30, "requests";
        /// The waits that one agent may have open.
        OPEN_WAITS: usize = 20, "waits";
        /// The note of a wait.
        WAIT_NOTE_CHARS: usize = 500, "characters";
        /// The `waitId` of a routine run.
        WAIT_ID_CHARS: usize = 128, "characters";
        /// The id of a question or approval in a path.
        REQUEST_ID_CHARS: usize = 128, "characters";
        /// The keys of `answers`.
        ANSWERED_QUESTIONS: usize = 32, "keys";
        /// The strings under one key of `answers`.
        ANSWER_VALUES: usize = 32, "strings";
    }
    Some(Api::WinClaw), Party::Client => {
        /// The body of any request to the reference. The vendor states no limit.
        TASK_BODY_BYTES: usize = 8 << 20, "bytes";
        /// The JSON values in such a body, at any depth.
        TASK_BODY_VALUES: usize = 250_000, "values";
    }
    Some(Api::WinClaw), Party::Host => {
        /// One line of an event stream, as our readers accept it.
        EVENT_LINE_BYTES: usize = 64 << 20, "bytes";
    }
    None, Party::Client => {
        /// The steps that a script may play, each round of `repeat` included.
        SCRIPT_STEPS: usize = 5_000_000, "steps";
        /// All the text that a script may put out.
        SCRIPT_OUTPUT_BYTES: usize = 32 << 20, "bytes";
    }
}

//! The text that is sent to agents: scripts, harmless requests, and unique words.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use agentwire_spec::openbot::routes::*;
use agentwire_spec::script::{self, Ask, Echo, Repeat, Step, Tool};
use agentwire_spec::{Api, Route, RouteInfo};

use crate::runner::{Checked, Cx, skip};

/// The prompt for an agent that may be real. It includes Chinese so that the answer contains text that is not ASCII.
pub const HARMLESS: &str =
    "This is an automated check of the local API. Use no tools. Reply with just these words: 你好, ok";

/// Text that hosts often corrupt, through wrong escaping or encoding.
pub const AWKWARD_TEXT: &str =
    "我是一个 🙂 مرحبا e\u{301} \"q\" \\n <b>&amp; $& %s {0}\t\u{85}\u{2028}\u{2029}\n\ndata: x\n  indented.";

pub const ECHO_INPUT: Step = Step::Echo(Echo::Input);
pub const ECHO_TURNS: Step = Step::Echo(Echo::Turns);

/// A word that no other run or check uses, and that is too short to be masked as a secret. It does not depend on the
/// seed, because a host remembers retry keys for a day.
pub fn marker() -> String {
    static RUN: LazyLock<String> = LazyLock::new(|| uuid::Uuid::new_v4().simple().to_string()[..7].to_owned());
    static COUNT: AtomicU64 = AtomicU64::new(0);
    format!("m{}n{}z", *RUN, COUNT.fetch_add(1, Ordering::Relaxed))
}

/// An id of the same form as `id`, with another last digit or letter.
pub fn lookalike(id: &str) -> String {
    match id.rfind(|c: char| c.is_ascii_alphanumeric()) {
        Some(at) => format!("{}{}{}", &id[..at], if &id[at..=at] == "0" { "1" } else { "0" }, &id[at + 1..]),
        None => format!("{id}0"),
    }
}

/// An id that does not exist on the host.
pub fn random_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

pub fn say(text: impl Into<String>) -> Step {
    Step::Say(text.into())
}

pub fn think(text: impl Into<String>) -> Step {
    Step::Think(text.into())
}

pub fn tool(output: impl Into<String>) -> Step {
    Step::Tool(Tool { name: "read_file".into(), output: output.into() })
}

pub fn approve(command: impl Into<String>) -> Step {
    Step::Approve(command.into())
}

pub fn fail(reason: impl Into<String>) -> Step {
    Step::Fail(reason.into())
}

pub fn repeat(times: usize, steps: impl Into<Vec<Step>>) -> Step {
    Step::Repeat(Repeat { times: times as u64, steps: steps.into() })
}

/// A free-text question with a unique id.
pub fn question() -> Ask {
    Ask { id: marker(), question: "Which build?".into(), options: None, secret: false }
}

/// The OpenBot routes that are needed to follow a turn that plays `step` to its end.
fn routes_for(step: &Step) -> Vec<&'static RouteInfo> {
    let followed = |more: &[&'static RouteInfo]| [&[SendMessage::INFO, ReadDelivery::INFO], more].concat();
    match step {
        Step::Ask(_) => followed(&[ListPending::INFO, AnswerPrompt::INFO]),
        Step::Approve(_) => followed(&[ListPending::INFO, RespondToApproval::INFO]),
        Step::Takeover(_) => followed(&[ListPending::INFO]),
        Step::Await(_) => followed(&[RunRoutine::INFO]),
        Step::Echo(_) => followed(&[]),
        Step::Repeat(repeat) => repeat.steps.iter().flat_map(routes_for).collect(),
        _ => Vec::new(),
    }
}

impl Cx {
    /// The text that makes the host play `steps`. The check is stopped if the host cannot play them.
    pub fn script(&self, steps: &[Step]) -> Checked<String> {
        self.playable(steps)?;
        if steps.iter().any(|step| !routes_for(step).is_empty() && !matches!(step, Step::Echo(_))) {
            self.may_block();
        }
        Ok(format!("A scripted check.\n{}", script::line(steps)))
    }

    fn playable(&self, steps: &[Step]) -> Checked {
        match steps.iter().find_map(|step| self.unplayable(step)) {
            _ if !self.run.options.scripted => skip("needs --scripted"),
            Some(name) => skip(format!("needs a host that plays `{name}` steps")),
            None if self.api() == Api::WinClaw => Ok(()),
            None => steps.iter().flat_map(routes_for).try_for_each(|route| self.needs(route)),
        }
    }

    fn unplayable(&self, step: &Step) -> Option<&'static str> {
        let is_listed = |name: &&str| self.run.target().unplayable_steps.iter().any(|listed| listed == name);
        Some(step.name()).filter(is_listed).or_else(|| match step {
            Step::Ask(ask) if ask.secret => Some("secret").filter(is_listed),
            Step::Repeat(repeat) => repeat.steps.iter().find_map(|step| self.unplayable(step)),
            _ => None,
        })
    }

    /// Whether the host plays scripts, including these steps.
    pub fn plays(&self, steps: &[Step]) -> bool {
        self.playable(steps).is_ok()
    }

    /// Like [`Self::plays`], but if not, records that a part of the check is skipped.
    pub fn can_try(&self, steps: &[Step]) -> bool {
        self.playable(steps).inspect_err(|stop| self.leave_untried(stop.needs())).is_ok()
    }

    /// The text that plays `steps` if the host can, and else a harmless request.
    pub fn script_or_harmless(&self, steps: &[Step]) -> String {
        self.script(steps).unwrap_or_else(|_| self.harmless())
    }

    /// A prompt that any agent, real or scripted, finishes quickly.
    pub fn harmless(&self) -> String {
        let steps = [say("你好, "), say(marker())];
        if self.plays(&steps) { script::line(&steps) } else { HARMLESS.into() }
    }
}

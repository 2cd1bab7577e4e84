//! The scenarios. Each records one thing and not its setup, so that one change affects few transcripts.

mod openbot;
mod openbot_refusals;
mod winclaw;

use agentwire_spec::{Api, script};

use crate::drive::{HARMLESS, say};
use crate::runner::Check;

const ORIGIN: &str = "https://example.com";
const FOREIGN_HOST: &str = "example.com";

pub fn all() -> impl Iterator<Item = &'static Check> {
    [openbot::CHECKS, openbot_refusals::CHECKS, winclaw::CHECKS].into_iter().flatten()
}

/// The scenario that shows an API's usual headers. It needs no permission.
pub fn baseline(api: Api) -> &'static Check {
    all().find(|scenario| super::api(scenario) == api).expect("each API has scenarios")
}

/// A request to which a real agent and a scripted one give the same answer.
fn greeting() -> String {
    format!("{HARMLESS}\n{}", script::line(&[say("你好, ok")]))
}

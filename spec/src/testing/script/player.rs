//! Plays a script without doing anything itself: it yields effects, and is resumed with responses.

use std::borrow::Cow;
use std::slice;
use std::time::Duration;

use super::{Ask, Await, Echo, ScriptError, Step, Tool};
use crate::limits::{SCRIPT_OUTPUT_BYTES, SCRIPT_STEPS};
use crate::openbot::Decision;

/// What the host is to do next.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect<'a> {
    /// Add text to the answer.
    Say(Cow<'a, str>),
    /// Show reasoning.
    Think(&'a str),
    /// Show a tool call and its result.
    Tool(&'a Tool),
    /// Ask, and resume with [`Response::Answered`].
    Ask(&'a Ask),
    /// Ask for approval of a command, and resume with [`Response::Decided`].
    Approve(&'a str),
    /// Wait until a person has finished in the browser.
    Takeover(&'a str),
    /// Open a wait, and resume with [`Response::WaitOpened`].
    Await(&'a Await),
    /// Work for a while.
    Sleep(Duration),
}

/// The result of an effect.
#[derive(Clone, Debug, PartialEq)]
pub enum Response {
    /// The values of the answer.
    Answered(Vec<String>),
    /// The decision.
    Decided(Decision),
    /// The id of the wait.
    WaitOpened(String),
}

/// A script that is being played. As an iterator it yields each effect, and ends after the last one or after an error.
#[derive(Debug)]
pub struct Player<'a> {
    input: &'a str,
    earlier_turns: u64,
    /// The loops in progress, innermost last. None is ever unrolled.
    loops: Vec<Loop<'a>>,
    to_say: Option<String>,
    steps_played: usize,
    bytes_put_out: usize,
}

#[derive(Debug)]
struct Loop<'a> {
    body: &'a [Step],
    rest_of_round: slice::Iter<'a, Step>,
    rounds_left: u64,
}

impl<'a> Loop<'a> {
    fn new(body: &'a [Step], rounds: u64) -> Self {
        Self { body, rest_of_round: [].iter(), rounds_left: rounds }
    }

    fn next_step(&mut self) -> Option<&'a Step> {
        if self.rest_of_round.as_slice().is_empty() {
            self.rounds_left = self.rounds_left.checked_sub(1)?;
            self.rest_of_round = self.body.iter();
        }
        self.rest_of_round.next()
    }
}

impl<'a> Player<'a> {
    /// Starts `steps` in a turn that has `input` and remembers `earlier_turns`.
    pub fn new(steps: &'a [Step], input: &'a str, earlier_turns: u64) -> Self {
        Self { input, earlier_turns, loops: vec![Loop::new(steps, 1)], to_say: None, steps_played: 0, bytes_put_out: 0 }
    }

    /// Takes the response to the last effect. The next effect says it.
    pub fn resume(&mut self, response: Response) {
        self.to_say = Some(match response {
            Response::Answered(values) => values.join(", "),
            Response::Decided(decision) => decision.to_string(),
            Response::WaitOpened(id) => id,
        });
    }

    fn next_effect(&mut self) -> Result<Option<Effect<'a>>, ScriptError> {
        if let Some(text) = self.to_say.take() {
            return Ok(Some(Effect::Say(text.into())));
        }
        while let Some(innermost) = self.loops.last_mut() {
            let Some(step) = innermost.next_step() else {
                self.loops.pop();
                continue;
            };
            self.steps_played += 1;
            if self.steps_played > SCRIPT_STEPS {
                return Err(ScriptError::TooManySteps);
            }
            return Ok(Some(match step {
                Step::Say(text) => Effect::Say(text.into()),
                Step::Think(text) => Effect::Think(text),
                Step::Tool(tool) => Effect::Tool(tool),
                Step::Ask(ask) => Effect::Ask(ask),
                Step::Approve(command) => Effect::Approve(command),
                Step::Takeover(why) => Effect::Takeover(why),
                Step::Await(wait) => Effect::Await(wait),
                Step::Sleep(millis) => Effect::Sleep(Duration::from_millis(*millis)),
                Step::Echo(Echo::Input) => Effect::Say(self.input.into()),
                Step::Echo(Echo::Turns) => Effect::Say(self.earlier_turns.to_string().into()),
                Step::Fail(reason) => return Err(ScriptError::Failed(reason.clone())),
                Step::Repeat(repeat) => {
                    self.loops.push(Loop::new(&repeat.steps, repeat.times));
                    continue;
                }
            }));
        }
        Ok(None)
    }

    fn count_output(&mut self, effect: Effect<'a>) -> Result<Effect<'a>, ScriptError> {
        self.bytes_put_out += match &effect {
            Effect::Say(text) => text.len(),
            Effect::Think(text) => text.len(),
            Effect::Tool(tool) => tool.name.len() + tool.output.len(),
            _ => 0,
        };
        if self.bytes_put_out > SCRIPT_OUTPUT_BYTES { Err(ScriptError::TooMuchOutput) } else { Ok(effect) }
    }
}

impl<'a> Iterator for Player<'a> {
    type Item = Result<Effect<'a>, ScriptError>;

    fn next(&mut self) -> Option<Self::Item> {
        let played = self.next_effect().transpose()?.and_then(|effect| self.count_output(effect));
        if played.is_err() {
            self.loops.clear();
        }
        Some(played)
    }
}

//! Reasoning that a model puts at the start of its answer, between `<think>` and `</think>`.

use crate::engine::Output;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

/// Splits streamed content into reasoning and answer. A tag may be split across chunks.
#[derive(Default)]
pub struct ThinkSplitter {
    phase: Phase,
    /// Buffered text that may be the start of a tag.
    buffered: String,
}

#[derive(Default, PartialEq)]
enum Phase {
    #[default]
    Start,
    Thought,
    AfterThought,
    Answer,
}

impl ThinkSplitter {
    pub fn push(&mut self, piece: &str) -> Vec<Output> {
        let (text, mut outputs) = (std::mem::take(&mut self.buffered) + piece, Vec::new());
        let mut rest = text.as_str();
        if self.phase == Phase::Start {
            match rest.trim_start().strip_prefix(OPEN) {
                Some(thought) => (self.phase, rest) = (Phase::Thought, thought),
                // Whitespace may come before the tag. Limit how much is buffered, in case a model sends nothing else.
                None if OPEN.starts_with(rest.trim_start()) && rest.len() < 64 => {
                    (self.buffered, rest) = (rest.into(), "")
                }
                None => self.phase = Phase::Answer,
            }
        }
        if self.phase == Phase::Thought {
            let thought;
            if let Some(parts) = rest.split_once(CLOSE) {
                (self.phase, (thought, rest)) = (Phase::AfterThought, parts);
            } else {
                let tag = rest.rfind('<').filter(|&at| CLOSE.starts_with(&rest[at..])).unwrap_or(rest.len());
                (thought, self.buffered, rest) = (&rest[..tag], rest[tag..].into(), "");
            }
            outputs.push(Output::Reasoning(thought.into()));
        }
        if self.phase == Phase::AfterThought {
            rest = rest.trim_start();
            if !rest.is_empty() {
                self.phase = Phase::Answer;
            }
        }
        outputs.push(Output::Content(rest.into()));
        outputs
    }

    pub fn is_in_thought(&self) -> bool {
        self.phase == Phase::Thought
    }

    /// Returns the buffered text that did not become a tag.
    pub fn finish(&mut self) -> Output {
        let buffered = std::mem::take(&mut self.buffered);
        if self.is_in_thought() { Output::Reasoning(buffered) } else { Output::Content(buffered) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_thought_at_the_start_is_reasoning_however_it_is_cut() {
        for (content, expected) in [
            ("\n<think>a < b 吗</think>\n\nYes <think>", ["a < b 吗", "Yes <think>"]),
            (" <thing> and </think>", ["", " <thing> and </think>"]),
            ("<think>never ends</thi", ["never ends</thi", ""]),
            ("<th", ["", "<th"]),
        ] {
            for size in 1..content.len() {
                let (mut splitter, pieces) = (ThinkSplitter::default(), Vec::from_iter(content.chars()));
                let mut outputs =
                    Vec::from_iter(pieces.chunks(size).flat_map(|it| splitter.push(&String::from_iter(it))));
                outputs.push(splitter.finish());
                let mut split = [String::new(), String::new()];
                for output in outputs {
                    match output {
                        Output::Reasoning(text) => split[0] += &text,
                        Output::Content(text) => split[1] += &text,
                        _ => unreachable!(),
                    }
                }
                assert_eq!(split, expected);
            }
        }
    }
}

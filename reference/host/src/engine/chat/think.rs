//! Reasoning that a model puts at the start of its answer, between `<think>` and `</think>`.

use crate::engine::Output;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

/// Splits a stream of content, in which a tag may be cut anywhere.
#[derive(Default)]
pub struct ThinkSplitter {
    place: Place,
    /// What may yet become a tag.
    held: String,
}

#[derive(Default, PartialEq)]
enum Place {
    #[default]
    Start,
    Thought,
    AfterThought,
    Answer,
}

impl ThinkSplitter {
    pub fn push(&mut self, piece: &str) -> Vec<Output> {
        let (text, mut outputs) = (std::mem::take(&mut self.held) + piece, Vec::new());
        let mut rest = text.as_str();
        if self.place == Place::Start {
            match rest.trim_start().strip_prefix(OPEN) {
                Some(thought) => (self.place, rest) = (Place::Thought, thought),
                // A few blank lines may come first, but a model that sends nothing else must not fill the memory.
                None if OPEN.starts_with(rest.trim_start()) && rest.len() < 64 => (self.held, rest) = (rest.into(), ""),
                None => self.place = Place::Answer,
            }
        }
        if self.place == Place::Thought {
            let thought;
            if let Some(parts) = rest.split_once(CLOSE) {
                (self.place, (thought, rest)) = (Place::AfterThought, parts);
            } else {
                let tag = rest.rfind('<').filter(|&at| CLOSE.starts_with(&rest[at..])).unwrap_or(rest.len());
                (thought, self.held, rest) = (&rest[..tag], rest[tag..].into(), "");
            }
            outputs.push(Output::Reasoning(thought.into()));
        }
        if self.place == Place::AfterThought {
            rest = rest.trim_start();
            if !rest.is_empty() {
                self.place = Place::Answer;
            }
        }
        outputs.push(Output::Content(rest.into()));
        outputs
    }

    pub fn is_in_thought(&self) -> bool {
        self.place == Place::Thought
    }

    /// What was held back, and has not become a tag.
    pub fn finish(&mut self) -> Output {
        let held = std::mem::take(&mut self.held);
        if self.is_in_thought() { Output::Reasoning(held) } else { Output::Content(held) }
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

//! Splits a document into passages that can be read on their own.

/// Small enough that a few passages fit in the context of the smallest model.
const PASSAGE_BYTES: usize = 1200;
const HEADING_BYTES: usize = 200;

pub struct Passage {
    /// The nearest heading above the passage.
    pub heading: String,
    pub text: String,
}

pub fn split(document: &str) -> Vec<Passage> {
    let mut passages = Vec::new();
    let (mut heading, mut section) = ("", String::new());
    let (mut has_body, mut is_code) = (false, false);
    for line in document.lines().flat_map(|line| line.split('\r')) {
        is_code ^= line.starts_with("```");
        if !is_code && line.starts_with('#') && line.trim_start_matches('#').starts_with(' ') {
            // Consecutive headings stay together with the text below them.
            if std::mem::take(&mut has_body) {
                cut(heading, &std::mem::take(&mut section), &mut passages);
            }
            heading = &line[..line.floor_char_boundary(HEADING_BYTES)];
        } else {
            has_body |= !line.trim().is_empty();
        }
        section.extend([line, "\n"]);
    }
    cut(heading, &section, &mut passages);
    passages
}

/// Splits a section into passages. Each ends at the best boundary (paragraph, sentence, word) in the last two thirds of
/// the size limit.
fn cut(heading: &str, section: &str, passages: &mut Vec<Passage>) {
    let mut rest = section.trim();
    while !rest.is_empty() {
        let head = &rest[..rest.floor_char_boundary(PASSAGE_BYTES)];
        let after = |mark: &&str| head.rfind(mark).filter(|&at| at > PASSAGE_BYTES / 3).map(|at| at + mark.len());
        let end = ["\n\n", "。", ". ", "\n", "，", " "].iter().find_map(after).filter(|_| head.len() < rest.len());
        let (text, later) = rest.split_at(end.unwrap_or(head.len()));
        passages.push(Passage { heading: heading.into(), text: text.trim_end().into() });
        rest = later.trim_start();
    }
}

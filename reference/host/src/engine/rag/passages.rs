//! Cuts a document into pieces that can be read on their own.

/// A few of them fit into the smallest model.
const PASSAGE_BYTES: usize = 1200;
const HEADING_BYTES: usize = 200;

pub struct Passage {
    /// The nearest heading above it.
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
            // Headings that follow one another stay with the text under them.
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

/// Cuts at the strongest break in the latter part of what fits.
fn cut(heading: &str, section: &str, passages: &mut Vec<Passage>) {
    let mut rest = section.trim();
    while !rest.is_empty() {
        let fits = &rest[..rest.floor_char_boundary(PASSAGE_BYTES)];
        let after = |mark: &&str| fits.rfind(mark).filter(|&at| at > PASSAGE_BYTES / 3).map(|at| at + mark.len());
        let end = ["\n\n", "。", ". ", "\n", "，", " "].iter().find_map(after).filter(|_| fits.len() < rest.len());
        let (text, later) = rest.split_at(end.unwrap_or(fits.len()));
        passages.push(Passage { heading: heading.into(), text: text.trim_end().into() });
        rest = later.trim_start();
    }
}

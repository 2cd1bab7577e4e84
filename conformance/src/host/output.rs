//! The parts of a host's output that a report quotes.

use std::time::Instant;

use agentwire_support::process::Output;

const TAIL_LINES: usize = 20;
/// The lines shown from each end of a long stack trace, since some languages name the cause first and some last.
const END_LINES: usize = 15;
const LINE_CHARS: usize = 400;

/// The last lines.
pub fn tail(output: &Output) -> Option<String> {
    let text = output.raw_text(None);
    let lines: Vec<&str> = text.lines().collect();
    join(&lines[lines.len().saturating_sub(TAIL_LINES)..])
}

/// The lines since `moment`. Those of an access log are left out, since other checks add to it all the time.
pub fn since(output: &Output, moment: Instant) -> Option<String> {
    let text = output.text(Some(moment));
    let mut lines: Vec<&str> = text.lines().filter(|line| !line.contains(" HTTP/1.")).collect();
    if lines.len() > 2 * END_LINES {
        lines.splice(END_LINES..lines.len() - END_LINES, ["…"]);
    }
    join(&lines)
}

fn join(lines: &[&str]) -> Option<String> {
    // A line is cut between words, because a secret that is cut in half might not be masked.
    let shorten = |line: &&str| match line.char_indices().nth(LINE_CHARS) {
        Some((end, _)) => format!("{} …", line[..end].rsplit_once(' ').map_or("", |(words, _)| words)),
        None => (*line).to_owned(),
    };
    Some(lines.iter().map(shorten).collect::<Vec<_>>().join("\n")).filter(|text| !text.trim().is_empty())
}

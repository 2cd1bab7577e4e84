//! Halves of surrogate pairs in JSON text. Programs that count in UTF-16 leave them behind when they cut an emoji.

use std::borrow::Cow;
use std::ops::RangeInclusive;

const ESCAPE_LEN: usize = r"\ud83d".len();
const LEADING: RangeInclusive<u16> = 0xD800..=0xDBFF;
const TRAILING: RangeInclusive<u16> = 0xDC00..=0xDFFF;

fn escape_at(json: &str, at: usize) -> Option<u16> {
    u16::from_str_radix(json.get(at..at + ESCAPE_LEN)?.strip_prefix(r"\u")?, 16).ok()
}

/// The offset and value of each surrogate escape that lacks its other half.
fn lone(json: &str) -> impl Iterator<Item = (usize, u16)> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let at = from + memchr::memchr(b'\\', json.as_bytes().get(from..)?)?;
            from = at + 2;
            let Some(unit) = escape_at(json, at) else { continue };
            let next = escape_at(json, at + ESCAPE_LEN);
            if LEADING.contains(&unit) && next.is_some_and(|next| TRAILING.contains(&next)) {
                from = at + 2 * ESCAPE_LEN;
            } else if LEADING.contains(&unit) || TRAILING.contains(&unit) {
                return Some((at, unit));
            }
        }
    })
}

/// Whether `json` has a surrogate escape that lacks its other half.
pub fn has_lone_surrogate(json: &str) -> bool {
    lone(json).next().is_some()
}

/// Joins a character whose two escapes arrive in two events.
#[derive(Debug, Default)]
pub struct Mender {
    held: Option<u16>,
}

impl Mender {
    /// Holds back a leading half that ends a string until its trailing half comes. Any other half becomes U+FFFD.
    pub fn mend<'a>(&mut self, json: &'a str) -> Cow<'a, str> {
        let mut mended = String::new();
        let mut copied = 0;
        for (at, unit) in lone(json) {
            mended.push_str(&json[copied..at]);
            copied = at + ESCAPE_LEN;
            if LEADING.contains(&unit) && json[copied..].starts_with('"') {
                self.held = Some(unit);
            } else {
                let units: Vec<u16> = self.held.take().into_iter().chain([unit]).collect();
                mended.push_str(&String::from_utf16_lossy(&units));
            }
        }
        match copied {
            0 => Cow::Borrowed(json),
            _ => Cow::Owned(mended + &json[copied..]),
        }
    }
}

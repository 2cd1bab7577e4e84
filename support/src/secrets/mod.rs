//! Masks secrets: those that look like one, and those whose values are known.

mod known;
mod shapes;

use std::ops::Range;

pub use known::{KnownSecrets, StreamMask};
pub use shapes::{find, has_secret, redact};

/// The text that replaces a secret.
pub const MARK: &str = "[redacted]";

/// The part `shown` of `text`, with a mark for each of `secrets` that reaches into it. They may overlap.
fn replace(text: &str, shown: Range<usize>, secrets: impl Iterator<Item = Range<usize>>) -> String {
    let mut secrets = Vec::from_iter(secrets.filter(|secret| secret.end > shown.start && secret.start < shown.end));
    secrets.sort_by_key(|secret| secret.start);
    let (mut masked, mut copied) = (String::new(), shown.start);
    for secret in secrets {
        if secret.start >= copied || masked.is_empty() {
            masked.extend([&text[copied..secret.start.max(copied)], MARK]);
        }
        copied = copied.max(secret.end.min(shown.end));
    }
    masked + &text[copied..shown.end]
}

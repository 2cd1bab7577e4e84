//! Secrets whose values a program has been given.

use std::ops::Range;
use std::sync::{Arc, RwLock, RwLockReadGuard};

use super::{replace, shapes};

/// The end of a stream is held back only if it matches this many bytes of a secret. Fewer often match by chance.
const SHORTEST_MATCH: usize = 4;

/// A set of secrets. Its clones share it.
#[derive(Clone, Default)]
pub struct KnownSecrets(Arc<RwLock<Vec<String>>>);

impl KnownSecrets {
    /// Adds a value that is sure to be secret.
    pub fn add(&self, secret: &str) {
        let (mut secrets, secret) = (self.0.write().expect("nothing panics under this lock"), secret.trim());
        // A program that quotes it in JSON escapes some characters.
        for form in [secret.to_owned(), secret.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")] {
            if form.len() >= SHORTEST_MATCH && !secrets.contains(&form) {
                secrets.push(form);
            }
        }
    }

    /// Adds the secrets that `other` has now.
    pub fn add_all(&self, other: &Self) {
        other.secrets().clone().iter().for_each(|secret| self.add(secret));
    }

    /// Adds a key, unless it is a word such as `ollama`. People give those to servers that want no key, and to mask
    /// one would change ordinary answers.
    pub fn add_key(&self, key: &str) {
        let has = |kind: fn(char) -> bool| key.contains(kind);
        if key.len() >= 12
            || has(|c| c.is_ascii_digit()) && (key.len() >= 8 || key.len() >= 6 && has(char::is_alphabetic))
        {
            self.add(key);
        }
    }

    /// Adds the value of an environment variable if its name says that it is secret, and else the secrets inside it,
    /// such as the password in a URL.
    pub fn add_variable(&self, name: &str, value: &str) {
        let name = name.to_ascii_uppercase();
        let ends =
            ["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "_PASS", "_PWD", "KEY_BASE", "CREDENTIALS"];
        if ends.iter().any(|end| name.ends_with(end)) && !std::path::Path::new(value).is_absolute() {
            // A key of several lines may be printed a line at a time.
            value.lines().filter(|line| !line.starts_with("-----")).for_each(|line| self.add_key(line));
        }
        shapes::find(value).for_each(|secret| self.add_key(secret));
    }

    /// `text` with each of these secrets masked, and otherwise as it is.
    pub fn mask(&self, text: &str) -> String {
        replace(text, 0..text.len(), self.places(text).into_iter())
    }

    /// The first `bytes` of an error, a log or a request, with an ellipsis if there was more. What merely looks like a
    /// secret is masked too. The search comes before the cut, since half of a secret cannot be recognised.
    pub fn mask_log(&self, text: &str, bytes: usize) -> String {
        let end = text.floor_char_boundary(bytes);
        let secrets = self.places(text).into_iter().chain(shapes::all_places(text));
        replace(text, 0..end, secrets) + if end < text.len() { "…" } else { "" }
    }

    fn secrets(&self) -> RwLockReadGuard<'_, Vec<String>> {
        self.0.read().expect("nothing panics under this lock")
    }

    fn places(&self, text: &str) -> Vec<Range<usize>> {
        let secrets = self.secrets();
        let found = secrets.iter().flat_map(|secret| text.match_indices(secret.as_str()));
        found.map(|(at, secret)| at..at + secret.len()).collect()
    }

    /// Where the end of `text` starts to match the beginning of a secret. It is the length of `text` if none matches.
    fn open_end(&self, text: &str) -> usize {
        let start_in = |secret: &String| {
            let mut starts = (text.len() + 1).saturating_sub(secret.len())..text.len();
            starts.find(|&at| secret.as_bytes().starts_with(&text.as_bytes()[at..]))
        };
        self.secrets().iter().filter_map(start_in).min().unwrap_or(text.len())
    }
}

/// Masks known secrets in a text that comes in pieces, as a model's does.
#[derive(Default)]
pub struct StreamMask {
    /// The end of the text so far, if it may be the start of a secret.
    open: String,
    /// How much of `open` has been passed on.
    passed: usize,
}

impl StreamMask {
    /// Takes the next piece, and returns what is safe to pass on.
    pub fn push(&mut self, piece: &str, secrets: &KnownSecrets) -> String {
        let text = std::mem::take(&mut self.open) + piece;
        let places = secrets.places(&text);
        let last_end = places.iter().map(|place| place.end).max().unwrap_or(0);
        let open = last_end + secrets.open_end(&text[last_end..]);
        let end = if text.len() - open < SHORTEST_MATCH { text.len() } else { open.max(self.passed) };
        let safe = replace(&text, self.passed..end, places.into_iter());
        (self.open, self.passed) = (text[open..].into(), end - open);
        safe
    }

    /// Ends the text, and returns what was held back.
    pub fn finish(&mut self) -> String {
        let Self { open, passed } = std::mem::take(self);
        open[passed..].into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "sk-0123456789";

    fn streamed(text: &str, size: usize) -> String {
        let (secrets, mut mask) = (KnownSecrets::default(), StreamMask::default());
        secrets.add_key(KEY);
        let pieces = Vec::from_iter(text.chars());
        let passed: String = pieces.chunks(size).map(|piece| mask.push(&String::from_iter(piece), &secrets)).collect();
        passed + &mask.finish()
    }

    #[test]
    fn a_key_is_masked_however_a_stream_is_cut_and_other_text_stays_whole() {
        for size in 1..40 {
            let masked = streamed(&format!("密钥 sk-01{KEY}{KEY} 是"), size);
            assert_eq!(
                masked.replace("sk-[", "[").replace("sk[", "[").replace("s[", "["),
                "密钥 sk-01[redacted][redacted] 是"
            );
            let near_miss = "asks 我 sk-sk-0123 sk-012345678";
            assert_eq!(streamed(near_miss, size), near_miss);
        }
    }

    #[test]
    fn a_variable_is_secret_by_its_name_or_by_what_is_in_it() {
        for (name, frame) in
            [("DB_PASS", "@"), ("SECRET_KEY_BASE", "@"), ("DATABASE_URL", "pg://me:@@db"), ("SSH_KEY", "a\n@\nb")]
        {
            let secrets = KnownSecrets::default();
            secrets.add_variable(name, &frame.replacen('@', "hunter2", 1));
            assert_eq!(secrets.mask("it is hunter2"), "it is [redacted]", "{name}");
        }
    }

    #[test]
    fn a_placeholder_a_path_or_a_setting_is_no_secret() {
        let secrets = KnownSecrets::default();
        let variables = [("API_KEY", "ollama"), ("MAX_TOKENS", "12345678"), ("gh_token", "0123456789")];
        variables.iter().for_each(|(name, value)| secrets.add_variable(name, value));
        let path = std::env::temp_dir().join("id_ed25519").display().to_string();
        secrets.add_variable("SSH_KEY", &path);
        assert_eq!(
            secrets.mask(&format!("ollama 12345678 0123456789 {path}")),
            format!("ollama 12345678 [redacted] {path}")
        );
    }
}

//! What looks like a secret. A host keeps it out of pending requests, and the suite out of its reports.
//!
//! A person approves what is left of a command, so a match never runs past a character at which a shell would start a command.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Match, Regex};

const MARK: &str = "[redacted]";

/// Each branch has one group, which is the secret.
static SECRETS: LazyLock<Regex> = LazyLock::new(|| {
    let branches = [
        // A short word after `Bearer` is prose, unless it has a digit.
        r"(?i-u:\bbearer[\ \t]+) ( [A-Za-z0-9._~+/=-]{16,} | [A-Za-z._~+/=-]*[0-9][A-Za-z0-9._~+/=-]{5,} )",
        r"(?i-u:authorization:\ *basic\ +) ( [A-Za-z0-9+/=]+ )",
        r"(?-u:\b) ( (?: [sr]k[-_] | gh[pousr]_ | github_pat_ | glpat- | xox[abeprs]- | npm_ | hf_ | AIza ) [A-Za-z0-9_-]{16,} )",
        r"(?-u:\b) ( A[KS]IA[A-Z0-9]{16} )",
        r"(?-u:\b) ( eyJ[A-Za-z0-9_-]{8,} \. [A-Za-z0-9_-]{8,} \. [A-Za-z0-9_-]* )",
        r"PRIVATE\ KEY----- ( (?: \r?\n [A-Za-z0-9+/=]{16,} )+ (?: \r?\n [A-Za-z0-9+/]*=+ )? )",
        r"://[A-Za-z0-9._%+-]+: ( [A-Za-z0-9._%+~!*=-]+ ) @",
        r#"(?i-u: password | passwd | secret | secret[_-](?:access[_-])?key | token | api[_-]?key ) (?: = | ":\ * )
           ( '[^'"`;&|\n]+' | "[^'"`(;&|\n]+" | [^\ \t\r\n'"`;&|<>()]+ )"#,
    ];
    Regex::new(&format!("(?x){}", branches.join("|"))).expect("the patterns are valid")
});

/// Whether `text` holds what looks like a secret.
pub fn has_secret(text: &str) -> bool {
    SECRETS.is_match(text)
}

/// The secrets in `text`.
pub fn find(text: &str) -> impl Iterator<Item = &str> {
    SECRETS.captures_iter(text).map(|found| secret(&found).as_str())
}

fn secret<'a>(found: &Captures<'a>) -> Match<'a> {
    found.iter().flatten().last().expect("a match has a group")
}

/// Replaces each secret in `text` by a mark.
pub fn redact(text: &mut String) {
    let redacted = SECRETS.replace_all(text, |found: &Captures<'_>| {
        let (whole, secret) = (found.get_match(), secret(found));
        [&text[whole.start()..secret.start()], MARK, &text[secret.end()..whole.end()]].concat()
    });
    if let Cow::Owned(redacted) = redacted {
        *text = redacted;
    }
}

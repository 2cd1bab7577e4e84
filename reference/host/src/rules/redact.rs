//! Keeps secrets out of what scripts are shown of pending requests.
//!
//! A person approves what is left, so a match never runs past a character at which a shell would start a command.

use std::borrow::Cow;
use std::sync::LazyLock;

use agentwire_spec::openbot::Proposal;
use regex::{Captures, Regex};
use serde_json::Value;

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

pub fn has_secret(text: &str) -> bool {
    SECRETS.is_match(text)
}

pub fn redact(text: &mut String) {
    let redacted = SECRETS.replace_all(text, |found: &Captures<'_>| {
        let (whole, secret) = (found.get_match(), found.iter().flatten().last().expect("a match has a group"));
        [&text[whole.start()..secret.start()], MARK, &text[secret.end()..whole.end()]].concat()
    });
    if let Cow::Owned(redacted) = redacted {
        *text = redacted;
    }
}

pub fn redact_proposal(Proposal { kind: _, command, cwd, reason, grant_root, permissions }: &mut Proposal) {
    [command, cwd, reason, grant_root].into_iter().flatten().for_each(redact);
    redact_json(permissions);
}

fn redact_json(value: &mut Value) {
    match value {
        Value::String(text) => redact(text),
        Value::Array(items) => items.iter_mut().for_each(redact_json),
        Value::Object(fields) => fields.values_mut().for_each(redact_json),
        _ => {}
    }
}

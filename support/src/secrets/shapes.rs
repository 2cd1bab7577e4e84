//! What looks like a secret, by its own shape or by the name in front of it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::replace;

/// What may be hidden in a command. A person approves what is left of it, so a match never runs past a character at
/// which a shell would start another command. Each branch has one group, which is the secret.
static IN_COMMANDS: LazyLock<Regex> = LazyLock::new(|| {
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
        r#"(?:^|[\ \t]) --(?i-u: password | passwd | (?:[a-z]+-)?(?:secret|token) | api-?key ) \ +
           ( '[^'"`;&|\n]+' | "[^'"`$;&|\n]+" | [A-Za-z0-9_] [^\ \t\r\n'"`$;&|<>()]* )"#,
    ];
    Regex::new(&format!("(?x){}", branches.join("|"))).expect("the patterns are valid")
});

/// Any value under the name of a secret, as in JSON, a header, a variable, a flag or a sentence. This hides too much
/// for a text that someone must approve, but not for a log.
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?: (?i-u: pass(?:word|wd|phrase) | secret | token | credentials? | (?:api|access|secret|private|[_-])key )
                   | 密码 | 密钥 | 口令 | 令牌 )";
    let header = r"(?i-u: authorization | cookie )";
    let is = r#"\\?["']? [\ \t]* [=:：] [\ \t]*"#;
    let quoted = r#"\\" ( (?: [^"\\] | \\[^"] )+ ) | "( (?: [^"\\\n] | \\. )+ ) | '+( [^'\n]+ )"#;
    let word = r#"( [^\ \t\r\n"'\\,;&\[{] (?: [^\ \t\r\n"'\\,;&] | \\[^"nrt] )* )"#;
    // After `key` alone, a word is usually part of a sentence or the name of a variable. A real key has a digit.
    let with_digit = "[A-Za-z._~+/-]*[0-9][A-Za-z0-9._~+/=-]{5,} | [A-Za-z0-9._~+/-]{5,}[0-9][A-Za-z0-9._~+/=-]*";
    let pattern = format!(
        r#"(?x) (?: {name} {is} | (?i-u:\bkey=) | (?:^|[\ \t"']) --? [A-Za-z0-9_-]* {name} (?: [\ \t]+ | ",\ * ) ) (?: {quoted} | {word} )
           | (?i-u:key) {is} \\?["']? ( {with_digit} )
           | {header} {is} (?: {quoted} | ( [^"'\\\r\n]+ ) )"#
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

fn places<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = Range<usize>> {
    pattern.captures_iter(text).map(|found| found.iter().flatten().last().expect("a match has a group").range())
}

pub(super) fn all_places(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_switch = |value: &str| matches!(value.split([',', '}', ']']).next(), Some("true" | "false"));
    places(&IN_COMMANDS, text).chain(places(&NAMED, text)).filter(move |place| !is_switch(&text[place.clone()]))
}

/// Whether [`redact`] would change `text`.
pub fn has_secret(text: &str) -> bool {
    IN_COMMANDS.is_match(text)
}

/// Masks the secrets in a text that a person may have to approve.
pub fn redact(text: &mut String) {
    if has_secret(text) {
        *text = replace(text, 0..text.len(), places(&IN_COMMANDS, text));
    }
}

/// All that may be a secret in a log, a request or a command line.
pub fn find(text: &str) -> impl Iterator<Item = &str> {
    all_places(text).map(|place| &text[place])
}

#[cfg(test)]
mod tests {
    use crate::secrets::KnownSecrets;

    #[test]
    fn a_value_under_the_name_of_a_secret_is_masked_however_it_is_written() {
        for (frame, quote) in [
            ("password: @ and more", ""),
            ("DB_PASSWORD=@", ""),
            ("mysql --password @ -h db", ""),
            ("run --client-secret @ now", "'"),
            (r#"["--api-key", "@"]"#, ""),
            (r#"{"metadata":{"Authorization":"@"},"n":1}"#, ""),
            (r#"{"metadata": {"X-Api-Key" : "@", "max_tokens": 7, "secret": true}}"#, ""),
            (r#"{"text":"use {\"accessToken\": \"@\"} now"}"#, ""),
            (r#"{"text":"Cookie: @\nnext line"}"#, ""),
            ("数据库密码：@ 请保密", ""),
            ("GET /models?key=@&page=2", ""),
        ] {
            let masked =
                KnownSecrets::default().mask_log(&frame.replace('@', &format!("{quote}$hunter2!{quote}")), usize::MAX);
            assert_eq!(masked, frame.replace('@', crate::secrets::MARK));
        }
    }

    #[test]
    fn a_cut_leaves_no_half_of_a_secret() {
        assert_eq!(KnownSecrets::default().mask_log("use sk-0123456789abcdefghij now", 12), "use [redacted]…");
    }
}

//! Generators of text in many writing systems, and of ids in many forms.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

/// Words that mean something to the protocols, or to the language that a host is written in.
pub const WORDS: &[&str] = &[
    "type",
    "id",
    "status",
    "content",
    "done",
    "error",
    "task",
    "message",
    "role",
    "default",
    "answers",
    "requestId",
    "request_id",
    "conversation_id",
    "accept",
    "null",
    "undefined",
    "true",
    "0",
    "007",
    "constructor",
    "__proto__",
    "toString",
];

/// Letters of many writing systems, of one to four bytes. They include combining marks and right-to-left letters.
fn letter() -> impl Strategy<Value = char> {
    let scripts = [
        'a'..='z',
        'À'..='ɏ',
        'Α'..='Ρ',
        'א'..='ת',
        'ء'..='غ',
        'ऄ'..='ह',
        '\u{300}'..='\u{36f}',
        'ぁ'..='ゖ',
        '一'..='龥',
        '가'..='힣',
        '😀'..='🙏',
        '𠀀'..='𠀿',
    ];
    proptest::char::ranges(scripts.to_vec().into())
}

/// Text that has a special meaning in JSON, SSE, a shell, SQL, HTML, a template or a regular expression.
fn syntax() -> impl Strategy<Value = &'static str> {
    select(
        &[
            " ", "\"", "'", "\\", "\\u0041", "/", "%", "%2F", "%s", "$&", "${x}", "{{x}}", "<a>", "&lt;", "`", ";",
            "?", "+", "*", "..",
        ][..],
    )
}

fn spacing() -> impl Strategy<Value = &'static str> {
    select(
        &["\n", "\n\n", "\t", "  ", "\n\ndata: x", "\u{85}", "\u{a0}", "\u{2028}", "\u{2029}", "\u{200d}", "\u{feff}"]
            [..],
    )
}

/// Text as people and programs write it. It is enclosed in brackets, because a host may trim the ends.
pub fn prose() -> impl Strategy<Value = String> {
    let piece = prop_oneof![6 => letter().prop_map(String::from), 2 => syntax().prop_map(String::from), 1 => spacing().prop_map(String::from)];
    vec(piece, 0..40).prop_map(|pieces| format!("[{}]", pieces.concat()))
}

/// An id or key on one line, of at most 100 UTF-16 units.
pub fn id() -> impl Strategy<Value = String> {
    let piece = prop_oneof![letter().prop_map(String::from), syntax().prop_map(String::from)];
    vec(piece, 0..16).prop_map(|pieces| format!("x{}x", pieces.concat()))
}

/// A name that a user might choose and a host might mishandle: a keyword of the protocols, JavaScript or JSON, in upper
/// or lower case. Some names are just plain letters.
pub fn name() -> impl Strategy<Value = String> {
    let case = select(&[str::to_owned, str::to_owned, str::to_uppercase, capitalised][..]);
    let word = (select(WORDS), case).prop_map(|(word, case)| case(word));
    prop_oneof![3 => word, 1 => "[A-Za-z][A-Za-z0-9_. -]{0,20}[a-z]"]
}

fn capitalised(word: &str) -> String {
    word[..1].to_uppercase() + &word[1..]
}

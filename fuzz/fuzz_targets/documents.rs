//! A document of a knowledge base loses no text when it is cut, and a question brings no syntax into a query.

#![no_main]
#![allow(dead_code)]

#[path = "../../reference/host/src/engine/rag/passages.rs"]
mod passages;
#[path = "../../reference/host/src/engine/rag/terms.rs"]
mod terms;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let cut: String = passages::split(text).into_iter().map(|passage| passage.text).collect();
    assert_eq!(cut.replace(char::is_whitespace, ""), text.replace(char::is_whitespace, ""));

    terms::spaced(text);
    let question = terms::Question::new(text);
    let mut characters = question.telling.iter().chain(&question.characters).flat_map(|term| term.chars());
    assert!(characters.all(|character| !character.is_ascii() || character.is_alphanumeric()));
});

//! A person approves what redaction leaves, so it never hides a character at which a shell starts a command.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut shown = text.to_owned();
    agentwire_support::secrets::redact(&mut shown);
    let separators = |text: &str| text.matches([';', '&', '|', '`']).collect::<String>();
    assert_eq!(separators(&shown), separators(text));
});

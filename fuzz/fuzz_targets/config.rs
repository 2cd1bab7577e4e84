//! Any text is a world, or an error that points at one of its lines.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(error) = agentwire::World::parse("fuzz.toml", text) {
        assert!(error.line.is_none_or(|line| (1..=text.split('\n').count()).contains(&line)), "{error}");
    }
});

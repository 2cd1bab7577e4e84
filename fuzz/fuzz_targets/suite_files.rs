//! Any text is a replay file or a baseline, or an error.

#![no_main]

use agentwire_conformance::Replay;
use agentwire_conformance::report::Baseline;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = text.parse::<Baseline>();
    if let Ok(replay) = text.parse::<Replay>() {
        serde_json::to_string(&replay).unwrap().parse::<Replay>().unwrap();
    }
});

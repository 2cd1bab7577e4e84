//! A script that parses can be written back and played.

#![no_main]

use agentwire_spec::script::{self, Player};

libfuzzer_sys::fuzz_target!(|json: &str| {
    if let Ok(steps) = script::parse(json) {
        assert_eq!(script::find(&script::line(&steps)), Some(Ok(steps.clone())));
        Player::new(&steps, json, 0).take(1000).for_each(drop);
    }
});

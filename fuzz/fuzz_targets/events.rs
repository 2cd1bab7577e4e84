//! A stream gives the same events however its bytes are cut.

#![no_main]

use agentwire_spec::winclaw::{Event, EventReader};

/// The events, and the error that ends them.
fn read(stream: &[u8], piece: usize) -> (Vec<Event>, Option<String>) {
    let (mut reader, mut events) = (EventReader::default(), Vec::new());
    for bytes in stream.chunks(piece).map(Some).chain([None]) {
        match bytes {
            Some(bytes) => reader.push(bytes),
            None => reader.finish(),
        }
        while let Some(event) = reader.next_event().transpose() {
            match event {
                Ok(event) => events.push(event),
                Err(error) => return (events, Some(error.to_string())),
            }
        }
    }
    (events, None)
}

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    let whole = read(stream, usize::MAX);
    for piece in [1, 7] {
        assert_eq!(read(stream, piece), whole);
    }
});

//! The event reader on the streams that break clients in the field.

use agentwire_spec::limits::EVENT_LINE_BYTES;
use agentwire_spec::winclaw::{ContentEvent, Event, EventReader, ReadError};
use agentwire_support::json::Mender;
use agentwire_support::lines::LineError;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

fn read<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<Vec<Event>, ReadError> {
    let mut reader = EventReader::default();
    let mut events = Vec::new();
    for piece in pieces.into_iter().map(Some).chain([None]) {
        match piece {
            Some(bytes) => reader.push(bytes),
            None => reader.finish(),
        }
        while let Some(event) = reader.next_event()? {
            events.push(event);
        }
    }
    Ok(events)
}

fn content(text: &str) -> Event {
    Event::Content(ContentEvent { content: text.to_owned() })
}

/// A `content` line whose text is already JSON-escaped.
fn line(escaped: &str) -> String {
    format!(r#"data: {{"type": "content", "content": "{escaped}"}}"#)
}

#[track_caller]
fn reads_however_cut(stream: &str, expected: &[Event]) {
    let bytes = stream.as_bytes();
    assert_eq!(read(bytes.chunks(1)).unwrap(), expected);
    for cut in 0..=bytes.len() {
        assert_eq!(read([&bytes[..cut], &bytes[cut..]]).unwrap(), expected, "cut at {cut}");
    }
}

fn cut<'a>(bytes: &'a [u8], sizes: &[usize]) -> Vec<&'a [u8]> {
    let mut rest = bytes;
    let mut pieces: Vec<_> = sizes.iter().filter_map(|&size| rest.split_off(..size)).collect();
    pieces.push(rest);
    pieces
}

#[test]
fn every_line_ending_gives_the_same_events() {
    for ending in ["\n", "\n\n", "\r\n", "\r\n\r\n", "\r"] {
        reads_however_cut(&[line("我"), line("🙂")].join(ending), &[content("我"), content("🙂")]);
    }
}

#[test]
fn lines_that_hold_no_event_are_passed_over() {
    let stream =
        format!("\u{feff}{}\n: ping\n\n\nevent: content\nid: 1\nretry: 5\ndata:\ndata:  \n{}\n", line("a"), line("b"));
    reads_however_cut(&stream, &[content("a"), content("b")]);
}

#[test]
fn text_that_looks_like_framing_stays_text() {
    reads_however_cut(&line("a\\n\\ndata: x\u{2028}\u{85}"), &[content("a\n\ndata: x\u{2028}\u{85}")]);
}

#[test]
fn unknown_kinds_and_fields_are_no_error() {
    let stream = "data:{\"type\":\"usage\",\"content\":7}\ndata: {\"seq\":1,\"content\":\"a\",\"type\":\"content\"}\n";
    reads_however_cut(stream, &[Event::Unknown, content("a")]);
}

#[test]
fn an_emoji_that_is_cut_between_two_deltas_is_joined() {
    let stream = [line(r"a\ud83d"), line(r"\uDE42b")].join("\n\n");
    reads_however_cut(&stream, &[content("a"), content("🙂b")]);
}

#[test]
fn a_half_with_no_partner_costs_one_character() {
    reads_however_cut(&line(r"\ude42 \ud83d \\ud83d \ud83d\ude42"), &[content("\u{fffd} \u{fffd} \\ud83d 🙂")]);
}

#[test]
fn a_long_line_is_read_whole_up_to_the_limit() {
    let text = "x".repeat(1 << 20);
    assert!(read(line(&text).as_bytes().chunks(100)).unwrap() == [content(&text)]);
    let endless = std::iter::repeat_n(text.as_bytes(), EVENT_LINE_BYTES / text.len() + 1);
    assert!(matches!(read(endless), Err(ReadError::Line(LineError::TooLong(EVENT_LINE_BYTES)))));
}

#[test]
fn a_broken_line_is_an_error() {
    assert!(matches!(read([&b"data: \"\xce\xd2\"\n"[..]]), Err(ReadError::Line(LineError::NotUtf8))));
    for data in ["data: [DONE]", "data: {}", r#"data: {"type": "done", "conte"#] {
        assert!(matches!(read([data.as_bytes()]), Err(ReadError::NotAnEvent(_))), "{data}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn framing_and_cuts_never_change_the_events(
        events in prop::collection::vec((any::<String>(), "(\n|\r\n|\r)(\n|\r\n|: ping\n|event: x\r\n){0,3}"), 0..6),
        sizes in prop::collection::vec(0..40_usize, 0..40),
    ) {
        let frame = |(text, ending): &(String, String)| format!("data: {}{ending}", json!(content(text)));
        let stream: String = events.iter().map(frame).collect();
        let expected: Vec<_> = events.iter().map(|(text, _)| content(text)).collect();
        prop_assert_eq!(read(cut(stream.as_bytes(), &sizes)).unwrap(), expected);
    }

    #[test]
    fn deltas_cut_at_any_utf16_unit_add_up_to_the_text(text in "[a我🙂𠀀\"\\\\]{0,12}", size in 1..5_usize) {
        let units: Vec<_> = text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
        let stream: String = units.chunks(size).map(|delta| line(&delta.concat()) + "\n").collect();
        let joined: String = read([stream.as_bytes()]).unwrap().into_iter().map(|event| match event {
            Event::Content(delta) => delta.content,
            other => panic!("{other:?}"),
        }).collect();
        prop_assert_eq!(joined, text);
    }

    #[test]
    fn a_mended_string_is_always_json(body in r#"(\\ud83d|\\ude42|\\\\|\\"|\\u0041|u|d83d|我){0,8}"#) {
        let json = format!("\"{body}\"");
        prop_assert!(serde_json::from_str::<String>(&Mender::default().mend(&json)).is_ok());
    }
}

//! Counts the values in JSON text. After parsing, a small value needs a hundred times the memory of its text.

/// Whether `json` holds more than `most` values, at any depth. It allocates nothing, and does not check the syntax.
pub fn has_more_values(json: &[u8], most: usize) -> bool {
    json.len() > most && count(json) > most
}

fn count(mut rest: &[u8]) -> usize {
    let (mut values, mut is_expected) = (0, true);
    while let [byte, after @ ..] = rest.trim_ascii_start() {
        values += usize::from(is_expected && !matches!(byte, b']' | b'}'));
        is_expected = matches!(byte, b'[' | b'{' | b',');
        rest = if *byte == b'"' { after_string(after) } else { after };
    }
    values
}

fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[at] == b'"' {
            return &rest[at + 1..];
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    &[]
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_and_what_is_in_strings_are_no_values() {
        for (json, values) in [("10", 1), ("[ ]", 1), (r#"{"a,": [1, {}], "b": "\"[,\\"}"#, 5), (r#"["\"#, 2)] {
            assert_eq!(super::count(json.as_bytes()), values, "{json}");
        }
    }
}

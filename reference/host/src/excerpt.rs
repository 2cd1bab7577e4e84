/// At most `bytes` of `text`, and an ellipsis if there was more.
pub fn excerpt(text: &str, bytes: usize) -> String {
    let (start, rest) = text.split_at(text.floor_char_boundary(bytes));
    [start, if rest.is_empty() { "" } else { "…" }].concat()
}

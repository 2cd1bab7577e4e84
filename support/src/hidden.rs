//! Shows the characters that a terminal would act on, or that a reader would not see.

/// `text` with what `escape` makes of each hidden character's code point. Those that `keep` accepts stay as they are.
///
/// Control, zero-width, direction and unassigned characters are hidden, and so is each space but the ASCII one.
pub fn show(text: &str, keep: impl Fn(char) -> bool, escape: impl Fn(u32) -> String) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hidden(c) && !keep(c) { shown.push_str(&escape(c.into())) } else { shown.push(c) }
    }
    shown
}

/// Whether `c` is one of the hidden characters that ordinary text has: a line feed, a special space such as the wide
/// one of Chinese, or a joiner as in some emoji.
pub fn is_ordinary(c: char) -> bool {
    let is_space = c.is_whitespace() && !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}');
    is_space || matches!(c, '\n' | '\u{200c}' | '\u{200d}')
}

fn is_hidden(c: char) -> bool {
    // The standard library escapes what is unprintable. It also escapes an accent, unless a letter comes before it.
    c.is_control() || !c.is_ascii() && format!("a{c}").escape_debug().count() > 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_text_stays_and_other_hidden_characters_are_escaped() {
        let shown = |text| show(text, is_ordinary, |code| format!("<{code:x}>"));
        let ordinary = "你好\u{3000}e\u{301}\u{a0}\"\\\n👩\u{200d}💻 ❤\u{fe0f} \u{fffd}";
        assert_eq!(shown(ordinary), ordinary);
        let hidden = "\u{1b}\r\u{85}\u{2028}\u{2029}\u{202e}\u{2066}\u{200b}\u{feff}\u{ffff}";
        assert_eq!(shown(hidden), "<1b><d><85><2028><2029><202e><2066><200b><feff><ffff>");
    }
}

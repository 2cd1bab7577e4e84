//! Splits text into search terms. Chinese has no spaces, so each character is a term, and so is each pair of adjacent
//! characters.

/// Only this many terms of a question are used in the search.
const MAX_TERMS: usize = 64;
const QUESTION_BYTES: usize = 16 << 10;

/// Stop words, which say nothing about the topic of a question.
const STOP_WORDS: &str = "a about again also am an and any are as at be been but by can could d did do does else explain \
    for from had has have he her his how i if in into is it its ll m many me more much my no not of on or our please \
    re s she should so t tell than that the their them then there these they this those to us ve was we were what \
    when where which who whom whose why will with would you your";
const HAN_STOP_WORDS: [&str; 22] = [
    "为什么",
    "是什么",
    "什么",
    "怎么样",
    "怎么",
    "怎样",
    "如何",
    "请问",
    "可以",
    "多少",
    "哪里",
    "哪些",
    "哪个",
    "是否",
    "告诉我",
    "一下",
    "这个",
    "那个",
    "我们",
    "你们",
    "还有",
    "那么",
];
/// A pair of characters that includes one of these usually spans two words, so it is not a term.
const PARTICLES: &str = "的了吗呢吧啊是在和与我你请那这有";

fn is_han(c: char) -> bool {
    matches!(c, '\u{3041}'..='\u{30fa}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// Converts full-width letters and digits, which Chinese input methods produce, to ASCII.
fn narrow(c: char) -> char {
    if matches!(c, '\u{ff01}'..='\u{ff5e}') { char::from((u32::from(c) - 0xfee0) as u8) } else { c }
}

/// Puts spaces between the terms of the text, as SQLite's tokenizer requires.
pub fn spaced(text: &str) -> String {
    let (mut spaced, mut last) = (String::with_capacity(text.len()), None);
    for c in text.chars().map(narrow) {
        if is_han(c) {
            spaced.extend(last.into_iter().flat_map(|last| [last, c]).chain([' ', c, ' ']));
        } else {
            spaced.push(c);
        }
        last = Some(c).filter(|&c| is_han(c));
    }
    spaced
}

/// The terms of a question. Each is made of letters and digits alone.
#[derive(Default)]
pub struct Question {
    /// A passage matches if it contains any of these terms.
    pub keywords: Vec<String>,
    /// The question's Chinese characters. One character says little, so a passage must contain all of them.
    pub characters: Vec<String>,
}

impl Question {
    pub fn new(text: &str) -> Self {
        let text: String = text[..text.floor_char_boundary(QUESTION_BYTES)].chars().map(narrow).collect();
        let text = HAN_STOP_WORDS.iter().fold(text.to_lowercase(), |text, stop_word| text.replace(stop_word, " "));
        let mut question = Self::default();
        for word in text.split(|c: char| is_han(c) || !c.is_alphanumeric()) {
            if !word.is_empty() && !STOP_WORDS.split(' ').any(|stop_word| stop_word == word) {
                add(&mut question.keywords, word.into());
            }
        }
        for run in text.split(|c| !is_han(c)).map(|run| Vec::from_iter(run.chars())) {
            let is_plain = |c: &char| !PARTICLES.contains(*c);
            run.windows(2)
                .filter(|pair| pair.iter().all(is_plain))
                .for_each(|pair| add(&mut question.keywords, String::from_iter(pair)));
            run.iter().filter(|c| is_plain(c)).for_each(|c| add(&mut question.characters, c.to_string()));
        }
        question
    }

    /// Whether the question has no search terms.
    pub fn is_vague(&self) -> bool {
        self.keywords.is_empty() && self.characters.is_empty()
    }
}

fn add(terms: &mut Vec<String>, term: String) {
    if terms.len() < MAX_TERMS && !terms.contains(&term) {
        terms.push(term);
    }
}

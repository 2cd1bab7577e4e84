//! What the programs need of a terminal: text in, text out, and values as people type them.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Read, Write};
use std::str::FromStr;
use std::time::Duration;

use agentwire_spec::UnknownWord;
use agentwire_support::hidden;
use agentwire_support::input::decode_text;
use clap::builder::{PossibleValuesParser, TypedValueParser};

/// The argument that stands for standard input.
const STANDARD_INPUT: &str = "-";
/// How far input that is over its limit is measured, since it may never end.
const MEASURED_BYTES: u64 = 256 << 20;

/// Why a text cannot be taken from standard input.
#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("standard input has {}{size} bytes; the limit is {limit}", if *size < MEASURED_BYTES { "" } else { "at least " })]
    TooLarge { size: u64, limit: usize },
    #[error("standard input is not UTF-8: save it as UTF-8, not as GBK or another code page")]
    NotUtf8,
    #[error("cannot read standard input: {0}")]
    Unreadable(#[from] io::Error),
}

/// The argument, or for `-` the exact text of standard input, without a byte order mark.
pub fn text_of(argument: String, limit: usize) -> Result<String, InputError> {
    if argument != STANDARD_INPUT {
        return Ok(argument);
    }
    let mut input = io::stdin().take(MEASURED_BYTES);
    let mut bytes = Vec::new();
    // UTF-16 takes at most twice the bytes, and two for its mark.
    input.by_ref().take(2 * limit as u64 + 2).read_to_end(&mut bytes)?;
    let size = match io::copy(&mut input, &mut io::sink())? {
        0 => match decode_text(&bytes).map_err(|_| InputError::NotUtf8)? {
            text if text.len() <= limit => return Ok(text),
            text => text.len() as u64,
        },
        more => bytes.len() as u64 + more,
    };
    Err(InputError::TooLarge { size, limit })
}

/// Reads `90s`, `5m`, `2h` and the like. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let parsed = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        // To the library, `5M` is five months.
        Err(_) => humantime::parse_duration(&text.to_lowercase()).ok(),
    };
    parsed.ok_or_else(|| "expected a time such as 90s, 5m or 2h".to_owned())
}

/// Reads one of `all`, for an argument that has `ignore_case`.
pub fn one_of<T>(all: &[T], word: fn(T) -> &'static str) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = UnknownWord> + Copy + Send + Sync + 'static,
{
    PossibleValuesParser::new(all.iter().copied().map(word)).try_map(|word| word.to_lowercase().parse())
}

/// Refuses an argument that is only white space.
pub fn not_blank(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("it is blank") } else { Ok(text.to_owned()) }
}

/// `text` as one line that hides nothing: a control, zero-width or direction character becomes `<U+001B>` or the like.
pub fn visible(text: &str) -> String {
    hidden::show(text, |_| false, code_point)
}

fn code_point(code: u32) -> String {
    format!("<U+{code:04X}>")
}

/// Prints `text`, if there is any, and ends its last line. For a terminal, control characters are escaped.
pub fn print(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    let keep = |c: char| !c.is_control() || matches!(c, '\n' | '\t');
    let text: Cow<'_, str> = match out.is_terminal() {
        true => hidden::show(&text.replace("\r\n", "\n"), keep, code_point).into(),
        false => text.into(),
    };
    let ending = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    match write!(out, "{text}{ending}") {
        // A reader such as `head` may close the pipe early, which is no error.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Prints one line on standard error, if that is still open.
pub fn warn(text: &str) {
    let _ = writeln!(io::stderr(), "{}", visible(text));
}

/// Runs `future` on this thread. A pool of threads would take longer to start than most commands take in all.
pub fn block_on<T>(future: impl Future<Output = T>) -> io::Result<T> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(future))
}

//! What the programs need of a terminal: text in, text out, durations and Ctrl-C.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, IsTerminal, Read, Write};
use std::time::Duration;

/// The argument that stands for standard input.
const STANDARD_INPUT: &str = "-";
/// How far input that is over its limit is measured, since it may never end.
const MEASURED_BYTES: u64 = 256 << 20;

/// Why a text cannot be taken from standard input.
#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("standard input has {}{size} bytes; the limit is {limit}", if *size < MEASURED_BYTES { "" } else { "at least " })]
    TooLarge { size: u64, limit: usize },
    #[error("standard input is not UTF-8: save it as UTF-8, not as UTF-16, GBK or another code page")]
    NotUtf8,
    #[error("cannot read standard input: {0}")]
    Unreadable(#[from] io::Error),
}

/// The argument, or for `-` standard input: exactly, less a byte order mark.
pub fn text_of(argument: String, limit: usize) -> Result<String, InputError> {
    if argument != STANDARD_INPUT {
        return Ok(argument);
    }
    let mut input = io::stdin().take(MEASURED_BYTES);
    let mut bytes = Vec::new();
    input.by_ref().take(limit as u64).read_to_end(&mut bytes)?;
    match io::copy(&mut input, &mut io::sink())? {
        0 => {
            let text = str::from_utf8(&bytes).map_err(|_| InputError::NotUtf8)?;
            Ok(text.strip_prefix('\u{feff}').unwrap_or(text).to_owned())
        }
        more => Err(InputError::TooLarge { size: limit as u64 + more, limit }),
    }
}

/// Reads `90s`, `5m`, `2h` and the like. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let parsed = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    parsed.ok_or_else(|| "expected a time such as 90s, 5m or 2h".to_owned())
}

/// Refuses an argument that is only white space.
pub fn not_blank(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("it is blank") } else { Ok(text.to_owned()) }
}

/// `text` as one line that hides nothing: a control, zero-width or direction character becomes `<U+001B>` or the like.
pub fn visible(text: &str) -> String {
    // The standard library knows what is unprintable. After a letter, it leaves accents alone.
    let is_hidden = |c: char| c.is_control() || !c.is_ascii() && format!("a{c}").escape_debug().count() > 2;
    spell_out(text, is_hidden)
}

fn spell_out(text: &str, is_hidden: impl Fn(char) -> bool) -> String {
    text.chars().fold(String::with_capacity(text.len()), |mut shown, c| {
        let _ = if is_hidden(c) { write!(shown, "<U+{:04X}>", u32::from(c)) } else { shown.write_char(c) };
        shown
    })
}

/// Prints `text`, if there is any, and ends its last line. A pipe gets it exactly; a terminal gets no commands from it.
pub fn print(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    let text: Cow<'_, str> = match out.is_terminal() {
        true => spell_out(&text.replace("\r\n", "\n"), |c| c.is_control() && !matches!(c, '\n' | '\t')).into(),
        false => text.into(),
    };
    let ending = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    match write!(out, "{text}{ending}") {
        // A reader such as `head` has what it wants.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Prints one line on standard error, if that is still open.
pub fn warn(text: &str) {
    let _ = writeln!(io::stderr(), "{}", visible(text));
}

/// Ends at Ctrl-C or the system's request to stop, from this call on.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Runs `future` on this thread. A pool of threads would take longer to start than most commands take in all.
pub fn block_on<T>(future: impl Future<Output = T>) -> io::Result<T> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(future))
}

//! Finds the ready line in what a host prints.

use agentwire_spec::control::ReadyLine;
use agentwire_support::process::Output;
use anstream::adapter::StripBytes;
use anyhow::{Context, Result, ensure};
use serde_json::{Deserializer, Value};
use tokio::io::{AsyncRead, AsyncReadExt};

const LONGEST: usize = 1 << 20;

/// Reads until it finds a JSON object that names an API. The object may be coloured, span several lines, or be
/// surrounded by other output.
pub async fn find(pipe: &mut (impl AsyncRead + Unpin), output: &Output) -> Result<ReadyLine> {
    let (mut unread, mut colours, mut buffer) = (Vec::new(), StripBytes::new(), vec![0; 64 << 10]);
    loop {
        let length = pipe.read(&mut buffer).await?;
        ensure!(length > 0, "its output ended without a ready line");
        output.push(&buffer[..length]);
        colours.strip_next(&buffer[..length]).for_each(|bytes| unread.extend_from_slice(bytes));

        let mut rest = unread.as_slice();
        loop {
            rest = &rest[rest.iter().position(|&byte| byte == b'{').unwrap_or(rest.len())..];
            let mut values = Deserializer::from_slice(rest).into_iter::<Value>();
            match values.next() {
                Some(Ok(object)) if object.get("automationDir").or(object.get("winclawUrl")).is_some() => {
                    return serde_json::from_value(object).context("its ready line is malformed");
                }
                Some(Ok(_)) => rest = &rest[values.byte_offset()..],
                Some(Err(error)) if !error.is_eof() || rest.len() > LONGEST => rest = &rest[1..],
                _ => break,
            }
        }
        unread.drain(..unread.len() - rest.len());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn it_is_found_however_it_is_printed_and_cut() {
        for printed in [
            "{\"winclawUrl\": \"http://我\"}\n",
            "{\"winclawUrl\": \"http://我\"}",
            "\u{1b}[32m{\"winclawUrl\": \"http://我\"}\u{1b}[0m\r\n",
            "{\n  \u{1b}[1;34m\"winclawUrl\"\u{1b}[0m: \"http://我\",\n  \"target\": {}\n}\n",
            "\u{feff}{\"level\": \"info\"}\nstarting {\n[main] {thread 1} {\"winclawUrl\": \"http://我\"} (Ctrl-C ends it)\n",
        ] {
            for cut in 0..printed.len() {
                let (first, second) = printed.as_bytes().split_at(cut);
                let ready = find(&mut first.chain(second), &Output::default()).await.unwrap();
                assert_eq!(ready.winclaw_url.as_deref(), Some("http://我"), "{printed:?} cut at {cut}");
            }
        }
    }
}

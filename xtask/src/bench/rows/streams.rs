//! The rate and latency of WinClaw's events. Our host stores each answer before it sends `done`.

use std::io::Read;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use agentwire_spec::winclaw::{ContentEvent, DoneEvent};
use anyhow::{Result, ensure};
use memchr::memmem;
use serde_json::{Value, json};

use super::OTHER_HOST;
use crate::bench::host::{Host, Launch, script};
use crate::bench::{Bench, Figure, median_of};

const EVENTS: usize = 500_000;

const STREAMS: usize = 1000;
/// Each stream has `BURSTS` bursts of `BURST_EVENTS` events, with a pause after each burst.
const BURSTS: usize = 20;
const BURST_EVENTS: usize = 10;
const PAUSE_MILLISECONDS: u64 = 100;

pub fn measure(bench: &Bench) -> Result<Vec<Figure>> {
    let launch = Launch::reference(&[])?;
    let (rate, silence) = (one_stream(&launch)?, longest_silence(&launch)?);
    let silent = || Figure::new("Longest silence on any of 1,000 streams", silence, " ms");
    Ok(vec![
        Figure::new("Events on one stream", rate, "/s")
            .beside(OTHER_HOST, bench.on_other_host(one_stream)?)
            .at_least(5.0),
        silent().at_most(1000.0),
        silent().beside(OTHER_HOST, bench.on_other_host(longest_silence)?),
    ])
}

fn one_stream(launch: &Launch) -> Result<f64> {
    let host = launch.start()?;
    median_of(5, || {
        let stream = Stream::read(&host, &task(json!([words(EVENTS)])))?;
        stream.check(EVENTS)?;
        Ok(EVENTS as f64 / stream.time.as_secs_f64())
    })
}

/// The longest gap on any stream, in milliseconds. All streams open together, and the wait for the first event counts
/// as a gap.
fn longest_silence(launch: &Launch) -> Result<f64> {
    let (host, go) = (launch.start()?, Barrier::new(STREAMS));
    let task = task(
        json!([{ "repeat": { "times": BURSTS, "steps": [words(BURST_EVENTS), { "sleep": PAUSE_MILLISECONDS }] } }]),
    );
    let read = || {
        go.wait();
        Stream::read(&host, &task)
    };
    let streams: Vec<_> = thread::scope(|scope| {
        let readers: Vec<_> = (0..STREAMS).map(|_| scope.spawn(read)).collect();
        readers.into_iter().map(|reader| reader.join().expect("a reader does not panic")).collect::<Result<_>>()
    })?;
    streams.iter().try_for_each(|stream| stream.check(BURSTS * BURST_EVENTS))?;
    Ok(streams.iter().map(|stream| stream.longest_silence).max().unwrap_or_default().as_secs_f64() * 1e3)
}

fn words(times: usize) -> Value {
    json!({ "repeat": { "times": times, "steps": [{ "say": "word " }] } })
}

fn task(steps: Value) -> Value {
    json!({ "prompt": script(steps) })
}

/// A stream that was read to its end. It is parsed afterwards, so that parsing is not part of the measurement.
#[derive(Default)]
struct Stream {
    bytes: Vec<u8>,
    time: Duration,
    longest_silence: Duration,
}

impl Stream {
    fn read(host: &Host, task: &Value) -> Result<Self> {
        let (mut stream, mut buffer, start) = (Self::default(), vec![0; 64 << 10], Instant::now());
        let mut body = host.task(task)?.into_body().into_reader();
        while let length @ 1.. = body.read(&mut buffer)? {
            stream.bytes.extend_from_slice(&buffer[..length]);
            let before = std::mem::replace(&mut stream.time, start.elapsed());
            stream.longest_silence = stream.longest_silence.max(stream.time - before);
        }
        Ok(stream)
    }

    fn check(&self, events: usize) -> Result<()> {
        let count = |kind: &str| memmem::find_iter(&self.bytes, &format!(r#""type":"{kind}""#)).count();
        let (contents, ends) = (count(ContentEvent::NAME), count(DoneEvent::NAME));
        ensure!((contents, ends) == (events, 1), "a stream had {contents} of {events} events, and {ends} `done`");
        Ok(())
    }
}

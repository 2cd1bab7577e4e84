//! Logging to standard error. It never blocks the host, because the parent process may not read that stream.

use std::io::{self, Write};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use tracing::level_filters::LevelFilter;

/// When this many lines are waiting to be written, new lines are dropped.
const BACKLOG: usize = 1024;

/// How long the process waits at exit for the last lines to be written.
const LAST_LINES: Duration = Duration::from_millis(200);

/// A guard that flushes the log when dropped. Keep it until the process ends.
pub struct Log {
    /// An empty line ends the writing thread.
    lines: mpsc::SyncSender<Vec<u8>>,
    ended: mpsc::Receiver<()>,
}

struct Queue(mpsc::SyncSender<Vec<u8>>);

impl Log {
    pub fn start(level: LevelFilter) -> io::Result<Self> {
        let (lines, backlog) = mpsc::sync_channel::<Vec<u8>>(BACKLOG);
        let (end, ended) = mpsc::channel();
        thread::Builder::new().name("agentwire-log".into()).spawn(move || {
            let _ =
                backlog.iter().take_while(|line| !line.is_empty()).try_for_each(|line| io::stderr().write_all(&line));
            drop(end);
        })?;
        let queue = Arc::new(Queue(lines.clone()));
        tracing_subscriber::fmt().with_writer(queue).with_max_level(level).with_target(false).init();
        Ok(Self { lines, ended })
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        let _ = self.lines.try_send(Vec::new());
        let _ = self.ended.recv_timeout(LAST_LINES);
    }
}

impl Write for &Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let _ = self.0.try_send(line.to_vec());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! Signals and limits. All that differs between platforms is here.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};

/// How many open files the daemon asks for.
const MOST_FILES: u64 = 4096;
/// The files that are not connections: the store, its journal, locks and the runtime's own.
const OWN_FILES: u64 = 32;

/// Raises the limit of open files as far as is allowed, and says how many runs fit under it.
pub fn runs_at_once() -> usize {
    let files = rlimit::increase_nofile_limit(MOST_FILES).unwrap_or(MOST_FILES).min(MOST_FILES);
    // A run has one connection for its stream, and may need one to cancel it.
    (files.saturating_sub(OWN_FILES) / 2).max(1) as usize
}

/// Makes a write past `ulimit -f` an error, as on a full disk. By default it kills the process.
pub fn survive_file_size_limit() -> io::Result<()> {
    // The handler stays when its listener is dropped.
    #[cfg(unix)]
    drop(signal(SignalKind::from_raw(nix::sys::signal::SIGXFSZ as i32))?);
    Ok(())
}

/// Ends at Ctrl-C, a closed terminal or the system's request to stop, from this call on.
#[cfg(unix)]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut hangup = (!may_be_under_nohup()).then(|| signal(SignalKind::hangup())).transpose()?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
        }
    })
}

/// Ends at Ctrl-C or a closed terminal, from this call on.
#[cfg(windows)]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut close) = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = close.recv() => {}
        }
    })
}

/// `nohup` starts a program with SIGHUP ignored, and a handler would undo that. Without unsafe code only Linux tells
/// which signals are ignored. Elsewhere, all that is known is that `nohup` takes the terminal away.
#[cfg(unix)]
fn may_be_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    // SIGHUP is the lowest bit.
    ignored.map_or_else(|| !io::IsTerminal::is_terminal(&io::stderr()), |signals| signals & 1 == 1)
}

//! The ways in which a person or a service manager tells this process to stop.

use std::io;

/// Catches requests to stop from now on. It resolves at the first, with the exit code that a shell expects then.
#[cfg(unix)]
pub fn stop_requested() -> io::Result<impl Future<Output = u8>> {
    use tokio::signal::unix::{SignalKind, signal};
    let hangup = (!ignores_hangup()).then(SignalKind::hangup);
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::quit()].into_iter().chain(hangup);
    let mut caught = kinds.map(|kind| Ok((kind, signal(kind)?))).collect::<io::Result<Vec<_>>>()?;
    Ok(std::future::poll_fn(move |context| {
        let first = caught.iter_mut().find_map(|(kind, signal)| signal.poll_recv(context).is_ready().then_some(*kind));
        first.map_or(std::task::Poll::Pending, |kind| (128 + kind.as_raw_value() as u8).into())
    }))
}

/// Catches requests to stop from now on. It resolves at the first, with the exit code that a shell expects then.
#[cfg(windows)]
pub fn stop_requested() -> io::Result<impl Future<Output = u8>> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
    let (mut interrupt, mut pause, mut close) = (ctrl_c()?, ctrl_break()?, ctrl_close()?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => 130, _ = pause.recv() => 130, _ = close.recv() => 130 }
    })
}

/// Whether this process was started by `nohup` or the like. To catch SIGHUP would undo that.
#[cfg(target_os = "linux")]
pub fn ignores_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|signals| signals & 1 == 1)
}

/// Whether this process was started by `nohup` or the like. To catch SIGHUP would undo that.
#[cfg(all(unix, not(target_os = "linux")))]
pub fn ignores_hangup() -> bool {
    // A child inherits the setting, and only unsafe code could ask for it.
    std::process::Command::new("/bin/sh").args(["-c", "kill -s HUP $$"]).status().is_ok_and(|status| status.success())
}

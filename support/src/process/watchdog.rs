//! Ends all that a command has started, even when this process gets SIGKILL.
//!
//! A process group is not enough: agents run each command in a session of its own. So the command gets a variable
//! that all its descendants inherit, and a small shell script ends whatever has that variable.

use std::io::{self, PipeWriter, Write};
use std::path::Path;
use std::process::Stdio;

use tokio::process::{Child, Command};

/// Dropping it kills the processes. It does nothing on Windows, where a [`Group`](super::Group) is enough.
pub struct Watchdog(Option<(Child, PipeWriter)>);

impl Watchdog {
    /// Marks `command`, which is yet to be started. If this process dies, `folder` is removed too.
    pub fn start(command: &mut Command, folder: Option<&Path>) -> io::Result<Self> {
        if cfg!(windows) {
            return Ok(Self(None));
        }
        // The name differs each time, so that a command inside another keeps both marks.
        let mark = format!("PROCESS_TREE_{}", uuid::Uuid::new_v4().simple());
        command.env(&mark, "1");
        let (orders, pipe) = io::pipe()?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", include_str!("watchdog.sh"), "watchdog", &mark]).args(folder).current_dir("/");
        shell.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        // No signal to this process's group, or to the command's, reaches it.
        #[cfg(unix)]
        shell.process_group(0);
        Ok(Self(Some((shell.stdin(orders).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?, pipe))))
    }

    /// Call it once the command has started, with its process group if it leads one.
    pub fn started(&mut self, group: Option<u32>) {
        if let Some((_, pipe)) = &mut self.0 {
            let _ = writeln!(pipe, "{}", group.map(|id| id.to_string()).unwrap_or_default());
        }
    }

    /// Asks the processes to exit, kills those that are left after half a second, and waits for that.
    pub async fn end(self) {
        self.order("all").await;
    }

    /// The same, but a process that has detached itself from this session is left alone.
    pub async fn end_but_spare_daemons(self) {
        self.order("spare-daemons").await;
    }

    async fn order(self, order: &str) {
        if let Some((mut shell, mut pipe)) = self.0 {
            let _ = writeln!(pipe, "{order}");
            let _ = shell.wait().await;
        }
    }
}

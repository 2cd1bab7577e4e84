//! Ends all that a command has started, even when this process gets SIGKILL.
//!
//! A process group is not enough: agents run each command in a session of its own. So the command gets a variable
//! that all its descendants inherit, and a small shell script ends whatever has that variable.

use std::io::{self, PipeWriter, Write};
use std::path::Path;
use std::process::Stdio;

use tokio::process::{Child, Command};

/// Dropping it kills the processes. It does nothing on Windows, where a [`Group`](super::Group) is enough.
pub struct Watchdog {
    script: Option<(Child, PipeWriter)>,
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    number: u64,
}

impl Watchdog {
    /// Marks `command`, which is yet to be started. If this process dies, `folder` is removed too.
    pub fn start(command: &mut Command, folder: Option<&Path>) -> io::Result<Self> {
        let number = uuid::Uuid::new_v4().as_u64_pair().1 >> 2;
        if cfg!(windows) {
            return Ok(Self { script: None, number });
        }
        // The name differs each time, so that a command inside another keeps both marks.
        let mark = format!("PROCESS_TREE_{number}");
        command.env(&mark, "1");
        let (orders, pipe) = io::pipe()?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", include_str!("watchdog.sh"), "watchdog", &mark]).args(folder).current_dir("/");
        shell.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        // No signal to this process's group, or to the command's, reaches it.
        #[cfg(unix)]
        shell.process_group(0);
        let shell = shell.stdin(orders).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { script: Some((shell, pipe)), number })
    }

    /// Call it once the command has started, with its process id.
    pub fn started(&mut self, id: Option<u32>, leads_group: bool) {
        // `env -i` clears the variable. A limit is inherited even then, and Linux has one that it never enforces.
        #[cfg(target_os = "linux")]
        if let Some(id) = id {
            let _ =
                rlimit::prlimit(id.cast_signed(), rlimit::Resource::LOCKS, Some((self.number, rlimit::INFINITY)), None);
        }
        if let Some((_, pipe)) = &mut self.script {
            let _ = writeln!(pipe, "{}", id.filter(|_| leads_group).map(|id| id.to_string()).unwrap_or_default());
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
        if let Some((mut shell, mut pipe)) = self.script {
            let _ = writeln!(pipe, "{order}");
            let _ = shell.wait().await;
        }
    }
}

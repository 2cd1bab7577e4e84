use std::path::Path;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

use crate::command::send_signal;
use crate::support::*;

const AGENTWIRE: &str = env!("CARGO_BIN_EXE_agentwire");

/// `agentwire exec`, with `temporary` as the folder for temporary files.
fn exec(temporary: &Path, arguments: &[&str]) -> Child {
    let mut command = Command::new(AGENTWIRE);
    command.arg("exec").args(arguments).env("TMPDIR", temporary).env("AGENTWIRE", AGENTWIRE);
    command.env("AGENTWIRE_DATA_DIR", temporary.join("another")).env_remove("AGENTWIRE_LOG");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap()
}

fn is_empty(folder: &Path) -> bool {
    folder.read_dir().unwrap().next().is_none()
}

#[tokio::test]
async fn streams_and_the_exit_code_are_the_commands_and_nothing_stays() {
    let temporary = tempfile::tempdir().unwrap();
    let mut child = exec(temporary.path(), &["--", "sh", "-c", r#"cat; echo "$1" >&2; exit 7"#, "sh", "--help me"]);
    child.stdin.take().unwrap().write_all(b"in\xff").await.unwrap();
    let output = child.wait_with_output().await.unwrap();
    assert_eq!(output.status.code(), Some(7));
    assert_eq!((&output.stdout[..], &output.stderr[..]), (&b"in\xff"[..], &b"--help me\n"[..]));
    assert!(is_empty(temporary.path()));
}

#[tokio::test]
async fn each_of_many_commands_has_a_host_of_its_own() {
    let temporary = tempfile::tempdir().unwrap();
    let script = r#"test "$OPENBOT_AUTOMATION" = "$OPENBOT_AUTOMATION_DIR"; "$AGENTWIRE" ctl conversations >&2
                    cat "$OPENBOT_AUTOMATION/token"; echo " $WINCLAW_LOCAL_BASE_URL""#;
    let mut seen = std::collections::HashSet::new();
    for child in [(); 8].map(|()| exec(temporary.path(), &["sh", "-ec", script])) {
        let output = child.wait_with_output().await.unwrap();
        let line = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success() && output.stderr == b"[]\n" && line.contains(" http://127.0.0.1:"), "{line}");
        assert!(seen.insert(line));
    }
    assert!(is_empty(temporary.path()));
}

#[tokio::test]
async fn a_signal_reaches_the_command_while_the_host_still_answers() {
    let trapped = r#"trap '"$AGENTWIRE" ctl conversations && exit 9' HUP INT TERM; echo; while :; do sleep 0.05; done"#;
    let cases = [("HUP", trapped, 9), ("INT", trapped, 9), ("TERM", trapped, 9), ("TERM", "echo; exec cat", 143)];
    for (signal, script, code) in cases {
        let temporary = tempfile::tempdir().unwrap();
        let mut child = exec(temporary.path(), &["--", "sh", "-c", script]);
        let (_input, mut output) = (child.stdin.take(), BufReader::new(child.stdout.take().unwrap()).lines());
        output.next_line().await.unwrap();
        send_signal(&child, signal).await;
        assert_eq!(child.wait().await.unwrap().code(), Some(code), "{signal}");
        assert!(is_empty(temporary.path()));
    }
}

#[tokio::test]
async fn a_failure_to_start_has_an_exit_code_of_its_own() {
    let temporary = tempfile::tempdir().unwrap();
    let cases: [(&[&str], _, _); 3] = [
        (&["--config", "absent.toml", "--", "true"], 125, "absent.toml"),
        (&["--", "/dev/null"], 126, "/dev/null"),
        (&["--", "/no/such/program"], 127, "/no/such/program"),
    ];
    for (arguments, code, cause) in cases {
        let output = exec(temporary.path(), arguments).wait_with_output().await.unwrap();
        assert_eq!(output.status.code(), Some(code));
        assert!(String::from_utf8(output.stderr).unwrap().contains(cause));
        assert!(is_empty(temporary.path()));
    }
}

#[tokio::test]
async fn a_kill_of_exec_ends_the_command_and_removes_the_folder() {
    let temporary = tempfile::tempdir().unwrap();
    let mut child = exec(temporary.path(), &["sh", "-c", "env -i sleep 600 & echo $! $$; wait"]);
    let pids = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    child.kill().await.unwrap();
    for pid in pids.split(' ') {
        process_ended(pid).await;
    }
    eventually(async || is_empty(temporary.path()).then_some(())).await;
}

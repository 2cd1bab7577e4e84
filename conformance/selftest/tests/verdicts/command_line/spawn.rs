//! Hosts that the suite starts itself.

use std::net::TcpListener;
use std::time::Duration;

use agentwire_conformance::{Launcher, Running};
use agentwire_selftest::front::{Front, Reply};
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::{Desk, REFERENCE, Ran, ran};
use crate::support::PATIENT;

const RESTARTS: &str = "--only 'openbot.files.*' --only 'openbot.host.new-*' --only openbot.retry.restart";

/// The reference in its demo world, as a line of shell.
fn serve(winclaw_port: u16) -> String {
    format!("{} serve --json --winclaw-port {winclaw_port} --data-dir \"$1\"", shell_words::quote(REFERENCE))
}

/// A desk whose host is this shell script. Each start notes its process group and its data folder.
fn desk(script: &str) -> Desk {
    let desk = Desk::new();
    desk.write("host.sh", &format!("echo $$ >>groups; echo \"$1\" >>folders\n{script}\n"));
    desk
}

fn command(desk: &Desk, flags: &str) -> tokio::process::Command {
    desk.suite(&format!("run --spawn 'sh host.sh {{dir}}' --scripted {flags}"))
}

async fn run(desk: &Desk, flags: &str) -> Ran {
    let ran = ran(&mut command(desk, flags)).await;
    leaves_nothing(desk).await;
    ran
}

async fn until(what: &str, holds: impl AsyncFn() -> bool) {
    let poll = async {
        while !holds().await {
            sleep(Duration::from_millis(20)).await;
        }
    };
    timeout(PATIENT, poll).await.expect(what);
}

async fn leaves_nothing(desk: &Desk) {
    leaves_no_process(desk).await;
    assert!(desk.read("folders").lines().all(|folder| !std::path::Path::new(folder).exists()));
}

async fn leaves_no_process(desk: &Desk) {
    let groups = desk.read("groups");
    let all_gone = async || {
        let processes = ran(desk.command("ps").args(["-A", "-o", "pgid=,stat="])).await.stdout;
        let mut processes = processes.lines().filter_map(|line| line.trim().split_once(' '));
        !processes.any(|(group, state)| groups.lines().any(|ours| ours == group) && !state.trim().starts_with('Z'))
    };
    until("every process of the host to be gone", all_gone).await;
}

#[tokio::test]
async fn the_demo_world_on_a_fixed_port_passes_everything() {
    // Outside the range from which the system gives out ports, so that no other test takes it between two starts.
    let port =
        (20_000 + std::process::id() as u16 % 10_000..).find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok());
    let desk = desk(&format!("exec {}", serve(port.unwrap())));
    run(&desk, "--strict --no-skips --timeout 30 --cases 4").await.ends(0, "0 failed, 0 warned, 0 skipped");
}

#[tokio::test]
async fn noise_and_a_wrapper_with_other_children_do_no_harm() {
    let noise = r#"test "$1" = "$AGENTWIRE_DATA_DIR" || exit 1
        echo 'Compiling…'; echo '{"level": "info"}'; head -c 2000000 /dev/zero; echo; printf '\377\n> '
        head -c 200000 /dev/zero >&2; sleep 600 &"#;
    let desk = desk(&format!("{noise}\n{} | cat\necho done", serve(0)));
    run(&desk, &format!("{RESTARTS} --no-skips --timeout 30")).await.ends(0, "9 passed");
}

#[tokio::test]
async fn a_host_that_does_not_start_is_exit_2_with_its_last_words() {
    let said = run(&desk("echo 'no such \u{1b}[1mmodule' >&2; sleep 600 >/dev/null 2>&1 & exit 3"), "").await;
    said.ends(2, "exit status: 3").ends(2, r"  | no such \u{1b}[1mmodule");
    run(&desk(r#"echo '{"winclawUrl": 7}'; sleep 600"#), "").await.ends(2, "its ready line is malformed");
    let no_files = r#"echo 'cannot write' >&2; echo "{\"automationDir\": \"$1\"}"; sleep 600"#;
    run(&desk(no_files), "").await.ends(2, "OpenBot is not running there");
    run(&desk("echo \"{'winclawUrl': 'no JSON'}\""), "").await.ends(2, "  | {'winclawUrl': 'no JSON'}");
    Desk::new().run("run --spawn no-such-program").await.ends(2, "cannot start `no-such-program`");
    Desk::new().run("run --spawn \"it's\"").await.ends(2, "cannot split --spawn");
}

#[tokio::test]
async fn a_host_that_ignores_sigterm_is_killed_and_not_blamed_for_that() {
    // It forgets everything unless it exits in good order, which it never does.
    let desk = desk(&format!("rm -rf \"$1\"/*; trap '' TERM\n{}\nsleep 600", serve(0)));
    let ran = run(&desk, &format!("{RESTARTS} --timeout 3")).await.ends(0, "7 passed, 0 failed, 0 warned, 2 skipped");
    assert_eq!(ran.stdout.matches("needs a host that exits on SIGTERM").count(), 2, "{ran:?}");
}

#[tokio::test]
async fn a_host_that_hangs_at_a_restart_is_waited_for_once() {
    let desk = desk(&format!("test -e \"$1/used\" && exec sleep 600\ntouch \"$1/used\"; exec {}", serve(0)));
    run(&desk, "--only 'openbot.files.*' --timeout 2").await.ends(1, "it printed no ready line");
}

#[tokio::test]
async fn a_death_is_reported_once_with_the_tail_of_standard_error() {
    // It dies on logging its first refusal.
    let script = format!(
        "{{ {} --log debug 2>&1 >&3 | {{ grep -qi refus; echo 'out of luck' >&2; kill -9 0; }}; }} 3>&1",
        serve(0)
    );
    let desk = desk(&script);
    let ran = run(&desk, "--json r.json --timeout 30").await.ends(1, "| out of luck").ends(1, " 1 failed, 0 warned");
    assert_eq!(ran.stdout.matches("the host to keep running").count(), 1, "{ran:?}");
    assert_eq!(desk.read("groups").lines().count(), 1);
}

/// A desk whose command stands for `front`: it prints that host's ready line, and then whatever is sent to its pipe.
async fn stand_in(front: Front) -> (Desk, Box<dyn Running>) {
    let desk = desk(r#"cat ready.json; while read -r line <pipe; do echo "$line" >&2; echo >printed; done"#);
    ran(desk.command("mkfifo").args(["pipe", "printed"])).await;
    let host = front.launch(desk.folder.path(), PATIENT).await.unwrap();
    desk.write("ready.json", &format!("{:#}\u{1b}[0m\n", json!({ "winclawUrl": host.ready().winclaw_url })));
    (desk, host)
}

#[tokio::test]
async fn a_500_comes_with_what_the_host_printed_and_no_report_holds_a_key() {
    const KEYS: [&str; 3] = ["sk-0123456789abcdefghij", "in-the-command", "in-the-environment"];
    let front = Front::serving(async |call| {
        if call.json()["metadata"].is_null() {
            return call.forward().await;
        }
        let folder = call.state.site().folder.with_file_name("");
        let line = format!("KeyError: 'metadata' with {}\n", KEYS.join(" "));
        tokio::fs::write(folder.join("pipe"), line).await.unwrap();
        tokio::fs::read(folder.join("printed")).await.unwrap();
        Reply::refusal(500)
    });
    let (desk, _host) = stand_in(front).await;
    let flags = "--only winclaw.request.fields --json r.json --junit r.xml --html r.html";
    let mut suite = desk.suite(&format!("run --spawn 'sh host.sh {{dir}} --api-key={}' {flags}", KEYS[1]));
    let ran =
        ran(suite.env("MODEL_TOKEN", KEYS[2])).await.ends(1, "| KeyError: 'metadata' with <token> <token> <token>");
    for text in ["r.json", "r.xml", "r.html"].map(|file| desk.read(file)).into_iter().chain([ran.stdout]) {
        assert!(text.contains("KeyError") && !KEYS.iter().any(|key| text.contains(key)), "{text}");
    }
}

#[tokio::test]
async fn nothing_outlives_an_interrupted_suite() {
    for (signal, code) in [("-INT", 130), ("-TERM", 143), ("-HUP", 129)] {
        for host in [serve(0), "sleep 600".into()] {
            let desk = desk(&format!("trap '' INT TERM HUP; sleep 600 &\ntouch started; {host}"));
            let mut suite = command(&desk, "--only winclaw.generated --cases 100000").spawn().unwrap();
            until("a host", async || desk.path("started").exists()).await;
            ran(desk.command("kill").args([signal, &suite.id().unwrap().to_string()])).await;
            assert_eq!(suite.wait().await.unwrap().code(), Some(code));
            leaves_nothing(&desk).await;
        }
    }
}

#[tokio::test]
async fn no_child_of_a_wrapper_outlives_a_killed_suite() {
    // More than a pipe holds, so that it has started only once the suite is reading.
    let desk = desk("sleep 600 &\nhead -c 200000 /dev/zero; touch started; wait");
    // Nothing is left to remove the data folder, so it goes with the desk.
    let mut suite = command(&desk, "--timeout 10m").env("TMPDIR", desk.folder.path()).spawn().unwrap();
    until("a host", async || desk.path("started").exists()).await;
    suite.kill().await.unwrap();
    leaves_no_process(&desk).await;
}

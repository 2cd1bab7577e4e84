use std::process::{Output, Stdio};
use std::time::Duration;

use agentwire::{Host, Options};
use agentwire_spec::control::Action;
use agentwire_spec::openbot::AUTOMATION_DIR_VARIABLE;
use agentwire_spec::script::{self, Step};
use agentwire_spec::winclaw::BASE_URL_VARIABLE;
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::{Child, Command};

const OPENBOT_CLI: &str = env!("CARGO_BIN_EXE_selftest-openbot-cli");
const AGENT_CRON: &str = env!("CARGO_BIN_EXE_selftest-agent-cron");

/// The reference, and the clients of the user who runs it.
struct Machine {
    host: Host,
    folder: TempDir,
}

impl Machine {
    async fn start() -> Self {
        Self::start_in(tempfile::Builder::new().prefix("Ada's 文件 ").tempdir().unwrap()).await
    }

    async fn start_in(folder: TempDir) -> Self {
        Self { host: Host::start(Options::new(folder.path().join("host"))).await.unwrap(), folder }
    }

    async fn restart(self, cleanly: bool) -> Self {
        let Self { host, folder } = self;
        if cleanly {
            host.stop().await
        } else {
            drop(host)
        }
        Self::start_in(folder).await
    }

    fn spawn(&self, program: &str, arguments: &[&str]) -> Child {
        let ready = self.host.ready();
        let mut command = Command::new(program);
        command.args(arguments).arg("--json").stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        command
            .env(AUTOMATION_DIR_VARIABLE, ready.automation_dir.unwrap())
            .env(BASE_URL_VARIABLE, ready.winclaw_url.unwrap());
        command.env("AGENT_CRON_HOME", self.folder.path().join("cron")).spawn().unwrap()
    }

    async fn run(&self, program: &str, arguments: &[&str]) -> Value {
        result(self.spawn(program, arguments)).await
    }

    async fn shows(&self, action: Action, text: &str) {
        let mut polls = tokio::time::interval(Duration::from_millis(10));
        let shown = async {
            while !self.host.perform(action.clone()).await.unwrap().to_string().contains(text) {
                polls.tick().await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), shown).await.expect(text);
    }
}

async fn result(child: Child) -> Value {
    let output: Output = child.wait_with_output().await.unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

fn endless() -> String {
    script::line(&[Step::Say("So far".into()), Step::Sleep(3_600_000)])
}

#[tokio::test]
async fn a_wait_outlasts_a_stop_and_a_kill() {
    for cleanly in [true, false] {
        let machine = Machine::start().await;
        let first = machine.run(OPENBOT_CLI, &["run", "Ada", &endless()]).await;
        let waiting =
            machine.spawn(OPENBOT_CLI, &["run", "Ada", &script::line(&[Step::Say("Back.".into())]), "--wait"]);
        machine.shows(Action::AgentHistory { agent: "agent-1".into() }, "Back.").await;
        let machine = machine.restart(cleanly).await;
        assert_eq!(result(waiting).await["answer"], "Back.");
        let first = machine.run(OPENBOT_CLI, &["status", "Ada", first["deliveryId"].as_str().unwrap()]).await;
        assert_eq!((first["status"].as_str(), first["exitCode"].as_u64()), (Some("interrupted"), Some(1)));
    }
}

#[tokio::test]
async fn a_question_is_answered_and_the_wait_taken_up_again() {
    let machine = Machine::start().await;
    let asked = machine.run(OPENBOT_CLI, &["run", "ada", "Ask me which build to run", "--wait"]).await;
    let request = asked["pending"]["prompts"][0]["requestId"].as_str().unwrap();
    assert_eq!(machine.run(OPENBOT_CLI, &["answer", "ada", request, "Debug"]).await["ok"], true);
    let ended = machine.run(OPENBOT_CLI, &["status", "ada", asked["deliveryId"].as_str().unwrap(), "--wait"]).await;
    assert_eq!(ended["answer"], "Debug");
}

#[tokio::test]
async fn a_restart_fails_one_run_of_a_job_and_no_other() {
    let machine = Machine::start().await;
    for (name, prompt) in [("endless", &*endless()), ("short", "hello")] {
        machine
            .run(AGENT_CRON, &["job", "add", "--name", name, "--cron", "@daily", "--tz", "UTC", "--prompt", prompt])
            .await;
    }
    let running = machine.spawn(AGENT_CRON, &["job", "run", "endless"]);
    machine.shows(Action::Conversations, "topicId").await;
    let machine = machine.restart(true).await;
    assert_eq!(result(running).await["outcome"], "failed");
    assert_eq!(machine.run(AGENT_CRON, &["job", "run", "short"]).await["outcome"], "succeeded");
    assert_eq!(machine.host.perform(Action::Conversations).await.unwrap().to_string().matches("topicId").count(), 2);
}

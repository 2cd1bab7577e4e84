//! `openbot-cli`: the vendor's command line, and commands for the routes that it leaves out.

mod agents;
mod args;
mod attention;
mod deliveries;
mod outcome;

use std::process::ExitCode;

use agentwire_spec::openbot::Decision;
use args::{AgentCommand, Cli, Command, RoutineCommand, Words};
use clap::CommandFactory;
use outcome::{Exit, Failure, Outcome};

use crate::terminal;

/// Runs the program on this process's arguments.
pub fn main() -> ExitCode {
    let words = Words::sort(std::env::args_os().skip(1));
    let json = words.asks_for_json();
    let result = match words.parse() {
        Ok(cli) => terminal::block_on(run(cli.command)).unwrap_or_else(|error| Err(Failure::new(Exit::Failed, error))),
        Err(error) if json && error.use_stderr() => Err(Failure::usage(&error)),
        Err(error) => error.exit(),
    };
    outcome::print(result, json)
}

async fn run(command: Command) -> Result<Outcome, Failure> {
    match command {
        Command::List => agents::list().await,
        Command::Run { agent, task, id, wait } => deliveries::run(&agent, task, id, wait).await,
        Command::Status { agent, delivery_id, wait } => deliveries::status(&agent, &delivery_id, wait).await,
        Command::Routine(RoutineCommand::Run { agent, routine, payload, wait_id, wait }) => {
            deliveries::run_routine(&agent, &routine, payload, wait_id, wait).await
        }
        Command::Agent(AgentCommand::SetModel { agent, model, provider, effort }) => {
            agents::set_model(&agent, model, provider, effort).await
        }
        Command::Agent(AgentCommand::SetAccount { agent, account_id }) => agents::set_account(&agent, account_id).await,
        Command::Agent(AgentCommand::NewChat { agent }) => agents::new_chat(&agent).await,
        Command::Pending { agent } => attention::list(&agent).await,
        Command::Answer { request, answers } => attention::answer(&request, &answers).await,
        Command::Approve(request) => attention::decide(&request, Decision::Accept).await,
        Command::Decline(request) => attention::decide(&request, Decision::Decline).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), args::PROGRAM, &mut script);
            let script = String::from_utf8_lossy(&script);
            Ok(Outcome::new(&*script).with("script", &*script))
        }
    }
}

//! The command line.

use std::ffi::{OsStr, OsString};
use std::time::Duration;

use agentwire_spec::characters;
use agentwire_spec::limits::{KEY_CHARS, WAIT_ID_CHARS};
use agentwire_spec::openbot::{Effort, RetryKey, WaitId};
use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::terminal::{duration, not_blank, one_of};

pub const PROGRAM: &str = "openbot-cli";

const AFTER_HELP: &str = "\
<AGENT> is an id or a name, in any case. OPENBOT_AUTOMATION_DIR names another automation folder.

Exit codes:
  0  done
  1  the turn ended badly, the request was refused, or the delivery is unknown
  2  bad command line, or the name fits two agents
  3  a person is needed
  4  the wait timed out; the work goes on
  5  no host, no agent with Local scripts on, or agent not found";

/// Talks to the agents of OpenBot that have Local scripts on
#[derive(Parser)]
#[command(name = PROGRAM, version, after_help = AFTER_HELP, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON object, for a failure too
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the agents
    List,
    /// Send a task to an agent
    Run {
        agent: String,
        /// The task, or - for standard input
        task: String,
        /// The retry key: a second run with the same key starts no second turn
        #[arg(long, value_name = "KEY", value_parser = |key: &str| id(key, KEY_CHARS).map(RetryKey))]
        id: Option<RetryKey>,
        #[command(flatten)]
        wait: Wait,
    },
    /// Show a delivery that an earlier run left
    Status {
        agent: String,
        #[arg(value_parser = not_blank)]
        delivery_id: String,
        #[command(flatten)]
        wait: Wait,
    },
    /// Change an agent's model or account, or start a new chat
    #[command(subcommand)]
    Agent(AgentCommand),
    /// Start a routine
    #[command(subcommand)]
    Routine(RoutineCommand),
    /// Show what an agent needs a person for
    Pending { agent: String },
    /// Answer a pending question
    Answer {
        #[command(flatten)]
        request: Request,
        /// QUESTION=VALUE, or VALUE alone if there is one question
        #[arg(required = true)]
        answers: Vec<String>,
    },
    /// Accept a pending approval
    Approve(Request),
    /// Decline a pending approval
    Decline(Request),
    /// Print a shell's completion script
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(Subcommand)]
pub enum AgentCommand {
    /// Change the model
    SetModel {
        agent: String,
        #[arg(value_parser = not_blank)]
        model: String,
        /// The provider; by default the one that lists the model
        #[arg(long, value_parser = not_blank)]
        provider: Option<String>,
        /// How hard the model reasons
        #[arg(long, ignore_case = true, value_parser = one_of(Effort::ALL, Effort::as_str))]
        effort: Option<Effort>,
    },
    /// Change the provider account
    SetAccount {
        agent: String,
        /// An account id, or "default" for the provider's own sign-in
        #[arg(value_parser = not_blank)]
        account_id: String,
    },
    /// Make the agent forget the chat; its setup stays
    NewChat { agent: String },
}

#[derive(Subcommand)]
pub enum RoutineCommand {
    /// Queue a run of a routine, paused or not
    Run {
        agent: String,
        /// Its id or name, in any case
        routine: String,
        /// Data for the agent, or - for standard input
        payload: Option<String>,
        /// Wake this wait alone
        #[arg(long, value_name = "ID", value_parser = |wait: &str| id(wait, WAIT_ID_CHARS).map(WaitId))]
        wait_id: Option<WaitId>,
        #[command(flatten)]
        wait: Wait,
    },
}

#[derive(Args)]
pub struct Request {
    pub agent: String,
    /// The id that `pending` shows
    pub request_id: String,
}

#[derive(Args, Clone, Copy)]
pub struct Wait {
    /// Wait for the turn to end, and print its answer
    #[arg(long = "wait")]
    pub wanted: bool,
    /// When to stop waiting (90s, 5m, 2h); the work goes on
    #[arg(long, value_name = "TIME", default_value = "30m", value_parser = duration)]
    pub timeout: Duration,
}

fn id(text: &str, limit: usize) -> Result<String, String> {
    match characters(text) {
        length if length > limit => Err(format!("it has {length} characters; the limit is {limit}")),
        _ => Ok(not_blank(text)?),
    }
}

/// The arguments, sorted by the vendor's rules, which are not clap's: an option may stand before its command, and a
/// word with one dash, such as `- fix the list`, is text.
#[derive(Default)]
pub struct Words {
    commands: Vec<OsString>,
    options: Vec<OsString>,
    operands: Vec<OsString>,
}

impl Words {
    pub fn sort(arguments: impl IntoIterator<Item = OsString>) -> Self {
        let root = Cli::command();
        let mut command = &root;
        let mut words = Self::default();
        let mut arguments = arguments.into_iter().peekable();
        let mut options_ended = false;
        while let Some(mut word) = arguments.next() {
            if !options_ended && word == "--" {
                options_ended = true;
            } else if !options_ended && (is_long(&word) || word == "-h" || word == "-V") {
                if let Some(value) = arguments.next_if(|next| takes_value(&root, &word) && !is_long(next)) {
                    word.extend([OsStr::new("="), &value]);
                }
                words.options.push(word);
            } else if command.has_subcommands() || words.commands.iter().any(|command| command == "help") {
                command = command.find_subcommand(&word).unwrap_or(command);
                words.commands.push(word);
            } else {
                words.operands.push(word);
            }
        }
        words
    }

    /// This is found before parsing, so that a usage error can be JSON too.
    pub fn asks_for_json(&self) -> bool {
        self.options.iter().any(|option| option == "--json")
    }

    pub fn parse(self) -> Result<Cli, clap::Error> {
        let separator = if self.operands.is_empty() { vec![] } else { vec!["--".into()] };
        Cli::try_parse_from([vec![PROGRAM.into()], self.commands, self.options, separator, self.operands].concat())
    }
}

fn is_long(word: &OsStr) -> bool {
    word.as_encoded_bytes().starts_with(b"--")
}

fn takes_value(command: &clap::Command, option: &OsStr) -> bool {
    let name = option.to_str().and_then(|option| option.strip_prefix("--"));
    command
        .get_arguments()
        .any(|argument| name.is_some() && argument.get_long() == name && argument.get_action().takes_values())
        || command.get_subcommands().any(|command| takes_value(command, option))
}

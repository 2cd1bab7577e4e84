//! Sends tasks to WinClaw on a schedule.

fn main() -> std::process::ExitCode {
    agentwire_clients::agent_cron::main()
}

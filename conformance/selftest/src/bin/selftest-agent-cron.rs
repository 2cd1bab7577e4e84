//! `agent_cron`, where this package's tests can find it.

fn main() -> std::process::ExitCode {
    agentwire_clients::agent_cron::main()
}

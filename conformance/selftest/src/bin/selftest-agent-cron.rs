//! `agent_cron` under another name, since a test can find only its own package's binaries.

fn main() -> std::process::ExitCode {
    agentwire_clients::agent_cron::main()
}

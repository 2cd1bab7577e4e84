//! `openbot-cli`, where this package's tests can find it.

fn main() -> std::process::ExitCode {
    agentwire_clients::openbot_cli::main()
}

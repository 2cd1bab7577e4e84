//! Talks to OpenBot's agents from a terminal or a script.

fn main() -> std::process::ExitCode {
    agentwire_clients::openbot_cli::main()
}

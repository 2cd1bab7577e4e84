//! The `agentwire` command.

fn main() -> std::process::ExitCode {
    agentwire::cli::main()
}

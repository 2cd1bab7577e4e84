//! The `agentwire-conformance` command.

fn main() -> std::process::ExitCode {
    agentwire_conformance::cli::main()
}

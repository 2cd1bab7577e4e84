//! The conformance suite for hosts of OpenBot's Local scripts API and WinClaw's task API.
//!
//! The suite tests a host only from outside. A host that is written in Rust can run the suite from a test:
//!
//! ```no_run
//! use agentwire_conformance::{Options, Spawn, Subject, run};
//!
//! # async fn conforms() -> Result<(), Box<dyn std::error::Error>> {
//! let host = Subject::launched(Spawn::new(["target/debug/my-host", "--data", "{dir}"]));
//! let report = run(host, Options { scripted: true, ..Options::default() }).await?;
//! assert!(report.is_success(), "{report}");
//! # Ok(()) }
//! ```

mod checks;
pub mod cli;
pub mod client;
mod drive;
mod generate;
mod host;
mod pattern;
mod puppet;
pub mod report;
mod runner;
mod snapshot;
mod suite;
mod wire;

pub use host::{Ending, Launcher, Running, Spawn, Subject};
pub use report::Report;
pub use runner::{Options, Replay, RunError};
pub use snapshot::{Snapshots, snapshot};
pub use suite::run;

#[cfg(test)]
mod tests {
    use std::path::Path;

    /// Each module may use only those before it.
    const ORDER: [&str; 13] = [
        "pattern", "report", "wire", "host", "runner", "drive", "generate", "checks", "suite", "snapshot", "client",
        "puppet", "cli",
    ];

    #[test]
    fn the_modules_depend_one_way() {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let path = regex::Regex::new(r"\bcrate::\{?(\w+)").unwrap();
        for file in walkdir::WalkDir::new(&source).into_iter().flatten().filter(|it| it.file_type().is_file()) {
            let module = file.path().strip_prefix(&source).unwrap().iter().next().unwrap().to_string_lossy();
            let module = module.trim_end_matches(".rs");
            // The command line may use all that the library exports.
            if ["lib", "main", "cli"].contains(&module) {
                continue;
            }
            let allowed = &ORDER[..=ORDER.iter().position(|it| *it == module).expect("a place in the order")];
            let text = std::fs::read_to_string(file.path()).unwrap();
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            for used in code.flat_map(|line| path.captures_iter(line)) {
                assert!(allowed.contains(&&used[1]), "{} uses {}", file.path().display(), &used[0]);
            }
        }
    }
}

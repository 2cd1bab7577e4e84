//! A launcher that runs the reference host inside the test's own process.

use std::path::Path;
use std::time::Duration;

use agentwire::{Host, Options, World};
use agentwire_conformance::{Ending, Launcher, Running};
use agentwire_spec::control::ReadyLine;
use anyhow::Result;
use futures_util::future::LocalBoxFuture;

/// Launches the reference with this world.
pub struct Reference(pub World);

struct Started {
    ready: ReadyLine,
    host: Option<Host>,
}

impl Launcher for Reference {
    fn launch<'a>(&'a self, folder: &'a Path, _: Duration) -> LocalBoxFuture<'a, Result<Box<dyn Running>>> {
        Box::pin(async {
            let host = Host::start(Options::with_world(folder.to_owned(), self.0.clone())).await?;
            Ok(Box::new(Started { ready: host.ready(), host: Some(host) }) as Box<dyn Running>)
        })
    }
}

impl Running for Started {
    fn ready(&self) -> &ReadyLine {
        &self.ready
    }

    fn end(&mut self, ending: Ending) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            // Dropping a host is as abrupt as a kill.
            if let (Some(host), Ending::Stop) = (self.host.take(), ending) {
                host.stop().await;
            }
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use agentwire_conformance::report::Outcome;
    use agentwire_conformance::{Subject, run};
    use agentwire_spec::Requirement;

    use super::*;

    async fn passes_all(host: impl Launcher + 'static, timeout: Duration) {
        let options = agentwire_conformance::Options { scripted: true, timeout, ..Default::default() };
        let report = run(Subject::launched(host), options).await.unwrap();
        assert_eq!(report.with_outcome(Outcome::Pass).len(), Requirement::all().count(), "{report}");
    }

    #[tokio::test]
    async fn the_reference_keeps_every_requirement() {
        passes_all(Reference(World::conformance()), Duration::from_secs(30)).await;
    }

    #[tokio::test]
    async fn a_faithful_front_changes_nothing() {
        passes_all(crate::front::Front::faithful(), Duration::from_secs(30)).await;
    }

    #[tokio::test]
    #[ignore = "the same with less patience, as the only test of `cargo xtask mutants`"]
    async fn the_suite_judges_a_mutant() {
        passes_all(Reference(World::conformance()), Duration::from_secs(5)).await;
    }
}

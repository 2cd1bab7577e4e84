//! How often the suite starts a host, and what it takes from each start.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use agentwire_conformance::report::Outcome;
use agentwire_conformance::{Launcher, Options, Running, Subject, run};
use agentwire_fixtures::worlds::{CONFORMANCE, DEMO};
use agentwire_selftest::Reference;
use anyhow::Result;
use futures_util::future::LocalBoxFuture;

use crate::support::{PATIENT, assert_outcome, scripted, world};

/// Launches the reference on the world that `toml` gives for a data folder, and counts the starts.
struct Counted {
    toml: fn(&Path) -> String,
    starts: Rc<Cell<usize>>,
}

impl Launcher for Counted {
    fn launch<'a>(&'a self, folder: &'a Path, patience: Duration) -> LocalBoxFuture<'a, Result<Box<dyn Running>>> {
        self.starts.update(|starts| starts + 1);
        Box::pin(async move { Reference(world(&(self.toml)(folder))).launch(folder, patience).await })
    }
}

async fn passes(toml: fn(&Path) -> String, options: Options) -> usize {
    let starts = Rc::default();
    let report = run(Subject::launched(Counted { toml, starts: Rc::clone(&starts) }), options).await.unwrap();
    for outcome in [Outcome::Fail, Outcome::Warn, Outcome::Skip] {
        assert_outcome(&report, outcome, &[]);
    }
    starts.get()
}

#[tokio::test]
async fn a_host_with_a_hundred_agents_is_started_at_most_eight_times() {
    let options = Options { scripted: true, timeout: PATIENT, ..Options::default() };
    let starts = passes(|_| CONFORMANCE.replace("count = 200", "count = 100"), options).await;
    assert!(starts <= 8, "{starts} starts");
}

#[tokio::test]
async fn a_host_may_have_new_ids_on_each_data_folder() {
    let renamed = |folder: &Path| {
        let mark = folder.file_name().unwrap().to_string_lossy().to_lowercase();
        let ids = ["agent-", "routine-", "codex-mini", "handbook"];
        ids.iter()
            .fold(DEMO.to_owned(), |toml, id| toml.replace(&format!("id = \"{id}"), &format!("id = \"{mark}-{id}")))
    };
    let starts = passes(renamed, Options { cases: 2.try_into().unwrap(), ..scripted() }).await;
    assert!(starts > 8, "two agents are soon used up, but it took only {starts} starts");
}

//! `list` and `explain`, which need no host.

use std::process::ExitCode;

use agentwire_spec::requirements::{Basis, ShownBy};
use agentwire_spec::{Api, Level, Requirement};
use anyhow::{Result, anyhow, bail};
use clap::Args;
use serde::Serialize;

use super::print;
use crate::client::Scenario;
use crate::pattern::pick;
use crate::runner::Check;
use crate::{checks, client};

/// Something that gets a verdict in a report: a requirement for hosts, or a scenario for clients.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    id: &'static str,
    level: Level,
    basis: Basis,
    #[serde(skip_serializing_if = "Option::is_none")]
    shown_by: Option<ShownBy>,
    sentence: String,
    /// The section of the vendor's page that the requirement comes from.
    #[serde(skip)]
    source: Option<&'static str>,
    #[serde(skip)]
    api: Api,
    /// Each check, with what it needs.
    #[serde(skip)]
    checks: Vec<String>,
}

impl Entry {
    fn of_hosts() -> Vec<Self> {
        Requirement::all().map(Self::requirement).collect()
    }

    fn of_clients() -> Vec<Self> {
        let of = |api| client::scenarios(api).iter().map(move |scenario| Self::scenario(api, scenario));
        Api::ALL.into_iter().flat_map(of).collect()
    }

    fn requirement(requirement: Requirement) -> Self {
        let Requirement { id, level, basis, source, shown_by, .. } = requirement;
        let describe = |check: &Check| {
            let prerequisites: Vec<_> = check.prerequisites.iter().map(|prerequisite| prerequisite.id).collect();
            let prerequisites: String =
                prerequisites.chunks(3).map(|ids| format!("\n    depends on {}", ids.join(", "))).collect();
            format!(
                "{} (needs {}){prerequisites}",
                check.title(),
                check.needs.flags().as_deref().unwrap_or("no permission")
            )
        };
        let checks = checks::all().filter(|check| check.requirement == requirement).map(describe).collect();
        Self {
            id,
            level,
            basis,
            source,
            shown_by: Some(shown_by),
            sentence: requirement.sentence(),
            api: requirement.api(),
            checks,
        }
    }

    fn scenario(api: Api, scenario: &Scenario) -> Self {
        let &Scenario { id, level, sentence, .. } = scenario;
        let basis = if level == Level::Must { Basis::Page } else { Basis::Field };
        let checks = vec![format!("{} (run by `client --{} -- COMMAND`)", scenario.title(), api.slug())];
        Self { id, level, basis, source: None, shown_by: None, sentence: sentence.into(), api, checks }
    }
}

fn ids(entries: &[Entry]) -> Vec<&'static str> {
    entries.iter().map(|entry| entry.id).collect()
}

#[derive(Args)]
pub struct List {
    /// Show only these: an id, a part of one, or a pattern with `*`. A pattern that matches no requirement, such as
    /// `client`, is matched against the client scenarios.
    #[arg(value_name = "PATTERN")]
    patterns: Vec<String>,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

impl List {
    pub fn execute(self) -> Result<ExitCode> {
        let entries = self.entries()?;
        let width = entries.iter().map(|it| it.id.len()).max().unwrap_or(0);
        let line = |it: &Entry| format!("{:width$}  {:6}  {}\n", it.id, it.level, it.sentence);
        print(&match self.json {
            true => serde_json::to_string_pretty(&entries)? + "\n",
            false => entries.iter().map(line).collect(),
        });
        Ok(ExitCode::SUCCESS)
    }

    /// Requirements are matched first, so that a pattern lists exactly what `run` would check.
    fn entries(&self) -> Result<Vec<Entry>> {
        let (hosts, clients) = (Entry::of_hosts(), Entry::of_clients());
        if self.patterns.is_empty() {
            return Ok(hosts);
        }
        let mut wanted = Vec::new();
        for pattern in self.patterns.chunks(1) {
            let found = pick(&ids(&hosts), pattern).or_else(|_| pick(&ids(&clients), pattern));
            wanted.extend(found.map_err(|pattern| anyhow!("no requirement matches `{pattern}`"))?);
        }
        Ok(hosts.into_iter().chain(clients).filter(|entry| wanted.contains(&entry.id)).collect())
    }
}

#[derive(Args)]
pub struct Explain {
    /// An id from a report, such as openbot.guard.origin or winclaw.client.crlf.
    id: String,
}

impl Explain {
    pub fn execute(self) -> Result<ExitCode> {
        let all: Vec<Entry> = Entry::of_hosts().into_iter().chain(Entry::of_clients()).collect();
        let Some(Entry { id, level, basis, source, sentence, api, checks, .. }) =
            all.iter().find(|it| it.id.eq_ignore_ascii_case(&self.id))
        else {
            match similar::get_close_matches(self.id.as_str(), &ids(&all), 1, 0.5)[..] {
                [nearest] => bail!("there is no requirement `{}`; the nearest is `{nearest}`", self.id),
                _ => bail!("there is no requirement `{}`; `list` and `list client` show them all", self.id),
            }
        };
        let basis = match basis {
            Basis::Page => "the vendor's page says or implies it",
            Basis::Example => "an example on the vendor's page breaks without it",
            Basis::Server => "the vendor's server does it, and a client may rely on it",
            Basis::Field => "experience with similar APIs shows that clients break without it",
        };
        let (version, checks) = (api.version(), checks.join("\n  "));
        let source = source.map_or(String::new(), |source| format!("\nWhere on the page: {source}."));
        let why = format!("It is a {level}: {basis}.{source}");
        print(&format!("{id} ({api} {version})\n\n{sentence}\n\n{why}\n\nChecks:\n  {checks}\n"));
        Ok(ExitCode::SUCCESS)
    }
}

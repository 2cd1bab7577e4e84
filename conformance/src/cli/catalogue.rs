//! `list` and `explain`, which need no host.

use std::process::ExitCode;

use agentwire_spec::Requirement;
use agentwire_spec::requirements::Basis;
use anyhow::{Result, bail, ensure};
use clap::Args;

use super::print;
use crate::checks;
use crate::runner::selects;

#[derive(Args)]
pub struct List {
    /// Show only these: an id, a part of one, or a pattern with `*`.
    #[arg(value_name = "PATTERN")]
    patterns: Vec<String>,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

impl List {
    pub fn execute(self) -> Result<ExitCode> {
        let requirements: Vec<_> = Requirement::all().filter(|&it| selects(&self.patterns, it)).collect();
        ensure!(!requirements.is_empty(), "no requirement matches `{}`", self.patterns.join("` or `"));
        let width = requirements.iter().map(|it| it.id.len()).max().unwrap_or(0);
        let line = |it: &Requirement| format!("{:width$}  {:6}  {}\n", it.id, it.level, it.sentence());
        print(&match self.json {
            true => serde_json::to_string_pretty(&requirements)? + "\n",
            false => requirements.iter().map(line).collect(),
        });
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Args)]
pub struct Explain {
    /// A requirement's id, such as openbot.guard.origin.
    id: String,
}

impl Explain {
    pub fn execute(self) -> Result<ExitCode> {
        let Some(requirement) = Requirement::find(&self.id) else {
            let ids: Vec<&str> = Requirement::all().map(|it| it.id).collect();
            match similar::get_close_matches(self.id.as_str(), &ids, 1, 0.5)[..] {
                [nearest] => bail!("there is no requirement `{}`; the nearest is `{nearest}`", self.id),
                _ => bail!("there is no requirement `{}`; `list` shows them all", self.id),
            }
        };
        let basis = match requirement.basis {
            Basis::Page => "the vendor's page says or implies it",
            Basis::Example => "an example on the vendor's page breaks without it",
            Basis::Server => "the vendor's server does it, and a client may rely on it",
            Basis::Field => "APIs of this kind are known to fail their users without it",
        };
        let checks = checks::all().filter(|check| check.requirement == requirement).map(|check| {
            format!("  {} (needs {})\n", check.title(), check.needs.flags().as_deref().unwrap_or("no permission"))
        });
        let (Requirement { id, level, .. }, api) = (requirement, requirement.api());
        print(&format!(
            "{id} ({api} {})\n\n{}\n\nIt is a {level}: {basis}.\n\nChecks:\n{}",
            api.version(),
            requirement.sentence(),
            checks.collect::<String>(),
        ));
        Ok(ExitCode::SUCCESS)
    }
}

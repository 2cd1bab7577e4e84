//! Compares the specification with that of a git revision, and reports whether each change breaks clients or hosts.

mod change;
mod openapi;
mod report;
mod rules;
mod schema;
#[cfg(test)]
mod tests;
mod version;

use std::process::ExitCode;

use agentwire_spec::generated::{self, TESTING};
use agentwire_spec::{Api, Party};
use anyhow::Result;
use serde_json::{Value, json};

use self::change::{Breaks, Changes, Pair};
use self::report::{Format, Section};
use self::version::{Files, Versions};

#[derive(clap::Args)]
pub struct Options {
    /// The revision to compare with. By default, the commit at which this branch left main.
    rev: Option<String>,
    /// How to print the changes.
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let revision = options.rev.clone().unwrap_or_else(version::branch_point);
    let sections = compare(&version::at(&revision)?, &version::current())?;
    print!("{}", report::render(&sections, &revision, options.format));
    Ok(if sections.iter().any(Section::needs_version_bump) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn compare(old: &Files, new: &Files) -> Result<Vec<Section>> {
    let files = Pair { old, new };
    let limits = files.get(generated::LIMITS);
    let mut sections = Vec::new();
    for api in Api::ALL {
        let document = files.get(&generated::openapi_path(api));
        let mut changes = Changes::default();
        openapi::compare(document, &mut changes);
        rules::compare_limits(limits, &json!(api), &mut changes);
        rules::compare_requirements(files.get(generated::REQUIREMENTS), limits, api, &mut changes);
        sections.push(Section { title: api.to_string(), versions: Some(Versions::of(document)?), changes });
    }

    let mut changes = Changes::default();
    rules::compare_limits(limits, &Value::Null, &mut changes);
    for (path, document) in files.entries().filter(|(path, _)| path.starts_with(TESTING)) {
        let sent_by_client = [document.old, document.new].iter().any(|it| it["x-sent-by"] == Party::Client.as_str());
        let sender = if sent_by_client { Party::Client } else { Party::Host };
        if changes.in_both(path, document, Breaks::Hosts, Breaks::Clients) {
            schema::Comparison { documents: document, sender, changes: &mut changes }.schema(path, document);
        }
    }
    sections.push(Section { title: "Scripts and test controls".into(), versions: None, changes });
    Ok(sections)
}

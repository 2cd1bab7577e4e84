//! The changes as text for a terminal, or as Markdown for a pull request.

use super::change::{Breaks, Change, Changes};
use super::version::Versions;
use crate::markdown;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Markdown,
}

/// The changes of one API.
pub struct Section {
    pub title: String,
    /// `None` for our own test interfaces, which have no version.
    pub versions: Option<Versions>,
    pub changes: Changes,
}

impl Section {
    fn breaks(&self) -> bool {
        self.changes.0.iter().any(|change| change.breaks != Breaks::Nobody)
    }

    /// Whether there is a breaking change without a new major version.
    pub fn needs_version_bump(&self) -> bool {
        self.breaks() && self.versions.as_ref().is_some_and(|versions| !versions.is_major_bump())
    }

    fn verdict(&self) -> String {
        match &self.versions {
            _ if !self.breaks() => "Nothing breaks.".into(),
            None => "These are not part of either API, so no version has to change.".into(),
            Some(versions) if versions.is_major_bump() => {
                "There are breaking changes, and the new major version allows them.".into()
            }
            Some(versions) => format!(
                "A breaking change needs a new major version. Undo the change, or set the version to {} in spec/src/api.rs.",
                versions.next_major()
            ),
        }
    }

    fn render(&self, format: Format) -> String {
        let heading = match &self.versions {
            Some(versions) => format!("{} {versions}", self.title),
            None => self.title.clone(),
        };
        let (changes, verdict) = (self.changes.0.iter(), self.verdict());
        match format {
            Format::Text => {
                let width = changes.clone().map(|change| change.breaks.to_string().len()).max().unwrap_or_default();
                let line = |Change { breaks, place, what }: &Change| format!("  {breaks:width$}  {place}: {what}\n");
                format!("{heading}\n{}{verdict}\n", changes.map(line).collect::<String>())
            }
            Format::Markdown => {
                let row = |it: &Change| [it.breaks.to_string(), format!("`{}`", it.place), it.what.clone()];
                let table = markdown::table(["verdict", "where", "change"], changes.map(row));
                format!("### {heading}\n\n{table}\n\n{verdict}\n")
            }
        }
    }
}

pub fn render(sections: &[Section], revision: &str, format: Format) -> String {
    let changed = sections.iter().filter(|section| !section.changes.0.is_empty());
    match changed.map(|section| section.render(format)).collect::<Vec<_>>().as_slice() {
        [] => format!("The specification has not changed since {revision}.\n"),
        sections => format!("Changes since {revision}:\n\n{}", sections.join("\n")),
    }
}

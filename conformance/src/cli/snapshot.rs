//! `snapshot`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result, ensure};
use clap::Args;
use similar::TextDiff;

use super::subject::SubjectFlags;
use super::{output, print};
use crate::Options;
use crate::report::visible;

/// A stored transcript uses insta's format: a header between two of these lines, and then the text.
const RULE: &str = "---\n";
const EXTENSION: &str = ".snap";
const FORMAT: &str = "format: 1";

type Transcripts = BTreeMap<String, String>;

#[derive(Args)]
pub struct Snapshot {
    /// Write the transcripts into this folder. Nothing is compared then, unless --against is given too.
    #[arg(long, value_name = "DIR", value_parser = super::path())]
    out: Option<PathBuf>,
    /// Compare with the transcripts in this folder, instead of the reference's.
    #[arg(long, value_name = "DIR", value_parser = super::path())]
    against: Option<PathBuf>,
    /// Play only these scenarios: a part of a name, or a pattern such as 'winclaw.*'. May be repeated.
    #[arg(long, value_name = "PATTERN")]
    only: Vec<String>,
    /// Exit with 1 if a transcript differs.
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    subject: SubjectFlags,
}

impl Snapshot {
    pub async fn execute(self) -> Result<ExitCode> {
        let stored = match (&self.against, &self.out) {
            (Some(folder), _) => Some((folder.display().to_string(), load(folder)?)),
            (None, None) => Some(("the reference".to_owned(), accepted()?)),
            (None, Some(_)) => None,
        };
        let options = Options { only: self.only, ..self.subject.options()? };
        let played = crate::snapshot(self.subject.subject()?, options).await?;
        print(&skips(&played.skipped));
        ensure!(!played.transcripts.is_empty(), "no scenario could be played");

        if let Some(folder) = &self.out {
            for (name, text) in &played.transcripts {
                output::write(&folder.join(format!("{name}{EXTENSION}")), &format!("{RULE}{FORMAT}\n{RULE}{text}"))?;
            }
            print(&format!("Wrote {} transcripts to {}.\n", played.transcripts.len(), folder.display()));
        }
        let differs = stored.is_some_and(|(source, stored)| compare(&source, &stored, &played.transcripts));
        Ok(ExitCode::from(u8::from(differs && self.exit_code)))
    }
}

fn skips(skipped: &BTreeMap<String, String>) -> String {
    let mut by_need = BTreeMap::<&str, Vec<&str>>::new();
    skipped.iter().for_each(|(name, needs)| by_need.entry(needs).or_default().push(name));
    by_need.iter().map(|(needs, names)| format!("Not played, {needs}: {}\n", names.join(", "))).collect()
}

/// Prints each difference, and returns whether there is any.
fn compare(source: &str, stored: &Transcripts, played: &Transcripts) -> bool {
    let (mut same, mut different, mut new) = (0, 0, Vec::new());
    for (name, text) in played {
        match stored.get(name) {
            Some(old) if old == text => same += 1,
            Some(old) => {
                different += 1;
                let diff = TextDiff::from_lines(old, text);
                let diff = diff
                    .unified_diff()
                    .header(&format!("{name} ({source})"), &format!("{name} (this host)"))
                    .to_string();
                print(&format!("\n{}", visible(&diff).lines().map(paint).collect::<String>()));
            }
            None => new.push(name.as_str()),
        }
    }
    if !new.is_empty() {
        print(&format!("\nNot in {source}: {}\n", new.join(", ")));
    }
    print(&format!("\nCompared with {source}: {same} the same, {different} different.\n"));
    different > 0
}

fn paint(line: &str) -> String {
    let style = match line.as_bytes() {
        [b'-', b'-', b'-', ..] | [b'+', b'+', b'+', ..] => Style::new().bold(),
        [b'-', ..] => AnsiColor::Red.on_default(),
        [b'+', ..] => AnsiColor::Green.on_default(),
        _ => Style::new(),
    };
    format!("{style}{line}{style:#}\n")
}

fn accepted() -> Result<Transcripts> {
    agentwire_fixtures::SNAPSHOTS.iter().map(|(name, file)| Ok((name.to_string(), transcript(file)?))).collect()
}

fn load(folder: &Path) -> Result<Transcripts> {
    let mut transcripts = Transcripts::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        let entry = entry?;
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(EXTENSION) {
            transcripts.insert(name.into(), super::read(&entry.path(), transcript)?);
        }
    }
    ensure!(!transcripts.is_empty(), "{} holds no {EXTENSION} files; `snapshot --out` writes them", folder.display());
    Ok(transcripts)
}

/// The transcript in the text of a file.
fn transcript(file: &str) -> Result<String> {
    let file: String = file.trim_end().lines().map(|line| format!("{}\n", line.trim_end())).collect();
    let parts = file.strip_prefix(RULE).and_then(|rest| rest.split_once(RULE));
    let (header, text) = parts.context("it does not begin with a header between two lines of `---`")?;
    let is_newer = header.lines().any(|line| line.starts_with("format:") && line != FORMAT);
    ensure!(!is_newer, "it is in a format that this version does not know");
    Ok(text.into())
}

//! The report as text for a terminal. The most important part comes last, since that is what stays on the screen.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{self, Write};

use anstream::adapter::strip_str;
use anstyle::{AnsiColor, Style};

use super::{Outcome, Report, Verdict, one_line};

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
/// With more results than this, the overview has one line for each section.
const SCREENFUL: usize = 40;
/// Where lists of ids are wrapped.
const COLUMNS: usize = 110;

fn colour(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Pass => AnsiColor::Green.on_default(),
        Outcome::Fail => AnsiColor::Red.on_default().bold(),
        Outcome::Warn => AnsiColor::Yellow.on_default(),
        Outcome::Skip => DIM,
    }
}

impl Report {
    /// The report with ANSI colours: an overview, what was skipped, what went wrong, and the totals.
    pub fn terminal(&self) -> String {
        self.render(self.results.len() <= SCREENFUL)
    }

    /// Like [`Self::terminal`], but always with a line for each requirement.
    pub fn terminal_in_full(&self) -> String {
        self.render(true)
    }

    fn render(&self, in_full: bool) -> String {
        let mut out = format!("{BOLD}{}{BOLD:#} {DIM}(agentwire-conformance {}){DIM:#}\n\n", self.title(), self.suite);
        let overview = match in_full {
            true => self.each_requirement(&mut out),
            false => self.each_section(&mut out).and_then(|()| self.skips(&mut out)),
        };
        let rest = overview.and_then(|()| self.misses(&mut out)).and_then(|()| self.conclusion(&mut out));
        rest.expect("a string takes any text");
        out
    }

    fn each_requirement(&self, out: &mut String) -> fmt::Result {
        let width = self.results.iter().map(|verdict| verdict.requirement.len()).max().unwrap_or(0);
        for verdict in &self.results {
            let (style, id) = (colour(verdict.outcome), &verdict.requirement);
            write!(out, "{style}{}{style:#}  ", verdict.outcome)?;
            match (verdict.outcome, verdict.need()) {
                (Outcome::Fail, _) if verdict.known => writeln!(out, "{id:width$}  {DIM}known{DIM:#}")?,
                (Outcome::Pass, Some(need)) => writeln!(out, "{id:width$}  {DIM}in part; the rest {need}{DIM:#}")?,
                (Outcome::Skip, Some(need)) => writeln!(out, "{id:width$}  {DIM}{need}{DIM:#}")?,
                _ => writeln!(out, "{id}")?,
            }
        }
        Ok(())
    }

    fn each_section(&self, out: &mut String) -> fmt::Result {
        let width = self.sections().map(|(section, _)| section.len()).max().unwrap_or(0);
        for (section, verdicts) in self.sections() {
            let with = |outcome: Outcome| verdicts.iter().filter(move |verdict| verdict.outcome == outcome);
            let gravest = [Outcome::Fail, Outcome::Warn, Outcome::Pass].into_iter().find(|&it| with(it).count() > 0);
            let (gravest, passed) = (gravest.unwrap_or(Outcome::Skip), with(Outcome::Pass).count());
            let style = colour(gravest);
            write!(out, "{style}{gravest}{style:#}  {section:width$}  {passed:2} of {:2}", verdicts.len())?;
            let in_part = with(Outcome::Pass).filter(|verdict| verdict.need().is_some()).count();
            let counts = [(in_part, "in part"), (with(Outcome::Skip).count(), "skipped")];
            let counts: Vec<_> =
                counts.iter().filter(|it| it.0 > 0).map(|(count, what)| format!("{count} {what}")).collect();
            if !counts.is_empty() {
                write!(out, "  {DIM}{}{DIM:#}", counts.join(", "))?;
            }
            for outcome in [Outcome::Warn, Outcome::Fail].into_iter().filter(|&it| with(it).count() > 0) {
                let name = |verdict: &Verdict| {
                    let known = if verdict.known { " (known)" } else { "" };
                    format!("{}{known}", &verdict.requirement[section.len() + 1..])
                };
                let (style, names) = (colour(outcome), with(outcome).map(name).collect::<Vec<_>>());
                write!(out, "  {style}{outcome}: {}{style:#}", names.join(", "))?;
            }
            writeln!(out)?;
        }
        Ok(())
    }

    /// The skips, grouped by reason, with the most common reason first.
    fn skips(&self, out: &mut String) -> fmt::Result {
        let mut by_need = BTreeMap::<String, Vec<&str>>::new();
        for verdict in self.results.iter().filter(|verdict| verdict.outcome == Outcome::Skip) {
            by_need.entry(verdict.need().unwrap_or_default()).or_default().push(&verdict.requirement);
        }
        let mut by_need: Vec<_> = by_need.into_iter().collect();
        by_need.sort_by_key(|(_, ids)| Reverse(ids.len()));
        if !by_need.is_empty() {
            writeln!(out)?;
        }
        for (need, ids) in by_need {
            writeln!(out, "skip  {need}")?;
            wrapped(&ids).iter().try_for_each(|line| writeln!(out, "      {DIM}{line}{DIM:#}"))?;
        }
        Ok(())
    }

    fn misses(&self, out: &mut String) -> fmt::Result {
        let missed = |outcome| self.results.iter().filter(move |verdict| verdict.outcome == outcome && !verdict.known);
        for verdict in missed(Outcome::Warn).chain(missed(Outcome::Fail)) {
            let style = colour(verdict.outcome);
            writeln!(
                out,
                "\n{style}{} {}{style:#} {DIM}({}){DIM:#}",
                verdict.outcome, verdict.requirement, verdict.level
            )?;
            for line in verdict.explanation().lines() {
                writeln!(out, "{}{line}", if line.is_empty() { "" } else { "  " })?;
            }
        }
        Ok(())
    }

    /// What fails the run, and the totals.
    fn conclusion(&self, out: &mut String) -> fmt::Result {
        let failures: Vec<&Verdict> = self.results.iter().filter(|verdict| verdict.fails_the_run()).collect();
        let (red, width) = (colour(Outcome::Fail), failures.iter().map(|it| it.requirement.len()).max().unwrap_or(0));
        if !failures.is_empty() {
            writeln!(out, "\n{BOLD}The run fails on:{BOLD:#}")?;
        }
        for verdict in failures {
            let why = verdict.objection.as_ref().unwrap_or(&verdict.sentence);
            writeln!(out, "  {red}{:width$}{red:#}  {}", verdict.requirement, one_line(why))?;
        }
        let style = if self.is_success() { colour(Outcome::Pass) } else { red };
        let seed = self.seed.map_or(String::new(), |seed| format!(", seed {seed}"));
        writeln!(out, "\n{style}{}{style:#} in {:.1} s{seed}", self.totals(), self.seconds)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        strip_str(&self.terminal()).fmt(f)
    }
}

fn wrapped(words: &[&str]) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut().filter(|line| line.len() + 2 + word.len() <= COLUMNS) {
            Some(line) => *line = format!("{line}  {word}"),
            None => lines.push((*word).to_owned()),
        }
    }
    lines
}

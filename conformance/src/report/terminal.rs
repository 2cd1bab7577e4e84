//! The report as text for a terminal.

use std::fmt::{self, Write};

use anstream::adapter::strip_str;
use anstyle::{AnsiColor, Style};

use super::{Evidence, Finding, Outcome, Report, Verdict, visible};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

fn colour(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Pass => AnsiColor::Green.on_default(),
        Outcome::Fail => AnsiColor::Red.on_default().bold(),
        Outcome::Warn => AnsiColor::Yellow.on_default(),
        Outcome::Skip => DIM,
    }
}

impl Report {
    /// The report with ANSI colours: a line for each requirement, what went wrong, and the totals.
    pub fn terminal(&self) -> String {
        let mut text = String::new();
        self.write(&mut text).expect("a string takes any text");
        text
    }

    fn write(&self, out: &mut String) -> fmt::Result {
        writeln!(out, "{BOLD}{}{BOLD:#} {DIM}(agentwire-conformance {}){DIM:#}\n", self.title(), self.suite)?;
        let width = self.results.iter().map(|verdict| verdict.requirement.len()).max().unwrap_or(0);
        for verdict in &self.results {
            let (style, id) = (colour(verdict.outcome), &verdict.requirement);
            let remark = match (verdict.outcome, verdict.untried.first()) {
                (Outcome::Fail, _) if verdict.known => "known".to_owned(),
                (Outcome::Pass, Some(needs)) => format!("in part; the rest {needs}"),
                (Outcome::Skip, Some(needs)) => needs.clone(),
                _ => String::new(),
            };
            match remark.as_str() {
                "" => writeln!(out, "{style}{}{style:#}  {id}", verdict.outcome)?,
                _ => writeln!(
                    out,
                    "{style}{}{style:#}  {id:width$}  {DIM}{}{DIM:#}",
                    verdict.outcome,
                    visible(&remark).replace('\n', " ")
                )?,
            }
        }
        // Failures go last, where the eye lands.
        let warnings =
            self.results.iter().filter(|verdict| verdict.outcome == Outcome::Warn && !verdict.fails_the_run());
        for verdict in warnings.chain(self.results.iter().filter(|verdict| verdict.fails_the_run())) {
            let style = colour(if verdict.fails_the_run() { Outcome::Fail } else { verdict.outcome });
            writeln!(out, "\n{style}{} {}{style:#} ({})", verdict.outcome, verdict.requirement, verdict.level)?;
            out.push_str(&indent(&verdict.explain()?, "  "));
        }
        let style = colour(if self.is_success() { Outcome::Pass } else { Outcome::Fail });
        let seed = self.seed.map_or(String::new(), |seed| format!(", seed {seed}"));
        writeln!(out, "\n{style}{}{style:#} in {:.1} s{seed}", self.totals(), self.seconds)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        strip_str(&self.terminal()).fmt(f)
    }
}

impl Verdict {
    /// All that is known of a verdict that is not a pass, without colours.
    pub(super) fn plain_explanation(&self) -> String {
        strip_str(&self.explain().expect("a string takes any text")).to_string()
    }

    fn explain(&self) -> Result<String, fmt::Error> {
        let mut out = format!("{}\n", self.sentence);
        if let Some(objection) = &self.objection {
            writeln!(out, "{BOLD}{objection}{BOLD:#}")?;
        }
        for finding in &self.findings {
            // A warning is brief: the exchange that shows it, and not what led up to it.
            explain_finding(&mut out, finding, if self.outcome == Outcome::Warn { 1 } else { 3 })?;
        }
        Ok(out)
    }
}

fn explain_finding(out: &mut String, finding: &Finding, exchanges: usize) -> fmt::Result {
    writeln!(out, "\n{BOLD}check{BOLD:#}     {}", finding.check)?;
    writeln!(out, "{BOLD}expected{BOLD:#}  {}", indent(&visible(&finding.expected), "          ").trim())?;
    writeln!(out, "{BOLD}found{BOLD:#}     {}", indent(&visible(&finding.found), "          ").trim())?;
    for (number, step) in (1..).zip(finding.steps.iter().flatten()) {
        let step: String = step.to_string().chars().take(400).collect();
        writeln!(out, "{BOLD}step {number:<4}{BOLD:#} {}", visible(&step))?;
    }
    for Evidence { request, response } in &finding.exchanges[finding.exchanges.len().saturating_sub(exchanges)..] {
        let response = if response.is_empty() { "(nothing)" } else { response };
        write!(out, "\n{}{}", indent(&visible(request), "  > "), indent(&visible(response), "  < "))?;
    }
    if let Some(detail) = &finding.detail {
        write!(out, "\n{}", indent(&visible(detail), "  | "))?;
    }
    if let Some(command) = &finding.repeat {
        writeln!(out, "\n{BOLD}repeat{BOLD:#}    {}", visible(command))?;
    }
    Ok(())
}

fn indent(text: &str, margin: &str) -> String {
    text.lines().map(|line| format!("{margin}{line}").trim_end().to_owned() + "\n").collect()
}

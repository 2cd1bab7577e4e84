//! One verdict in full, as text: what is required, what happened, and how to reproduce it.

use std::fmt::{self, Write};

use anstream::adapter::strip_str;

use super::terminal::{BOLD, DIM};
use super::{Evidence, Finding, Outcome, StepKind, Verdict, brief, one_line, visible};

/// How many characters of a generated step, or of the line for an earlier exchange, are shown.
const BRIEF: usize = 200;

impl Verdict {
    /// The explanation without colours.
    pub(super) fn plain_explanation(&self) -> String {
        strip_str(&self.explanation()).to_string()
    }

    pub(super) fn explanation(&self) -> String {
        let mut out = format!("{}\n", self.sentence);
        out.extend(self.objection.iter().map(|objection| format!("{BOLD}{}{BOLD:#}\n", one_line(objection))));
        let (shown, named) = self.shown_and_named();
        for finding in shown {
            finding.explain(&mut out, self.outcome == Outcome::Warn).expect("a string takes any text");
        }
        if self.outcome == Outcome::Fail && !named.is_empty() {
            out.push('\n');
            let also = |finding: &&Finding| field(&mut out, "also", &finding.place());
            named.iter().try_for_each(also).expect("a string takes any text");
        }
        out
    }
}

impl Finding {
    /// A brief explanation omits the steps before the last exchange, unless they include a restart.
    fn explain(&self, out: &mut String, is_brief: bool) -> fmt::Result {
        writeln!(out)?;
        field(out, "check", &self.place())?;
        field(out, "expected", &self.expected)?;
        field(out, "found", &self.found)?;
        for (number, step) in (1..).zip(self.steps.iter().flatten()) {
            field(out, &format!("step {number}"), &brief(&step.to_string(), BRIEF))?;
        }
        if let Some((Evidence { request, response, .. }, earlier)) = self.exchanges.split_last() {
            writeln!(out)?;
            let is_shown = !is_brief || earlier.iter().any(|step| step.kind == StepKind::Restart);
            for exchange in earlier.iter().filter(|_| is_shown) {
                writeln!(out, "  {DIM}. {}{DIM:#}", one_line(&exchange.summary()))?;
            }
            quote(out, '>', request)?;
            quote(out, '<', if response.is_empty() { "(nothing)" } else { response })?;
        }
        if let Some(detail) = &self.detail {
            writeln!(out)?;
            quote(out, '|', detail)?;
        }
        if let Some(command) = &self.repeat {
            writeln!(out)?;
            field(out, "repeat", command)?;
            if self.needs_fresh_host {
                field(out, "", "on a fresh host, since this run has used up this one")?;
            }
        }
        Ok(())
    }
}

impl Evidence {
    /// A summary in one line, such as `GET /v1/agents -> 200 OK`.
    fn summary(&self) -> String {
        let [request, response] = [&self.request, &self.response].map(|text| text.lines().next().unwrap_or("nothing"));
        let status = response.strip_prefix("HTTP/").and_then(|rest| Some(rest.split_once(' ')?.1));
        format!("{} -> {}", brief(request.trim_end_matches(" HTTP/1.1"), BRIEF), status.unwrap_or(response))
    }
}

fn field(out: &mut String, name: &str, value: &str) -> fmt::Result {
    writeln!(out, "{BOLD}{name:9}{BOLD:#} {}", one_line(value))
}

fn quote(out: &mut String, mark: char, text: &str) -> fmt::Result {
    let gap = |line: &str| if line.is_empty() { "" } else { " " };
    visible(text).lines().try_for_each(|line| writeln!(out, "  {DIM}{mark}{DIM:#}{}{line}", gap(line)))
}

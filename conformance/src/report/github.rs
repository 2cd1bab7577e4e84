//! The report for GitHub Actions: annotations on the run, and a summary of the job.

use super::{Outcome, Report, Verdict};

impl Report {
    /// A workflow command for each failure and warning.
    pub fn github_annotations(&self) -> String {
        let annotate = |verdict: &Verdict| {
            let kind = if verdict.fails_the_run() { "error" } else { "warning" };
            let message = format!("{}\n{}", verdict.sentence, verdict.headline());
            format!("::{kind} title={}::{}\n", verdict.requirement, message.replace('%', "%25").replace('\n', "%0A"))
        };
        self.noteworthy().filter(|verdict| !verdict.known).map(annotate).collect()
    }

    /// Markdown for `GITHUB_STEP_SUMMARY`.
    pub fn github_summary(&self) -> String {
        let row = |verdict: &Verdict| {
            let known = if verdict.known { " (known)" } else { "" };
            let Verdict { outcome, requirement, sentence, .. } = verdict;
            format!("| {outcome}{known} | `{requirement}` | {sentence} | {} |\n", literal(&verdict.headline()))
        };
        let rows: String = self.noteworthy().map(row).collect();
        let head = "| outcome | requirement | rule | what happened |\n| --- | --- | --- | --- |\n";
        let verdict = if self.is_success() { "passed" } else { "failed" };
        let table = if rows.is_empty() { rows } else { format!("{head}{rows}\n") };
        format!("## {}: {verdict}\n\n{}.\n\n{table}", self.title(), self.totals())
    }

    fn noteworthy(&self) -> impl Iterator<Item = &Verdict> {
        self.results
            .iter()
            .filter(|verdict| verdict.fails_the_run() || !matches!(verdict.outcome, Outcome::Pass | Outcome::Skip))
    }
}

/// Escapes a host's text so that Markdown shows it literally.
fn literal(text: &str) -> String {
    text.chars().map(|c| if c.is_ascii_punctuation() { format!("&#{};", c as u32) } else { c.to_string() }).collect()
}

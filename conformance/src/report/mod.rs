//! What a run found, as data, and the forms in which people and CI systems read it.

mod baseline;
mod explanation;
mod github;
mod html;
mod junit;
mod terminal;

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, SystemTime};

use agentwire_spec::{Api, Level};
use agentwire_support::hidden;
pub use baseline::{Baseline, BaselineError};
use serde::Serialize;
use serde_json::Value;

/// The result of a run. Its `Display` is the terminal report without colours.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The version of the suite.
    pub suite: &'static str,
    /// The version of the specification of each API that was tested.
    pub apis: BTreeMap<Api, &'static str>,
    /// The command that started the host, or where it listened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// When the run ended, in UTC.
    pub date: String,
    /// The seed of the generated cases.
    pub seed: Option<u64>,
    /// How many generated values the host passed: one for each step of each case.
    pub generated_inputs: usize,
    /// How long the run took.
    pub seconds: f64,
    /// One verdict for each requirement.
    pub results: Vec<Verdict>,
}

/// What a run found about one requirement.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    /// The requirement's id.
    pub requirement: String,
    /// The requirement's level.
    pub level: Level,
    /// The verdict itself.
    pub outcome: Outcome,
    /// The requirement's sentence.
    pub sentence: String,
    /// How the requirement was broken.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// The checks that passed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passed: Vec<String>,
    /// What the skipped checks need in order to run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub untried: Vec<String>,
    /// An exchange from a check that passed.
    #[serde(skip)]
    pub sample: Option<Evidence>,
    /// Whether a baseline lists this outcome, so that it does not fail the run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub known: bool,
    /// Why this verdict fails the run, apart from its outcome. For example, the baseline is out of date.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objection: Option<String>,
}

/// The four verdicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// The requirement was tested and met.
    Pass,
    /// A `must` was broken.
    Fail,
    /// A `should` was broken.
    Warn,
    /// The requirement was not tested.
    Skip,
}

/// One way in which a requirement was broken.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// The check that found the problem.
    pub check: String,
    /// Whether that check found the problem by chance, so that any other check might have found it instead.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub incidental: bool,
    /// The name of the route whose reply shows the problem, if a single reply does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<&'static str>,
    /// What should have happened.
    pub expected: String,
    /// What happened.
    pub found: String,
    /// The steps before the problem, ending with the exchange that shows it.
    pub exchanges: Vec<Evidence>,
    /// Other useful information, such as the last output of a host that crashed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The shortest generated steps that reproduce the problem.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<Value>>,
    /// The file in which those steps are saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<String>,
    /// The values of `--only` that reproduce the problem.
    #[serde(skip)]
    pub only: Vec<String>,
    /// The command that reproduces the problem.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat: Option<String>,
    /// Whether that command needs a fresh host, because this run has used up the agents of this one.
    #[serde(skip)]
    pub needs_fresh_host: bool,
}

/// One step of a check. Most are a request and its reply as they went over the wire, shortened and without tokens.
#[derive(Clone, Debug, Serialize)]
pub struct Evidence {
    /// What kind of step it is.
    #[serde(skip)]
    pub kind: StepKind,
    /// What was sent.
    pub request: String,
    /// What came back, which may be nothing.
    pub response: String,
}

/// What a check did in one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    /// The check sent a request.
    Exchange,
    /// The check ended the host and started it again.
    Restart,
}

impl Evidence {
    pub(crate) fn exchange(request: String, response: String) -> Self {
        Self { kind: StepKind::Exchange, request, response }
    }

    pub(crate) fn restart(how: &str) -> Self {
        Self { kind: StepKind::Restart, request: format!("({how})"), response: "(a new start)".into() }
    }
}

impl Report {
    /// A report on `apis`.
    pub fn new(apis: &[Api], results: Vec<Verdict>, took: Duration, seed: Option<u64>) -> Self {
        let apis = apis.iter().map(|&api| (api, api.version())).collect();
        Self {
            suite: env!("CARGO_PKG_VERSION"),
            apis,
            host: None,
            date: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            seed,
            generated_inputs: 0,
            seconds: took.as_millis() as f64 / 1000.0,
            results,
        }
    }

    /// The ids of the requirements that have this outcome.
    pub fn with_outcome(&self, outcome: Outcome) -> Vec<&str> {
        let results = self.results.iter().filter(|verdict| verdict.outcome == outcome);
        results.map(|verdict| verdict.requirement.as_str()).collect()
    }

    /// Whether anything was tested at all.
    pub fn has_run(&self) -> bool {
        self.results.iter().any(|verdict| verdict.outcome != Outcome::Skip)
    }

    /// Whether something was tested and nothing fails the run.
    pub fn is_success(&self) -> bool {
        self.has_run() && !self.results.iter().any(Verdict::fails_the_run)
    }

    /// Makes each skip and each partial pass fail the run, unless a baseline lists it.
    pub fn forbid_skips(&mut self) {
        for verdict in self.results.iter_mut().filter(|verdict| verdict.is_incomplete() && !verdict.known) {
            let what = if verdict.outcome == Outcome::Skip { "it" } else { "a part of it" };
            let needs = verdict.needs();
            verdict.objection.get_or_insert(format!("--no-skips allows no skip, and {what} {needs}."));
        }
    }

    /// The report as JSON.
    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report is plain JSON") + "\n"
    }

    /// What was tested, such as `OpenBot 1.0.0 and WinClaw 1.0.0`.
    fn title(&self) -> String {
        self.apis.iter().map(|(api, version)| format!("{api} {version}")).collect::<Vec<_>>().join(" and ")
    }

    /// The totals, such as `140 passed, 1 failed, 0 warned, 2 skipped`.
    fn totals(&self) -> String {
        let known = self.results.iter().filter(|verdict| verdict.known && verdict.outcome == Outcome::Fail).count();
        let [passed, failed, warned, skipped] = [Outcome::Pass, Outcome::Fail, Outcome::Warn, Outcome::Skip]
            .map(|outcome| self.with_outcome(outcome).len());
        let known = if known > 0 { format!(" ({known} known)") } else { String::new() };
        format!("{passed} passed, {failed} failed{known}, {warned} warned, {skipped} skipped")
    }

    /// The verdicts, grouped by section, such as `openbot.guard`.
    fn sections(&self) -> impl Iterator<Item = (&str, &[Verdict])> {
        self.results.chunk_by(|a, b| a.section() == b.section()).map(|verdicts| (verdicts[0].section(), verdicts))
    }
}

impl Verdict {
    /// The verdict on something that has not been tested yet.
    pub fn skipped(requirement: &str, level: Level, sentence: String) -> Self {
        Self {
            requirement: requirement.into(),
            level,
            outcome: Outcome::Skip,
            sentence,
            findings: Vec::new(),
            passed: Vec::new(),
            untried: Vec::new(),
            sample: None,
            known: false,
            objection: None,
        }
    }

    /// Whether this verdict makes the run exit with 1.
    pub fn fails_the_run(&self) -> bool {
        (self.outcome == Outcome::Fail && !self.known) || self.objection.is_some()
    }

    /// Whether the requirement was skipped, fully or in part.
    fn is_incomplete(&self) -> bool {
        self.outcome == Outcome::Skip || (self.outcome == Outcome::Pass && !self.untried.is_empty())
    }

    /// Splits the findings into those that a report for people shows in full, and those that it only names.
    fn shown_and_named(&self) -> (Vec<&Finding>, Vec<&Finding>) {
        // A warning is brief, and shows only one finding.
        let most = if self.outcome == Outcome::Warn { 1 } else { 3 };
        let (mut shown, mut named) = (Vec::<&Finding>::new(), Vec::new());
        for finding in &self.findings {
            let is_new = shown.len() < most && shown.iter().all(|other| other.expected != finding.expected);
            if is_new || (finding.steps.is_some() && most > 1) { shown.push(finding) } else { named.push(finding) }
        }
        (shown, named)
    }

    fn section(&self) -> &str {
        self.requirement.rsplit_once('.').map_or(&self.requirement, |(section, _)| section)
    }

    /// The most useful skip reason. A problem of the host comes first, since no flag helps until that is fixed.
    /// Otherwise the shortest reason is usually the easiest to meet.
    fn need(&self) -> Option<String> {
        let is_of_the_host = |need: &str| need.starts_with("needs a host") || need.starts_with("needs the route");
        self.untried.iter().min_by_key(|need| (!is_of_the_host(need), need.len())).map(|need| one_line(need))
    }

    /// All the skip reasons as one phrase.
    fn needs(&self) -> String {
        self.untried.join("; ").replace("; needs ", "; and ")
    }

    /// A summary in one line.
    fn headline(&self) -> String {
        let finding =
            self.findings.first().map(|finding| format!("expected {}, found {}", finding.expected, finding.found));
        one_line(&self.objection.clone().or(finding).unwrap_or_else(|| self.needs()))
    }
}

impl Finding {
    /// The finding's check, and its route if it has one.
    fn place(&self) -> String {
        self.route.map_or(self.check.clone(), |route| format!("{}, on {route}", self.check))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The first `characters` of a text.
pub(crate) fn brief(text: &str, characters: usize) -> String {
    text.char_indices().nth(characters).map_or(text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// Escapes the characters with which a host's text could control a terminal or a CI runner, or break a document.
pub(crate) fn visible(text: &str) -> String {
    let text = hidden::show(text, |c| c == '\t' || hidden::is_ordinary(c), |code| format!("\\u{{{code:x}}}"));
    // GitHub and Azure take these for a command anywhere in a line.
    text.replace("##[", r"##\u{5b}").replace("##vso[", r"##vso\u{5b}")
}

/// Like [`visible`], but on one line, so that the text cannot be mistaken for a line of the report.
fn one_line(text: &str) -> String {
    visible(text).replace('\n', r"\n")
}

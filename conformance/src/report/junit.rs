//! The report as JUnit XML: a suite for each section and a case for each requirement.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{Outcome, Report, Verdict};

impl Report {
    /// The report as JUnit XML. A case is a failure there only if it fails the run.
    pub fn junit(&self) -> String {
        let mut xml = quick_junit::Report::new(self.title());
        xml.set_time(Duration::from_secs_f64(self.seconds));
        for (section, verdicts) in self.sections() {
            let mut suite = TestSuite::new(section);
            suite.add_test_cases(verdicts.iter().map(case));
            xml.add_test_suite(suite);
        }
        xml.to_string().expect("a string takes any XML")
    }
}

fn case(verdict: &Verdict) -> TestCase {
    let mut status = match verdict.outcome {
        _ if verdict.fails_the_run() => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Outcome::Pass | Outcome::Warn => TestCaseStatus::success(),
        Outcome::Fail | Outcome::Skip => TestCaseStatus::skipped(),
    };
    let known = if verdict.known && verdict.outcome == Outcome::Fail { "known failure: " } else { "" };
    status.set_message(format!("{known}{}", verdict.headline())).set_description(verdict.plain_explanation());
    let mut case = TestCase::new(&verdict.requirement, status);
    case.set_classname(verdict.section());
    if verdict.outcome == Outcome::Warn {
        case.set_system_out(format!("warning: {}", verdict.plain_explanation()));
    }
    case
}

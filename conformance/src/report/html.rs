//! The report as one self-contained page, with no scripts, fonts or network requests.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Evidence, Finding, Outcome, Report, Verdict, visible};

const OUTCOMES: [Outcome; 4] = [Outcome::Fail, Outcome::Warn, Outcome::Skip, Outcome::Pass];

impl Report {
    /// The report as HTML, requirement by requirement with its evidence.
    pub fn html(&self) -> String {
        let failures: Vec<&Verdict> = self.results.iter().filter(|verdict| verdict.fails_the_run()).collect();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (self.title()) ": " (self.totals()) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    header {
                        h1 { (self.title()) }
                        @if let Some(host) = &self.host { p { code { (visible(host)) } } }
                        p.muted {
                            time { (self.date) } ", "
                            "agentwire-conformance " (self.suite) ", " (format!("{:.1} s", self.seconds))
                            @if let Some(seed) = self.seed { ", seed " (seed) }
                        }
                        fieldset aria-label="Outcomes to show" {
                            @for outcome in OUTCOMES {
                                label.(outcome) {
                                    input #{ "show-" (outcome) } type="checkbox" checked;
                                    b { (self.with_outcome(outcome).len()) } " " (outcome)
                                }
                            }
                        }
                        @if !failures.is_empty() {
                            nav.fail {
                                b { "The run fails on" }
                                @for verdict in failures {
                                    p {
                                        a href={ "#" (verdict.requirement) } { code { (verdict.requirement) } } " "
                                        (prose(verdict.objection.as_ref().unwrap_or(&verdict.sentence)))
                                    }
                                }
                            }
                        }
                    }
                    main {
                        @for (section, verdicts) in self.sections() {
                            section { h2 { (section) } @for verdict in verdicts { (row(verdict)) } }
                        }
                    }
                }
            }
        };
        page.into_string()
    }
}

fn row(verdict: &Verdict) -> Markup {
    let (shown, named) = verdict.shown_and_named();
    html! {
        details.verdict.(verdict.outcome) #(verdict.requirement) open[verdict.fails_the_run()] {
            summary {
                span.outcome { (verdict.outcome) }
                span {
                    code.id { (verdict.requirement) } span.muted { (verdict.level) }
                    @if verdict.known { span.muted { "known" } }
                    @match (verdict.outcome, verdict.need()) {
                        (Outcome::Skip, Some(need)) => span.muted { (need) },
                        (Outcome::Pass, Some(_)) => span.muted { "in part" },
                        _ => {}
                    }
                    br;
                    (prose(&verdict.sentence))
                }
            }
            div.body {
                @if let Some(objection) = &verdict.objection { p { b { (prose(objection)) } } }
                @for it in shown { (finding(it)) }
                dl {
                    @for it in named { dt { "Also failed" } dd { (it.place()) } }
                    @for check in &verdict.passed { dt { "Passed" } dd { (check) } }
                    @for needs in &verdict.untried { dt { "Not tested" } dd { (visible(needs)) } }
                }
                @if let (Outcome::Pass, Some(sample)) = (verdict.outcome, &verdict.sample) { (exchange(sample)) }
            }
        }
    }
}

/// Renders text, with the parts between backticks as code.
fn prose(text: &str) -> Markup {
    html! {
        @for (index, part) in visible(text).split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

fn finding(finding: &Finding) -> Markup {
    html! {
        dl.finding {
            dt { "Check" } dd { (finding.place()) }
            dt { "Expected" } dd { (visible(&finding.expected)) }
            dt { "Found" } dd { (visible(&finding.found)) }
            @for (number, step) in (1..).zip(finding.steps.iter().flatten()) {
                dt { "Step " (number) } dd { code { (visible(&step.to_string())) } }
            }
            @if let Some(command) = &finding.repeat { dt { "Repeat" } dd { code.command { (visible(command)) } @if finding.needs_fresh_host { " " span.muted { "(on a fresh host)" } } } }
        }
        @if let Some((last, earlier)) = finding.exchanges.split_last() {
            @if !earlier.is_empty() {
                details { summary.muted { "Earlier steps" } @for it in earlier { (exchange(it)) } }
            }
            (exchange(last))
        }
        @if let Some(detail) = &finding.detail { pre { (visible(detail)) } }
    }
}

fn exchange(evidence: &Evidence) -> Markup {
    html! {
        div.exchange {
            pre aria-label="Request" { (visible(&evidence.request)) }
            pre aria-label="Reply" { @if evidence.response.is_empty() { "(nothing)" } (visible(&evidence.response)) }
        }
    }
}

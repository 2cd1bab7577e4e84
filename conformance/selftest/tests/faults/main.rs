//! Planted faults: each is the reference with one thing wrong, and names the exact set of requirements that it fails.
//!
//! | tests | each fault | expected |
//! | --- | --- | --- |
//! | `caught::*` | Gets the checks of those requirements | They fail |
//! | `exactly::*` | Gets the whole suite | Nothing else is blamed. All of them take many minutes, so a seeded sample runs and the rest are ignored unless asked for |
//! | `paired::*` | Is joined by a second one | The two do not excuse each other |
//! | `half_built::*` | Is on a host that lacks some routes | Its requirements do not pass in full |

mod bodies;
mod guards;
mod kit;
mod life_cycle;
mod limits;
mod messages;
mod pending;
mod runs;
mod settings;
mod tasks;

use std::collections::BTreeSet;
use std::time::Duration;

use agentwire_conformance::report::Outcome;
use agentwire_conformance::{Options, Report, Subject, run};
use agentwire_selftest::front::Front;
use agentwire_spec::requirements::openbot::{delivery, guard, host, limit, pending as pending_rules};
use agentwire_spec::{Level, Requirement, RouteInfo};
use kit::Fault;
use libtest_mimic::{Arguments, Failed, Trial};

/// Some faults show only as a missed deadline, so this is as short as a busy machine allows.
const TIMEOUT: Duration = Duration::from_secs(6);
/// One fault in so many gets the whole suite without being asked for.
const SAMPLE: usize = 10;

fn faults() -> Vec<Fault> {
    let sections = [
        life_cycle::faults,
        guards::faults,
        bodies::faults,
        runs::faults,
        messages::faults,
        limits::faults,
        settings::faults,
        pending::faults,
        tasks::faults,
    ];
    sections.iter().flat_map(|section| section()).collect()
}

fn main() {
    let mut trials = vec![
        Trial::test("each_must_has_a_fault", || covers(|_| true, |_| true)),
        Trial::test("each_rule_that_refuses_has_a_fault_with_the_right_status", || {
            covers(refuses_work, |fault| fault.has_effect)
        }),
    ];
    let (all, mut random) = (faults(), fastrand::Rng::with_seed(0));
    for fault in &all {
        let api = fault.fails[0].api();
        // Of the second fault only its way of answering is kept, so it has to be one that needs no more.
        let others = all.iter().filter(|it| it.fails[0].api() == api && it.front.hourly_limit.is_none());
        let others: Vec<_> = others.filter(|it| it.name != fault.name).collect();
        let other = others[random.usize(..others.len())].clone();
        // Without the first route of an API nothing else can be tried.
        let count = random.usize(1..=3);
        let missing = random.choose_multiple(api.routes()[1..].iter().copied(), count);

        let trial = |kind: &str, test: Box<dyn FnOnce(Fault) -> Result<(), Failed> + Send>| {
            let fault = fault.clone();
            Trial::test(format!("{kind}::{}", fault.name), move || test(fault))
        };
        trials.extend([
            trial("caught", Box::new(|fault| fails_exactly(&fault, &fault.fails))),
            trial("exactly", Box::new(|fault| fails_exactly(&fault, &[])))
                .with_ignored_flag(random.usize(..SAMPLE) > 0),
            trial("paired", Box::new(move |fault| fails_beside(fault, other))),
            trial("half_built", Box::new(move |fault| is_not_passed_without(fault, &missing))),
        ]);
    }
    let mut arguments = Arguments::from_args();
    // More threads than cores, since those that wait for a deadline use none.
    arguments.test_threads.get_or_insert(std::thread::available_parallelism().map_or(1, usize::from) + 2);
    libtest_mimic::run(&arguments, trials).exit();
}

/// The report on the checks of these requirements, or on all if there are none.
fn judge(front: Front, only: &[Requirement]) -> Result<Report, Failed> {
    let only = only.iter().map(|requirement| requirement.id.into()).collect();
    let options = Options { scripted: true, timeout: TIMEOUT, only, ..Options::default() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    Ok(runtime.block_on(run(Subject::launched(front), options))?)
}

fn expect(holds: bool, expected: String, report: &Report) -> Result<(), Failed> {
    let details: Vec<String> =
        report.to_string().lines().filter(|line| !line.starts_with("pass ")).map(Into::into).collect();
    let failed = report.with_outcome(Outcome::Fail);
    if holds { Ok(()) } else { Err(format!("expected {expected}; failed: {failed:?}\n{}", details.join("\n")).into()) }
}

fn fails_exactly(fault: &Fault, only: &[Requirement]) -> Result<(), Failed> {
    let report = judge(fault.front.clone(), only)?;
    let named: BTreeSet<&str> = fault.fails.iter().map(|requirement| requirement.id).collect();
    expect(BTreeSet::from_iter(report.with_outcome(Outcome::Fail)) == named, format!("{named:?} to fail"), &report)
}

fn fails_beside(fault: Fault, other: Fault) -> Result<(), Failed> {
    let report = judge(fault.front.over(other.front.serve), &[fault.fails, other.fails].concat())?;
    expect(!report.with_outcome(Outcome::Fail).is_empty(), format!("a failure beside {}", other.name), &report)
}

fn is_not_passed_without(fault: Fault, missing: &[&'static RouteInfo]) -> Result<(), Failed> {
    let report = judge(fault.front.lacking(missing), &fault.fails)?;
    let is_named = |id: &str| fault.fails.iter().any(|requirement| requirement.id == id);
    let mut named = report.results.iter().filter(|verdict| is_named(&verdict.requirement));
    let names: Vec<_> = missing.iter().map(|route| route.name).collect();
    let expected = format!("{:?} not to pass in full without {names:?}", fault.fails);
    expect(named.any(|verdict| verdict.outcome != Outcome::Pass || !verdict.untried.is_empty()), expected, &report)
}

/// Whether a requirement has a host refuse something that could have had an effect.
fn refuses_work(requirement: Requirement) -> bool {
    let about_reads_or_costs = [
        host::NEW_TOKEN,
        guard::BEFORE_TOKEN,
        delivery::UNKNOWN,
        limit::REFUSALS,
        limit::RETRIES,
        pending_rules::RESTART,
    ];
    let words = ["gets 4", "get 4", "with 409", "4xx", "is refused", "cannot be settled", "and no more"];
    words.iter().any(|word| requirement.sentence().contains(word)) && !about_reads_or_costs.contains(&requirement)
}

fn covers(is_wanted: fn(Requirement) -> bool, counts: fn(&Fault) -> bool) -> Result<(), Failed> {
    let faults: Vec<Fault> = faults().into_iter().filter(counts).collect();
    let musts = Requirement::all().filter(|&requirement| requirement.level == Level::Must && is_wanted(requirement));
    let bare: Vec<_> = musts.filter(|must| !faults.iter().any(|fault| fault.fails.contains(must))).collect();
    if bare.is_empty() { Ok(()) } else { Err(format!("no fault for {bare:?}").into()) }
}

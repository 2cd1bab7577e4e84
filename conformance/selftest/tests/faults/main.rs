//! Planted faults: each is the reference with one thing wrong, and names the exact set of requirements that it fails.
//!
//! `caught::*` runs the checks of those requirements. `exactly::*` runs the whole suite, to show that nothing else is
//! blamed; that takes minutes, so it is ignored unless asked for.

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
use agentwire_conformance::{Options, Subject, run};
use agentwire_spec::requirements::openbot::{delivery, guard, host, limit, pending as pending_rules};
use agentwire_spec::{Level, Requirement};
use kit::Fault;
use libtest_mimic::{Arguments, Failed, Trial};

/// Some faults show only as a missed deadline, so this is as short as a busy machine allows.
const TIMEOUT: Duration = Duration::from_secs(6);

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
    for fault in faults() {
        let again = fault.clone();
        trials
            .push(Trial::test(format!("exactly::{}", fault.name), move || judge(again, false)).with_ignored_flag(true));
        trials.push(Trial::test(format!("caught::{}", fault.name), move || judge(fault, true)));
    }
    let mut arguments = Arguments::from_args();
    // More threads than cores, since those that wait for a deadline use none.
    arguments.test_threads.get_or_insert(std::thread::available_parallelism().map_or(1, usize::from) + 2);
    libtest_mimic::run(&arguments, trials).exit();
}

fn judge(fault: Fault, only_its_own: bool) -> Result<(), Failed> {
    let named: BTreeSet<&str> = fault.fails.iter().map(|requirement| requirement.id).collect();
    let only = named.iter().filter(|_| only_its_own).map(|id| id.to_string()).collect();
    let options = Options { scripted: true, timeout: TIMEOUT, only, ..Options::default() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let report = runtime.block_on(run(Subject::launched(fault.front), options))?;
    let failed: BTreeSet<&str> = report.with_outcome(Outcome::Fail).into_iter().collect();
    let details: Vec<String> =
        report.to_string().lines().filter(|line| !line.starts_with("pass ")).map(Into::into).collect();
    if failed == named {
        Ok(())
    } else {
        Err(format!("expected {named:?} to fail, not {failed:?}\n{}", details.join("\n")).into())
    }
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

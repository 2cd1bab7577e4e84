//! Property tests of the verdict rules, which must hold whatever the checks declare and find.

use agentwire_spec::requirements::openbot::{delivery, guard, http, message, retry};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::runner::needs::NOTHING;

/// Musts and shoulds, some of them in one section.
const REQUIREMENTS: [Requirement; 7] =
    [guard::TOKEN, guard::ORIGIN, http::NO_STORE, message::RECEIPT, retry::RACE, retry::CRASH, delivery::ANSWER];
const NAMES: [&str; 10] = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"];

#[derive(Clone, Debug)]
enum Event {
    Passes,
    Skips,
    Stops(Miss),
    Notes(Miss),
}

/// A check's requirement, its prerequisites (which may include cycles and shoulds), and what it finds.
type Row = (Requirement, Vec<Requirement>, Vec<Event>);

fn miss() -> impl Strategy<Value = Miss> {
    let kinds = [Kind::MissingRoute, Kind::Outage, Kind::Plain, Kind::Concluded, Kind::Concluded, Kind::TimedOut];
    let route = select(vec![None, Some("SendMessage"), Some("RunRoutine")]);
    (select(REQUIREMENTS.to_vec()), select(kinds.to_vec()), route).prop_map(|(requirement, kind, route)| Miss {
        requirement,
        kind,
        finding: Finding { route, ..Finding::default() },
    })
}

fn rows() -> impl Strategy<Value = Vec<Row>> {
    let event = prop_oneof![
        3 => Just(Event::Passes),
        1 => Just(Event::Skips),
        3 => miss().prop_map(Event::Stops),
        1 => miss().prop_map(Event::Notes),
    ];
    let row = (select(REQUIREMENTS.to_vec()), subsequence(REQUIREMENTS.to_vec(), 0..4), vec(event, 1..3));
    vec(row, 1..=NAMES.len())
}

/// The verdicts on the first `wanted` rows, when the checks end in this order.
fn judge(rows: &[Row], order: impl Iterator<Item = usize>, wanted: usize) -> Vec<Verdict> {
    let check = |((requirement, prerequisites, _), name): (&Row, &'static str)| -> &'static Check {
        let (requirement, prerequisites) = (*requirement, prerequisites.clone().leak());
        Box::leak(Box::new(Check { requirement, needs: NOTHING, name, prerequisites, run: |_| unreachable!() }))
    };
    let checks: Vec<_> = rows.iter().zip(NAMES).map(check).collect();
    let mut ledger = Ledger::default();
    for (check, event) in order.flat_map(|place| rows[place].2.iter().map(move |event| (place, event))) {
        let check = checks[check];
        let named = |miss: &Miss| {
            let check = if miss.kind <= Kind::Outage { "the host" } else { check.name }.into();
            Miss { finding: Finding { check, ..miss.finding.clone() }, ..miss.clone() }
        };
        match event {
            Event::Passes => ledger.close(check, Ok(None)),
            Event::Skips => ledger.close(check, Err(Stop::Skip("needs a flag".into()))),
            Event::Stops(miss) => ledger.close(check, Err(Stop::Miss(Box::new(named(miss))))),
            Event::Notes(miss) => drop(ledger.note(check, named(miss))),
        }
    }
    ledger.verdicts(&checks, &checks[..wanted.min(checks.len())], false)
}

fn misses(events: &[Event]) -> impl Iterator<Item = &Miss> {
    events
        .iter()
        .filter_map(|event| if let Event::Stops(miss) | Event::Notes(miss) = event { Some(miss) } else { None })
}

fn outcome(verdicts: &[Verdict], id: &str) -> Option<Outcome> {
    verdicts.iter().find(|verdict| verdict.requirement == id).map(|verdict| verdict.outcome)
}

fn baseline(verdicts: Vec<Verdict>) -> String {
    crate::report::Report::new(&[], verdicts, Default::default(), None).baseline()
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_run_fails_exactly_if_a_must_was_missed(rows in rows(), wanted in 1..=NAMES.len()) {
        let is_missed = rows.iter().flat_map(|row| misses(&row.2)).any(|miss| miss.requirement.level == Level::Must);
        prop_assert_eq!(judge(&rows, 0..rows.len(), wanted).iter().any(Verdict::fails_the_run), is_missed);
    }

    #[test]
    fn a_miss_is_excused_only_by_a_failure_that_the_report_shows(rows in rows(), wanted in 1..=NAMES.len()) {
        let verdicts = judge(&rows, 0..rows.len(), wanted);
        for (own, _, events) in rows.iter().take(wanted) {
            if misses(events).any(|miss| miss.requirement == *own) {
                let verdict = verdicts.iter().find(|verdict| verdict.requirement == own.id).unwrap();
                let excuses = verdict.untried.iter().filter_map(|needs| needs.strip_prefix("needs a host that passes "));
                let is_excused = excuses.into_iter().any(|id| outcome(&verdicts, id) == Some(Outcome::Fail));
                prop_assert!(!verdict.findings.is_empty() || (verdict.outcome == Outcome::Skip && is_excused));
            }
        }
    }

    #[test]
    fn nothing_excuses_what_one_reply_shows(rows in rows()) {
        let verdicts = judge(&rows, 0..rows.len(), rows.len());
        let plain = rows.iter().flat_map(|row| misses(&row.2)).filter(|miss| !miss.kind.can_be_explained());
        for must in plain.map(|miss| miss.requirement).filter(|it| it.level == Level::Must) {
            prop_assert_eq!(outcome(&verdicts, must.id), Some(Outcome::Fail));
        }
    }

    #[test]
    fn a_pass_takes_a_check_that_passed(rows in rows()) {
        for verdict in judge(&rows, 0..rows.len(), rows.len()).iter().filter(|it| it.outcome == Outcome::Pass) {
            let mut events = rows.iter().filter(|row| row.0.id == verdict.requirement).flat_map(|row| &row.2);
            prop_assert!(events.any(|event| matches!(event, Event::Passes)));
        }
    }

    #[test]
    fn the_order_in_which_checks_end_changes_no_baseline(
        (rows, order) in rows().prop_flat_map(|rows| (Just(rows.clone()), Just(Vec::from_iter(0..rows.len())).prop_shuffle()))
    ) {
        let (usual, shuffled) = (judge(&rows, 0..rows.len(), rows.len()), judge(&rows, order.into_iter(), rows.len()));
        prop_assert_eq!(baseline(usual), baseline(shuffled));
    }

    #[test]
    fn a_further_check_that_is_skipped_or_passes_takes_no_pass_away(mut rows in rows(), more in select(REQUIREMENTS.to_vec())) {
        rows.truncate(NAMES.len() - 1);
        let before = judge(&rows, 0..rows.len(), rows.len());
        rows.push((more, Vec::new(), vec![Event::Skips, Event::Passes]));
        let after = judge(&rows, 0..rows.len(), rows.len());
        for verdict in before.iter().filter(|verdict| verdict.outcome != Outcome::Skip) {
            prop_assert_eq!(outcome(&after, &verdict.requirement), Some(verdict.outcome));
        }
    }
}

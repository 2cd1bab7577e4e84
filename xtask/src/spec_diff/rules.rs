//! Compares the tables of limits and requirements.

use agentwire_spec::{Api, Level, Party};
use serde_json::Value;

use super::change::{Breaks, Changes, Pair};

/// Converts both versions of a table to objects that map each row's `key` to the row. Only `wanted` rows are kept.
fn index(table: Pair, key: &str, wanted: impl Fn(&Value) -> bool) -> (Value, Value) {
    table.map(|rows| {
        let rows = rows.as_array().into_iter().flatten().filter(|row| wanted(row));
        rows.map(|row| (row[key].as_str().unwrap_or_default(), row.clone())).collect()
    })
}

pub fn compare_limits(table: Pair, api: &Value, changes: &mut Changes) {
    let (old, new) = index(table, "name", |limit| limit["api"] == *api);
    for (name, limit) in (Pair { old: &old, new: &new }).entries() {
        let place = format!("limit {name}");
        let binds_hosts = [limit.old, limit.new].iter().any(|limit| limit["binds"] == Party::Host.as_str());
        let bound = if binds_hosts { Party::Host } else { Party::Client };
        if !changes.in_both(&place, limit, Breaks::narrower(bound), Breaks::wider(bound)) {
            continue;
        }
        let value = limit.get("value");
        if value.differs() {
            let unit = limit.new["unit"].as_str().unwrap_or_default();
            changes.add(
                Breaks::widened(value.new.as_u64() > value.old.as_u64(), bound),
                &place,
                format!("{value} {unit}"),
            );
        }
        changes.other(&place, "description", limit.get("meaning"));
        changes.others(&place, limit, &["value", "meaning"]);
    }
}

/// Only a change to a must is breaking, because hosts have to obey only musts, and clients can rely only on musts.
pub fn compare_requirements(table: Pair, limits: Pair, api: Api, changes: &mut Changes) {
    let (old, new) = index(table, "id", |it| it["id"].as_str().is_some_and(|id| id.starts_with(api.slug())));
    for (id, requirement) in (Pair { old: &old, new: &new }).entries() {
        let level = requirement.get("level");
        let breaks = match level.map(|level| level == Level::Must.as_str()) {
            (false, true) => Breaks::Hosts,
            (true, false) => Breaks::Clients,
            _ => Breaks::Nobody,
        };
        match level.map(Value::as_str) {
            (None, Some(level)) => changes.add(breaks, id, format!("added as a {level}")),
            (Some(level), None) => changes.add(breaks, id, format!("removed; it was a {level}")),
            (old, new) => {
                if old != new {
                    changes.add(breaks, id, format!("{} → {}", old.unwrap_or_default(), new.unwrap_or_default()));
                }
                sentence(id, requirement.get("sentence"), limits, changes);
                for label in ["basis", "shownBy"].into_iter().filter(|label| requirement.get(label).differs()) {
                    changes.add(Breaks::Nobody, id, format!("{label} {}", requirement.get(label)));
                }
                changes.others(id, requirement, &["level", "sentence", "basis", "shownBy"]);
            }
        }
    }
}

/// Rewording is compatible, because a rule whose meaning changes gets a new id. A changed number is breaking, unless it
/// matches a changed limit.
fn sentence(id: &str, sentence: Pair, limits: Pair, changes: &mut Changes) {
    let (old, new) = sentence.map(|sentence| sentence.as_str().unwrap_or_default());
    let (old_numbers, new_numbers) = (numbers(old), numbers(new));
    let (old_limits, new_limits) = index(limits, "name", |_| true);
    let limits = Pair { old: &old_limits, new: &new_limits };
    let is_explained = |(old, new): (&u64, &u64)| {
        old == new || limits.entries().any(|(_, limit)| limit.old["value"] == *old && limit.new["value"] == *new)
    };
    if old_numbers.len() != new_numbers.len() || !old_numbers.iter().zip(&new_numbers).all(is_explained) {
        changes.add(Breaks::Both, id, format!("its numbers changed (not classified): {new}"));
    } else if !words(old).eq(words(new)) {
        changes.add(Breaks::Nobody, id, format!("reworded: {new}"));
    }
}

fn numbers(sentence: &str) -> Vec<u64> {
    sentence.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

fn words(sentence: &str) -> impl Iterator<Item = char> {
    sentence.chars().filter(|c| !c.is_ascii_digit())
}

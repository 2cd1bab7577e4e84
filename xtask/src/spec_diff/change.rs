//! Changes, and whether they break clients or hosts.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use agentwire_spec::Party;
use serde_json::Value;

/// Keys that only explain or label.
const ANNOTATIONS: &[&str] =
    &["description", "summary", "title", "example", "examples", "$comment", "operationId", "x-requirement"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Breaks {
    Both,
    Clients,
    Hosts,
    Nobody,
}

impl Breaks {
    /// The new version allows less, which breaks the sender: it may send something that is now invalid.
    pub fn narrower(sender: Party) -> Self {
        match sender {
            Party::Client => Self::Clients,
            Party::Host => Self::Hosts,
        }
    }

    /// The new version allows more, which breaks the receiver: it may get something that it cannot handle.
    pub fn wider(sender: Party) -> Self {
        match sender {
            Party::Client => Self::Hosts,
            Party::Host => Self::Clients,
        }
    }

    pub fn widened(wider: bool, sender: Party) -> Self {
        if wider { Self::wider(sender) } else { Self::narrower(sender) }
    }
}

impl Display for Breaks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Both => "breaks clients and hosts",
            Self::Clients => "breaks clients",
            Self::Hosts => "breaks hosts",
            Self::Nobody => "compatible",
        })
    }
}

/// The values at the same location in the old and new versions. A missing value is null.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub old: &'a Value,
    pub new: &'a Value,
}

impl<'a> Pair<'a> {
    pub fn get(self, key: &str) -> Self {
        Self { old: &self.old[key], new: &self.new[key] }
    }

    pub fn differs(self) -> bool {
        self.old != self.new
    }

    /// Each key that either object has.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Pair<'a>)> {
        let keys = [self.old, self.new].into_iter().filter_map(Value::as_object).flat_map(|object| object.keys());
        keys.collect::<BTreeSet<_>>().into_iter().map(move |key| (key.as_str(), self.get(key)))
    }

    /// Turns both values into another form, such as an array into an object to compare by key.
    pub fn map<T>(self, convert: impl Fn(&'a Value) -> T) -> (T, T) {
        (convert(self.old), convert(self.new))
    }
}

impl Display for Pair<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (old, new) = self.map(|value| if value.is_null() { "none".into() } else { value.to_string() });
        write!(f, "{old} → {new}")
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Change {
    pub breaks: Breaks,
    pub place: String,
    pub what: String,
}

/// A set of changes, worst first. A change appears once, even if several routes share it.
#[derive(Default)]
pub struct Changes(pub BTreeSet<Change>);

impl Changes {
    pub fn add(&mut self, breaks: Breaks, place: &str, what: impl Display) {
        self.0.insert(Change { breaks, place: place.into(), what: what.to_string() });
    }

    /// Returns whether both versions have `thing`. If only one has it, records that it was added or removed.
    pub fn in_both(&mut self, place: &str, thing: Pair, added: Breaks, removed: Breaks) -> bool {
        match thing.map(Value::is_null) {
            (false, false) => return true,
            (true, false) => self.add(added, place, "added"),
            (false, true) => self.add(removed, place, "removed"),
            (true, true) => {}
        }
        false
    }

    /// Classifies a change to a key that has no specific rule. An annotation is compatible; anything else may break
    /// both sides.
    pub fn other(&mut self, place: &str, key: &str, value: Pair) {
        if !value.differs() {
            return;
        }
        match (value.old, value.new) {
            _ if ANNOTATIONS.contains(&key) => self.add(Breaks::Nobody, place, format!("{key} changed")),
            (Value::Object(_), Value::Object(_)) => self.others(&format!("{place} {key}"), value, &[]),
            (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
                old.iter().zip(new).for_each(|(old, new)| self.other(place, key, Pair { old, new }));
            }
            _ => self.add(Breaks::Both, place, format!("{key} {value} (not classified)")),
        }
    }

    /// Calls [`Self::other`] for each key of an object, except those that the caller has already `classified`.
    pub fn others(&mut self, place: &str, object: Pair, classified: &[&str]) {
        for (key, value) in object.entries().filter(|(key, _)| !classified.contains(key)) {
            self.other(place, key, value);
        }
    }
}

//! What a host must and should do, one testable sentence at a time.
//!
//! An id is never reused: a rule that changes its meaning gets a new one.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::json;

use crate::Api;
use crate::words::words;

words! {
    /// A `must` is stated or plainly implied by the vendor's page. A `should` is something a client may well rely on.
    Level { Must = "must", Should = "should" }
}

words! {
    /// Where a requirement comes from: the vendor's `page`, an `example` on it that breaks otherwise, what the
    /// vendor's `server` does, or failures that are known from the `field`.
    Basis { Page = "page", Example = "example", Server = "server", Field = "field" }
}

words! {
    /// What it takes to see a requirement kept or broken: HTTP on the `wire`, the discovery `files`, a host that the
    /// suite may `spawn` and restart, or a `control` API.
    ShownBy { Wire = "wire", Files = "files", Spawn = "spawn", Control = "control" }
}

/// One testable statement about a host.
#[derive(Clone, Copy)]
pub struct Requirement {
    /// Stable and readable: `<api>.<section>.<name>`.
    pub id: &'static str,
    /// How binding it is.
    pub level: Level,
    /// Where it comes from.
    pub basis: Basis,
    /// The section of the vendor's page that states or implies it, if one does.
    pub source: Option<&'static str>,
    /// What shows it.
    pub shown_by: ShownBy,
    sentence: fn() -> String,
}

impl Requirement {
    /// Every requirement, in the order of reports.
    pub fn all() -> impl Iterator<Item = Requirement> {
        openbot::SECTIONS.iter().chain(winclaw::SECTIONS).flat_map(|section| section.iter().copied())
    }

    /// The requirement with this id.
    pub fn find(id: &str) -> Option<Requirement> {
        Self::all().find(|requirement| requirement.id == id)
    }

    /// The statement, with today's limits in it.
    pub fn sentence(&self) -> String {
        (self.sentence)()
    }

    /// The API that it belongs to.
    pub fn api(&self) -> Api {
        Api::ALL.into_iter().find(|api| self.id.starts_with(api.slug())).expect("an id begins with its API")
    }

    /// The id without its last part, such as `openbot.guard`.
    pub fn section(&self) -> &'static str {
        self.id.rsplit_once('.').map_or(self.id, |(section, _)| section)
    }
}

impl PartialEq for Requirement {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Requirement {}

impl fmt::Debug for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.id)
    }
}

impl Serialize for Requirement {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { id, level, basis, shown_by, .. } = self;
        json!({ "id": id, "level": level, "basis": basis, "shownBy": shown_by, "sentence": self.sentence() })
            .serialize(serializer)
    }
}

/// Declares a module for each section, a constant for each requirement, and `SECTIONS`.
/// A sentence is a format string that may name any constant of [`crate::limits`].
/// `Page(FILES)` names a constant of the API's module `page`.
macro_rules! requirements {
    (@source) => { None };
    (@source $source:ident) => { Some(super::page::$source) };
    ($(
        $(#[$doc:meta])*
        $section:ident {
            $($level:ident $name:ident = $id:literal, $basis:ident $(($source:ident))?, $shown_by:ident, $sentence:literal;)*
        }
    )*) => {
        $(
            $(#[$doc])*
            pub mod $section {
                #[allow(unused_imports)]
                use $crate::limits::*;
                use $crate::requirements::{Basis, Level, Requirement, ShownBy};
                $(
                    #[doc = $sentence]
                    pub const $name: Requirement = Requirement {
                        id: $id,
                        level: Level::$level,
                        basis: Basis::$basis,
                        source: requirements!(@source $($source)?),
                        shown_by: ShownBy::$shown_by,
                        sentence: || format!($sentence),
                    };
                )*
            }
        )*

        pub(super) const SECTIONS: &[&[$crate::Requirement]] = &[$(&[$($section::$name),*]),*];
    };
}

pub mod openbot;
pub mod winclaw;

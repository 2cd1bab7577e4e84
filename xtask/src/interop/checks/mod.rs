//! The list of checks. A check is a file with a `check` function, and a line here.

pub struct Check {
    pub name: &'static str,
    pub summary: &'static str,
    pub run: fn() -> anyhow::Result<()>,
}

macro_rules! checks {
    ($($name:ident: $summary:literal,)*) => {
        pub const ALL: &[Check] = &[$(Check { name: stringify!($name), summary: $summary, run: $name::check }),*];
    };
}

mod lint;
mod openapi;

checks! {
    lint: "Every Python and shell file passes its linter and type checker",
    openapi: "openapi-spec-validator accepts the OpenAPI documents",
}

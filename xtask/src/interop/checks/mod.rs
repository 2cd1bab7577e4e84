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

mod actionlint;
mod blind;
mod console;
mod curl;
mod examples;
mod lint;
mod openapi;
mod opencode;
mod powershell;
mod requests;
pub mod schemathesis;
mod typescript;

checks! {
    lint: "Every Python, JavaScript, TypeScript, Lua and shell file passes its linter and type checker",
    actionlint: "actionlint accepts the workflows and the action",
    openapi: "openapi-spec-validator accepts the OpenAPI documents",
    typescript: "Types generated from those documents compile in a client that drives the reference",
    schemathesis: "Schemathesis finds no fault in the reference",
    blind: "The suite passes hosts in FastAPI, Express and Flask, and catches a sample of their faults",
    curl: "A shell script drives the reference with curl",
    requests: "A Python program drives the reference with requests",
    powershell: "A PowerShell script drives the reference",
    console: "The console passes its type checker, and does its job in headless Chromium",
    examples: "The chat bridge and the shell hook pass their tests under `agentwire exec`",
    opencode: "opencode, on a scripted model, asks before it acts and streams its tool calls",
}

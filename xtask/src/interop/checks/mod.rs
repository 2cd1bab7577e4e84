//! The list of checks. To add a check, write a function and add a line here.

pub struct Check {
    pub name: &'static str,
    pub summary: &'static str,
    pub run: fn() -> anyhow::Result<()>,
}

const fn check(name: &'static str, run: fn() -> anyhow::Result<()>, summary: &'static str) -> Check {
    Check { name, summary, run }
}

mod actionlint;
mod agents;
mod blind;
mod console;
mod curl;
mod examples;
mod lint;
mod mcp;
mod openapi;
mod powershell;
mod requests;
pub mod schemathesis;
mod typescript;

pub const ALL: &[Check] = &[
    check(
        "lint",
        lint::check,
        "Every Python, JavaScript, TypeScript, Lua and shell file passes its linter and type checker",
    ),
    check("actionlint", actionlint::check, "actionlint accepts the workflows and the action"),
    check("openapi", openapi::check, "openapi-spec-validator accepts the OpenAPI documents"),
    check(
        "typescript",
        typescript::check,
        "Types generated from those documents compile in a client that drives the reference",
    ),
    check("schemathesis", schemathesis::check, "Schemathesis finds no fault in the reference"),
    check(
        "blind",
        blind::check,
        "The suite passes hosts in FastAPI, Express and Flask, and catches a sample of their faults",
    ),
    check("curl", curl::check, "A shell script drives the reference with curl"),
    check("requests", requests::check, "A Python program drives the reference with requests"),
    check("powershell", powershell::check, "A PowerShell script drives the reference"),
    check("console", console::check, "The console passes its type checker, and does its job in headless Chromium"),
    check("examples", examples::check, "The chat bridge and the shell hook pass their tests under `agentwire exec`"),
    check("mcp", mcp::check, "MCP's Python client, old and new revision, uses the host's tools"),
    check("opencode", agents::opencode, "opencode asks before it acts, and its turns end with the correct status"),
    check("claude", agents::claude, "The same for claude-agent-acp. It needs Linux's network namespaces"),
    check("codex", agents::codex, "The same for codex-acp"),
    check("gemini", agents::gemini, "The same for gemini-cli"),
];

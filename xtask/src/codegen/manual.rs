//! The manual page of each API. The prose comes from a Markdown file in this folder, and the rest from `spec`.

use agentwire_spec::generated::Example;
use agentwire_spec::openbot::{Discovery, DiscoveryFile, EVENT_HEADING, ErrorReply};
use agentwire_spec::winclaw::{BASE_URL_VARIABLE, DEFAULT_PORT, EVENT_STREAM, EVENTS};
use agentwire_spec::{Api, JSON, ReplyKind, Requirement, RouteInfo, Wire, limits};

use super::fields::describe;
use crate::markdown::table;

pub fn page(api: Api, examples: &[Example]) -> String {
    let (routes, limits, requirements) = (routes(api, examples), limit_table(api), requirements(api));
    let body = match api {
        Api::OpenBot => format!(
            include_str!("openbot.md"),
            version = api.version(),
            files = discovery_files(),
            folder_mode = Discovery::FOLDER_MODE,
            file_mode = Discovery::FILE_MODE,
            json = JSON,
            heading = EVENT_HEADING,
            error = describe(ErrorReply::schema()),
            routes = routes,
            limits = limits,
            requirements = requirements,
        ),
        Api::WinClaw => format!(
            include_str!("winclaw.md"),
            version = api.version(),
            port = DEFAULT_PORT,
            variable = BASE_URL_VARIABLE,
            json = JSON,
            events = events(),
            routes = routes,
            limits = limits,
            requirements = requirements,
        ),
    };
    format!(
        "<!-- Written by `cargo xtask codegen`. Edit spec/, fixtures/examples/ or xtask/src/codegen/. -->\n\n{body}"
    )
}

fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().collect::<Vec<_>>().join("\n\n")
}

fn discovery_files() -> String {
    let sample = Discovery { url: "http://127.0.0.1:<port>".into(), token: "<token>".into() };
    let row = |&file: &DiscoveryFile| [format!("`{file}`"), format!("`{}`", sample.text(file).trim())];
    table(["file", "holds"], DiscoveryFile::ALL.iter().rev().map(row))
}

fn routes(api: Api, examples: &[Example]) -> String {
    let row = |route: &&RouteInfo| {
        let link = format!("[{}](#{})", route.name, route.name.to_lowercase());
        [link, format!("`{} {}`", route.method, route.path), route.summary.into()]
    };
    let overview = table(["route", "request", "what it does"], api.routes().iter().map(row));
    paragraphs([overview].into_iter().chain(api.routes().iter().map(|info| route(info, examples))))
}

fn route(route: &RouteInfo, examples: &[Example]) -> String {
    let cost = if route.spends_limit { " Each accepted request counts against the hourly limit." } else { "" };
    let request = route.request.map_or("No body.".into(), |schema| describe(schema()));
    let reply = match route.reply {
        ReplyKind::Json(schema) => describe(schema()),
        ReplyKind::Events => format!("A stream of [events](#events), as `{EVENT_STREAM}`."),
    };
    let refusals = route.refusals.iter().map(|(status, cause)| [status.to_string(), cause.to_string()]);
    let parts = [
        format!("### {}", route.name),
        format!("`{} {}`", route.method, route.path),
        format!("{}{cost}", route.summary),
        format!("**Request.** {request}"),
        format!("**Reply: {}.** {reply}", route.success),
        table(["refusal", "cause"], refusals),
    ];
    let examples = examples.iter().filter(|example| example.route == route.name);
    paragraphs(parts.into_iter().chain(examples.map(|example| exchange(route, example))))
}

fn exchange(route: &RouteInfo, example: &Example) -> String {
    let path = route.path_to(&example.ids.iter().map(String::as_str).collect::<Vec<_>>());
    let request = example.request.as_ref().map(|body| format!("{body}\n")).unwrap_or_default();
    let reply = example.stream(route).unwrap_or_else(|| format!("{:#}", example.reply));
    let (title, method, status) = (&example.title, &route.method, example.status(route));
    format!("{title}:\n\n```text\n{method} {path}\n{request}\n{status}\n{}\n```", reply.trim_end())
}

fn events() -> String {
    paragraphs(EVENTS.iter().map(|event| format!("### `{}`\n\n{}", event.name, describe((event.schema)()))))
}

fn limit_table(api: Api) -> String {
    let row = |limit: &limits::Limit| {
        [limit.meaning.into(), format!("{} {}", limit.value, limit.unit), format!("`{}`", limit.name)]
    };
    table(["what", "at most", "name"], limits::ALL.iter().filter(|limit| limit.api == Some(api)).map(row))
}

fn requirements(api: Api) -> String {
    let all: Vec<_> = Requirement::all().filter(|requirement| requirement.api() == api).collect();
    let row = |it: &Requirement| {
        [format!("`{}`", it.id), it.level.to_string(), it.basis.to_string(), it.shown_by.to_string(), it.sentence()]
    };
    let sections = all.chunk_by(|one, next| one.section() == next.section()).map(|section| {
        let rows = table(["id", "level", "basis", "shown by", "requirement"], section.iter().map(row));
        format!("### {}\n\n{rows}", section[0].section())
    });
    paragraphs([include_str!("legend.md").trim_end().to_owned()].into_iter().chain(sections))
}

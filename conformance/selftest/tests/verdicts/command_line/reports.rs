//! Each form of the report.

use agentwire_selftest::front::{Body, Front, Port, Reply};
use agentwire_spec::Api;
use agentwire_spec::openbot::Discovery;
use serde_json::Value;

use super::{Desk, Ran, careless, ran, with_outcome};

const FILES: [&str; 4] = ["out/r.json", "out/r.xml", "out/r.html", "summary.md"];

/// A run on GitHub that writes every report.
async fn in_every_form(desk: &Desk) -> Ran {
    let mut command = desk.suite("run --json out/r.json --junit out/r.xml --html out/r.html");
    ran(command.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "summary.md")).await
}

#[tokio::test]
async fn all_forms_tell_the_same() {
    let desk = Desk::with(careless()).await;
    let ran = in_every_form(&desk).await.ends(1, "\n::error title=openbot.guard.origin::On every route");
    assert!(ran.stdout.contains("\n::warning title=openbot.http.no-store::"), "{ran:?}");

    let [json, junit, html, summary] = FILES.map(|file| desk.read(file));
    let json: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(with_outcome(&json, "fail"), ["openbot.guard.origin"]);
    assert_eq!(with_outcome(&json, "warn"), ["openbot.http.no-store"]);
    let results = json["results"].as_array().unwrap();
    let finding = &results.iter().find(|it| it["outcome"] == "fail").unwrap()["findings"][0];
    assert_eq!([&finding["expected"], &finding["found"]], ["status 403", "status 200"]);

    assert_eq!(junit.matches("<testcase ").count(), results.len());
    assert_eq!(junit.matches("<failure ").count(), 1);
    assert_eq!(junit.matches("<skipped").count(), with_outcome(&json, "skip").len());
    assert_eq!(html.matches("<details class=\"verdict ").count(), results.len());
    assert!(html.contains("Origin: https://example.com"));
    assert!(summary.contains(": failed\n") && summary.contains("| fail | `openbot.guard.origin` |"), "{summary}");
}

#[tokio::test]
async fn a_report_on_standard_output_has_it_to_itself() {
    let desk = Desk::with(careless()).await;
    let ran = ran(desk.suite("run --only guard.origin --json -").env("GITHUB_ACTIONS", "true")).await;
    assert_eq!(with_outcome(&serde_json::from_str(&ran.stdout).unwrap(), "fail"), ["openbot.guard.origin"]);
    ran.ends(1, "::error title=openbot.guard.origin");
}

#[tokio::test]
async fn a_file_that_cannot_be_written_costs_no_other() {
    let desk = Desk::with(Front::faithful()).await;
    desk.run("run --only files.url --json . --html r.html").await.ends(2, "cannot write .");
    assert!(desk.read("r.html").contains("openbot.files.url"));
}

#[tokio::test]
async fn a_report_names_its_run_and_does_not_outlive_the_next() {
    let desk = Desk::with(Front::faithful()).await;
    let files = "--only files.url --json r.json --junit r.xml --html r.html";
    for mistake in ["--agent Nobody", "--baseline missing.txt", "--target missing.json"] {
        desk.run(&format!("run {files}")).await.ends(0, "1 passed");
        let (report, page) = (desk.json("r.json"), desk.read("r.html"));
        let url = desk.host.as_ref().unwrap().ready().winclaw_url.clone().unwrap();
        assert!(page.contains(report["date"].as_str().unwrap()) && page.contains(&url), "{page}");

        desk.run(&format!("run {files} {mistake}")).await.ends(2, "error: ");
        assert!(["r.json", "r.xml", "r.html"].iter().all(|file| !desk.path(file).exists()));
    }
}

#[tokio::test]
async fn no_report_holds_the_token_or_a_near_miss_of_it() {
    let indiscreet = Front::editing_replies(|call, reply| {
        if reply.status == 401 {
            let token = call.state.site().token.clone();
            *reply =
                Reply::new(400, &format!("{} is not {}", call.header("authorization"), token.to_uppercase()).into());
            reply.set_header("x-expected", &token[1..]);
        }
    });
    let desk = Desk::with(indiscreet).await;
    let ran = in_every_form(&desk).await.ends(1, "is not <token>");
    let token = Discovery::read(&desk.path("automation")).unwrap().token.to_lowercase();
    for text in FILES.map(|file| desk.read(file)).into_iter().chain([ran.stdout, ran.stderr]) {
        assert!(!text.to_lowercase().contains(&token[10..30]), "{text}");
    }
}

#[tokio::test]
async fn a_hosts_text_stays_text() {
    const HOSTILE: &str =
        "\u{1b}[2J\u{202e}\0<script>alert(1)</script>]]> | [a](b)\n::error::forged\r::error::forged ##[error]forged";
    let hostile = Front::editing_replies(|call, reply| {
        if call.port == Port::Of(Api::OpenBot) && call.path.ends_with("pending") && reply.is_success() {
            reply.edit(|pending| pending["prompts"] = HOSTILE.into());
        } else if reply.status == 401 {
            (reply.status, reply.body) = (500, Body::Whole(HOSTILE.into()));
        }
    });
    let desk = Desk::with(hostile).await;
    let ran = in_every_form(&desk).await.ends(1, r"\u{1b}[2J\u{202e}\u{0}<script>");
    assert!(!ran.stdout.lines().any(|line| line.trim_start().starts_with("::error::")), "{}", ran.stdout);
    let [_, junit, html, summary] = FILES.map(|file| desk.read(file));
    for text in [&ran.stdout, &junit, &html, &summary] {
        assert!(!text.contains(['\u{1b}', '\u{202e}', '\0', '\r']) && !text.contains("##["), "{text}");
    }
    assert!([&junit, &html, &summary].iter().all(|text| !text.contains("<script")));
    assert!(!junit.contains("]]>") && !summary.contains("[a](b)"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_terminal_gets_progress_and_colours_and_a_pipe_neither() {
    let desk = Desk::with(Front::faithful()).await;
    let piped = desk.run("run").await.ends(0, "0 failed");
    assert!(!piped.stdout.contains('\u{1b}') && piped.stderr.is_empty(), "{piped:?}");

    let line = format!("stty cols 100 rows 40; {} run --openbot automation", shell_words::quote(super::SUITE));
    let mut script = desk.command("script");
    script.args(["--quiet", "--return", "--command", &line, "/dev/null"]).env("TERM", "xterm").env_remove("NO_COLOR");
    ran(&mut script).await.ends(0, "\u{1b}[32mpass").ends(0, "░");
}

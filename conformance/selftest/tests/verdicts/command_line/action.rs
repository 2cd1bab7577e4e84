//! The step of the GitHub Action that runs the suite.

use super::{Desk, REFERENCE, Ran, SUITE, ran, with_outcome};

const STEP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../.github/action/check.sh");

async fn step(desk: &Desk, inputs: &[(&str, &str)]) -> Ran {
    let _ = std::os::unix::fs::symlink(SUITE, desk.path("agentwire-conformance"));
    let path = format!("{}:{}", desk.folder.path().display(), std::env::var("PATH").unwrap());
    let inputs = inputs.iter().map(|(name, value)| (format!("INPUT_{name}"), value));
    ran(desk.command("bash").arg(STEP).env("PATH", path).envs(inputs)).await
}

#[tokio::test]
async fn inputs_become_flags_and_stay_text() {
    let (desk, reports) = (Desk::new(), "-$(touch run) `touch run`; *");
    let spawn = format!("{} serve --json --winclaw-port 0 --data-dir {{dir}}\n", shell_words::quote(REFERENCE));
    let only = "openbot.files.ur*\n\n  winclaw.event.tool\n";
    let mut inputs = vec![("SPAWN", spawn.as_str()), ("ONLY", only), ("REPORTS", reports), ("NO_SKIPS", "true")];
    step(&desk, &inputs).await.ends(1, "it needs --scripted");

    inputs.push(("SCRIPTED", "true"));
    step(&desk, &inputs).await.ends(0, "2 passed");
    let report = desk.json(&format!("{reports}/report.json"));
    assert_eq!(with_outcome(&report, "pass"), ["openbot.files.url", "winclaw.event.tool"]);
    assert!(!desk.path("run").exists());

    inputs.push(("STRICT", "yes"));
    step(&desk, &inputs).await.ends(2, "strict has to be true or false");
}

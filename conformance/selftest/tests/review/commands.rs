//! `snapshot` and `spec`, as a user runs them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Runs the suite's binary in `folder`, and gives its exit code and all that it printed.
fn conformance(folder: &Path, arguments: &[&str]) -> (i32, String) {
    let output =
        Command::new(env!("CARGO_BIN_EXE_selftest-conformance")).current_dir(folder).args(arguments).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn snapshot(folder: &Path, options: &[&str]) -> (i32, String) {
    let host = shell_words::quote(env!("CARGO_BIN_EXE_selftest-agentwire"));
    let spawn = format!("{host} serve --world conformance --winclaw-port 0 --data-dir {{dir}} --json");
    conformance(folder, &[&["snapshot", "--scripted", "--timeout", "30s", "--spawn", &spawn], options].concat())
}

fn edit(file: PathBuf, change: impl FnOnce(String) -> String) {
    fs::write(&file, change(fs::read_to_string(&file).unwrap())).unwrap();
}

#[test]
fn by_default_a_host_is_compared_with_the_embedded_snapshots() {
    let folder = tempfile::tempdir().unwrap();
    let (code, said) = snapshot(folder.path(), &["--only", "winclaw.failed-task"]);
    assert_eq!((code, said.trim()), (0, "Compared with the reference: 1 the same, 0 different."));
}

#[test]
fn a_difference_from_a_stored_set_is_shown_and_not_judged() {
    let folder = tempfile::tempdir().unwrap();
    let stored = |name: &str| folder.path().join("v1").join(format!("{name}.snap"));
    assert_eq!(snapshot(folder.path(), &["--only", "*.failed-*", "--out", "v1"]).0, 0);
    edit(stored("winclaw.failed-task"), |text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
    edit(stored("openbot.failed-turn"), |text| text.replace("\"failed\"", "\"broken\" ##[error]\u{1b}[2J"));

    let compare = ["--only", "*.failed-*", "--only", "openbot.queue", "--against", "v1"];
    let (code, said) = snapshot(folder.path(), &compare);
    assert_eq!(code, 0, "{said}");
    for expected in [
        r#"-<   "status": "broken" ##\u{5b}error]\u{1b}[2J"#,
        r#"+<   "status": "failed""#,
        "Not in v1: openbot.queue",
        "1 the same, 1 different",
    ] {
        assert!(said.contains(expected), "{said}");
    }
    assert_eq!(snapshot(folder.path(), &[&compare[..], &["--exit-code"]].concat()).0, 1);
}

#[test]
fn what_cannot_be_compared_is_refused_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = |options: &[&str], cause: &str| {
        let (code, said) = snapshot(folder.path(), options);
        assert!(code == 2 && said.contains(cause), "{code}: {said}");
    };
    refusal(&["--only", "nonsense"], "no scenario matches `nonsense`");
    refusal(&["--against", "missing"], "cannot read missing");
    refusal(&["--against", "."], "holds no .snap files");
    fs::write(folder.path().join("later.snap"), "---\nformat: 2\n---\ntext\n").unwrap();
    refusal(&["--against", "."], "later.snap: it is in a format that this version does not know");
}

#[test]
fn spec_writes_what_a_checkout_has() {
    let files = |root: &Path| -> BTreeMap<PathBuf, String> {
        let entries = walkdir::WalkDir::new(root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        entries
            .map(|it| (it.path().strip_prefix(root).unwrap().into(), fs::read_to_string(it.path()).unwrap()))
            .collect()
    };
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(conformance(folder.path(), &["spec", "--out", "new/folder"]).0, 0);
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../spec/generated");
    assert!(files(&folder.path().join("new/folder")) == files(&checkout), "run `cargo xtask codegen`");
}

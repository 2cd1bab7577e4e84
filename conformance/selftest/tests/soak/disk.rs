//! A disk that is full or read-only, and a database that is damaged.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::process::Command;
use std::{env, thread};

use agentwire_clients::Error;
use agentwire_spec::control::{Action, AgentHistory};
use fastrand::Rng;
use reqwest::StatusCode;

use crate::audit::audit;
use crate::host::{Door, Host, serve};
use crate::ledger::Entry;
use crate::{bounded, is_full_size, size};

/// A small disk of the test's own. Mounting one takes a namespace, so the test runs itself again in one and gets
/// `None` outside it.
fn own_disk() -> Option<OsString> {
    const VARIABLE: &str = "AGENTWIRE_SOAK_DISK";
    if let Some(disk) = env::var_os(VARIABLE) {
        mount(&["-t", "tmpfs", "-o", "size=16m", "tmpfs"], disk.as_ref());
        return Some(disk);
    }
    let unshare = || {
        let mut unshare = Command::new("unshare");
        unshare.args(["--map-root-user", "--mount"]);
        unshare
    };
    if !unshare().arg("true").status().is_ok_and(|status| status.success()) {
        assert!(!is_full_size(), "this trial needs user namespaces");
        eprintln!("not tried: this system allows no user namespace");
        return None;
    }
    let (disk, test) = (tempfile::tempdir().unwrap(), thread::current());
    let mut again = unshare();
    again.arg(env::current_exe().unwrap()).args(["--exact", test.name().unwrap()]).env(VARIABLE, disk.path());
    let output = again.output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(said.contains(" 1 passed"), "{said}");
    None
}

fn mount(options: &[&str], disk: &Path) {
    assert!(Command::new("mount").args(options).arg(disk).status().unwrap().success());
}

fn fill(file: &Path) {
    let error = io::copy(&mut io::repeat(1).take(32 << 20), &mut File::create(file).unwrap()).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::StorageFull);
}

async fn some_work(door: &Door, rng: &mut Rng) -> Vec<Entry> {
    let mut entries = Vec::from_iter([Entry::message, Entry::run, Entry::task].repeat(4).iter().map(|kind| kind(rng)));
    for entry in &mut entries {
        bounded(entry.send(door)).await.unwrap();
        bounded(entry.follow(door)).await.unwrap();
    }
    entries
}

fn is_unavailable(error: &Error, cause: &str) -> bool {
    error.status() == Some(StatusCode::SERVICE_UNAVAILABLE) && error.to_string().contains(cause)
}

async fn refusal(folder: &Path) -> String {
    let said = Host::try_start(&mut serve(folder, &[])).await.err().expect("the host is refused");
    assert!(said.contains(folder.to_str().unwrap()), "{said}");
    said
}

#[tokio::test]
async fn a_full_disk_refuses_new_work_and_loses_nothing() {
    let Some(disk) = own_disk() else { return };
    let (folder, ballast, mut rng) = (Path::new(&disk).join("data"), Path::new(&disk).join("ballast"), crate::rng());
    fill(&ballast);
    let said = refusal(&folder).await;
    assert!(said.contains("full"), "{said}");
    fs::remove_file(&ballast).unwrap();

    let mut entries = Vec::new();
    for round in 0..size(2, 20) {
        let host = Host::start(&folder).await;
        entries.extend(some_work(&host.door, &mut rng).await);
        fill(&ballast);
        // What is left in the database's own files is used up first, so that some turns are caught under way.
        while bounded(entries.push_mut(Entry::message(&mut rng)).send(&host.door)).await.is_ok() {}
        for kind in [Entry::message, Entry::run, Entry::task] {
            // It fits into no gap.
            let mut entry = kind(&mut rng);
            entry.input += &format!("\n{}", "語".repeat(3800));
            let error = bounded(entry.send(&host.door)).await.unwrap_err();
            assert!(is_unavailable(&error, "full"), "{error}");
        }
        bounded(entries[0].follow(&host.door)).await.expect("what is stored can still be read");
        host.door.perform::<AgentHistory>(Action::AgentHistory { agent: entries[0].agent.into() }).await;

        let host = if round % 2 == 1 {
            host.kill().await;
            let said = refusal(&folder).await;
            assert!(said.contains("full") || said.contains("No space"), "{said}");
            fs::remove_file(&ballast).unwrap();
            Host::start(&folder).await
        } else {
            fs::remove_file(&ballast).unwrap();
            host
        };
        audit(&host.door, &mut entries).await;
        host.stop().await;
    }
}

#[tokio::test]
async fn a_read_only_folder_is_refused() {
    let Some(disk) = own_disk() else { return };
    let (disk, folder) = (Path::new(&disk), Path::new(&disk).join("data"));
    let host = Host::start(&folder).await;
    let mut entries = some_work(&host.door, &mut crate::rng()).await;
    host.kill().await;

    mount(&["-o", "remount,bind,ro"], disk);
    for folder in [&folder, &disk.join("new")] {
        let said = refusal(folder).await;
        assert!(said.contains("Read-only"), "{said}");
    }
    mount(&["-o", "remount,bind,rw"], disk);
    audit(&Host::start(&folder).await.door, &mut entries).await;
}

#[tokio::test]
async fn a_lost_page_gives_an_error_and_never_a_wrong_answer() {
    const PAGE: usize = 4096;
    let (sound, mut rng) = (tempfile::tempdir().unwrap(), crate::rng());
    let host = Host::start(sound.path()).await;
    let mut entries = some_work(&host.door, &mut rng).await;
    host.stop().await;
    let database = fs::read(sound.path().join("agentwire.db")).unwrap();

    let pages = rng.choose_multiple(0..database.len() / PAGE, size(6, 1000));
    let mut refused = 0;
    for &page in &pages {
        let (folder, mut damaged) = (tempfile::tempdir().unwrap(), database.clone());
        damaged[page * PAGE..][..PAGE].fill(0);
        fs::write(folder.path().join("agentwire.db"), &damaged).unwrap();
        match Host::try_start(&mut serve(folder.path(), &[])).await {
            Err(said) => {
                assert!(said.contains("agentwire.db"), "{said}");
                assert!(fs::read(folder.path().join("agentwire.db")).unwrap() == damaged, "page {page}: overwritten");
                refused += 1;
            }
            Ok(host) => {
                for entry in &mut entries {
                    let read = bounded(entry.follow(&host.door)).await;
                    assert!(read.as_ref().err().is_none_or(|error| is_unavailable(error, "malformed")), "{read:?}");
                }
                host.kill().await;
            }
        }
    }
    println!("{} pages lost in turn, {refused} refused at the start", pages.len());
}

//! Runs the suite on faults that were written without seeing it, and checks that it gives the recorded verdicts.

pub mod hosts;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use self::hosts::{Fault, Host};
use crate::cargo::{self, Profile};
use crate::process::{Run, command};

/// A file in each host's folder. It has a line for each fault: the worst outcome, and the requirements with that
/// outcome.
const VERDICTS: &str = "verdicts.txt";

#[derive(clap::Args)]
pub struct Options {
    /// The hosts to try; all by default.
    #[arg(value_name = "HOST")]
    hosts: Vec<String>,
    /// Record the verdicts, instead of comparing them with the recorded ones.
    #[arg(long)]
    record: bool,
    /// Instead of the suite, run the probes, which show that each fault is a real bug.
    #[arg(long, conflicts_with = "record")]
    probes: bool,
}

/// The suite's verdict on a fault: `fail`, `warn` or `none`, followed by the requirements.
type Verdict = Vec<String>;

pub fn run(options: &Options) -> Result<ExitCode> {
    let [suite] = cargo::build(Profile::Dev, ["agentwire-conformance"])?;
    let mut hosts = hosts::all()?;
    hosts.retain(|host| options.hosts.is_empty() || options.hosts.contains(&host.name));
    ensure!(!hosts.is_empty(), "{} has no such host", hosts::FOLDER);
    for host in hosts {
        if options.probes {
            let copy = host.copy(None)?;
            host.probes(copy.path())?.run()?;
            println!("{}: each probe shows its fault", host.name);
        } else {
            measure(&suite, &host, options.record)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn measure(suite: &Path, host: &Host, record: bool) -> Result<()> {
    passes(suite, host)?;
    let mut verdicts = BTreeMap::new();
    for (set, faults) in host.fault_sets()? {
        for fault in &faults {
            verdicts.insert(fault.name.clone(), judge(suite, host, fault, &[])?);
        }
        let count = |outcome| faults.iter().filter(|fault| verdicts[&fault.name][0] == outcome).count();
        println!(
            "{} {set}: of {} faults, {} fail and {} only warn",
            host.name,
            faults.len(),
            count("fail"),
            count("warn")
        );
    }
    if record {
        let lines = verdicts.iter().map(|(name, verdict)| format!("{name} {}\n", verdict.join(" ")));
        return Ok(fs::write(host.folder.join(VERDICTS), lines.collect::<String>())?);
    }
    recorded(host)?.iter().try_for_each(|(name, before)| is_as_before(name, before, verdicts.get(name)))
}

/// A quick version. Each host must pass, and one in every `sample` faults is run against the checks that caught it
/// before.
pub fn try_a_sample(sample: usize) -> Result<()> {
    let [suite] = cargo::build(Profile::Dev, ["agentwire-conformance"])?;
    for host in hosts::all()? {
        passes(&suite, &host)?;
        let verdicts = recorded(&host)?;
        for (index, fault) in host.fault_sets()?.into_iter().flat_map(|(_, faults)| faults).enumerate() {
            let before = verdicts.get(&fault.name).with_context(|| format!("{VERDICTS} lacks {}", fault.name))?;
            if index % sample == 0 && before.len() > 1 {
                is_as_before(&fault.name, before, Some(&judge(&suite, &host, &fault, &before[1..])?))?;
            }
        }
    }
    Ok(())
}

fn recorded(host: &Host) -> Result<BTreeMap<String, Verdict>> {
    let text = fs::read_to_string(host.folder.join(VERDICTS))?;
    let lines = text.lines().filter_map(|line| line.split_once(' '));
    Ok(lines.map(|(name, verdict)| (name.into(), verdict.split(' ').map(Into::into).collect())).collect())
}

fn is_as_before(name: &str, before: &Verdict, now: Option<&Verdict>) -> Result<()> {
    ensure!(now.is_some_and(|now| now[0] == before[0]), "the verdict on {name} was {before:?}, and is now {now:?}");
    Ok(())
}

fn passes(suite: &Path, host: &Host) -> Result<()> {
    let (copy, flags) = (host.copy(None)?, ["run", "--scripted", "--strict", "--no-skips", "--spawn"]);
    command(suite).current_dir(&copy).args(flags).arg(host.spawn()).run().map(drop)
}

fn judge(suite: &Path, host: &Host, fault: &Fault, only: &[String]) -> Result<Verdict> {
    let (copy, flags) = (host.copy(Some(fault))?, ["run", "--scripted", "--json", "-", "--spawn"]);
    let only = only.iter().flat_map(|id| ["--only", id]);
    let output = command(suite).current_dir(&copy).args(flags).arg(host.spawn()).args(only).output()?;
    let report: Value = serde_json::from_slice(&output.stdout)
        .with_context(|| format!("no report on {}: {}", fault.name, String::from_utf8_lossy(&output.stderr)))?;
    let with = |outcome: &str| {
        let results = report["results"].as_array().into_iter().flatten().filter(|result| result["outcome"] == outcome);
        let ids = results.filter_map(|result| result["requirement"].as_str());
        Some(Verdict::from_iter([outcome].into_iter().chain(ids).map(String::from))).filter(|words| words.len() > 1)
    };
    Ok(with("fail").or_else(|| with("warn")).unwrap_or(vec!["none".into()]))
}

//! What the commands print. Times are in the job's zone.

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::job::Job;
use super::run::Run;
use super::schedule::zone_named;
use crate::terminal::{print, visible, warn};

const NEXT_RUNS: usize = 3;

pub fn job(job: &Job, has_daemon: bool, json: bool) -> Result<()> {
    if json {
        return Ok(print(&job_json(job)?.to_string())?);
    }
    let (definition, clock) = (&job.definition, Clock::of(job));
    let next: Vec<_> = next_runs(job).into_iter().map(|time| clock.text(time)).collect();
    let fields = [
        ("schedule", Some(format!("{} in {}", definition.cron, definition.tz))),
        ("engine", Some(definition.engine.to_string())),
        ("config_id", Some(definition.config_id.clone())),
        ("metadata", definition.metadata.as_ref().map(|metadata| json!(metadata).to_string())),
        ("timeout", definition.timeout().map(|timeout| humantime::format_duration(timeout).to_string())),
        ("prompt", Some(definition.prompt.clone())),
        ("next runs", Some(if job.paused { "none: it is paused".into() } else { next.join("\n") })),
    ];
    print(&block(&definition.name, &fields))?;
    if !has_daemon && !job.paused {
        warn("No daemon is running. Jobs run only while `agent_cron daemon` does.");
    }
    Ok(())
}

pub fn jobs(jobs: &[Job], json: bool) -> Result<()> {
    if json {
        return Ok(print(&jobs.iter().map(job_json).collect::<Result<Value>>()?.to_string())?);
    }
    for job in jobs {
        let next = next_runs(job).first().map_or("paused".to_owned(), |&time| Clock::of(job).text(time));
        print(
            &[&job.definition.name, &job.definition.cron, &job.definition.tz, &next]
                .map(|text| visible(text))
                .join("\t"),
        )?;
    }
    Ok(())
}

pub fn removal(job: &Job, json: bool) -> Result<()> {
    let name = &job.definition.name;
    Ok(print(&if json {
        json!({ "removed": name }).to_string()
    } else {
        format!("Removed {} and its log.", visible(name))
    })?)
}

/// What `job run` prints: the answer alone.
pub fn result(job: &Job, run: &Run, json: bool) -> Result<()> {
    match json {
        true => Ok(print(&run_json(&Clock::of(job), run).to_string())?),
        false => Ok(print(run.content.as_deref().unwrap_or_default())?),
    }
}

/// Prints each run as it is read, since a log can be of any size.
pub fn logs(job: &Job, runs: impl Iterator<Item = Result<Run>>, json: bool) -> Result<()> {
    let clock = Clock::of(job);
    let mut runs = runs.peekable();
    if json {
        print("[")?;
    } else if runs.peek().is_none() {
        warn(&format!("{} has no runs yet.", job.definition.name));
    }
    while let Some(run) = runs.next().transpose()? {
        let comma = if runs.peek().is_some() { "," } else { "" };
        print(&if json { format!("{}{comma}", run_json(&clock, &run)) } else { run_text(&clock, run) })?;
    }
    Ok(print(if json { "]" } else { "" })?)
}

/// The daemon's line about a run. It leaves out prompt and answer, since it may go to a system log.
pub fn summary(job: &Job, run: &Run) -> String {
    let cause = run.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
    format!("{}  {} {}{cause}", Clock::of(job).text(run.time), job.definition.name, run.outcome)
}

fn next_runs(job: &Job) -> Vec<Timestamp> {
    let Some(schedule) = job.definition.schedule().ok().filter(|_| !job.paused) else { return Vec::new() };
    // With no daemon, `next_run` falls behind the clock.
    let first = schedule.next_after(Timestamp::now()).map(|time| time.max(job.next_run));
    schedule.times_from(first).take(NEXT_RUNS).collect()
}

fn job_json(job: &Job) -> Result<Value> {
    let clock = Clock::of(job);
    let mut json = serde_json::to_value(&job.definition)?;
    json["paused"] = job.paused.into();
    json["next_runs"] = next_runs(job).into_iter().map(|time| clock.json(time)).collect();
    Ok(json)
}

fn run_json(clock: &Clock, run: &Run) -> Value {
    let mut json = json!(run);
    json["time"] = clock.json(run.time).into();
    json["ended"] = run.ended.map(|time| clock.json(time)).into();
    json
}

fn run_text(clock: &Clock, run: Run) -> String {
    let title = format!("{}  {}{}", clock.text(run.time), run.outcome, if run.manual { " (job run)" } else { "" });
    let fields = [
        ("error", run.error),
        ("request_id", run.request_id),
        ("assistant_message_id", run.assistant_message_id),
        ("content", run.content),
    ];
    block(&title, &fields)
}

/// A title, and under it the fields that have a value. A value's later lines are indented, so none looks like a title.
fn block(title: &str, fields: &[(&str, Option<String>)]) -> String {
    let width = fields.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
    let mut text = visible(title) + "\n";
    for (name, value) in fields {
        for (number, line) in value.iter().flat_map(|value| value.lines()).enumerate() {
            text += &format!("  {:width$}  {line}\n", if number == 0 { name } else { "" });
        }
    }
    text
}

struct Clock(TimeZone);

impl Clock {
    fn of(job: &Job) -> Self {
        Self(zone_named(&job.definition.tz).unwrap_or(TimeZone::UTC))
    }

    fn text(&self, time: Timestamp) -> String {
        time.to_zoned_datetime(self.0.clone()).strftime("%a %F %T %:z").to_string()
    }

    fn json(&self, time: Timestamp) -> String {
        format!("{:.0}", time.display_with_offset(self.0.to_offset(time)))
    }
}

//! When a job runs. Nothing here reads the clock but the check of a new expression.

use anyhow::{Context, Result, anyhow, ensure};
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use jiff::fmt::temporal::{DateTimeParser, DateTimePrinter};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

const FIELDS: [&str; 6] = ["second", "minute", "hour", "day", "month", "weekday"];
/// How late a run may start. After that it is missed, so waking a machine starts nothing that is out of date.
const GRACE: SignedDuration = SignedDuration::from_mins(1);
/// How many missed times are listed one by one: a job for each second misses millions in a holiday.
const LISTED_MISSES: usize = 100;

/// An expression in a time zone.
pub struct Schedule {
    cron: Cron,
    zone: TimeZone,
}

/// What has come due.
#[derive(Debug, PartialEq)]
pub struct Due {
    /// The first times that were missed.
    pub missed: Vec<Timestamp>,
    /// The time from which the rest were missed, if there are more.
    pub more_missed: Option<Timestamp>,
    /// The one time to run for.
    pub run: Option<Timestamp>,
}

impl Schedule {
    pub fn new(expression: &str, zone: &str) -> Result<Self> {
        Ok(Self { cron: parse(expression)?, zone: zone_named(zone)? })
    }

    /// The first time after `time`.
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let whole_second = Timestamp::from_second(time.as_second()).ok()?.to_zoned_datetime(self.zone.clone());
        Some(self.cron.find_next_occurrence(&whole_second, false).ok()?.timestamp())
    }

    /// `first`, and the times after it.
    pub fn times_from(&self, first: Option<Timestamp>) -> impl Iterator<Item = Timestamp> {
        std::iter::successors(first, |&time| self.next_after(time))
    }

    /// Sorts the times from `first` to `now`. Only the latest can run.
    pub fn due(&self, first: Timestamp, now: Timestamp) -> Due {
        let first_in_grace = if first > now - GRACE { Some(first) } else { self.next_after(now - GRACE) };
        let run = self.times_from(first_in_grace).take_while(|&time| time <= now).last();
        let mut missed = self.times_from(Some(first)).take_while(|&time| time <= now && Some(time) != run);
        Due { missed: missed.by_ref().take(LISTED_MISSES).collect(), more_missed: missed.next(), run }
    }
}

fn parse(expression: &str) -> Result<Cron> {
    // As in Vixie cron, a job at named times of day runs once when a clock change repeats or skips its time.
    let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard).sloppy_ranges(true).build();
    let fields: Vec<&str> = expression.split_whitespace().collect();
    if matches!(fields[..], [nickname] if nickname.starts_with('@')) {
        return parser.parse(expression).ok().context("expected @hourly, @daily, @weekly, @monthly or @yearly");
    }
    ensure!(
        matches!(fields.len(), 5 | 6),
        "expected six fields ({}) or the last five, but there are {}",
        FIELDS.join(", "),
        fields.len()
    );
    parser.parse(expression).map_err(|error| {
        // The parser does not say which field is wrong, so each is tried alone.
        let fails_alone = |&(place, _): &(usize, _)| {
            let alone: Vec<_> =
                (0..fields.len()).map(|other| if other == place { fields[other] } else { "*" }).collect();
            parser.parse(&alone.join(" ")).is_err()
        };
        match FIELDS[FIELDS.len() - fields.len()..].iter().enumerate().find(fails_alone) {
            Some((place, name)) => anyhow!("the {name} field, `{}`, is wrong. {error}", fields[place]),
            None => anyhow!(error),
        }
    })
}

pub fn checked_expression(expression: &str) -> Result<String> {
    let schedule = Schedule { cron: parse(expression)?, zone: TimeZone::UTC };
    schedule.next_after(Timestamp::now()).context("no date fits it, so the job would never run")?;
    Ok(expression.to_owned())
}

/// Takes names alone: by the POSIX rules `UTC+8` lies west of Greenwich, which no one means.
pub fn checked_zone(name: &str) -> Result<String> {
    let zone = TimeZone::get(name).ok().context("there is no such time zone; use a name such as Asia/Shanghai")?;
    Ok(zone.iana_name().unwrap_or(name).to_owned())
}

/// This machine's zone, in a form that [`zone_named`] reads back anywhere.
pub fn local_zone() -> Result<String> {
    let zone = match TimeZone::try_system() {
        // A machine with no zone set keeps UTC.
        Err(_) if cfg!(unix) && std::env::var_os("TZ").is_none() => Ok(TimeZone::UTC),
        zone => zone,
    };
    let name = zone.and_then(|zone| DateTimePrinter::new().time_zone_to_string(&zone)).ok();
    name.context("cannot tell the name of this machine's time zone; give one, as in --tz Asia/Shanghai")
}

pub fn zone_named(name: &str) -> Result<TimeZone> {
    DateTimeParser::new().parse_time_zone(name).with_context(|| format!("the time zone {name} is unknown here"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(time: &str) -> Timestamp {
        time.parse().unwrap()
    }

    fn times(expression: &str, zone: &str, after: &str, count: usize) -> Vec<Timestamp> {
        let schedule = Schedule::new(expression, zone).unwrap();
        schedule.times_from(schedule.next_after(at(after))).take(count).collect()
    }

    #[test]
    fn one_to_five_is_monday_to_friday() {
        let expected = [at("2027-01-01T09:00+08"), at("2027-01-04T09:00+08")];
        assert_eq!(times("0 0 9 * * 1-5", "Asia/Shanghai", "2027-01-01T00:00Z", 2), expected);
        assert_eq!(times("0 9 * * 1-5", "Asia/Shanghai", "2027-01-01T00:00:00.5Z", 2), expected);
    }

    #[test]
    fn a_repeated_time_runs_once() {
        let expected = [at("2026-11-01T01:30-04"), at("2026-11-02T01:30-05")];
        assert_eq!(times("0 30 1 * * *", "America/New_York", "2026-11-01T00:00-04", 2), expected);
        assert_eq!(times("0 30 1 * * *", "America/New_York", "2026-11-01T01:10-05", 1), expected[1..]);
        assert_eq!(times("0 30 1,13 * * *", "America/New_York", "2026-11-01T01:30-04", 1), [at("2026-11-01T13:30-05")]);
    }

    #[test]
    fn a_skipped_time_runs_once() {
        let expected = [at("2027-03-14T03:00-04"), at("2027-03-15T02:30-04")];
        assert_eq!(times("0 30 2 * * *", "America/New_York", "2027-03-14T00:00-05", 2), expected);
        let schedule = Schedule::new("0 30 2 * * *", "America/New_York").unwrap();
        assert_eq!(schedule.due(at("2027-03-13T02:30-05"), at("2027-03-14T03:00:20-04")).run, Some(expected[0]));
    }

    #[test]
    fn an_interval_keeps_its_pace_through_a_repeated_hour() {
        let expected = [at("2026-11-01T01:00-04"), at("2026-11-01T01:00-05"), at("2026-11-01T02:00-05")];
        assert_eq!(times("0 0 * * * *", "America/New_York", "2026-11-01T00:00-04", 3), expected);
    }

    #[test]
    fn after_a_sleep_only_a_fresh_time_runs() {
        let daily = Schedule::new("0 0 9 * * *", "UTC").unwrap();
        let days = ["01", "02", "03"].map(|day| at(&format!("2027-01-{day}T09:00Z")));
        let due = |now| daily.due(days[0], at(now));
        assert_eq!(due("2027-01-03T15:00Z"), Due { missed: days.to_vec(), more_missed: None, run: None });
        assert_eq!(
            due("2027-01-03T09:00:30Z"),
            Due { missed: days[..2].to_vec(), more_missed: None, run: Some(days[2]) }
        );
    }

    #[test]
    fn years_of_missed_seconds_are_not_walked_through() {
        let due =
            Schedule::new("* * * * * *", "UTC").unwrap().due(at("2020-01-01T00:00Z"), at("2027-01-01T00:00:00.5Z"));
        assert_eq!((due.missed.len(), due.run), (LISTED_MISSES, Some(at("2027-01-01T00:00Z"))));
        assert_eq!(due.more_missed, Some(at("2020-01-01T00:01:40Z")));
    }

    #[test]
    fn a_bad_expression_is_refused_with_the_cause() {
        let cases = [
            ("0 0 25 * * *", "the hour field, `25`"),
            ("61 * * * *", "the minute field, `61`"),
            ("0 0 9 * * FUNDAY", "the weekday field"),
            ("@often", "@daily"),
            ("0 9 *", "there are 3"),
            ("0 0 9 * * * 2030", "there are 7"),
            ("0 0 0 30 2 *", "never run"),
        ];
        for (expression, cause) in cases {
            let error = checked_expression(expression).unwrap_err().to_string();
            assert!(error.contains(cause), "{expression}: {error}");
        }
    }
}

//! When a job runs. Only the check of a new expression reads the clock.

use anyhow::{Context, Result};
use croner::Cron;
use jiff::fmt::temporal::{DateTimeParser, DateTimePrinter};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::expression::{check_steps, parse};

/// How late a run may start. After that it is missed, so waking a machine starts nothing that is out of date.
const GRACE: SignedDuration = SignedDuration::from_mins(1);
/// How many missed times are listed one by one: a job that runs each second can miss millions.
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
    /// The one due time that gets a run.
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

    /// Finds which of the times from `first` to `now` are missed. Only the latest can run.
    pub fn due(&self, first: Timestamp, now: Timestamp) -> Due {
        let first_in_grace = if first > now - GRACE { Some(first) } else { self.next_after(now - GRACE) };
        let run = self.times_from(first_in_grace).take_while(|&time| time <= now).last();
        let mut missed = self.times_from(Some(first)).take_while(|&time| time <= now && Some(time) != run);
        Due { missed: missed.by_ref().take(LISTED_MISSES).collect(), more_missed: missed.next(), run }
    }
}

pub fn checked_expression(expression: &str) -> Result<String> {
    let schedule = Schedule { cron: parse(expression)?, zone: TimeZone::UTC };
    check_steps(expression)?;
    schedule.next_after(Timestamp::now()).context("no date fits it, so the job would never run")?;
    Ok(expression.to_owned())
}

/// A zone's name or an offset, in a form that [`zone_named`] reads back.
pub fn checked_zone(text: &str) -> Result<String> {
    let named = TimeZone::get(&text.trim().replace(' ', "_")).ok();
    let zone = named.and_then(|zone| zone.iana_name().map(str::to_owned)).or_else(|| offset(text));
    zone.context("there is no such time zone; use a name such as Asia/Shanghai, or an offset such as UTC+8 or +05:30")
}

/// Reads `UTC+8` as people mean it, east of Greenwich. The library follows POSIX, where it lies west.
fn offset(text: &str) -> Option<String> {
    let text = text.to_uppercase().replace(' ', "").replace('\u{2212}', "-");
    let (sign, time) = text.strip_prefix("UTC").or(text.strip_prefix("GMT")).unwrap_or(&text).split_at_checked(1)?;
    let (hours, minutes) = match time.split_once(':') {
        None if time.len() > 2 => time.split_at_checked(time.len() - 2)?,
        parts => parts.unwrap_or((time, "00")),
    };
    let offset = format!("{sign}{hours:0>2}:{minutes}");
    let is_in_range = hours.parse().is_ok_and(|hours: u8| hours <= 14);
    (matches!(sign, "+" | "-") && is_in_range && zone_named(&offset).is_ok()).then_some(offset)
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
    fn a_range_may_wrap_and_a_step_may_span_its_field() {
        for (typed, meant) in [
            ("58-1 * * * * *", "58,59,0,1 * * * * *"),
            ("50-10/7 * * * *", "50,57,4 * * * *"),
            ("0 22-2 * * *", "0 22,23,0,1,2 * * *"),
            ("0 12,21-3/2,5-6 * * *", "0 12,21,23,1,3,5,6 * * *"),
            ("0 0 30-2,L * *", "0 0 30,31,1,2,L * *"),
            ("0 0 1 nov-Feb *", "0 0 1 11,12,1,2 *"),
            ("0 0 1 JUL-1/3 *", "0 0 1 7,10,1 *"),
            ("0 0 * * FRI-MON", "0 0 * * 5,6,0,1"),
            ("0 0 * * 5-2/2", "0 0 * * 5,0,2"),
            ("0 0 * * 7-1,6-0", "0 0 * * 6,0,1"),
            ("0 0 * * MON-SUN", "0 0 * * *"),
            ("0 0 * * SAT-MON#2", "0 0 * * 6#2,0#2,1#2"),
            ("0 0 1-7 * +SAT-MON", "0 0 1-7 * +6,0,1"),
            ("*/60 */24 * * *", "0 0 * * *"),
        ] {
            let times = |expression| times(expression, "UTC", "2027-01-01T00:00Z", 30);
            assert_eq!(times(&checked_expression(typed).unwrap()), times(meant), "{typed}");
        }
    }

    #[test]
    fn a_zone_is_read_as_people_mean_it() {
        for (stored, forms) in [
            ("+08:00", &["UTC+8", "gmt+8", "UTC +08", "+8", "+0800", "+08:00"][..]),
            ("-05:30", &["UTC-05:30", "GMT-5:30", "-530", "UTC\u{2212}05:30"]),
            ("America/New_York", &["america/new_york", "America/New York"]),
            ("UTC", &["utc"]),
        ] {
            forms.iter().for_each(|form| assert_eq!(checked_zone(form).unwrap(), stored, "{form}"));
        }
        for wrong in ["", "8", "UTC+", "UTC+15", "UTC+8:60", "UTC+5.5", "UTC++8", "+八", "Mars/Olympus"] {
            assert!(checked_zone(wrong).is_err(), "{wrong}");
        }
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
            ("0 25-2 * * *", "the hour field, `25-2`"),
            ("0 22-2/0 * * *", "the hour field, `22-2/0`"),
            ("0 22-2 * * FRI-JAN", "the weekday field, `FRI-JAN`"),
            ("*/61 * * * * *", "after 60 seconds"),
            ("*/90 * * * *", "the minute field, `*/90`, is wrong. The count begins again after 60 minutes"),
            ("5,0-59/90,7 * * * *", "after 60 minutes"),
            ("0 22-2/36 * * *", "after 24 hours"),
            ("0 0 1/45 * *", "after 31 days"),
            ("0 0 1 */18 *", "after 12 months"),
            ("0 0 * * MON/14", "after 7 weekdays"),
        ];
        for (expression, cause) in cases {
            let error = checked_expression(expression).unwrap_err().to_string();
            assert!(error.contains(cause), "{expression}: {error}");
        }
    }
}

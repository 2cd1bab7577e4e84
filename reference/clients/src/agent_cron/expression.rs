//! Cron expressions. The library reads them; this adds ranges that wrap, and says which field is wrong.

use anyhow::{Context, Result, anyhow, ensure};
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};

struct Field {
    name: &'static str,
    first: usize,
    last: usize,
    /// After how many values it begins again. Weekdays have one number more, since 0 and 7 are both Sunday.
    cycle: usize,
    /// The names of its values, from `first` on.
    words: &'static str,
}

const FIELDS: [Field; 6] = [
    Field { name: "second", first: 0, last: 59, cycle: 60, words: "" },
    Field { name: "minute", first: 0, last: 59, cycle: 60, words: "" },
    Field { name: "hour", first: 0, last: 23, cycle: 24, words: "" },
    Field { name: "day", first: 1, last: 31, cycle: 31, words: "" },
    Field { name: "month", first: 1, last: 12, cycle: 12, words: "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC" },
    Field { name: "weekday", first: 0, last: 7, cycle: 7, words: "SUN MON TUE WED THU FRI SAT" },
];

pub fn parse(expression: &str) -> Result<Cron> {
    // As in Vixie cron, a job at named times of day runs once when a clock change repeats or skips its time.
    let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard).sloppy_ranges(true).build();
    let count = expression.split_whitespace().count();
    if count == 1 && expression.trim_start().starts_with('@') {
        return parser.parse(expression).ok().context("expected @hourly, @daily, @weekly, @monthly or @yearly");
    }
    let names = FIELDS.map(|field| field.name).join(", ");
    ensure!(matches!(count, 5 | 6), "expected six fields ({names}) or the last five, but there are {count}");
    let plain: Vec<String> = fields(expression).map(|(field, text)| field.without_wraps(text)).collect();
    parser.parse(&plain.join(" ")).map_err(|error| {
        // The parser does not say which field is wrong, so each is tried alone.
        let fails_alone = |&(index, _): &(usize, _)| {
            let alone: Vec<_> = (0..count).map(|other| if other == index { &plain[other] } else { "*" }).collect();
            parser.parse(&alone.join(" ")).is_err()
        };
        match fields(expression).enumerate().find(fails_alone) {
            Some((_, (field, text))) => anyhow!("the {} field, `{text}`, is wrong. {error}", field.name),
            None => anyhow!(error),
        }
    })
}

/// Refuses a step such as `*/90` for minutes, which cron takes for "each hour". A stored job may have one.
pub fn check_steps(expression: &str) -> Result<()> {
    for (Field { name, cycle, .. }, text) in fields(expression) {
        let mut steps = text.split('/').skip(1).map(|rest| split_at_first(rest, |c| !c.is_ascii_digit()).0);
        ensure!(
            !steps.any(|step| step.parse().is_ok_and(|step: usize| step > *cycle)),
            "the {name} field, `{text}`, is wrong. The count begins again after {cycle} {name}s, so no step can be larger"
        );
    }
    Ok(())
}

/// Each field with its text. Five fields leave out the second.
fn fields(expression: &str) -> impl Iterator<Item = (&'static Field, &str)> {
    let left_out = FIELDS.len().saturating_sub(expression.split_whitespace().count());
    FIELDS[left_out..].iter().zip(expression.split_whitespace())
}

fn split_at_first(text: &str, is_wanted: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(is_wanted).unwrap_or(text.len()))
}

impl Field {
    /// `text` with each range that passes the field's end written as a list: `22-2/2` becomes `22,0,2`.
    fn without_wraps(&self, text: &str) -> String {
        let text = text.to_uppercase();
        // A `+` before the weekdays belongs to the whole field.
        let (mark, list) = split_at_first(&text, |c| c != '+');
        let items: Vec<_> = list.split(',').map(|item| self.as_list(item).unwrap_or_else(|| item.into())).collect();
        format!("{mark}{}", items.join(","))
    }

    /// The values of a range that wraps. Anything else, right or wrong, is left to the library.
    fn as_list(&self, item: &str) -> Option<String> {
        // `#2` or `L` after weekdays picks one week of the month.
        let (range, week) = split_at_first(item, |c| self.name == "weekday" && matches!(c, '#' | 'L'));
        let (range, step) = range.split_once('/').unwrap_or((range, "1"));
        let (start, end) = range.split_once('-')?;
        let (start, end, step) = (self.value(start)?, self.value(end)?, step.parse().ok().filter(|&step| step > 0)?);
        let values = (start..=end + self.cycle).step_by(step).map(|n| (n - self.first) % self.cycle + self.first);
        (start > end).then(|| values.map(|value| format!("{value}{week}")).collect::<Vec<_>>().join(","))
    }

    fn value(&self, text: &str) -> Option<usize> {
        let named = self.words.split_whitespace().position(|word| word == text).map(|index| self.first + index);
        named.or(text.parse().ok()).filter(|value| (self.first..=self.last).contains(value))
    }
}

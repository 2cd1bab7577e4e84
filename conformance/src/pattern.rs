//! Picks ids by the patterns of `--only` and `list`.

use crate::runner::selects_id;

/// Those of `ids` that any of `patterns` asks for, or all if there is none. The error is a pattern that finds nothing.
pub fn pick<'a, 'p>(ids: &[&'a str], patterns: &'p [String]) -> Result<Vec<&'a str>, &'p str> {
    let selects = |patterns: &[String], id| selects_id(patterns, id, |pattern| ids.contains(&pattern));
    match patterns.chunks(1).find(|pattern| !ids.iter().any(|id| selects(pattern, id))) {
        Some(in_vain) => Err(&in_vain[0]),
        None => Ok(ids.iter().copied().filter(|id| selects(patterns, id)).collect()),
    }
}

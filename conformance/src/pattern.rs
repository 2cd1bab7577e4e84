//! Picks ids by the patterns of `--only` and `list`.

use wildmatch::WildMatch;

/// The `ids` that match any of `patterns`, or all of them if there is no pattern. The error is a pattern that matches
/// nothing.
pub fn pick<'a, 'p>(ids: &[&'a str], patterns: &'p [String]) -> Result<Vec<&'a str>, &'p str> {
    let asks_for = |pattern: &str, id: &str| match pattern.to_lowercase().as_str() {
        pattern if ids.contains(&pattern) => pattern == id,
        pattern if pattern.contains(['*', '?']) => WildMatch::new(pattern).matches(id),
        pattern => id.contains(pattern),
    };
    if let Some(unmatched) = patterns.iter().find(|pattern| !ids.iter().any(|id| asks_for(pattern, id))) {
        return Err(unmatched);
    }
    let is_wanted = |id: &&str| patterns.is_empty() || patterns.iter().any(|pattern| asks_for(pattern, id));
    Ok(ids.iter().copied().filter(is_wanted).collect())
}

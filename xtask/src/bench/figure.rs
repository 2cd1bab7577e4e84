//! A measurement and its target, as a line of a Markdown table.

use std::fmt;

#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
}

pub struct Figure {
    what: String,
    ours: f64,
    unit: &'static str,
    /// The peer's name and value, which ours is divided by. The value is `None` if it was not measured.
    peer: Option<(&'static str, Option<f64>)>,
    /// The target applies to the ratio if there is a peer, and otherwise to our value.
    target: Option<Target>,
}

impl Figure {
    pub const HEADER: &str =
        "| measure | ours | compared with | ratio | target | met |\n| --- | --- | --- | --- | --- | --- |";

    pub fn new(what: impl Into<String>, ours: f64, unit: &'static str) -> Self {
        Self { what: what.into(), ours, unit, peer: None, target: None }
    }

    pub fn beside(self, peer: &'static str, theirs: impl Into<Option<f64>>) -> Self {
        Self { peer: Some((peer, theirs.into())), ..self }
    }

    pub fn at_most(self, bound: f64) -> Self {
        Self { target: Some(Target::AtMost(bound)), ..self }
    }

    pub fn at_least(self, bound: f64) -> Self {
        Self { target: Some(Target::AtLeast(bound)), ..self }
    }

    /// Whether the target is met. `None` if there is no target, or the peer was not measured.
    pub fn holds(&self) -> Option<bool> {
        let judged = self.judged()?;
        self.target.map(|target| match target {
            Target::AtMost(bound) => judged <= bound,
            Target::AtLeast(bound) => judged >= bound,
        })
    }

    fn judged(&self) -> Option<f64> {
        self.peer.map_or(Some(self.ours), |(_, theirs)| Some(self.ours / theirs?))
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let amount = |value: f64| format!("{}{}", rounded(value), self.unit);
        let judged = |value: f64| if self.peer.is_some() { format!("{} ×", rounded(value)) } else { amount(value) };
        let beside =
            self.peer.map(|(peer, theirs)| format!("{peer}: {}", theirs.map_or("not measured".into(), amount)));
        let ratio = self.peer.and(self.judged()).map(judged);
        let target = self.target.map(|target| match target {
            Target::AtMost(bound) => format!("≤ {}", judged(bound)),
            Target::AtLeast(bound) => format!("≥ {}", judged(bound)),
        });
        let holds = self.holds().map(|holds| if holds { "yes" } else { "NO" }.to_owned());
        let [beside, ratio, target, holds] = [beside, ratio, target, holds].map(Option::unwrap_or_default);
        let (what, ours) = (&self.what, amount(self.ours));
        write!(f, "| {what:48} | {ours:>11} | {beside:26} | {ratio:>8} | {target:9} | {holds:3} |")
    }
}

/// Rounds to three significant digits.
fn rounded(value: f64) -> f64 {
    format!("{value:.2e}").parse().expect("it was written as a number")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cells(figure: &Figure) -> Vec<String> {
        figure.to_string().trim_matches('|').split('|').map(|cell| cell.trim().to_owned()).collect()
    }

    #[test]
    fn a_target_beside_a_peer_is_for_the_ratio() {
        let reads = |theirs| Figure::new("Reads", 81_234.0, "/s").beside("peer", theirs).at_least(2.5);
        assert_eq!(cells(&reads(Some(30_000.0))), ["Reads", "81200/s", "peer: 30000/s", "2.71 ×", "≥ 2.5 ×", "yes"]);
        assert_eq!(reads(Some(40_000.0)).holds(), Some(false));
        assert_eq!(cells(&reads(None)), ["Reads", "81200/s", "peer: not measured", "", "≥ 2.5 ×", ""]);
    }

    #[test]
    fn rounding_does_not_meet_a_target() {
        let start = Figure::new("Start", 20.004, " ms").at_most(20.0);
        assert_eq!(cells(&start), ["Start", "20 ms", "", "", "≤ 20 ms", "NO"]);
    }
}

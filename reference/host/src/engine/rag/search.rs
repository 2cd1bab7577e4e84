//! Finds the best passages by BM25.
//!
//! Scoring is the slow part. A common term occurs in thousands of passages but adds little to any score. So the rarest
//! terms select the candidate passages, and the other terms only help to rank them.

use rusqlite::{Result, params};

use super::index::Index;
use super::terms::Question;

const HITS: i64 = 4;

/// About this many passages are scored. A term that occurs in more passages is common.
const CANDIDATES: i64 = 1000;

/// A term that occurs in this many passages is ignored, unless the question has no rarer term.
const IGNORE_THRESHOLD: i64 = 4000;

/// A passage is dropped if its score is below this fraction of the best score.
const MIN_SCORE_RATIO: f64 = 0.4;

pub struct Hit {
    pub file: String,
    pub text: String,
}

impl Index {
    /// Returns the matching passages, best first.
    pub fn search(&self, question: &str) -> Result<Vec<Hit>> {
        let Question { keywords, characters } = Question::new(question);
        let mut known = Vec::new();
        for term in keywords {
            known.extend(Some((self.count(&term)?, term)).filter(|&(count, _)| count > 0));
        }
        known.sort();
        if known.first().is_some_and(|&(count, _)| count < IGNORE_THRESHOLD) {
            known.retain(|&(count, _)| count < IGNORE_THRESHOLD);
        }
        let mut total = 0;
        let is_rare = |(count, _): &&(i64, String)| {
            total += count;
            total <= CANDIDATES
        };
        let rare = known.iter().take_while(is_rare).count();
        let terms: Vec<_> = known.into_iter().map(|(_, term)| term).collect();
        let (any, all) = (|terms| query(terms, " OR "), |terms| query(terms, " AND "));
        if terms.is_empty() {
            return if characters.is_empty() { Ok(Vec::new()) } else { self.best(&all(&characters), None) };
        }
        if rare == terms.len() {
            return self.best(&any(&terms), None);
        }
        // A passage that has all of the common terms is also a candidate.
        let picks = [any(&terms[..rare]), all(&terms[rare..])].into_iter().filter(|pick| !pick.is_empty());
        let hits = self.best(&any(&terms), Some(&picks.collect::<Vec<_>>().join(" OR ")))?;
        if hits.is_empty() { self.best(&any(&terms), None) } else { Ok(hits) }
    }

    /// Counts the passages that contain a term, up to `IGNORE_THRESHOLD`.
    fn count(&self, term: &str) -> Result<i64> {
        let sql = "SELECT count(*) FROM (SELECT 1 FROM terms WHERE terms MATCH ? LIMIT ?)";
        self.sql.prepare_cached(sql)?.query_row(params![query(&[term.into()], ""), IGNORE_THRESHOLD], |row| row.get(0))
    }

    fn best(&self, ranked_by: &str, among: Option<&str>) -> Result<Vec<Hit>> {
        let sql = "SELECT score, file, text FROM passages JOIN (
                       SELECT rowid AS id, -bm25(terms, 2, 1) AS score FROM terms
                       WHERE terms MATCH ?1 AND (?2 IS NULL OR +rowid IN (SELECT rowid FROM terms WHERE terms MATCH ?2))
                       ORDER BY score DESC LIMIT ?3
                   ) USING (id) ORDER BY score DESC, file";
        let mut statement = self.sql.prepare_cached(sql)?;
        let scored = statement.query_map(params![ranked_by, among, HITS], |row| row.try_into())?;
        let scored: Vec<(f64, String, String)> = scored.collect::<Result<_>>()?;
        let least = scored.first().map_or(0.0, |(best, ..)| best * MIN_SCORE_RATIO);
        Ok(scored.into_iter().filter(|(score, ..)| *score >= least).map(|(_, file, text)| Hit { file, text }).collect())
    }
}

/// Quotes keep a word such as `NOT` from being read as an operator.
fn query(terms: &[String], operator: &str) -> String {
    terms.iter().map(|term| format!("\"{term}\"")).collect::<Vec<_>>().join(operator)
}

//! Finds the best passages by BM25.
//!
//! Scoring is what takes time, and a common term is in thousands of passages while it adds little to any score. So the
//! rarest terms pick the passages, and the others only help to rank those.

use rusqlite::{Result, params};

use super::index::Index;
use super::terms::Question;

const HITS: i64 = 4;

/// About so many passages are scored, and a term that is in more is common.
const CANDIDATES: i64 = 1000;

/// A term that is in this many passages is left out altogether, unless the question has no better one.
const EVERYWHERE: i64 = 4000;

/// A passage that scores less than this share of the best is left out.
const WORTH_SHOWING: f64 = 0.4;

pub struct Hit {
    pub file: String,
    pub text: String,
}

impl Index {
    /// Best first.
    pub fn search(&self, question: &str) -> Result<Vec<Hit>> {
        let Question { telling, characters } = Question::new(question);
        let mut known = Vec::new();
        for term in telling {
            known.extend(Some((self.count(&term)?, term)).filter(|&(count, _)| count > 0));
        }
        known.sort();
        if known.first().is_some_and(|&(count, _)| count < EVERYWHERE) {
            known.retain(|&(count, _)| count < EVERYWHERE);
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
        // Common terms can be telling together.
        let picks = [any(&terms[..rare]), all(&terms[rare..])].into_iter().filter(|pick| !pick.is_empty());
        let hits = self.best(&any(&terms), Some(&picks.collect::<Vec<_>>().join(" OR ")))?;
        if hits.is_empty() { self.best(&any(&terms), None) } else { Ok(hits) }
    }

    /// The passages that have a term, counted no further than matters.
    fn count(&self, term: &str) -> Result<i64> {
        let sql = "SELECT count(*) FROM (SELECT 1 FROM terms WHERE terms MATCH ? LIMIT ?)";
        self.sql.prepare_cached(sql)?.query_row(params![query(&[term.into()], ""), EVERYWHERE], |row| row.get(0))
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
        let least = scored.first().map_or(0.0, |(best, ..)| best * WORTH_SHOWING);
        Ok(scored.into_iter().filter(|(score, ..)| *score >= least).map(|(_, file, text)| Hit { file, text }).collect())
    }
}

/// Quotes keep a word such as `NOT` from being read as an operator.
fn query(terms: &[String], operator: &str) -> String {
    terms.iter().map(|term| format!("\"{term}\"")).collect::<Vec<_>>().join(operator)
}

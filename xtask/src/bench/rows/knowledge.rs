//! Times `rag` tasks on a knowledge base of generated documents, half of them in Chinese.

use std::fs;

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::json;

use crate::bench::host::{Host, Launch, read_body};
use crate::bench::{Bench, Figure, median, scratch, timed};

const DOCUMENTS: usize = 10_000;
const DOCUMENT_WORDS: usize = 300;
const VOCABULARY: f64 = 30_000.0;
const QUESTIONS: usize = 500;

pub fn measure(_: &Bench) -> Result<Vec<Figure>> {
    let (tenth, all) = (Times::of(DOCUMENTS / 10)?, Times::of(DOCUMENTS)?);
    let slowest = all.answers.iter().copied().fold(0.0, f64::max);
    Ok(vec![
        Figure::new("An answer from 10,000 documents", median(all.answers), " ms").at_most(10.0),
        Figure::new("The slowest of 500 such answers", slowest, " ms"),
        Figure::new("Indexing 10,000 documents", all.start, " ms").beside("1,000", tenth.start).at_most(20.0),
        Figure::new("A restart on them", all.restart, " ms").beside("indexing", all.start).at_most(0.1),
    ])
}

/// Times in milliseconds. A start is timed until the first answer, which waits for the index.
struct Times {
    start: f64,
    restart: f64,
    answers: Vec<f64>,
}

impl Times {
    fn of(documents: usize) -> Result<Self> {
        let (folder, data, mut rng) = (scratch()?, scratch()?, Rng::with_seed(1));
        let mut questions = Vec::new();
        for number in 0..documents {
            let words: Vec<_> = (0..DOCUMENT_WORDS).map(|_| word(&mut rng, number % 2 == 1)).collect();
            fs::write(folder.path().join(format!("{number}.md")), words.concat())?;
            questions.push((words[20..26].concat(), format!("] {number}.md")));
        }
        let launch = Launch::reference(&["--knowledge", &format!("documents={}", folder.path().display())])?;
        let start = || {
            let host = launch.start_in(data.path())?;
            ask(&host, &questions[0].0).map(|_| host)
        };
        let mut times = Self { start: timed(start)?, restart: timed(start)?, answers: Vec::new() };

        let (host, mut found) = (start()?, 0);
        for (question, source) in &questions[..QUESTIONS] {
            times
                .answers
                .push(timed(|| ask(&host, question).map(|answer| found += usize::from(answer.contains(source))))?);
        }
        // Allow some misses, because all six words of a question may be common ones.
        ensure!(found >= QUESTIONS * 9 / 10, "only {found} of {QUESTIONS} answers name their question's document");
        Ok(times)
    }
}

fn ask(host: &Host, question: &str) -> Result<String> {
    Ok(String::from_utf8(read_body(host.task(&json!({ "engine": "rag", "prompt": question }))?)?)?)
}

/// A random word. Word frequencies follow Zipf's law, as in real text.
fn word(rng: &mut Rng, is_chinese: bool) -> String {
    let rank = VOCABULARY.powf(rng.f64()) as u32;
    let han = |number: u32| char::from_u32(0x5000 + number % 3001).expect("these are all characters");
    if is_chinese { format!("{}{}", han(rank), han(rank * 7 + rank / 3001)) } else { format!("w{rank}x ") }
}

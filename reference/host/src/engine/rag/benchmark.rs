//! `cargo test --workspace --lib ten_thousand -- --ignored --nocapture`

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use super::Library;
use super::index::Index;

const DOCUMENTS: usize = 10_000;
const QUESTIONS: usize = 500;
const VOCABULARY: f64 = 30_000.0;

/// Seeded words whose frequencies follow Zipf's law, as those of real text do.
struct Words(u64);

impl Words {
    fn next(&mut self, is_chinese: bool) -> String {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let rank = VOCABULARY.powf((self.0 >> 40) as f64 / f64::from(1 << 24)) as u32;
        let han = |n: u32| char::from_u32(0x5000 + n % 3001).unwrap();
        if is_chinese { format!("{}{}", han(rank), han(rank * 7 + rank / 3001)) } else { format!("w{rank}x ") }
    }
}

async fn indexed(folder: &Path, database: &Path) -> (usize, Duration) {
    let started = Instant::now();
    let library = Library::of_folder("benchmark", folder, database).unwrap();
    let read = library.status().unwrap().wait_for(|status| status.is_ready).await.unwrap().read;
    (read, started.elapsed())
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn ten_thousand_documents() {
    let (folder, data, mut words) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap(), Words(1));
    let mut questions = Vec::new();
    for n in 0..DOCUMENTS {
        let text: Vec<_> = (0..300).map(|_| words.next(n % 2 == 1)).collect();
        fs::write(folder.path().join(format!("{n}.md")), text.concat()).unwrap();
        if n < QUESTIONS {
            questions.push((format!("{n}.md"), text[20..26].concat()));
        }
    }

    let database = data.path().join("index.db");
    let (read, took) = indexed(folder.path(), &database).await;
    println!("first start: {read} files read in {took:.1?}");
    let (read, took) = indexed(folder.path(), &database).await;
    println!("restart: {read} files read, ready in {took:.1?}");
    assert_eq!(read, 0);

    let index = Index::open(&database).unwrap();
    let (mut elapsed, mut worked, mut found) = (Vec::new(), Vec::new(), 0);
    for (file, question) in questions {
        let (before, started) = (cpu_time(), Instant::now());
        let hits = index.search(&question).unwrap();
        elapsed.push(started.elapsed());
        worked.push(cpu_time() - before);
        found += usize::from(hits.iter().any(|hit| hit.file == file));
    }
    for (what, mut times) in [("elapsed", elapsed), ("on the CPU", worked)] {
        times.sort();
        let [median, p95, worst] = [50, 95, 100].map(|percent| times[(QUESTIONS - 1) * percent / 100]);
        println!("a search, {what}: median {median:.1?}, 95th percentile {p95:.1?}, worst {worst:.1?}");
    }
    println!("the document that a question was taken from is among its hits {found} times in {QUESTIONS}");
}

/// This thread's, which other work on the machine does not inflate. It is 0 except on Linux.
fn cpu_time() -> Duration {
    // The kernel brings the count up to date when it schedules.
    std::thread::yield_now();
    let counts = fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    Duration::from_nanos(counts.split(' ').next().and_then(|nanos| nanos.parse().ok()).unwrap_or(0))
}

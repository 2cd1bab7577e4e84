//! Keeps tokens and keys out of reports.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};

/// Any piece of a token with this length is masked. A host may quote a token that is truncated or escaped, or echo the
/// almost correct tokens that the suite sends.
const TELLING_BYTES: usize = 12;
const MASK: &str = "<token>";
/// A shorter value under a secret's name is more likely a setting or a word, and to mask it would garble reports.
const SHORTEST_NAMED: usize = 8;

/// Every token that the run has seen, as its telling pieces in lower case.
#[derive(Default)]
pub struct Secrets(RefCell<BTreeMap<usize, HashSet<Vec<u8>>>>);

impl Secrets {
    /// The secrets that a child process gets: those in its command line, and among the variables that it inherits.
    pub fn of_command(command: &str) -> Self {
        let secrets = Self::default();
        secrets.add_from(command);
        for (name, value) in std::env::vars_os() {
            secrets.add_from(&format!("{}={}", name.display(), value.display()));
        }
        secrets
    }

    pub fn add(&self, secret: &str) {
        let length = secret.len().min(TELLING_BYTES);
        if length > 0 {
            let pieces = secret.as_bytes().windows(length).map(<[u8]>::to_ascii_lowercase);
            self.0.borrow_mut().entry(length).or_default().extend(pieces);
        }
    }

    /// Adds whatever looks like a secret in a command line, or in what a program has printed.
    pub fn add_from(&self, text: &str) {
        let found = agentwire_support::secrets::find(text);
        found.filter(|secret| secret.len() >= SHORTEST_NAMED).for_each(|secret| self.add(secret));
    }

    pub fn mask(&self, text: &str) -> String {
        let lower = text.as_bytes().to_ascii_lowercase();
        let mut is_secret = vec![false; text.len()];
        for (&length, pieces) in self.0.borrow().iter() {
            for (at, _) in lower.windows(length).enumerate().filter(|(_, piece)| pieces.contains(*piece)) {
                is_secret[at..at + length].fill(true);
            }
        }
        let mut masked = String::new();
        for (at, character) in text.char_indices() {
            if !is_secret[at] {
                masked.push(character);
            } else if at == 0 || !is_secret[at - 1] {
                masked.push_str(MASK);
            }
        }
        masked
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_masked_whole_cut_or_in_another_case() {
        let secrets = Secrets::default();
        ["Zq7Xk2Lp-0123456789_abcdef", "s3cret", ""].into_iter().for_each(|secret| secrets.add(secret));
        for (text, masked) in [
            ("Bearer Zq7Xk2Lp-0123456789_abcdef.", "Bearer <token>."),
            ("错误 zQ7xK2lP-0123456789_ABCDEF", "错误 <token>"),
            ("Zq7Xk2Lp-012345… and …456789_abcde0", "<token>… and …<token>0"),
            ("s3cret, but not Zq7Xk", "<token>, but not Zq7Xk"),
        ] {
            assert_eq!(secrets.mask(text), masked);
        }
    }

    #[test]
    fn a_secret_is_known_by_its_shape_or_by_its_name() {
        for (text, masked) in [
            ("host '--api-key=hunter2hunter2' --port 8000", "host '--api-key=<token>' --port 8000"),
            ("host --password correct-horse --data here", "host --password <token> --data here"),
            ("env MY_TOKEN=0123456789 host", "env MY_TOKEN=<token> host"),
            ("env KEY=opensesame host --s3-key hunter2hunter2", "env KEY=<token> host --s3-key <token>"),
            ("OPENAIKEY=abcdefg1, bad API key: 'a1b2c3d4'", "OPENAIKEY=<token>, bad API key: '<token>'"),
            ("401 for sk-ant-0123456789abcdefgh.", "401 for <token>."),
            ("{'api_key': 'opensesame', 'retries': 3}", "{'api_key': '<token>', 'retries': 3}"),
            ("host --max-tokens 4096 --key-file /etc/host.pem", "host --max-tokens 4096 --key-file /etc/host.pem"),
        ] {
            let secrets = Secrets::default();
            secrets.add_from(text);
            assert_eq!(secrets.mask(text), masked);
        }
    }
}

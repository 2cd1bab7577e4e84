//! Keeps tokens out of reports.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};

/// This much of a token is masked as if it were all of it. A host may quote a token cut short or escaped, or quote
/// back the near misses that the suite sends it.
const TELLING_BYTES: usize = 12;
const MASK: &str = "<token>";

/// Every token that the run has seen, as its telling pieces in lower case.
#[derive(Default)]
pub struct Secrets(RefCell<BTreeMap<usize, HashSet<Vec<u8>>>>);

impl Secrets {
    pub fn add(&self, secret: &str) {
        let length = secret.len().min(TELLING_BYTES);
        if length > 0 {
            let pieces = secret.as_bytes().windows(length).map(<[u8]>::to_ascii_lowercase);
            self.0.borrow_mut().entry(length).or_default().extend(pieces);
        }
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
}

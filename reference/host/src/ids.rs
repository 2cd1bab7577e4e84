//! Ids and tokens.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

/// A new id. Ids increase with time, so database indexes on them are only appended to.
pub fn fresh() -> String {
    uuid::Uuid::now_v7().to_string()
}

/// A new bearer token.
pub fn token() -> String {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

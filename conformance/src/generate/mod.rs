//! Property tests over HTTP. A generated case that fails is shrunk, and saved so that it can be replayed.

mod explore;
pub mod schema;
mod shrink;
pub mod text;

pub use explore::{Exploration, explore, explore_by_place, explore_sequences};

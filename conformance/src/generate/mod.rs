//! Properties over the wire: generated cases, shrunk when they fail, and saved so that they can be played again.

mod explore;
pub mod schema;
mod shrink;
pub mod text;

pub use explore::{Exploration, explore, explore_by_place, explore_sequences};

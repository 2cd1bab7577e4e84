//! Checks and repairs JSON text before it is parsed.

mod surrogates;
mod values;

pub use surrogates::{Mender, has_lone_surrogate};
pub use values::has_more_values;

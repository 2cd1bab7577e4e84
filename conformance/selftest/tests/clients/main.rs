//! Client conformance on good and flawed clients, and our clients on the reference.

mod conformance;
mod on_the_reference;

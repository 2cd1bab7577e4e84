//! The logic of the specification, through its public interface.

mod decode;
mod player;
mod reader;
mod tables;

//! The suite as its users meet it: on hosts that are legal but unusual, on hosts that are out of control, with each
//! step of permission, through the puppet, and from the command line.

#[cfg(unix)]
mod command_line;
mod connections;
mod legal;
mod permission;
mod puppet;
mod support;
mod unruly;

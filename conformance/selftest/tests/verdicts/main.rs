//! The suite as its users meet it: on hosts that are legal but unusual, half built or out of control, with each
//! step of permission, through the puppet, and from the command line.

#[cfg(unix)]
mod command_line;
mod connections;
mod deaths;
mod findings;
mod half_built;
mod legal;
mod permission;
mod puppet;
mod starts;
mod support;
mod unruly;

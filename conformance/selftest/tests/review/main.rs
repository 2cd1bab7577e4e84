//! What a review of a protocol rests on: the reference's snapshots, and the commands that others review with.

mod commands;
mod layers;
mod snapshots;

//! Runs the `rogueopt` command as a user would.

mod assembly;
mod bad_input;
mod compare;
mod compile;
mod depth;
mod discover;
mod explain;
mod fuzz;
mod gates;
mod hoist;
mod library;
mod manual;
mod output;
#[cfg(unix)]
mod page;
mod reach;
mod rules;
mod support;
mod text;
mod twins;
mod usage;
mod verify;

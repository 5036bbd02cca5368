//! Runs the `rogueopt` command as a user would.

mod assembly;
mod bad_input;
mod compare;
mod compile;
mod depth;
mod discover;
mod explain;
mod fuzz;
mod hoist;
mod library;
mod manual;
mod output;
mod reach;
mod rules;
mod support;
mod text;
mod twins;
mod usage;
mod verify;

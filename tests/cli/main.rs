//! Runs the `rogueopt` command as a user would.

mod assembly;
mod rules;
mod support;
mod usage;
mod verify;

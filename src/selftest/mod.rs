//! Lets a device show which forms work on it.
//!
//! Each form has small shaders in which the compiler uses it, and no other form but those that it cannot occur
//! without. A shader runs once with PCO's code and once with ours, and the results must be the same. Each run is a
//! `rogueopt run` of its own, so it goes the way that an application's shaders go, and a hang ends only that run.
//!
//! Agreement alone would prove little, so two more things must hold. PCO's results must be those that we work out
//! here, which rules out a device that does nothing. And the driver must have taken a binary of ours whose bytes
//! have the form, which rules out a fallback. The [`Profile`] keeps what passed, for `run`.

mod child;
mod data;
mod job;
mod probes;
mod profile;
mod report;
mod shaders;
mod subject;
mod suite;
#[cfg(test)]
mod tests;
mod trials;

pub use self::child::Launcher;
pub use self::profile::{Permit, Profile};
pub use self::report::Report;
pub use self::subject::Subject;
pub use self::trials::Selftest;

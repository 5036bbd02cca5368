//! An e-graph superoptimizing backend for PowerVR Rogue GPUs.
//!
//! [`read()`] takes a Mesa log or an IR file and gives its shaders. [`compile()`] turns one into machine code, and
//! simulates that against the shader. [`verify`] does the same for a binary from elsewhere, and [`assemble`] and
//! [`disassemble`] go between machine code and text. [`explain()`] and [`explain_mesa`] say what either compiler's
//! code costs, in all and by source line.
//!
//! ```
//! let options = rogueopt::Options::default();
//! let log = std::fs::read("bench/shaders/lighting.frag.log")?;
//! for shader in rogueopt::read(log, &options)? {
//!     let shader = shader?;
//!     let compiled = rogueopt::compile(&shader, &options)?;
//!     println!("{}: {} groups, {} temps", shader.name(), compiled.statistics().groups, compiled.temps());
//!     println!("{}", compiled.listing());
//!     assert!(compiled.binary().len() < shader.mesa_binary().unwrap().len());
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! No output has run on a GPU, and cycles are estimates.

#![warn(missing_docs)]

// Each module imports only from those above it.
mod choice;

mod error;

mod pass;

mod stack;

mod child;

mod numerics;

mod isa;

mod ir;

mod read;

mod sim;

#[cfg(target_os = "linux")]
mod gpu;

mod pressure;

mod mir;

mod egraph;

mod prepare;

mod backend;

mod hoist;

mod compile;

mod discover;

mod explain;

mod attribute;

#[cfg(test)]
mod end_to_end;

mod fuzz;

mod vulkan;

mod api;

mod report;

#[cfg(target_os = "linux")]
mod driver;

#[cfg(target_os = "linux")]
mod selftest;

mod frontend;

mod cli;

#[cfg(test)]
mod testing;

pub use api::{
    Compiled, Options, Preamble, Shader, assemble, compile, disassemble, explain, explain_mesa, read, verify,
};
#[doc(hidden)]
pub use cli::run as run_command_line;
pub use compile::{Level, Objective};
pub use error::{Error, Result, Span};
pub use explain::{Compiler, Explanation, GroupCost, LineCost, LoopCost, Unit};
pub use hoist::Hoist;
pub use ir::{Stage, Upload};
pub use isa::{Census, Core, FormSet};
pub use sim::Verdict;

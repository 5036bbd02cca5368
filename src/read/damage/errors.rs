//! How damage is reported, and the check of Mesa's numbering that all kinds of log share.

use std::fmt::Display;

use crate::error::{Error, Result};
use crate::read::source::Line;

/// What makes Mesa print all that is needed.
pub const SETTING: &str =
    "capture the log with MESA_SHADER_CACHE_DISABLE=true PCO_DEBUG_PRINT=all,nir,passes,binary,stats";

pub fn damaged(line: Line<'_>, cause: impl Display) -> Error {
    line.refuse(format!("the log is damaged here: {cause}")).help(RECAPTURE)
}

pub const RECAPTURE: &str = "capture it again, with Mesa's standard output in a file of its own; \
    to edit a shader, put its IR alone in a file, or use `--emit ir`";

pub fn other_function(line: Line<'_>) -> Error {
    line.refuse("rogueopt compiles a `func ENTRY`, with at most a `func PREAMBLE` before it")
}

/// Things that Mesa numbers from zero.
pub struct Sequence {
    /// What a message puts before a number.
    what: &'static str,
    next: u32,
}

impl Sequence {
    pub fn new(what: &'static str) -> Self {
        Self { what, next: 0 }
    }

    /// Takes the next one, which is on `line`.
    pub fn advance(&mut self, number: u32, line: Line<'_>) -> Result<()> {
        let Self { what, next } = *self;
        if number > next {
            return Err(damaged(line, format!("{what}{next} is lost, and this is {what}{number}")));
        }
        if number < next {
            return Err(damaged(line, format!("{what}{number} comes twice")));
        }
        self.next += 1;
        Ok(())
    }
}

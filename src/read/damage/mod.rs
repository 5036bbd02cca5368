//! Tells a damaged log from a whole one.
//!
//! A log shares its stream with the application, and passes through terminals and loggers that lose, cut and join
//! lines. What is left is often valid IR of another shader. But Mesa prints more than a reader needs: it numbers
//! instructions, blocks, ifs, loops and NIR values from zero, its blocks follow a strict grammar, and the NIR says
//! much of what the IR says. A shader is taken from a log only if all of that holds.

mod ir;
mod nir;
mod variables;

use std::fmt::Display;

use super::source::{Line, Section};
use crate::error::{Error, Result};

/// Checks a dump of PCO IR, without its heading, and the NIR that it was made from.
pub fn check(ir: Section<'_>, nir: Option<Section<'_>>) -> Result<()> {
    let code = ir.without_comments();
    let instructions = ir::instructions(Section { text: &code, ..ir })?;
    nir.map_or(Ok(()), |nir| nir::check(nir, &instructions))
}

pub fn damaged(line: Line<'_>, cause: impl Display) -> Error {
    line.refuse(format!("the log is damaged here: {cause}")).help(RECAPTURE)
}

pub const RECAPTURE: &str = "capture it again, with Mesa's standard output in a file of its own; \
    to edit a shader, put its IR alone in a file, or use `--emit ir`";

pub fn other_function(line: Line<'_>) -> Error {
    line.refuse("the shader has a second function, and rogueopt compiles only shaders of one")
        .help("Mesa makes a `func PREAMBLE` with `preamble` in PCO_DEBUG; capture the log without that")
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

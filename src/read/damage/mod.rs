//! Tells a damaged log from a whole one.
//!
//! A log shares its stream with the application, and passes through terminals and loggers that lose, cut and join
//! lines. What is left is often valid IR of another shader. But Mesa prints more than a reader needs: it numbers
//! instructions, blocks, ifs, loops and NIR values from zero, its blocks follow a strict grammar, and the NIR says
//! much of what the IR says. A shader is taken from a log only if all of that holds.

mod errors;
mod ir;
mod nir;
mod variables;

pub use self::errors::{RECAPTURE, SETTING, Sequence, damaged, other_function};
use super::source::Section;
use crate::error::Result;

/// Checks a dump of PCO IR, without its heading, and the NIR that it was made from.
pub fn check(ir: Section<'_>, nir: Option<Section<'_>>) -> Result<()> {
    let code = ir.without_comments();
    let instructions = ir::instructions(Section { text: &code, ..ir })?;
    nir.map_or(Ok(()), |nir| nir::check(nir, &instructions))
}

//! How large an input may be.

use super::source::Line;
use crate::error::{Error, Result};

/// The most bytes of input.
pub const MAX_BYTES: usize = 256 << 20;
/// The most instructions in one shader. The largest real ones have a few tens of thousands.
pub const MAX_INSTRUCTIONS: usize = 250_000;

/// The most lanes in a workgroup.
pub const MAX_WORKGROUP: u32 = 1024;

pub fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_BYTES {
        return Err(Error::new(format!("the input is larger than {} MiB", MAX_BYTES >> 20)));
    }
    Ok(())
}

/// Refuses the instruction on `line` if it is one too many.
pub fn check_length(instructions: usize, limit: usize, line: Line<'_>) -> Result<()> {
    if instructions > limit {
        return Err(line.refuse(format!("the shader has more than {limit} instructions")));
    }
    Ok(())
}

/// Refuses the if or loop on `line` if `open` others leave no room for it.
pub fn check_depth(open: usize, line: Line<'_>) -> Result<()> {
    crate::ir::check_depth(open + 1).map_err(|message| line.refuse(message))
}

//! The shared registers that hoisting may use.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::ir::{Effect, Shader, Upload, descriptor};
use crate::isa::{Bank, Reg};

/// An array in shared registers is most often the push constants, which have at most this many words.
const ARRAY_WORDS: u16 = 32;
/// Mesa's driver always keeps these after all others.
const SPILL_WORDS: u16 = 3;

/// What is known of the driver's use of shared registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// The first register that it does not use.
    pub free_shared: Option<u16>,
    /// The first that it cannot give.
    pub shared_limit: Option<u16>,
}

/// What is left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Room {
    pub registers: Range<u16>,
}

impl Room {
    /// Where the limits do not give the first free register, it is estimated from those that the shader names.
    pub fn new(shader: &Shader, limits: Limits, spill_info: Option<u16>) -> Result<Self> {
        let named = shader.shared_registers();
        if let Some((free, used)) = limits.free_shared.zip(named.iter().map(|reg| reg.number).max())
            && used >= free
            // The driver's own shaders name registers that it does not count. It gives those shaders none.
            && limits.shared_limit.is_none_or(|limit| limit > free)
        {
            return Err(Error::new(format!(
                "the registers from sh{free} are not free: the shader uses sh{used}"
            )));
        }
        let start = limits.free_shared.unwrap_or_else(|| estimate(&named));
        let mut registers =
            start..limits.shared_limit.unwrap_or(u16::MAX).min(Upload::SHARED_LIMIT).max(start);
        if let Some(info) = spill_info.filter(|&info| info + SPILL_WORDS > start && info < registers.end) {
            let (below, above) = (start..info.max(start), info + SPILL_WORDS..registers.end);
            registers = if below.len() >= above.len() { below } else { above };
        }
        // What such a shader reads from shared registers need not be what a preamble would.
        shader.body.for_each_inst(&mut |inst| {
            if inst.effect().and_then(Effect::written_bank) == Some(Bank::Shared) {
                registers.end = registers.start;
            }
        });
        Ok(Self { registers })
    }

    /// Gives the first of `count` registers, which must be there.
    pub fn take(&mut self, count: usize) -> u16 {
        assert!(count <= self.registers.len());
        self.registers.start += count as u16;
        self.registers.start - count as u16
    }
}

/// The driver also holds descriptors that the shader never names, so the truth may be higher.
fn estimate(named: &[Reg]) -> u16 {
    let end = |reg: &Reg| reg.number + if reg.index.is_some() { ARRAY_WORDS } else { 1 };
    named.iter().map(end).max().unwrap_or(0).next_multiple_of(descriptor::WORDS) + SPILL_WORDS
}

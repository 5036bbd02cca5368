//! Checks a binary against the IR by running both.
//!
//! The interpreter and the simulator each run in a world with the same
//! inputs, and leave a trace of what can be seen from outside a lane. The traces are
//! compared, for as many runs as the search picks.

mod answers;
mod binary;
mod blame;
mod circuit;
mod clamp;
mod compare;
#[cfg(test)]
mod dispatch;
mod environment;
mod fault;
mod inputs;
mod interface;
mod interpret;
mod lanes;
mod machine;
mod options;
mod ordering;
mod paths;
mod precision;
mod prelude;
mod program;
mod registers;
mod requests;
mod schedule;
mod search;
mod steer;
#[cfg(test)]
mod tests;
mod trace;
mod units;
mod usage;
mod verdict;
mod word;
mod workgroup;
mod world;

pub use circuit::{Circuit, Gate, Wire};
#[cfg(test)]
pub use dispatch::Dispatch;
pub use options::{Options, Spill};
pub use prelude::{Hoisting, Launch};
pub use verdict::Verdict;

pub use binary::unknown_op;

// What another environment needs, to run a binary with no IR.
pub use self::binary::Binary;
pub use self::environment::{Burst, Cause, Environment, Fixed, Graphics, Texels};
pub use self::fault::{Fault, Faulty};
pub use self::lanes::{Lanes, TASK_SIZE};
pub use self::word::Word;
pub use self::workgroup::run_workgroup;

use crate::error::{Error, Result};
use crate::ir::{Effect, Kind, Shader};
use crate::isa::{self, Bank, Reg};

/// Simulates a binary against the IR. An error names the mismatch or the broken obligation.
pub fn verify(shader: &Shader, binary: &[u8], options: &Options) -> Result<Verdict> {
    verify_hoisted(shader, binary, &Hoisting::default(), options)
}

/// The same for a binary that relies on uploads or has a preamble. Those come first in each run.
pub fn verify_hoisted(
    shader: &Shader,
    binary: &[u8],
    hoisting: &Hoisting,
    options: &Options,
) -> Result<Verdict> {
    shader.check_registers(options.core)?;
    let (prelude, binary) = prelude::Prelude::new(hoisting, shader, binary, options)?;
    let groups = isa::decode(binary)?;
    let binary = Binary::new(shader, &groups, options).map_err(|fault| fault.report(&groups))?;
    let program = program::Program::new(shader);
    options.spill.map_or(Ok(()), |spill| check_spill_info(shader, spill.info))?;
    search::search(&program, &usage::infer(&program), &prelude, &binary, options)
        .map_err(|fault| fault.report(&groups))
}

/// Refuses three shared registers from `first` that the shader has another use for.
pub fn check_spill_info(shader: &Shader, first: u16) -> Result<()> {
    let mut taken = None;
    shader.body.for_each_inst(&mut |inst| {
        let named = if let Kind::Input(reg) = inst.kind {
            Some(reg)
        } else {
            inst.effect().and_then(Effect::register)
        };
        taken = taken.or(named.filter(|&reg| (0..3).any(|at| reg == Reg::new(Bank::Shared, first).plus(at))));
    });
    taken.map_or(Ok(()), |reg| {
        Err(Error::new(format!("{reg} cannot describe the spill area, since the shader uses it")))
    })
}

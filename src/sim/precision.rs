//! Holds `.lp` to the ops for which the IR asks it.
//!
//! What low precision drops is not public, so both sides compute such an op exactly. The interpreter notes each
//! result that may be coarse. In the binary, an `.lp` op with any other result gives undetermined bits. Those do
//! no harm where the binary only computed ahead, and are a fault where they reach an output.
//!
//! Results are matched by value, so an exact op in the IR with the very result of an `.lp` op is not protected.

use super::environment::Cause;
use super::inputs::Mixer;
use super::word::Word;
use super::world::World;
use super::{Fault, Faulty};
use crate::ir::{Kind, Shader};
use crate::isa::{Field, Group, Instr};
use crate::numerics::{Op, float};

/// A binary may move a negation past the op, and may give any NaN.
fn question(op: Op, result: Word) -> Mixer {
    let magnitude = if float::is_nan(result.low()) { float::NAN } else { result.low() & !float::SIGN };
    Mixer::of((b'l', op, magnitude))
}

impl World<'_> {
    pub fn allow_low_precision(&mut self, op: Op, result: Word) {
        self.inputs.set(question(op, result), 1);
    }

    pub fn judge_low_precision(&mut self, op: Op, result: Word) -> Word {
        match self.inputs.known(question(op, result)) {
            Some(_) => result,
            None => result.opened(self.new_origin(Cause::LowPrecision)),
        }
    }
}

/// Refuses `.lp` on a kind of op that never has it in the IR, even in a group that no run reaches.
pub fn check_kinds(shader: &Shader, groups: &[Group]) -> Faulty<()> {
    let mut asked = Vec::new();
    shader.body.for_each_inst(&mut |inst| match inst.kind {
        Kind::Pure(op) if op.is_low_precision() && !asked.contains(&op) => asked.push(op),
        _ => {}
    });
    let is_unasked = |instr: Instr| {
        instr.has(Field::LowPrecision) && instr.float_op().is_some_and(|op| !asked.contains(&op))
    };
    match groups.iter().position(|group| group.ops().any(|(_, instr)| is_unasked(instr))) {
        Some(at) => {
            Err(Fault::new("it has low precision on an op for which the IR never asks it")
                .in_group(at as u32))
        }
        None => Ok(()),
    }
}

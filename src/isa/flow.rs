//! What the ops of a main group read: source slots, and each other's results.

use super::{Bus, Field, Group, Instr, Opcode, Phase, Reg, TestOp};
use crate::numerics::{Format, Op};

/// The byte mask of a move that replaces the whole word.
const ALL_BYTES: u32 = 0b1111;

impl Opcode {
    /// Whether the op writes w0 and w1 itself, without the output selectors.
    pub(super) fn writes_outputs(self) -> bool {
        self.is_complex() || self == Self::Savmsk
    }
}

impl Instr {
    /// Whether a `pck` has an input, and a backend op takes a value from w0 or w1.
    pub(super) fn reads_bus(self) -> bool {
        match self.op {
            Opcode::Pck => !self.is(Field::Format, Format::Zero) && !self.is(Field::Format, Format::One),
            op => op == Opcode::Depthf || self.takes(Field::From),
        }
    }

    /// The arithmetic of an `fadd`, `fmul` or `fmad`, without its modifiers.
    pub fn float_op(self) -> Option<Op> {
        let [full, low] = match self.op {
            Opcode::Fadd => [Op::FAdd, Op::FAddLp],
            Opcode::Fmul => [Op::FMul, Op::FMulLp],
            Opcode::Fmad => [Op::FMad, Op::FMadLp],
            _ => return None,
        };
        Some(if self.has(Field::LowPrecision) { low } else { full })
    }

    /// Whether a `tst` has a right operand.
    pub(super) fn compares(self) -> bool {
        use TestOp::{Eq, Ge, Gt, Le, Lt, Ne};
        matches!(self.choice(Field::Test), Some(Eq | Ne | Lt | Le | Gt | Ge))
    }
}

impl Group {
    /// What a slot holds once encoded: the first of each half, and any gap, is `sc0`.
    pub(super) fn source(&self, slot: usize) -> Option<Reg> {
        let half = self.sources.get(slot..(slot + 1).next_multiple_of(3))?;
        let encoded = slot.is_multiple_of(3) || half.iter().any(Option::is_some);
        encoded.then(|| half[0].unwrap_or(Reg::ZERO))
    }

    /// The register that `is0` selects.
    pub(super) fn free_source(&self) -> Option<Reg> {
        self.source(usize::from(self.route.free_slot))
    }

    /// Whether the test or move in this phase must have [`Field::EndsPhase2`].
    pub fn ends_phase_two(&self, phase: Phase) -> bool {
        self.op(Phase::Pack).is_none() && (phase == Phase::Test || self.op(Phase::Test).is_none())
    }

    /// Whether w0 or w1 takes its value from the selectors, and a register or the backend op takes it on.
    pub(super) fn uses_output(&self, output: usize) -> bool {
        let taken = |instr: Instr| instr.reads_bus() && instr.get(Field::From) as usize == output;
        let direct = self.ops().any(|(_, instr)| instr.op.writes_outputs());
        !direct && (self.dests[output].is_some() || self.op(Phase::Backend).is_some_and(taken))
    }

    pub(super) fn output_reads(&self, output: usize, bus: Bus) -> bool {
        let selected = self.route.outputs[output] == bus;
        let Some(movc) = self.op(Phase::Move) else { return selected };
        let always = movc.has(Field::Unconditional);
        if output == 1 {
            return selected || !always && movc.is(Field::MoveW1, bus);
        }
        let bytes = movc.get(Field::ByteMask);
        selected && !(always && bytes == ALL_BYTES) || bytes != 0 && movc.is(Field::MoveW0, bus)
    }

    /// Whether the pack, the test or an output in use reads this result.
    pub(super) fn reads_bus(&self, bus: Bus) -> bool {
        let route = self.route;
        let packs = |pck: Instr| {
            pck.reads_bus() && route.pack == bus || pck.has(Field::Programmable) && bus == Bus::Fte
        };
        let tests = |tst: Instr| route.test_left == bus || tst.compares() && route.test_right == bus;
        self.op(Phase::Pack).is_some_and(packs)
            || self.op(Phase::Test).is_some_and(tests)
            || (0..2).any(|output| self.uses_output(output) && self.output_reads(output, bus))
    }
}

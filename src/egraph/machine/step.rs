//! One op of a tile, and its operands with their modifiers.

use smallvec::SmallVec;

use crate::isa::{Condition, Field, Instr};
use crate::mir::{self, Kind, Operand, Sign};

/// An operand with its modifiers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Source {
    pub operand: Operand,
    /// The same value in a temporary, for a slot that cannot read the operand's bank.
    pub copy: Option<Operand>,
    pub sign: Sign,
    pub floor: bool,
}

pub type Sources = SmallVec<[Source; 4]>;

/// One op, which writes the rule's result or p0.
#[derive(Clone, Debug)]
pub struct Step {
    pub kind: Kind,
    pub sources: Sources,
    pub condition: Condition,
}

/// Why some code gives no op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misfit {
    /// Not with these operands: two want one slot, or a constant is in no register.
    Operands,
    /// The test is a float ordering.
    NoInverse,
    /// Not with any, for this reason.
    Malformed(&'static str),
}

pub(super) type Fit<T> = Result<T, Misfit>;

/// The fields for floor, abs and neg on each operand. No op has a floor on its second.
const MODIFIERS: [(Option<Field>, Field, Field); 3] = [
    (Some(Field::FloorA), Field::AbsA, Field::NegA),
    (None, Field::AbsB, Field::NegB),
    (Some(Field::FloorC), Field::AbsC, Field::NegC),
];

const NO_SUCH_MODIFIER: Misfit = Misfit::Malformed("an operand has a modifier that its op does not take");
pub(super) const WRONG_OPERANDS: Misfit = Misfit::Malformed("an op has the wrong number or kind of operands");

impl Source {
    pub fn new(operand: Operand) -> Self {
        Self { operand, copy: None, sign: Sign::default(), floor: false }
    }

    pub fn negated(self) -> Self {
        Self { sign: Sign { neg: !self.sign.neg, ..self.sign }, ..self }
    }

    pub fn is_unmodified(&self) -> bool {
        self.sign == Sign::default() && !self.floor
    }

    pub(super) fn unmodified(self) -> Fit<Self> {
        if self.is_unmodified() { Ok(self) } else { Err(NO_SUCH_MODIFIER) }
    }

    /// As a bypass can put it on a bus.
    pub(super) fn bypassed(self) -> Fit<Self> {
        if self.floor { Err(NO_SUCH_MODIFIER) } else { Ok(self) }
    }
}

impl Step {
    pub(super) fn new(kind: Kind, sources: &[Source]) -> Self {
        Self { kind, sources: Sources::from_slice(sources), condition: Condition::Enabled }
    }

    /// An op of phase 0 or 1 with its operands' modifiers.
    pub fn alu(instr: Instr, sources: &[Source]) -> Fit<Self> {
        Ok(Self::new(Kind::Alu(with_modifiers(instr, sources)?), sources))
    }

    /// The op, on the temporaries of the sources in the set `copies`.
    pub fn op(&self, copies: u32, results: &[Operand]) -> mir::Op {
        let mut op = mir::Op::new(self.kind.clone(), &[], results).when(self.condition);
        for (at, source) in self.sources.iter().enumerate() {
            op.args.push(source.copy.filter(|_| copies >> at & 1 == 1).unwrap_or(source.operand));
        }
        op
    }
}

pub fn with_modifiers(instr: Instr, sources: &[Source]) -> Fit<Instr> {
    let mut modified = sources.iter().zip(MODIFIERS).filter(|(source, _)| !source.is_unmodified());
    let instr = modified.try_fold(instr, |instr, (source, (floor, abs, neg))| {
        let instr = if source.floor { instr.try_with(floor?, true)? } else { instr };
        instr.try_with(abs, source.sign.abs)?.try_with(neg, source.sign.neg)
    });
    instr.ok_or(NO_SUCH_MODIFIER)
}

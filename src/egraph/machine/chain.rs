//! Lays a path through the bitwise ALU, a unit at a time. rules/emit-bitwise.rules has the picture.

use super::step::{Fit, Misfit, Source, Sources, Step, WRONG_OPERANDS};
use crate::isa::{Alu, CountOp, Field, Group, Instr, Opcode, Phase, Shift1};
use crate::mir::{Binding, Kind, Operand, Template};

/// The units in use so far, and the registers that they read.
#[derive(Clone, Copy, Debug)]
pub struct Chain {
    /// Where its value is now.
    end: End,
    slots: [Option<Source>; 5],
    mask: Mask,
    first_shift: Shift1,
    count: CountOp,
    logic: Option<Instr>,
    shift: Option<Instr>,
}

/// What a unit reads: a register, or the units before it.
#[derive(Clone, Copy)]
pub enum Input {
    Register(Source),
    Chain(Chain),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum End {
    Mask,
    Shifted,
    /// The shifted value under the mask, inside the logic unit.
    Masked,
    Count,
    Logic,
    Shift,
    P0,
}

#[derive(Clone, Copy, Debug)]
enum Mask {
    Register,
    Field,
    Immediate(u32),
}

pub const NOT_CONNECTED: Misfit = Misfit::Malformed("no bus leads from one of these units to the next");

impl Chain {
    fn new(end: End) -> Self {
        let (mask, first_shift, count) = (Mask::Register, Shift1::Bypass, CountOp::Bypass);
        Self { end, slots: [None; 5], mask, first_shift, count, logic: None, shift: None }
    }

    pub(super) fn immediate(bits: u32) -> Self {
        Self { mask: Mask::Immediate(bits), ..Self::new(End::Mask) }
    }

    fn reading(mut self, slot: usize, operand: Input) -> Fit<Self> {
        let Input::Register(source) = operand else { return Err(NOT_CONNECTED) };
        let held = self.slots[slot].get_or_insert(source.unmodified()?);
        if *held == source { Ok(self) } else { Err(Misfit::Operands) }
    }

    /// The operand as a chain with one of these ends. A register goes to the first of them.
    fn ending(operand: Input, ends: &[End]) -> Fit<Self> {
        match operand {
            Input::Chain(chain) if ends.contains(&chain.end) => Ok(chain),
            _ => Self::new(ends[0]).reading(if ends[0] == End::Mask { 1 } else { 2 }, operand),
        }
    }

    pub(super) fn masked(value: Input, mask: Input) -> Fit<Self> {
        let (value, mask) = (Self::ending(value, &[End::Shifted])?, Self::ending(mask, &[End::Mask])?);
        let mut chain = Self { end: End::Masked, mask: mask.mask, ..value };
        for (slot, source) in mask.slots.into_iter().enumerate() {
            chain = source.map_or(Ok(chain), |source| chain.reading(slot, Input::Register(source)))?;
        }
        Ok(chain)
    }

    /// The test is part of the second shift, so a chain that has none gets a shift by zero.
    pub(super) fn tested(value: Input, where_not_zero: bool) -> Fit<Self> {
        let mut chain = Self::ending(value, &[End::Mask, End::Logic, End::Shift])?;
        chain.slots[4].get_or_insert(Source::new(Operand::ZERO));
        let shift = chain.shift.unwrap_or(Instr::new(Opcode::Shift));
        let shift = shift.with(Field::WritesP0, true).with(Field::TestNonZero, where_not_zero);
        Ok(Self { end: End::P0, shift: Some(shift), ..chain })
    }

    pub(super) fn of(instr: Instr, operands: &[Input]) -> Fit<Self> {
        match (instr.op, operands) {
            (Opcode::Logical, &[a, b]) => {
                let chain = Self::ending(a, &[End::Shifted, End::Masked])?.reading(3, b)?;
                let logic = if chain.end == End::Masked { instr.with(Field::MaskA, true) } else { instr };
                Ok(Self { end: End::Logic, logic: Some(logic), ..chain })
            }
            (Opcode::Shift, &[value, count]) => {
                let chain = Self::ending(value, &[End::Mask, End::Logic])?.reading(4, count)?;
                Ok(Self { end: End::Shift, shift: Some(instr), ..chain })
            }
            (Opcode::Bits, _) => Self::first_phase(instr, operands),
            _ => Err(WRONG_OPERANDS),
        }
    }

    /// `bits` holds three units, and a rule names one at a time.
    fn first_phase(instr: Instr, operands: &[Input]) -> Fit<Self> {
        let first_shift = instr.choice(Field::Shift1).unwrap_or(Shift1::Bypass);
        let count = instr.choice(Field::CountOp).unwrap_or(CountOp::Bypass);
        let shifted = Self { first_shift, ..Self::new(End::Shifted) };
        match (instr.has(Field::MakeMask), first_shift, count, operands) {
            (true, Shift1::Bypass, CountOp::Bypass, &[count, offset]) => {
                Self { mask: Mask::Field, ..Self::new(End::Mask) }.reading(0, count)?.reading(1, offset)
            }
            (false, Shift1::Reverse, CountOp::Bypass, &[value]) => shifted.reading(2, value),
            (false, Shift1::Left | Shift1::Interleave, CountOp::Bypass, &[value, second]) => {
                shifted.reading(2, value)?.reading(1, second)
            }
            (false, Shift1::Bypass, _, &[value]) => {
                Ok(Self { end: End::Count, count, ..Self::ending(value, &[End::Shifted])? })
            }
            _ => Err(WRONG_OPERANDS),
        }
    }

    pub(super) fn writes_p0(&self) -> bool {
        self.end == End::P0
    }

    pub(super) fn step(&self) -> Fit<Step> {
        let bits = match self.mask {
            Mask::Register => Instr::new(Opcode::Bits),
            Mask::Field => Instr::new(Opcode::Bits).with(Field::MakeMask, true),
            Mask::Immediate(bits) => Instr::new(Opcode::BitsImmediate).with(Field::Immediate, bits),
        };
        let counts_shifted = self.end == End::Count && self.first_shift != Shift1::Bypass;
        let bits = bits.with(Field::Shift1, self.first_shift).with(Field::CountOp, self.count);
        let mut group = Group::new(Alu::Bitwise);
        group.set(Phase::Mask, bits.with(Field::CountShifted, counts_shifted));
        self.logic.into_iter().for_each(|instr| group.set(Phase::Logic, instr));
        self.shift.into_iter().for_each(|instr| group.set(Phase::Shift, instr));
        let (mut template, mut sources) = (Template::new(group), Sources::new());
        for (slot, source) in self.slots.into_iter().enumerate() {
            let Some(source) = source else { continue };
            template.sources[slot] = Some(Binding::Arg(sources.len() as u8));
            sources.push(source);
        }
        match self.end {
            End::Shifted | End::Masked => {
                return Err(Misfit::Malformed("this unit's result reaches no output"));
            }
            End::P0 => {}
            end => template.dests[usize::from(end == End::Count)] = Some(Binding::Result(0)),
        }
        Ok(Step::new(Kind::whole(template), &sources))
    }
}

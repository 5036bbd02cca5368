//! Builds the ops that take a whole group.

use super::op::{Access, Kind, Op, Operand};
use super::template::{Binding, Template};
use crate::isa::{Bus, Field, Group, Instr, Opcode, Slot};

/// A group of its own, put together operand by operand.
pub struct Whole {
    pub group: Group,
    sources: [Option<Binding>; 6],
    dests: [Option<Binding>; 2],
    args: Vec<Operand>,
    results: Vec<Operand>,
}

impl Whole {
    pub fn of(instr: Instr) -> Self {
        Self {
            group: Group::of(instr),
            sources: [None; 6],
            dests: [None; 2],
            args: Vec::new(),
            results: Vec::new(),
        }
    }

    /// Puts the first of some consecutive registers in a slot.
    pub fn reading(mut self, slot: usize, operands: &[Operand]) -> Self {
        self.sources[slot] = Some(Binding::Arg(self.args.len() as u8));
        self.args.extend(operands);
        self
    }

    pub fn writing(mut self, output: usize, operands: &[Operand]) -> Self {
        self.dests[output] = Some(Binding::Result(self.results.len() as u8));
        self.results.extend(operands);
        self
    }

    /// A request names its results in a source slot.
    pub fn filling(mut self, slot: usize, operands: &[Operand]) -> Self {
        self.sources[slot] = Some(Binding::Result(0));
        self.results.extend(operands);
        self
    }

    /// Sends the free copy of s0 to w0.
    pub fn passing(mut self, operands: &[Operand]) -> Self {
        self.group.route.outputs[0] = Bus::Fte;
        self.reading(0, operands)
    }

    pub fn repeated(mut self, times: usize) -> Self {
        self.group.repeat = times as u8;
        self
    }

    pub fn load(instr: Instr, address: &[Operand], words: &[Operand]) -> Self {
        Self::of(instr).reading(0, address).filling(3, words)
    }

    /// The words follow the address.
    pub fn store(instr: Instr, registers: &[Operand]) -> Self {
        Self::of(instr.with(Field::AddressSlot, Slot::S3))
            .reading(3, &registers[..2])
            .reading(0, &registers[2..])
    }

    pub fn immediate(bits: u32, to: Operand) -> Op {
        Self::of(Instr::new(Opcode::BitsImmediate).with(Field::Immediate, bits))
            .writing(0, &[to])
            .op(Access::None)
    }

    pub fn op(self, access: Access) -> Op {
        let Self { group, sources, dests, args, results } = self;
        Op::new(Kind::whole(Template { group, sources, dests }), &args, &results).with_access(access)
    }
}

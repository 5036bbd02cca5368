//! Recognizes the address that Mesa computes for an access to a buffer: the descriptor's address, plus an offset,
//! plus the descriptor's dynamic offset.

use crate::ir::{Definitions, Effect, Inst, Kind, Memory, Value, descriptor};
use crate::isa::{Bank, Reg};
use crate::numerics::{Op, Relation, TestType};

pub const ADD_OFFSET: Op = Op::Offset { signed: true };

#[derive(Clone, Copy)]
pub struct Access {
    /// The first register of the descriptor.
    pub descriptor: u16,
    pub offset: Value,
}

impl Definitions<'_> {
    pub fn shared_register(&self, value: Value) -> Option<u16> {
        match self.kind(value)? {
            Kind::Input(Reg { bank: Bank::Shared, number, .. }) => Some(number),
            _ => None,
        }
    }

    /// The two offsets may be added in either order.
    pub fn access(&self, address: Value) -> Option<Access> {
        let outer = self.operands(ADD_OFFSET, self.whole(address))?;
        let inner = self.operands(ADD_OFFSET, self.whole(outer[0]))?;
        let halves = self.operands(Op::Pair, inner[0])?;
        let descriptor = self.shared_register(halves[0]).filter(|first| first % descriptor::WORDS == 0)?;
        let is_word = |value, word| self.shared_register(value) == Some(descriptor + word);
        let (offset, _) = [(inner[1], outer[1]), (outer[1], inner[1])]
            .into_iter()
            .find(|&(_, dynamic)| is_word(dynamic, descriptor::DYNAMIC_OFFSET))?;
        is_word(halves[1], descriptor::ADDRESS_HIGH).then_some(Access { descriptor, offset })
    }

    /// The access, if the instruction loads from a buffer that nothing writes while the shader runs.
    pub fn read_only_load(&self, inst: &Inst) -> Option<Access> {
        let effect @ Effect::Load(_, Memory::ReadOnly) = inst.effect()? else { return None };
        self.access(inst.args[0]).filter(|_| !effect.is_coherent())
    }

    /// Whether the offset becomes zero where it reaches the buffer's size, as Mesa has it for robust buffer access.
    pub fn is_bounds_checked(&self, Access { descriptor, offset }: Access) -> bool {
        let Some(&[is_outside, instead, _]) = self.operands(Op::Select, offset) else { return false };
        let test = self.operands(Op::compare(Relation::Ge, TestType::U32), is_outside);
        self.constant(instead) == Some(0)
            && test.is_some_and(|args| self.shared_register(args[1]) == Some(descriptor + descriptor::SIZE))
    }
}

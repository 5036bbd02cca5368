//! The groups in their final order, while branches still lead to labels.

use crate::isa::{Bank, BranchKind, Condition, Field, Group, Instr, Opcode, Reg};
use crate::mir::Op;

pub struct Stream {
    pub entries: Vec<Entry>,
    /// By label, the entry that it stands before.
    pub labels: Vec<usize>,
}

pub struct Entry {
    pub group: Group,
    /// The input lines that it comes from.
    pub lines: Vec<u32>,
    /// All that it reads or writes, with each word of a vector.
    pub temps: TempSet,
    /// The label that a branch leads to.
    pub target: Option<usize>,
}

impl Entry {
    pub fn of(group: Group, ops: &[Op]) -> Self {
        let mut lines: Vec<u32> = ops.iter().map(|op| op.line).filter(|&line| line > 0).collect();
        lines.sort_unstable();
        lines.dedup();
        // A wait lists the registers of its requests, but does not touch them.
        let users = ops.iter().filter(|_| group.find(Opcode::Wdf).is_none());
        let operands = users.flat_map(|op| op.args.iter().chain(&op.results));
        let temps = TempSet::of(operands.filter_map(|operand| operand.fixed()));
        Self { group, lines, temps, target: None }
    }

    /// Takes over the work of the next entry. `group` does that of both.
    pub fn absorb(&mut self, next: Self, group: Group) {
        self.lines.extend(next.lines);
        self.lines.sort_unstable();
        self.lines.dedup();
        self.temps = TempSet([0, 1].map(|half| self.temps.0[half] | next.temps.0[half]));
        self.group = group;
    }

    pub fn branch(kind: BranchKind, condition: Condition, label: usize) -> Self {
        let mut group = Group::of(Instr::new(Opcode::Br).with(Field::Branch, kind));
        group.condition = condition;
        Self { group, lines: Vec::new(), temps: TempSet::default(), target: Some(label) }
    }
}

#[derive(Clone, Copy, Default)]
pub struct TempSet([u128; 2]);

impl TempSet {
    /// Registers of other banks are left out.
    pub fn of(registers: impl Iterator<Item = Reg>) -> Self {
        let mut set = Self::default();
        for reg in registers.filter(|reg| reg.bank == Bank::Temp) {
            set.0[usize::from(reg.number >= 128)] |= 1 << (reg.number % 128);
        }
        set
    }

    pub fn meets(self, other: Self) -> bool {
        self.0[0] & other.0[0] != 0 || self.0[1] & other.0[1] != 0
    }
}

//! An instruction group: all that issues in one clock.

use super::{Alu, Instr, Opcode, Phase, Reg};
use crate::choice::choice;

choice! {
    /// Which lanes run a group.
    #[derive(Default)]
    pub enum Condition {
        #[default]
        Enabled = 0 "if(pe)",
        P0 = 1 "if(p0)",
        All = 2 "ignorepe",
        NotP0 = 3 "if(!p0)",
    }
}

impl Condition {
    /// The other predicate, if this is one.
    pub fn opposite(self) -> Self {
        match self {
            Self::P0 => Self::NotP0,
            Self::NotP0 => Self::P0,
            _ => self,
        }
    }
}

choice! {
    /// The main ALU's internal results: phase 0, phase 1, the pack unit, and the free copy of a source.
    #[derive(Default)]
    pub enum Bus {
        #[default]
        Ft0 = 0 "ft0",
        Ft1 = 1 "ft1",
        Ft2 = 2 "ft2",
        Fte = 3 "fte",
    }
}

/// The selectors `is0` to `is5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Route {
    /// The source slot that fte copies.
    pub free_slot: u8,
    /// ft0 or fte.
    pub test_left: Bus,
    /// ft1 or fte.
    pub test_right: Bus,
    /// ft0, ft1 or fte.
    pub pack: Bus,
    pub outputs: [Bus; 2],
}

impl Default for Route {
    fn default() -> Self {
        Self {
            free_slot: 0,
            test_left: Bus::Ft0,
            test_right: Bus::Ft1,
            pack: Bus::Ft0,
            outputs: [Bus::Ft0; 2],
        }
    }
}

/// Where a group is longer than it need be. The default is the shortest encoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Encoding {
    pub long_header: bool,
    /// The numbers of forms in their tables: for the ops by phase, the two source blocks, and the destinations.
    pub ops: [Option<u8>; 6],
    pub sources: [Option<u8>; 2],
    pub dests: Option<u8>,
    /// Two-byte words of padding, beyond the byte that makes the size even.
    pub padding: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Group {
    pub alu: Alu,
    ops: [Option<Instr>; 6],
    /// s0..s5. An empty slot below a used one of its half is encoded as `sc0`.
    pub sources: [Option<Reg>; 6],
    pub route: Route,
    /// The registers that w0 and w1 go to.
    pub dests: [Option<Reg>; 2],
    pub condition: Condition,
    /// 1..=4.
    pub repeat: u8,
    pub end: bool,
    /// Lanes run the group one after another.
    pub atomic: bool,
    pub overlap_check: bool,
    pub encoding: Encoding,
}

impl Group {
    pub fn new(alu: Alu) -> Self {
        Self {
            alu,
            ops: [None; 6],
            sources: [None; 6],
            route: Route::default(),
            dests: [None; 2],
            condition: Condition::Enabled,
            repeat: 1,
            end: false,
            atomic: false,
            overlap_check: false,
            encoding: Encoding::default(),
        }
    }

    /// A group of one op, in the first phase that can run it.
    pub fn of(instr: Instr) -> Self {
        let phase = instr.op.info().phases[0];
        let mut group = Self::new(phase.alu());
        group.set(phase, instr);
        group
    }

    pub fn op(&self, phase: Phase) -> Option<Instr> {
        self.ops[phase.index()].filter(|_| phase.alu() == self.alu)
    }

    /// Puts an op in a phase of the group's own unit.
    pub fn set(&mut self, phase: Phase, instr: Instr) {
        debug_assert_eq!(phase.alu(), self.alu);
        self.ops[phase.index()] = Some(instr);
    }

    pub(super) fn remove(&mut self, phase: Phase) {
        self.ops[phase.index()] = None;
    }

    /// The ops in the order of execution.
    pub fn ops(&self) -> impl DoubleEndedIterator<Item = (Phase, Instr)> + '_ {
        self.alu.phases().iter().zip(&self.ops).filter_map(|(&phase, &instr)| Some((phase, instr?)))
    }

    /// The op of this kind, if the group has one.
    pub fn find(&self, op: Opcode) -> Option<Instr> {
        self.ops().map(|(_, instr)| instr).find(|instr| instr.op == op)
    }

    pub fn registers(&self) -> impl Iterator<Item = Reg> + '_ {
        self.sources.iter().chain(&self.dests).flatten().copied()
    }

    /// Whether the encoding has source blocks. Of the control ops, only mask ops do.
    pub(super) fn has_sources(&self) -> bool {
        self.op(Phase::Control).is_none_or(|instr| instr.op.is_mask_op())
    }
}

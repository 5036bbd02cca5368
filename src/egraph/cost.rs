//! What a tile is expected to cost once it is packed with others.

use std::ops::Add;

use crate::isa::{Group, Opcode, Phase};
use crate::mir::{Kind, Op};

/// In tenths, since ops share groups and the bytes of their headers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    pub groups: u32,
    pub bytes: u32,
}

/// How many bytes a group is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Price(pub u32);

/// The header, the selectors and the idle half of the sources, which ops that issue together pay once.
const SHARED_BYTES: u32 = 4;

impl Cost {
    /// `alone` is the op's group if it issues by itself.
    pub fn of(op: &Op, alone: &Group) -> Option<Self> {
        let free = |phase| u32::from(alone.op(phase).is_none());
        let groups = match op.kind {
            Kind::Copy if op.as_virtual_copy().is_some() => return Some(Self::default()),
            _ if op.is_predicated() => 7,
            Kind::Copy => 4,
            Kind::Alu(instr) if instr.op.info().phases.contains(&Phase::One) => 6,
            Kind::Alu(instr) if matches!(instr.op, Opcode::Imadd32 | Opcode::Unpck) => 8,
            Kind::Pack(_) => 6,
            Kind::Test(..) => 7,
            Kind::Select(..) | Kind::Bytes(_) => 9 - free(Phase::One),
            _ => 10,
        };
        Some(Self { groups, bytes: 10 * alone.unpadded_size().ok()? as u32 - SHARED_BYTES * (10 - groups) })
    }

    pub fn at(self, price: Price) -> u32 {
        self.groups * price.0 + self.bytes
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { groups: self.groups + other.groups, bytes: self.bytes + other.bytes }
    }
}

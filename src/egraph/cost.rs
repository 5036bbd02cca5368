//! What a tile is expected to cost once it is packed with others.

use std::cell::RefCell;
use std::ops::Add;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::isa::{Bank, Condition, Forms, Group, Phase, Unit, constant_value};
use crate::mir::{self, Kind, LOW_NUMBERS, Op, Operand, VReg};
use crate::numerics::{Rounding, float};

/// In tenths, since ops share groups and the bytes of their headers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    pub groups: u32,
    pub bytes: u32,
    pub predicated_moves: u32,
}

/// What things are worth, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Price {
    pub group: u32,
    /// A surcharge on each predicated move, in tenths. Only packing shows how well such moves pair.
    pub predicate: u32,
}

impl Price {
    pub const PREDICATE_CHEAP: u32 = 10;
    pub const PREDICATE_USUAL: u32 = 75;
    pub const PREDICATE_DEAR: u32 = 400;
}

const WHOLE_GROUP: u32 = 10;
/// The header, the selectors and the idle half of the sources, which ops that issue together pay once.
const SHARED_BYTES: u32 = 4;

/// The core and the forms that tiles are for. It remembers costs, since most ops differ only in their registers.
pub struct Target {
    forms: Forms,
    pub(super) rounding: Rounding,
    costs: RefCell<FxHashMap<Shape, Option<Cost>>>,
}

/// All of an op that its encoding's size depends on.
#[derive(PartialEq, Eq, Hash)]
struct Shape(Kind, Condition, SmallVec<[Operand; 6]>);

impl Shape {
    fn of(op: &Op) -> Self {
        let mut operands = SmallVec::from_slice(&op.args);
        op.results.iter().for_each(|&result| operands.push(result));
        // From the end, so that each is compared with the earlier ones as they were.
        for at in (0..operands.len()).rev() {
            let Some((operand, earlier)) = operands[..=at].split_last_mut() else { continue };
            let first = earlier.iter().position(|other| other == operand).unwrap_or(at);
            match operand {
                Operand::Virtual(vreg) => *vreg = VReg(first as u32),
                // The router has other ways to make 0 and 1.0.
                Operand::Fixed(reg)
                    if reg.bank == Bank::Const
                        && matches!(constant_value(reg.number), Some(0 | float::ONE)) => {}
                // The forms of a slot differ only in how many of a number's high bits they hold.
                Operand::Fixed(reg) => reg.number = reg.number / LOW_NUMBERS * LOW_NUMBERS + 1 + first as u16,
                _ => {}
            }
        }
        Self(op.kind.clone(), op.condition, operands)
    }
}

impl Target {
    pub fn new(forms: Forms, rounding: Rounding) -> Self {
        Self { forms, rounding, costs: RefCell::default() }
    }

    /// `None` if no group holds the op.
    pub(super) fn cost(&self, op: &Op) -> Option<Cost> {
        let measure = || Cost::of(op, &mir::fit(std::slice::from_ref(op), self.forms)?);
        *self.costs.borrow_mut().entry(Shape::of(op)).or_insert_with(measure)
    }
}

impl Cost {
    /// `alone` is the op's group if it issues by itself.
    fn of(op: &Op, alone: &Group) -> Option<Self> {
        let is_copy = op.kind == Kind::Copy;
        let groups = match op.kind.unit() {
            _ if op.as_virtual_copy().is_some() => return Some(Self::default()),
            // Only ops under the same predicate can join it.
            _ if op.is_predicated() => {
                if is_copy {
                    Unit::Arithmetic.info().share
                } else {
                    WHOLE_GROUP
                }
            }
            // A wide result takes both outputs, unless a test in the same group is all that reads it.
            Some(_) if op.results.len() > 1 => WHOLE_GROUP - 1,
            Some(Unit::Move) => Unit::Move.info().share - u32::from(alone.op(Phase::One).is_none()),
            Some(unit) => unit.info().share,
            None => WHOLE_GROUP,
        };
        let bytes = 10 * alone.unpadded_size().ok()? as u32 - SHARED_BYTES * (WHOLE_GROUP - groups);
        Some(Self { groups, bytes, predicated_moves: (is_copy && op.is_predicated()).into() })
    }

    pub fn at(self, price: Price) -> u32 {
        self.groups * price.group + self.bytes + self.predicated_moves * price.predicate
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            groups: self.groups + other.groups,
            bytes: self.bytes + other.bytes,
            predicated_moves: self.predicated_moves + other.predicated_moves,
        }
    }
}

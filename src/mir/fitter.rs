//! Remembers how ops fit a group, by their *shape*: all but the low bits of their registers' numbers.
//!
//! Routing is a search, and a shader asks for few shapes many times: for each tactic, for each plan, and once more
//! after allocation. `r7 = fmul sh70, r3` and `%9 = fmul sh81, %4` both have the shape `r3 = fmul sh65, r2`, in which
//! a register keeps its bank and the high bits that decide its encoding, and the low bits count the operands.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::fit::fit;
use super::op::{Kind, Op, Operand};
use crate::isa::{Bank, Condition, Forms, Group, Reg};

/// Every form of a slot holds this many numbers.
pub const LOW_NUMBERS: u16 = 32;
/// Past this, a shape would name temps that do not exist. No group holds as many.
const MOST_OPERANDS: usize = 23;

/// A shape is a sequence of these.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Token {
    /// With the number of its arguments.
    Op(Kind, Condition, u8),
    Operand(Operand),
}

/// Answers as [`fit`] does, for one set of forms.
pub struct Fitter {
    pub forms: Forms,
    cache: RefCell<Cache>,
}

#[derive(Default)]
struct Cache {
    /// The group for each shape, and its size.
    groups: FxHashMap<Box<[Token]>, Option<(Group, u32)>>,
    /// The shape in hand, and the operands that its low bits count, each with whether it is a source.
    shape: Vec<Token>,
    originals: Vec<(Operand, bool)>,
}

impl Fitter {
    pub fn new(forms: Forms) -> Self {
        Self { forms, cache: RefCell::default() }
    }

    pub fn fits(&self, ops: &[Op]) -> bool {
        if has_shape(ops) { self.size(ops).is_some() } else { fit(ops, self.forms).is_some() }
    }

    /// In bytes.
    pub fn size(&self, ops: &[Op]) -> Option<u32> {
        let found = if has_shape(ops) {
            self.cache.borrow_mut().find(ops, self.forms)
        } else {
            sized(ops, self.forms)
        };
        found.map(|(_, size)| size)
    }

    pub fn fit(&self, ops: &[Op]) -> Option<Group> {
        if !has_shape(ops) {
            return fit(ops, self.forms);
        }
        let mut cache = self.cache.borrow_mut();
        let (mut group, _) = cache.find(ops, self.forms)?;
        for reg in
            group.sources.iter_mut().chain(&mut group.dests).flatten().filter(|reg| is_renumbered(**reg))
        {
            *reg = cache.originals[usize::from(reg.number % LOW_NUMBERS) - 1].0.fixed().unwrap_or(*reg);
        }
        Some(group)
    }
}

/// An op that takes a whole group needs no routing.
fn has_shape(ops: &[Op]) -> bool {
    ops.iter().all(|op| !matches!(op.kind, Kind::Whole(_) | Kind::Wait | Kind::Keep))
        && ops.iter().map(|op| op.args.len() + op.results.len()).sum::<usize>() <= MOST_OPERANDS
}

fn sized(ops: &[Op], forms: Forms) -> Option<(Group, u32)> {
    let group = fit(ops, forms)?;
    Some((group, group.size().ok()? as u32))
}

/// Whether a shape may give the register another number. The constants 0 and 1.0 keep theirs, since the router can
/// also have the pack unit make them.
fn is_renumbered(reg: Reg) -> bool {
    match reg.bank {
        Bank::Temp | Bank::VertexIn | Bank::Coeff | Bank::Shared => reg.index.is_none(),
        Bank::Const => !reg.number.is_multiple_of(LOW_NUMBERS),
        _ => false,
    }
}

impl Cache {
    fn find(&mut self, ops: &[Op], forms: Forms) -> Option<(Group, u32)> {
        self.shape.clear();
        self.originals.clear();
        for op in ops {
            self.shape.push(Token::Op(op.kind.clone(), op.condition, op.args.len() as u8));
            op.args.iter().for_each(|&arg| self.add(arg, true));
            op.results.iter().for_each(|&result| self.add(result, false));
        }
        if let Some(&known) = self.groups.get(&self.shape[..]) {
            return known;
        }
        let mut ops = ops.to_vec();
        let plain = self
            .shape
            .iter()
            .filter_map(|token| if let Token::Operand(plain) = token { Some(*plain) } else { None });
        ops.iter_mut().flat_map(Op::operands_mut).zip(plain).for_each(|(operand, plain)| *operand = plain);
        *self.groups.entry(self.shape[..].into()).or_insert(sized(&ops, forms))
    }

    /// Two sources that are equal can share a slot, but it does not matter whether a result overwrites one.
    fn add(&mut self, operand: Operand, is_source: bool) {
        let reg = match operand {
            Operand::Virtual(_) => Reg::temp(0),
            Operand::Fixed(reg) if is_renumbered(reg) => reg,
            _ => return self.shape.push(Token::Operand(operand)),
        };
        let known = self.originals.iter().position(|&other| is_source && other == (operand, true));
        let place = known.unwrap_or_else(|| {
            self.originals.push((operand, is_source));
            self.originals.len() - 1
        });
        let number = reg.number / LOW_NUMBERS * LOW_NUMBERS + 1 + place as u16;
        self.shape.push(Token::Operand(Operand::Fixed(Reg { number, ..reg })));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::isa::{Instr, Opcode};
    use crate::mir::Sign;
    use crate::numerics::{Compare, Relation, TestType};

    #[test]
    fn a_remembered_group_is_the_one_that_routing_gives() {
        let numbered = |bank, numbers: [u16; 4]| numbers.map(|number| Reg::new(bank, number));
        let registers = [
            numbered(Bank::Temp, [31, 32, 64, 247]),
            numbered(Bank::Shared, [5, 6, 130, 300]),
            numbered(Bank::Const, [0, 7, 64, 65]),
            [
                Reg::new(Bank::Special, 51),
                Reg::new(Bank::Shared, 9).indexed(0),
                Reg::new(Bank::VertexIn, 1),
                Reg::temp(1),
            ],
        ];
        let operands = || registers.into_iter().flatten().map(Operand::Fixed);
        let [x, y] = [0, 70].map(|number| Operand::Fixed(Reg::temp(number)));
        let select = Kind::Select(Compare::new(Relation::Gt, TestType::F32), [Sign::default(); 4]);
        for fitter in [Forms::documented(), Forms::attested()].map(Fitter::new) {
            for (a, b) in operands().flat_map(|a| operands().map(move |b| (a, b))) {
                for c in operands() {
                    let product = Op::new(Kind::Alu(Instr::new(Opcode::Fmul)), &[a, b], &[x]);
                    let select = Op::new(select.clone(), &[a, b, c, a], &[x]);
                    for ops in [&[product, Op::copy(y, c)][..], &[select]] {
                        assert_eq!(fitter.fit(ops), fit(ops, fitter.forms), "{ops:?}");
                    }
                }
            }
        }
    }
}

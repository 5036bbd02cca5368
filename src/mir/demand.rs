//! What some ops ask of one group of the main ALU: which units, and which values on its buses and outputs.

use smallvec::{SmallVec, smallvec};

use super::op::{Kind, Op, Operand, Sign};
use super::stand_ins::StandIns;
use crate::isa::{Field, Instr, Opcode, Reg, TestOp};
use crate::numerics::{Compare, Relation, TestType};

/// What a bus can carry.
#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    Source(Reg, Sign),
    /// The result of an op in [`Demand::alus`].
    Alu(usize),
    /// The high word of the one wide op.
    High,
    Packed,
}

/// What an output gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    Plain(Signal),
    /// If the test holds, and if not.
    Choice(Signal, Signal),
    Bytes(u8, Signal, Signal),
}

#[derive(Clone, Copy)]
pub struct Port {
    pub value: Value,
    pub dest: Option<Reg>,
}

/// One way to make a comparison.
#[derive(Clone, Copy)]
pub struct Test {
    pub instr: Instr,
    pub left: Signal,
    pub right: Option<Signal>,
    pub inverted: bool,
}

/// All that some ops ask of one group.
#[derive(Default)]
pub struct Demand {
    pub alus: SmallVec<[Driver; 2]>,
    pub pack: Option<(Instr, Signal)>,
    compare: Option<(Compare, Signal, Signal)>,
    writes_p0: bool,
    pub ports: SmallVec<[Port; 2]>,
    /// The address of a vertex output, and what goes there.
    pub output: Option<(u8, Value)>,
}

/// An op of phase 0 or 1, and its sources.
pub type Driver = (Instr, [Option<Reg>; 4]);
const ZERO: Signal = Signal::Source(Reg::ZERO, Sign { abs: false, neg: false });

fn value_of(ops: &[Op], op: usize, result: u8, stand_ins: &mut StandIns) -> Option<Value> {
    let mut arg = |at: usize, sign| signal_of(ops, ops[op].args[at], sign, stand_ins);
    Some(match ops[op].kind {
        Kind::Alu(_) if result == 1 => Value::Plain(Signal::High),
        Kind::Alu(_) => Value::Plain(Signal::Alu(
            ops[..op].iter().filter(|earlier| matches!(earlier.kind, Kind::Alu(_))).count(),
        )),
        Kind::Pack(_) => Value::Plain(Signal::Packed),
        Kind::Select(_, signs) => Value::Choice(arg(2, signs[2])?, arg(3, signs[3])?),
        Kind::Bytes(bytes) => Value::Bytes(bytes, arg(0, Sign::default())?, arg(1, Sign::default())?),
        _ => match ops[op].args[0] {
            Operand::Wire { op, result } => value_of(ops, op.into(), result, stand_ins)?,
            _ => Value::Plain(arg(0, Sign::default())?),
        },
    })
}

fn signal_of(ops: &[Op], operand: Operand, sign: Sign, stand_ins: &mut StandIns) -> Option<Signal> {
    let Operand::Wire { op, result } = operand else {
        return Some(Signal::Source(stand_ins.register(operand)?, sign));
    };
    match value_of(ops, op.into(), result, stand_ins)? {
        Value::Plain(signal) if sign == Sign::default() => Some(signal),
        _ => None,
    }
}

impl Demand {
    /// `None` if the ops want some unit twice.
    pub fn of(ops: &[Op]) -> Option<Self> {
        let (mut demand, stand_ins) = (Self::default(), &mut StandIns::default());
        for (at, op) in ops.iter().enumerate() {
            let mut compared = |compare, signs: &[Sign]| {
                let mut side = |at: usize| signal_of(ops, op.args[at], signs[at], stand_ins);
                let wanted = (compare, side(0)?, side(1)?);
                (*demand.compare.get_or_insert(wanted) == wanted).then_some(())
            };
            match op.kind {
                Kind::Select(compare, signs) => compared(compare, &signs)?,
                Kind::Test(compare, signs) => {
                    compared(compare, &signs)?;
                    demand.writes_p0 = true;
                }
                Kind::Alu(instr) if demand.alus.len() < 2 => {
                    let mut regs = [None; 4];
                    for (reg, &arg) in regs.iter_mut().zip(&op.args) {
                        *reg = Some(stand_ins.register(arg)?);
                    }
                    demand.alus.push((instr, regs));
                }
                Kind::Pack(instr) if demand.pack.is_none() => {
                    demand.pack = Some((instr, signal_of(ops, op.args[0], Sign::default(), stand_ins)?));
                }
                Kind::Output(address) if demand.output.is_none() => {
                    demand.output = Some((address, value_of(ops, at, 0, stand_ins)?));
                }
                Kind::Copy | Kind::Bytes(_) => {}
                _ => return None,
            }
            for (number, &result) in op.results.iter().enumerate() {
                if let Some(dest) = stand_ins.register(result) {
                    (demand.ports.len() < 2).then_some(())?;
                    demand
                        .ports
                        .push(Port { value: value_of(ops, at, number as u8, stand_ins)?, dest: Some(dest) });
                }
            }
        }
        demand.order_ports()?;
        Some(demand)
    }

    fn order_ports(&mut self) -> Option<()> {
        if let Some((_, value)) =
            self.output.filter(|(_, value)| self.ports.iter().all(|port| port.value != *value))
        {
            (self.ports.len() < 2).then_some(())?;
            self.ports.push(Port { value, dest: None });
        }
        // Only w0 has a byte mask, and the move that applies it is not conditional.
        self.ports.sort_by_key(|port| !matches!(port.value, Value::Bytes(..)));
        match self.ports[..] {
            [Port { value: Value::Bytes(..), .. }, second] if !matches!(second.value, Value::Plain(_)) => {
                None
            }
            _ => Some(()),
        }
    }

    /// The ways to make the comparison, those that need one bus first.
    pub fn tests(&self) -> SmallVec<[Option<Test>; 6]> {
        let Some((compare, left, right)) = self.compare else { return smallvec![None] };
        let sides = [(compare, left, right), (compare.mirrored(), right, left)];
        let against_zero = sides.iter().filter(|side| side.2 == ZERO);
        let mut tests: SmallVec<_> =
            against_zero.filter_map(|&(compare, left, _)| self.unary_test(compare, left)).map(Some).collect();
        // An element is known to be taken from the left operand, so one bus is safer than two.
        if compare.element == 0 || tests.is_empty() {
            tests.extend(sides.map(|(compare, left, right)| Some(self.binary_test(compare, left, right))));
        }
        tests
    }

    fn test_instr(&self, op: TestOp, compare: Compare) -> Instr {
        let instr = Instr::new(Opcode::Tst).with(Field::Test, op).with(Field::WritesP0, self.writes_p0);
        instr.with(Field::Type, compare.ty).with(Field::Element, compare.element)
    }

    /// A comparison with zero: as it is, inverted, or of the negated operand.
    fn unary_test(&self, compare: Compare, left: Signal) -> Option<Test> {
        let unary = |compare: Compare, left, inverted| {
            let is_unsigned = compare.ty != TestType::F32 && !compare.ty.is_signed_integer();
            let op = match compare.relation {
                Relation::Eq => TestOp::Zero,
                Relation::Gt => TestOp::AboveZero,
                Relation::Ne if is_unsigned => TestOp::AboveZero,
                Relation::Ge => TestOp::NotBelowZero,
                _ => return None,
            };
            Some(Test { instr: self.test_instr(op, compare), left, right: None, inverted })
        };
        let inverted = || unary(compare.inverted().filter(|_| !self.writes_p0)?, left, true);
        let negated = || match left {
            Signal::Source(reg, sign) if compare.ty == TestType::F32 => {
                unary(compare.mirrored(), Signal::Source(reg, Sign { neg: !sign.neg, ..sign }), false)
            }
            _ => None,
        };
        unary(compare, left, false).or_else(inverted).or_else(negated)
    }

    fn binary_test(&self, compare: Compare, left: Signal, right: Signal) -> Test {
        let op = match compare.relation {
            Relation::Eq => TestOp::Eq,
            Relation::Ne => TestOp::Ne,
            Relation::Lt => TestOp::Lt,
            Relation::Le => TestOp::Le,
            Relation::Gt => TestOp::Gt,
            Relation::Ge => TestOp::Ge,
        };
        Test { instr: self.test_instr(op, compare), left, right: Some(right), inverted: false }
    }
}

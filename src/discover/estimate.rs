//! A first idea of a term's cost. It only chooses the terms that the compiler is asked to price.

use crate::egraph::Term;
use crate::isa::constant_register;
use crate::numerics::{Op, Role};

/// The cost of an op that takes a group for itself.
pub const GROUP: u32 = 12;

/// The units of the bitwise ALU, in the order in which a value passes them.
#[derive(Clone, Copy)]
enum Unit {
    LeftShift,
    Mask,
    Logic,
    Shift,
}

const CHAIN: [Unit; 4] = [Unit::LeftShift, Unit::Mask, Unit::Logic, Unit::Shift];

pub fn estimate(term: &Term) -> u32 {
    match term {
        Term::Variable(_) => 0,
        Term::Const(bits) => GROUP / 2 * u32::from(constant_register(*bits).is_none()),
        Term::Apply(Op::Logic(_) | Op::Shl | Op::Shr | Op::Sar, _) => GROUP + in_chain(term, &CHAIN),
        Term::Apply(op, operands) => {
            let own = match op {
                _ if op.role() == Role::Modifier => 1,
                // A test and its select share a group.
                Op::Compare(_) | Op::Select => GROUP / 2,
                _ => GROUP,
            };
            own + operands.iter().map(estimate).sum::<u32>()
        }
    }
}

/// What a term adds to a group in which these units are free.
fn in_chain(term: &Term, free: &[Unit]) -> u32 {
    let (Some((unit, earlier)), Term::Apply(op, operands)) = (free.split_last(), term) else {
        return estimate(term);
    };
    let [a, b] = &operands[..] else { return estimate(term) };
    let as_mask = |mask: &Term| match mask {
        Term::Const(_) | Term::Apply(Op::Mask, _) => 0,
        _ => estimate(mask),
    };
    let either_way =
        |other: &dyn Fn(&Term) -> u32| (in_chain(a, earlier) + other(b)).min(in_chain(b, earlier) + other(a));
    1 + match (unit, *op) {
        (Unit::Shift, Op::Shl | Op::Shr | Op::Sar) | (Unit::LeftShift, Op::Shl) => {
            in_chain(a, earlier) + estimate(b)
        }
        (Unit::Logic, Op::AND) => return in_chain(term, earlier).min(1 + either_way(&estimate)),
        (Unit::Logic, Op::Logic(_)) => either_way(&estimate),
        (Unit::Mask, Op::AND) => either_way(&as_mask),
        _ => return in_chain(term, earlier),
    }
}

//! Hides latency by reordering the groups of a block. They have their registers by now, so this costs nothing.

use crate::isa::{Bank, Opcode};
use crate::mir::{Access, Bundle, Kind, Op, Operand};

/// How far from a complex op other work is looked for.
const REACH: usize = 6;

/// Moves each wait down past the work that does not depend on its requests.
pub fn sink_waits(steps: &mut [Bundle]) {
    let (mut operands, mut results, mut is_quiet) = (Vec::new(), Vec::new(), true);
    for at in 0..steps.len() {
        let first = &steps[at].0[0];
        if first.is_request() {
            operands.extend(&first.args);
            results.extend(&first.results);
            is_quiet &= !matches!(first.access, Access::Effect | Access::Coherent);
        } else if first.kind == Kind::Wait {
            // Nothing says when a request reads its index.
            let is_indexed = operands
                .iter()
                .any(|operand: &Operand| operand.fixed().is_some_and(|reg| reg.index.is_some()));
            let is_index = |operand: &Operand| operand.fixed().is_some_and(|reg| reg.bank == Bank::Index);
            let is_independent = |op: &Op| {
                let interferes = is_indexed && op.results.iter().any(is_index)
                    || op.args.iter().any(|arg| results.contains(arg))
                    || op.results.iter().any(|result| results.contains(result) || operands.contains(result));
                op.access == Access::None && !op.is_request() && !interferes && op.kind != Kind::Wait
            };
            if is_quiet
                && !precedes_store(steps, at + 1)
                && steps.get(at + 1).is_some_and(|next| next.0.iter().all(is_independent))
            {
                steps.swap(at, at + 1);
            } else {
                (operands, results, is_quiet) = (Vec::<Operand>::new(), Vec::<Operand>::new(), true);
            }
        }
    }
}

/// Puts other work between a complex op and a user that would follow it at once. On a board that went with a gain.
pub fn space_complex_ops(steps: &mut [Bundle]) {
    for at in (0..steps.len().saturating_sub(1)).rev() {
        if !is_followed_by_user(steps, at) {
            continue;
        }
        let can_pass = |filler: usize, passed: &[Bundle]| {
            let is_free = !is_complex(&steps[filler]) && (filler == 0 || !is_complex(&steps[filler - 1]));
            is_free
                && !precedes_store(steps, filler)
                && passed.iter().all(|other| commute(&steps[filler], other))
        };
        let mut later = (at + 2..steps.len()).take(REACH);
        let mut earlier = (0..at).rev().take(REACH);
        if let Some(filler) = later.find(|&filler| can_pass(filler, &steps[at..filler])) {
            steps[at + 1..=filler].rotate_right(1);
        } else if let Some(filler) = earlier.find(|&filler| can_pass(filler, &steps[filler + 1..=at])) {
            steps[filler..=at].rotate_left(1);
        }
    }
}

/// Such a group may yet become one with the store's, so it stays where it is.
fn precedes_store(steps: &[Bundle], at: usize) -> bool {
    steps.get(at + 1).is_some_and(|next| next.0[0].has_instr(|instr| instr.op == Opcode::St))
}

fn is_complex(step: &Bundle) -> bool {
    step.0[0].has_instr(|instr| instr.op.is_complex())
}

fn is_followed_by_user(steps: &[Bundle], at: usize) -> bool {
    is_complex(&steps[at])
        && steps[at + 1].0.iter().flat_map(|op| &op.args).any(|arg| steps[at].0[0].results.contains(arg))
}

/// Whether two groups do the same in either order. Only plain arithmetic on directly named registers is taken to.
fn commute(a: &Bundle, b: &Bundle) -> bool {
    let is_plain = |op: &Op| {
        let is_direct = |operand: &Operand| operand.fixed().is_none_or(|reg| reg.index.is_none());
        op.access == Access::None
            && !op.is_request()
            && op.kind != Kind::Wait
            && op.args.iter().chain(&op.results).all(is_direct)
    };
    let disturbs = |writer: &Op, other: &Op| {
        let is_touched = |result: &Operand| other.args.contains(result) || other.results.contains(result);
        writer.results.iter().filter(|result| result.fixed().is_some()).any(is_touched)
            || writer.writes_p0() && (other.writes_p0() || other.is_predicated())
    };
    a.0.iter().chain(&b.0).all(is_plain)
        && a.0.iter().all(|a| b.0.iter().all(|b| !disturbs(a, b) && !disturbs(b, a)))
}

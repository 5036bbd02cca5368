//! Hides latency by reordering the groups of a block. They have their registers by now, so this costs nothing.

use crate::isa::{Bank, Opcode, Reg};
use crate::mir::{Access, Bundle, Kind, Op};

/// How far from a complex op other work is looked for.
const REACH: usize = 6;

/// Moves each wait down past the work that does not depend on its requests.
pub fn sink_waits(steps: &mut [Bundle]) {
    let mut requests = Vec::new();
    for at in 0..steps.len() {
        if steps[at].0[0].is_request() {
            requests.push(at);
        } else if steps[at].0[0].kind == Kind::Wait {
            let requests_allow = |op: &Op| {
                let mut requests = requests.iter().map(|&request| &steps[request].0[0]);
                requests.all(|request| {
                    !matches!(request.access, Access::Effect | Access::Coherent) && !conflict(request, op)
                })
            };
            let is_independent = |next: &Bundle| next.0.iter().all(|op| is_pure(op) && requests_allow(op));
            if !precedes_store(steps, at + 1) && steps.get(at + 1).is_some_and(is_independent) {
                steps.swap(at, at + 1);
            } else {
                requests.clear();
            }
        }
    }
}

/// Puts other work between a complex op and a user that would follow it at once. This measured faster on a board.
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

/// Whether only its registers and p0 order the op.
fn is_pure(op: &Op) -> bool {
    op.access == Access::None && !op.is_request() && op.kind != Kind::Wait
}

fn registers(op: &Op) -> impl Iterator<Item = Reg> {
    op.args.iter().chain(&op.results).filter_map(|operand| operand.fixed())
}

/// Whether either op writes a register that the other names, or any index while the other uses one.
fn conflict(a: &Op, b: &Op) -> bool {
    let disturbs = |writer: &Op, other: &Op| {
        let is_needed = |written: Reg| {
            registers(other).any(|reg| reg == written || reg.index.is_some() && written.bank == Bank::Index)
        };
        writer.results.iter().filter_map(|result| result.fixed()).any(is_needed)
    };
    disturbs(a, b) || disturbs(b, a)
}

/// Whether two groups do the same in either order. Only pure ops on directly named registers qualify.
fn commute(a: &Bundle, b: &Bundle) -> bool {
    let is_plain = |op: &Op| is_pure(op) && registers(op).all(|reg| reg.index.is_none());
    let takes_p0 =
        |writer: &Op, other: &Op| writer.writes_p0() && (other.writes_p0() || other.is_predicated());
    a.0.iter().chain(&b.0).all(is_plain)
        && a.0.iter().all(|a| b.0.iter().all(|b| !conflict(a, b) && !takes_p0(a, b) && !takes_p0(b, a)))
}

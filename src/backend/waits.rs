//! The `wdf` after some requests: which registers it holds, and how far down it can stand.

use crate::isa::Bank;
use crate::mir::{Access, Kind, Op, Operand};

/// Nothing runs between the last request and the wait, so its results may overwrite its own operands.
pub fn wait_for(requests: &[&Op]) -> Op {
    let operands = requests.iter().rev().skip(1).flat_map(|request| &request.args);
    let in_lane = |operand: &Operand| operand.fixed().is_none_or(|reg| reg.bank == Bank::VertexIn);
    let held = operands.chain(requests.iter().flat_map(|request| &request.results)).copied().filter(in_lane);
    Op { line: requests[0].line, ..Op::new(Kind::Wait, &held.collect::<Vec<_>>(), &[]) }
}

/// Moves each wait down past the work that does not depend on its requests.
pub fn overlap_requests(steps: &mut [Vec<Op>]) {
    let (mut operands, mut results, mut is_quiet) = (Vec::new(), Vec::new(), true);
    for at in 0..steps.len() {
        let first = &steps[at][0];
        if first.is_request() {
            operands.extend(&first.args);
            results.extend(&first.results);
            is_quiet &= !matches!(first.access, Access::Effect | Access::Coherent);
        } else if first.kind == Kind::Wait {
            // Nothing says when a request reads its index.
            let is_indexed =
                operands.iter().any(|it: &Operand| it.fixed().is_some_and(|reg| reg.index.is_some()));
            let is_index = |it: &Operand| it.fixed().is_some_and(|reg| reg.bank == Bank::Index);
            let is_independent = |op: &Op| {
                let clashes = is_indexed && op.results.iter().any(is_index)
                    || op.args.iter().any(|it| results.contains(it))
                    || op.results.iter().any(|it| results.contains(it) || operands.contains(it));
                op.access == Access::None && !op.is_request() && !clashes && op.kind != Kind::Wait
            };
            if is_quiet && steps.get(at + 1).is_some_and(|next| next.iter().all(is_independent)) {
                steps.swap(at, at + 1);
            } else {
                (operands, results, is_quiet) = (Vec::<Operand>::new(), Vec::<Operand>::new(), true);
            }
        }
    }
}

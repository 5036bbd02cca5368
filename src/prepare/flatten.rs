//! Turns a short `if` of pure ops into selects, so that the rules can see through it.

use crate::ir::{Exit, If, Inst, Kind, Shader, Statement};
use crate::numerics::Op;

/// Predicated arms need no select, so past these there is nothing to gain.
const MOST_OPS: usize = 6;
const MOST_RESULTS: usize = 2;

pub fn flatten_ifs(shader: &mut Shader) {
    shader.rewrite_statements(|statement, out| match statement {
        Statement::If(branch) if is_short_and_pure(&branch) => flatten(branch, &mut out.statements),
        other => out.statements.push(other),
    });
}

fn is_short_and_pure(branch: &If) -> bool {
    let cost = |statement: &Statement| match statement {
        Statement::Inst(Inst { kind: Kind::Const(_) | Kind::Input(_), .. }) => Some(0),
        Statement::Inst(Inst { kind: Kind::Pure(_), .. }) => Some(1),
        _ => None,
    };
    let ops: Option<usize> = branch.arms.iter().flat_map(|arm| &arm.statements).map(cost).sum();
    branch.arms.iter().all(|arm| arm.exit == Exit::Yield)
        && branch.results.len() <= MOST_RESULTS
        && ops.is_some_and(|ops| ops <= MOST_OPS)
}

fn flatten(If { condition, arms: [yes, no], results, line }: If, out: &mut Vec<Statement>) {
    out.extend(yes.statements.into_iter().chain(no.statements));
    for (result, (yes, no)) in results.into_iter().zip(yes.passes.into_iter().zip(no.passes)) {
        let (args, results) = (vec![condition, yes, no], vec![result]);
        out.push(Statement::Inst(Inst { kind: Kind::Pure(Op::Select), args, results, line }));
    }
}

//! The packing of the naive lowering: one op a group, in the order given.

use crate::mir::{Block, Bundle, Fitter, Kind, Op, Packed, Program};

pub fn pack_singly(program: &Program, fitter: &Fitter) -> Packed {
    let reads = program.count(Op::uses);
    // An input op that names an output register comes here as a value and a copy of it.
    let writes_for = |op: &Op, copy: &Op| {
        let is_its_copy = copy.kind == Kind::Copy && copy.line == op.line && copy.args[..] == op.results[..];
        is_its_copy
            && copy.results[0].fixed().is_some()
            && op.value.is_some()
            && op.defs().all(|result| reads[result.index()] == 1)
            && fitter.fits(&[Op { results: copy.results.clone(), ..op.clone() }])
    };
    let pack_block = |block: &Block| {
        let (mut ops, mut bundles) = (block.code.iter().cloned().peekable(), Vec::new());
        while let Some(mut op) = ops.next() {
            if let Some(copy) = ops.next_if(|next| writes_for(&op, next)) {
                (op.results, op.access) = (copy.results, copy.access);
            }
            let wait = op.is_request().then(|| Op::wait_for(&[&op]));
            bundles.extend(std::iter::once(op).chain(wait).map(Bundle::from));
        }
        bundles
    };
    program.with_code(program.blocks.iter().map(pack_block))
}

//! Copies one factor of each product of two shared registers into a temp.
//!
//! Phase 1 can read only one shared register, so such products do not pair. In a product of two matrices, each copy
//! serves four of them, and they then do. Selection prices each op alone, and cannot see that.

use rustc_hash::FxHashMap;

use super::shared;
use crate::ir::{Definitions, Effect, Inserter, Kind, Shader, Statement};
use crate::numerics::Op;

/// With fewer products, the copies seldom pay.
const FEWEST_PRODUCTS: usize = 8;

/// `None` if the shader has too few such products.
pub fn copy_factors(shader: &Shader) -> Option<Shader> {
    let (definitions, mut factors) = (Definitions::of(shader), FxHashMap::default());
    shader.body.for_each_inst(&mut |inst| {
        if let Kind::Pure(Op::FMul | Op::FMad) = inst.kind
            && let [Some(first), Some(second)] = [0, 1].map(|at| definitions.shared_register(inst.args[at]))
        {
            factors.insert(inst.results[0], [first, second]);
        }
    });
    let mut copied = (factors.len() >= FEWEST_PRODUCTS).then(|| shader.clone())?;
    copied.body.for_each_region_mut(&mut |region| {
        let mut copies = FxHashMap::default();
        let mut out = Inserter { widths: &mut copied.widths, statements: Vec::new(), line: 0 };
        for mut statement in std::mem::take(&mut region.statements) {
            if let Statement::Inst(inst) = &mut statement
                && let Some(registers) = inst.results.first().and_then(|result| factors.get(result))
            {
                let at = if copies.contains_key(&registers[0]) { 0 } else { 1 };
                out.line = inst.line;
                let read = || out.define(Kind::Effect(Effect::Read(shared(registers[at]))), &[]);
                inst.args[at] = *copies.entry(registers[at]).or_insert_with(read);
            }
            out.statements.push(statement);
        }
        region.statements = out.statements;
    });
    Some(copied)
}

//! Changes to the skeleton of the IR, made before its values go into the e-graph.

mod address;
mod bursts;
mod dead;
mod elements;
mod flatten;
mod indices;
mod lifetimes;
mod stores;
mod trim;
mod words;

pub use address::Addresses;
pub use bursts::merge_bursts;
pub use dead::drop_dead_code;
pub use elements::lower_upper_element_tests;
pub use flatten::flatten_ifs;
pub use indices::{fold_index_constants, reach_far_registers};
pub use lifetimes::live_words;
pub use stores::merge_stores;
pub use trim::trim_results;

use crate::ir::{Inst, Kind, Shader, Statement, Value};
use crate::numerics::{Op, Width};

/// Builds the statements that replace those of a region.
struct Inserter<'a> {
    widths: &'a mut Vec<Width>,
    statements: Vec<Statement>,
    line: u32,
}

impl Inserter<'_> {
    /// Replaces each instruction with whatever `replace` pushes.
    fn rewrite(shader: &mut Shader, mut replace: impl FnMut(Inst, &mut Inserter)) {
        shader.body.for_each_region_mut(&mut |region| {
            let mut out = Inserter {
                widths: &mut shader.widths,
                statements: Vec::with_capacity(region.statements.len()),
                line: 0,
            };
            for statement in region.statements.drain(..) {
                if let Statement::Inst(inst) = statement {
                    out.line = inst.line;
                    replace(inst, &mut out);
                } else {
                    out.statements.push(statement);
                }
            }
            region.statements = out.statements;
        });
    }

    fn push(&mut self, inst: Inst) {
        self.statements.push(Statement::Inst(inst));
    }

    fn new_value(&mut self, width: Width) -> Value {
        self.widths.push(width);
        Value(self.widths.len() as u32 - 1)
    }

    fn define(&mut self, kind: Kind, args: &[Value]) -> Value {
        let value = self.new_value(kind.result_width());
        self.push(Inst { kind, args: args.to_vec(), results: vec![value], line: self.line });
        value
    }

    fn constant(&mut self, bits: u32) -> Value {
        self.define(Kind::Const(bits), &[])
    }

    fn pure(&mut self, op: Op, args: &[Value]) -> Value {
        self.define(Kind::Pure(op), args)
    }
}

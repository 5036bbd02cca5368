//! What the passes before the e-graph can tell of pure values: which are equal, and which are a sum.

use tinyvec::ArrayVec;

use crate::egraph::Facts;
use crate::ir::{Definitions, Inst, Kind, Numbering, Shader, Value};
use crate::isa::Reg;
use crate::numerics::{Op, Rounding};

pub struct Words<'a> {
    pub definitions: Definitions<'a>,
    pub numbering: Numbering<'a>,
    /// By value.
    facts: Vec<Facts>,
}

/// `word + inside` may wrap. Adding `outside` to that neither wraps nor changes the sign.
#[derive(Clone, Copy)]
pub struct Sum {
    pub word: Value,
    pub inside: u32,
    pub outside: u32,
}

impl<'a> Words<'a> {
    /// Looks only at the roots and at what they are computed from. In most shaders that is a small part.
    pub fn new(
        shader: &'a Shader,
        roots: impl Iterator<Item = Value>,
        of_input: impl Fn(Reg) -> Facts,
    ) -> Self {
        let (definitions, mut pending) = (Definitions::of(shader), Vec::from_iter(roots));
        let mut is_wanted = vec![false; shader.widths.len()];
        while let Some(value) = pending.pop() {
            if let Some(Inst { kind, args, .. }) = definitions.inst(value)
                && !matches!(kind, Kind::Effect(_))
                && !std::mem::replace(&mut is_wanted[value.index()], true)
            {
                pending.extend(args);
            }
        }
        let facts = vec![Facts::default(); shader.widths.len()];
        let mut words = Self { definitions, numbering: Numbering::new(shader), facts };
        shader.body.for_each_inst(&mut |inst| {
            let Some(value) = inst.results.first().filter(|value| is_wanted[value.index()]) else { return };
            words.numbering.repeats(inst);
            words.facts[value.index()] = match inst.kind {
                Kind::Const(bits) => Facts::constant(bits),
                Kind::Input(reg) => of_input(reg),
                // Float ops are left out, so the rounding plays no part.
                Kind::Pure(op) if op.is_on_words() && !op.is_float_arithmetic() => {
                    let facts: ArrayVec<[Facts; 4]> = inst.args.iter().map(|&arg| words.facts(arg)).collect();
                    Facts::of(op, &facts, Rounding::NearestEven)
                }
                _ => Facts::default(),
            };
        });
        words
    }

    pub fn facts(&self, value: Value) -> Facts {
        self.facts[value.index()]
    }

    /// Takes from a word as much of a constant addend as can be added later, in wider arithmetic.
    pub fn split(&self, value: Value) -> Sum {
        let (word, plus) = self.as_sum(value).unwrap_or((value, 0));
        let facts = self.facts(word);
        let small = facts.limit() + u64::from(plus) < 1 << 31;
        let outside = if small { plus } else { plus % (1 << facts.alignment().min(31)) };
        Sum { word, inside: plus - outside, outside }
    }

    fn as_sum(&self, value: Value) -> Option<(Value, u32)> {
        let Inst { kind: Kind::Pure(op), args, .. } = self.definitions.inst(value)? else { return None };
        let &[a, b] = &args[..] else { return None };
        let (word, constant) = [(a, b), (b, a)]
            .into_iter()
            .find_map(|(operand, other)| Some((operand, self.facts(other).value()?)))?;
        let disjoint = self.facts(word).limit() & u64::from(constant) == 0;
        (*op == Op::IAdd || *op == Op::OR && disjoint).then_some((word, constant))
    }
}

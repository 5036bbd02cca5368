//! What the passes before the e-graph can tell of pure values: which are equal, and which are a sum.

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::egraph::Facts;
use crate::ir::{Kind, Shader, Value};
use crate::isa::Reg;
use crate::numerics::{Op, Rounding, Width};

type Args = SmallVec<[Value; 4]>;

/// By value, for those that the shader had when this was made.
pub struct Words {
    /// For each pure value, the first that is computed in the same way.
    leaders: Vec<Value>,
    applications: Vec<Option<(Op, Args)>>,
    facts: Vec<Facts>,
}

/// `word + inside` may wrap. Adding `outside` to that neither wraps nor changes the sign.
pub struct Sum {
    pub word: Value,
    pub inside: u32,
    pub outside: u32,
}

impl Words {
    pub fn new(shader: &Shader, of_input: impl Fn(Reg) -> Facts) -> Self {
        let count = shader.widths.len();
        let mut words = Self {
            leaders: (0..count as u32).map(Value).collect(),
            applications: vec![None; count],
            facts: vec![Facts::default(); count],
        };
        let mut expressions =
            FxHashMap::<(Kind, Args), Value>::with_capacity_and_hasher(count, FxBuildHasher);
        shader.body.for_each_inst(&mut |inst| {
            let facts = match inst.kind {
                Kind::Effect(_) => return,
                Kind::Const(bits) => Facts::constant(bits),
                Kind::Input(reg) => of_input(reg),
                Kind::Pure(op) => {
                    words.applications[inst.results[0].index()] = Some((op, inst.args[..].into()));
                    words.derive(op, &inst.args)
                }
            };
            let (value, args) = (inst.results[0], inst.args.iter().map(|&arg| words.leader(arg)).collect());
            words.facts[value.index()] = facts;
            words.leaders[value.index()] = *expressions.entry((inst.kind, args)).or_insert(value);
        });
        words
    }

    fn derive(&self, op: Op, args: &[Value]) -> Facts {
        // Float ops are left out, so the rounding plays no part.
        if op.result() == Width::Wide || op.operands().contains(&Width::Wide) || op.is_float_arithmetic() {
            return Facts::default();
        }
        let facts: SmallVec<[Facts; 4]> = args.iter().map(|&arg| self.facts(arg)).collect();
        Facts::of(op, &facts, Rounding::NearestEven)
    }

    pub fn leader(&self, value: Value) -> Value {
        self.leaders[value.index()]
    }

    pub fn facts(&self, value: Value) -> Facts {
        self.facts[value.index()]
    }

    /// The operands, if this op computes the value.
    pub fn operands(&self, op: Op, value: Value) -> Option<&[Value]> {
        self.applications[value.index()].as_ref().filter(|it| it.0 == op).map(|it| &it.1[..])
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
        let (op, args) = self.applications[value.index()].as_ref()?;
        let &[a, b] = &args[..] else { return None };
        let (word, constant) =
            [(a, b), (b, a)].into_iter().find_map(|(it, other)| Some((it, self.facts(other).value()?)))?;
        let disjoint = self.facts(word).limit() & u64::from(constant) == 0;
        (*op == Op::IAdd || *op == Op::OR && disjoint).then_some((word, constant))
    }
}

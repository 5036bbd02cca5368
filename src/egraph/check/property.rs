//! What a rule claims about one set of inputs, and the report where the claim is false.

use quickcheck::Arbitrary;

use crate::egraph::{Rule, Term};
use crate::error::Error;
use crate::numerics::float::{self, INFINITY, ONE, SIGN};
use crate::numerics::{Compare, Model, Op, Relation, Rounding, TestType, Width};

/// Several samples, so that `pck.cov` is more than a comparison.
pub const MODELS: [Model; 2] = [
    Model { rounding: Rounding::NearestEven, samples: 4 },
    Model { rounding: Rounding::TowardZero, samples: 4 },
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    GuardFails,
    Holds,
    Differs,
}

pub fn outcome(rule: &Rule, inputs: &[u64], model: Model) -> Outcome {
    if !rule.guards.iter().all(|guard| guard.holds(inputs, model)) {
        return Outcome::GuardFails;
    }
    let (left, right) = (rule.left.eval(inputs, model), rule.right.eval(inputs, model));
    let both_nan = float::is_nan(left as u32) && float::is_nan(right as u32);
    if left == right || both_nan && is_arithmetic(&rule.left, inputs, model) {
        Outcome::Holds
    } else {
        Outcome::Differs
    }
}

/// Whether float arithmetic made the term's value, looking through signs and selects.
fn is_arithmetic(term: &Term, inputs: &[u64], model: Model) -> bool {
    let Term::Apply(op, operands) = term else { return false };
    let word = |at: usize| operands[at].eval(inputs, model) as u32;
    let picked = |relation| usize::from(!Compare::new(relation, TestType::F32).holds(word(0), word(1)));
    let source = match op {
        Op::FNeg | Op::FAbs | Op::ModNeg | Op::ModAbs | Op::CopySign => 0,
        Op::Select => 1 + usize::from(word(0) == 0),
        Op::Min(TestType::F32) => picked(Relation::Lt),
        Op::Max(TestType::F32) => picked(Relation::Gt),
        _ => return op.is_float_arithmetic(),
    };
    is_arithmetic(&operands[source], inputs, model)
}

/// Inputs on which a rule's sides differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    pub inputs: Vec<u64>,
    pub model: Model,
}

impl Counterexample {
    /// Makes the inputs plainer for as long as the sides still differ.
    pub fn shrink(mut self, rule: &Rule) -> Self {
        const MAX_STEPS: usize = 500;
        for _ in 0..MAX_STEPS {
            let Some(inputs) =
                plainer(&self.inputs).find(|inputs| outcome(rule, inputs, self.model) == Outcome::Differs)
            else {
                break;
            };
            self.inputs = inputs;
        }
        self
    }

    pub fn report(&self, rule: &Rule) -> Error {
        let rounding = match self.model.rounding {
            Rounding::NearestEven => " when rounding to nearest even",
            Rounding::TowardZero => " when rounding toward zero",
        };
        let in_both = MODELS.iter().all(|&model| outcome(rule, &self.inputs, model) == Outcome::Differs);
        let width = rule.left.width(&rule.variables);
        let inputs =
            rule.variables.iter().zip(&self.inputs).map(|((name, width), &bits)| (&**name, *width, bits));
        let sides = [("left", &rule.left), ("right", &rule.right)]
            .map(|(name, side)| (name, width, side.eval(&self.inputs, self.model)));
        let lines: Vec<_> = inputs
            .chain(sides)
            .map(|(name, width, bits)| format!("{name:>7} = {}", show(bits, width)))
            .collect();
        rule.error(format!("rule `{}` is wrong{}", rule.name, if in_both { "" } else { rounding }))
            .help(format!("its sides differ here,{rounding}:\n{}", lines.join("\n")))
    }
}

/// The inputs with one value made plainer, wherever that value occurs or in one place.
fn plainer(inputs: &[u64]) -> impl Iterator<Item = Vec<u64>> {
    const PLAINEST: [u32; 7] = [0, 1, ONE, SIGN, ONE | SIGN, INFINITY, float::NAN];
    let weight = |bits: u64| {
        let rank = PLAINEST.iter().position(|&plain| u64::from(plain) == bits).unwrap_or(PLAINEST.len());
        (rank, bits.count_ones(), bits)
    };
    inputs.iter().enumerate().flat_map(move |(at, &old)| {
        let with_bit_cleared = (0..64).map(move |bit| old & !(1 << bit));
        let candidates = PLAINEST.map(u64::from).into_iter().chain(with_bit_cleared).chain(old.shrink());
        candidates.filter(move |&new| weight(new) < weight(old)).flat_map(move |new| {
            let everywhere = inputs.iter().map(|&bits| if bits == old { new } else { bits }).collect();
            let mut here = inputs.to_vec();
            here[at] = new;
            [everywhere, here]
        })
    })
}

fn show(bits: u64, width: Width) -> String {
    match width {
        Width::Wide => format!("{bits:#018x}"),
        Width::Word => {
            format!("{bits:#010x}  float {:?}, integer {}", f32::from_bits(bits as u32), bits as i32)
        }
    }
}

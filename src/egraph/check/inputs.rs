//! Inputs for a rule, derived from its text alone.
//!
//! First come all combinations of the likeliest edge values. Then come random patterns, under each combination
//! of operand modifiers in turn. Chance alone would seldom meet a narrow guard or make an inner comparison tie, so
//! these are steered: a goal for a term's value becomes a goal for one of its operands, down to a variable.

use quickcheck::Gen;

use super::draw::{Draw, EDGES};
use crate::egraph::{Fact, Guard, Rule, Term};
use crate::isa::constants;
use crate::numerics::float::SIGN;
use crate::numerics::{Model, Op, TestType, Width};

const MAX_EDGE_COMBINATIONS: usize = 4096;
/// Values tried for an operand before steering gives up.
const STEERING_TRIES: usize = 12;

/// How a rule uses a variable.
#[derive(Clone, Copy, PartialEq)]
enum Type {
    Bits,
    Integer,
    Float,
    Wide,
}

impl Type {
    fn of_operands(op: Op) -> Self {
        match op {
            Op::Compare(compare) if compare.ty == TestType::F32 => Self::Float,
            Op::Min(TestType::F32) | Op::Max(TestType::F32) | Op::Pack(_) | Op::FSign => Self::Float,
            Op::FNeg | Op::FAbs | Op::ModNeg | Op::ModAbs | Op::ReduceA(_) | Op::ReduceB(_) => Self::Float,
            Op::Select | Op::CopySign | Op::SincScales => Self::Bits,
            Op::Unpack(..) => Self::Integer,
            _ if op.is_float_arithmetic() => Self::Float,
            _ => Self::Integer,
        }
    }

    /// In the order in which the hardware applies them.
    fn modifiers(self) -> &'static [Op] {
        match self {
            Self::Bits => &[],
            Self::Integer => &[Op::ModIAbs, Op::ModINeg],
            Self::Float => &[Op::ModFloor, Op::ModAbs, Op::ModNeg],
            Self::Wide => &[Op::ModNegWide],
        }
    }
}

pub struct Inputs {
    types: Vec<Type>,
    /// Every op of the rule, with its operands.
    applications: Vec<Term>,
    literals: Vec<u32>,
    bank: Vec<u32>,
    guards: Vec<Guard>,
    /// How many of the edge values each variable takes.
    edges: usize,
    drawn: usize,
    values: Vec<u64>,
    /// The last inputs that met the guards. Others are likely to lie near them.
    last_met: Option<Vec<u64>>,
}

impl Inputs {
    pub fn new(rule: &Rule) -> Self {
        let roots = [&rule.left, &rule.right].into_iter().chain(rule.guards.iter().map(Guard::term));
        let wide_or_bits = |&(_, width): &(_, _)| if width == Width::Wide { Type::Wide } else { Type::Bits };
        let mut types: Vec<_> = rule.variables.iter().map(wide_or_bits).collect();
        let (mut applications, mut literals) = (Vec::new(), vec![0]);
        for term in roots.flat_map(Term::subterms) {
            match term {
                Term::Variable(_) => {}
                Term::Const(word) => literals.push(*word),
                Term::Apply(op, operands) => {
                    applications.push(term.clone());
                    for operand in operands {
                        if let Term::Variable(at) = *operand
                            && types[at] == Type::Bits
                        {
                            types[at] = Type::of_operands(*op);
                        }
                    }
                }
            }
        }
        let fits = |edges: &usize| edges.saturating_pow(types.len() as u32) <= MAX_EDGE_COMBINATIONS;
        Self {
            edges: (1..=EDGES.len()).rfind(fits).unwrap_or(1),
            values: vec![0; types.len()],
            types,
            applications,
            literals,
            bank: constants().collect(),
            guards: rule.guards.clone(),
            drawn: 0,
            last_met: None,
        }
    }

    /// The next inputs, which are likely to meet the guards.
    pub fn next(&mut self, random: &mut Gen, model: Model) -> &[u64] {
        let mut values = std::mem::take(&mut self.values);
        if self.drawn < self.edges.pow(self.types.len() as u32) {
            self.combine_edges(&mut values);
        } else {
            self.draw(&mut values, random, model);
        }
        self.drawn += 1;
        if self.meet_guards(&mut values, random, model) && !self.guards.is_empty() {
            self.last_met.get_or_insert_default().clone_from(&values);
        }
        self.values = values;
        &self.values
    }

    /// As [`Inputs::next`], past the combinations of edge values.
    pub fn random(&mut self, random: &mut Gen, model: Model) -> &[u64] {
        self.drawn = self.drawn.max(MAX_EDGE_COMBINATIONS);
        self.next(random, model)
    }

    fn combine_edges(&self, values: &mut [u64]) {
        let mut combination = self.drawn;
        for value in values {
            *value = u64::from(EDGES[combination % self.edges]);
            combination /= self.edges;
        }
    }

    fn draw(&self, values: &mut [u64], random: &mut Gen, model: Model) {
        let near = self.last_met.as_ref().filter(|_| random.one_in(3));
        // Modifiers narrow the range of values, so every other draw goes without.
        let mut combination = if self.drawn.is_multiple_of(2) { 0 } else { self.drawn / 2 };
        for (at, &ty) in self.types.iter().enumerate() {
            values[at] = match near {
                Some(near) if random.one_in(2) => near[at],
                _ => self.fresh(ty, &values[..at], random),
            };
            for modifier in ty.modifiers() {
                if combination & 1 == 1 {
                    values[at] = modifier.eval(&[values[at]], model);
                }
                combination >>= 1;
            }
        }
        if random.one_in(3)
            && let Some(term) = random.choose(&self.applications)
        {
            let goal = u64::from(if random.one_in(2) { random.pick(&EDGES[..8]) } else { random.word() });
            self.steer(term, goal, &|value| value == goal, values, random, model);
        }
    }

    fn fresh(&self, ty: Type, earlier: &[u64], random: &mut Gen) -> u64 {
        u64::from(match (ty, random.below(10)) {
            (Type::Wide, _) => return u64::from(random.integer()) << 32 | u64::from(random.integer()),
            (_, 0) if !earlier.is_empty() => near(random.pick(earlier) as u32, random),
            (_, 1) => near(random.pick(&self.literals), random),
            (Type::Bits, _) | (_, 2) => random.word(),
            (Type::Float, _) => random.float(),
            (Type::Integer, _) => random.integer(),
        })
    }

    fn meet_guards(&self, values: &mut [u64], random: &mut Gen, model: Model) -> bool {
        for _ in 0..=2 * self.guards.len() {
            let Some(guard) = self.guards.iter().find(|guard| !guard.holds(values, model)) else {
                return true;
            };
            match guard {
                Guard::If(term) => {
                    self.steer(term, u64::from(random.word()), &|value| value != 0, values, random, model);
                }
                Guard::Is(fact, term) => {
                    let example = u64::from(self.example(*fact, random));
                    self.steer(term, example, &|value| fact.holds(value as u32), values, random, model);
                }
            }
        }
        false
    }

    fn example(&self, fact: Fact, random: &mut Gen) -> u32 {
        match fact {
            Fact::Bank => random.pick(&self.bank),
            Fact::Bit => 1_u32.checked_shl(random.word() % 33).unwrap_or(0),
            Fact::Mask => random.pick(&[0, u32::MAX]),
            _ => {
                std::iter::repeat_with(|| random.word()).take(64).find(|&word| fact.holds(word)).unwrap_or(0)
            }
        }
    }

    /// Tries to change a variable so that the term's value passes `wanted`. `example` is a value that probably does.
    fn steer(
        &self,
        term: &Term,
        example: u64,
        wanted: &dyn Fn(u64) -> bool,
        values: &mut [u64],
        random: &mut Gen,
        model: Model,
    ) {
        let (op, operands) = match term {
            Term::Variable(at) => return values[*at] = example,
            Term::Const(_) => return,
            Term::Apply(op, operands) => (op, operands),
        };
        let mut args = [0; 4];
        let args = &mut args[..operands.len()];
        args.iter_mut().zip(operands).for_each(|(arg, operand)| *arg = operand.eval(values, model));
        for _ in 0..STEERING_TRIES {
            let at = random.below(operands.len());
            if matches!(operands[at], Term::Const(_)) {
                continue;
            }
            let (old, other) = (args[at], args[(at + 1) % args.len()]);
            let new = match op.operands()[at] {
                Width::Word => u64::from(solve_for(old as u32, other as u32, example as u32, random)),
                Width::Wide => random.pick(&[example, example << 32, example.wrapping_sub(other)]),
            };
            args[at] = new;
            if wanted(op.eval(args, model)) {
                return self.steer(&operands[at], new, &|value| value == new, values, random, model);
            }
            args[at] = old;
        }
    }
}

fn near(word: u32, random: &mut Gen) -> u32 {
    random.pick(&[
        word,
        word,
        word ^ SIGN,
        word.wrapping_add(1),
        word.wrapping_sub(1),
        word.wrapping_neg(),
        !word,
    ])
}

/// A guess at the operand that gives `result` beside `other`, by undoing one of the common ops.
fn solve_for(old: u32, other: u32, result: u32, random: &mut Gen) -> u32 {
    match random.below(12) {
        0 | 1 => near(other, random),
        2 => near(result, random),
        3 => result.wrapping_sub(other),
        4 => result ^ other,
        5 | 6 => old & !other | result & other,
        7 => old & other | result & !other,
        8 => random.pick(&[result.wrapping_shl(other), result.wrapping_shr(other), result.reverse_bits()]),
        9 => random.pick(&[31_u32.wrapping_sub(result.leading_zeros()), 1_u32.wrapping_shl(result)]),
        _ => random.word(),
    }
}

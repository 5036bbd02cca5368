//! Pure ops at random: single ones, common idioms, and the left sides of the shipped rules.

use std::sync::LazyLock;

use super::builder::{Builder, Type};
use crate::choice::Choice;
use crate::egraph::check::{Draw, Inputs};
use crate::egraph::{Fact, Guard, Rule, RuleSet, Term};
use crate::ir::Value;
use crate::numerics::{Model, Op, TestType, Wave, Width};

/// The ops by variant, so that the hundreds of conversions count as one choice.
static FAMILIES: LazyLock<Vec<Vec<Op>>> = LazyLock::new(|| {
    let mut ops = Op::all();
    ops.sort();
    ops.chunk_by(|a, b| std::mem::discriminant(a) == std::mem::discriminant(b)).map(Vec::from).collect()
});

fn takes_floats(op: Op) -> bool {
    match op {
        Op::Compare(compare) => compare.ty == TestType::F32,
        Op::Pack(_) | Op::SincScales => true,
        Op::Unpack(..) => false,
        _ => gives_float(op),
    }
}

fn gives_float(op: Op) -> bool {
    match op {
        Op::Min(ty) | Op::Max(ty) => ty == TestType::F32,
        Op::FNeg | Op::FAbs | Op::ModNeg | Op::ModAbs | Op::FSign | Op::CopySign => true,
        Op::ReduceA(_) | Op::ReduceB(_) | Op::Unpack(..) => true,
        _ => op.is_float_arithmetic(),
    }
}

fn operand_type(op: Op, at: usize) -> Type {
    match op {
        _ if op.operands()[at] == Width::Wide => Type::Wide,
        Op::Select if at == 0 => Type::Condition,
        _ if takes_floats(op) => Type::Float,
        _ => Type::Integer,
    }
}

fn result_type(op: Op) -> Type {
    match op {
        _ if op.result() == Width::Wide => Type::Wide,
        Op::Compare(_) => Type::Condition,
        _ if gives_float(op) => Type::Float,
        _ => Type::Integer,
    }
}

impl Builder {
    pub fn arithmetic(&mut self) {
        let (value, ty) = match self.random.below(16) {
            0..=3 => {
                let family = self.random.choose(&FAMILIES).expect("there are ops");
                let op = self.random.pick(family);
                self.apply(op)
            }
            4..=6 => self.idiom_of_a_rule(),
            7..=9 => self.modified_float_op(),
            10 => {
                let op = self.random.pick(&[Op::IAdd, Op::IAdd, Op::IMul, Op::AND, Op::OR, Op::Shl, Op::Shr]);
                self.apply(op)
            }
            11 | 12 => {
                let ty = self.word_type();
                let operands = [self.operand(Type::Condition), self.operand(ty), self.operand(ty)];
                (self.op(Op::Select, &operands), ty)
            }
            13 => {
                let op = self.random.pick(&[Op::AND, Op::OR, Op::XOR, Op::Not]);
                let operands = self.operands(Type::Condition, op.operands().len());
                (self.op(op, &operands), Type::Condition)
            }
            14 => return self.vector_op(),
            _ => self.wave_or_dot_product(),
        };
        self.offer(value, ty);
        if ty == Type::Wide {
            for half in [Op::Low, Op::High] {
                let word = self.op(half, &[value]);
                self.offer(word, Type::Integer);
            }
        }
    }

    fn apply(&mut self, op: Op) -> (Value, Type) {
        let operands: Vec<_> =
            (0..op.operands().len()).map(|at| self.operand(operand_type(op, at))).collect();
        (self.op(op, &operands), result_type(op))
    }

    fn sometimes(&mut self, ops: &[Op], value: Value) -> Value {
        ops.iter().fold(value, |value, &op| if self.random.one_in(5) { self.op(op, &[value]) } else { value })
    }

    fn modified_float_op(&mut self) -> (Value, Type) {
        let op = self.random.pick(&[Op::FAdd, Op::FMul, Op::FMad]);
        let mut operands = self.operands(Type::Float, op.operands().len());
        for operand in &mut operands {
            *operand = self.sometimes(&[Op::FFloor, Op::FAbs, Op::FNeg], *operand);
        }
        let result = self.op(op, &operands);
        (self.sometimes(&[Op::FNeg, Op::FSat], result), Type::Float)
    }

    /// A vector times a scalar, plus perhaps another: independent ops that can share groups.
    fn vector_op(&mut self) {
        let (op, scale) = (self.random.pick(&[Op::FAdd, Op::FMul, Op::FMad]), self.operand(Type::Float));
        let mut results = Vec::new();
        for _ in 0..2 + self.random.below(3) {
            let mut operands = self.operands(Type::Float, op.operands().len() - 1);
            operands.insert(1, scale);
            results.push(self.op(op, &operands));
        }
        for result in results {
            self.offer(result, Type::Float);
        }
    }

    fn wave_or_dot_product(&mut self) -> (Value, Type) {
        let mut value = self.operand(Type::Float);
        if self.random.one_in(2) {
            let wave = self.random.pick(Wave::ALL);
            let whole = self.op(Op::ReduceA(wave), &[value]);
            let rest = self.op(Op::ReduceB(wave), &[value, whole]);
            return (self.op(Op::Sine, &[rest]), Type::Float);
        }
        for _ in 0..2 + self.random.below(2) {
            let operands = [self.operand(Type::Float), self.operand(Type::Float), value];
            value = self.op(Op::FMad, &operands);
        }
        (value, Type::Float)
    }

    /// A rule's left side, with operands that mostly meet its guards, and otherwise nearly do.
    fn idiom_of_a_rule(&mut self) -> (Value, Type) {
        let shipped = RuleSet::shipped();
        let rules =
            if !self.favoured.is_empty() && self.random.one_in(2) { &self.favoured } else { &shipped.rules };
        let rule = &self.random.choose(rules).expect("there are rules").clone();
        let model = Model::new(self.core.rounding());
        let example = Inputs::new(rule).random(&mut self.random, model).to_vec();
        let mut variables = vec![None; example.len()];
        let value = self.instance(&rule.left, Type::Integer, &mut |builder, at, ty| {
            *variables[at].get_or_insert_with(|| builder.variable(rule, at, ty, example[at] as u32))
        });
        (value, if let Term::Apply(op, _) = rule.left { result_type(op) } else { Type::Integer })
    }

    fn instance(
        &mut self,
        term: &Term,
        ty: Type,
        variable: &mut impl FnMut(&mut Self, usize, Type) -> Value,
    ) -> Value {
        match *term {
            Term::Variable(at) => variable(self, at, ty),
            Term::Const(bits) => self.constant(bits),
            Term::Apply(op, ref operands) => {
                let operand = |(at, operand)| self.instance(operand, operand_type(op, at), variable);
                let operands: Vec<_> = operands.iter().enumerate().map(operand).collect();
                self.op(op, &operands)
            }
        }
    }

    fn variable(&mut self, rule: &Rule, at: usize, ty: Type, example: u32) -> Value {
        let variable = Term::Variable(at);
        let guard = rule.guards.iter().find(|guard| guard.term().subterms().contains(&&variable));
        match guard.filter(|_| ty != Type::Wide && !self.random.one_in(6)) {
            None => self.operand(ty),
            Some(Guard::Is(Fact::Const | Fact::Bank | Fact::Literal, _)) => self.constant(example),
            Some(Guard::Is(Fact::Mask, _)) => self.operand(Type::Condition),
            Some(Guard::Is(..)) => {
                let op = self.random.pick(&[Op::FSat, Op::FSat, Op::FMul, Op::FAbs]);
                self.apply(op).0
            }
            Some(Guard::If(_)) if self.random.one_in(2) => self.constant(example),
            Some(Guard::If(_)) => {
                let word = self.operand(Type::Integer);
                self.op_with(Op::AND, word, example)
            }
        }
    }
}

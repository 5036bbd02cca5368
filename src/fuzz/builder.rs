//! A shader under construction, and random operands from what is in scope.

use quickcheck::Gen;
use rustc_hash::FxHashSet;

use super::program::Program;
use crate::choice::Choice;
use crate::egraph::Rule;
use crate::egraph::check::Draw;
use crate::ir::{Effect, Inst, Kind, Shader, Stage, Statement, Value};
use crate::isa::{Bank, Core, Reg, constants, special};
use crate::numerics::{Format, Op, Relation, TestType, Width};

/// Shared registers below this one are plain uniforms.
pub const UNIFORMS: usize = 12;

/// What a value is meant as. Mixing them is allowed but kept rare, since it soon turns every float into a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Float,
    Integer,
    /// Zero or all ones.
    Condition,
    Wide,
}

#[derive(Clone, Copy)]
pub struct Candidate {
    pub value: Value,
    pub ty: Type,
    pub is_used: bool,
}

pub struct Builder {
    pub random: Gen,
    pub core: Core,
    pub program: Program,
    /// Of the region that is being built.
    pub statements: Vec<Statement>,
    /// The values in scope that may become operands.
    pub pool: Vec<Candidate>,
    pub barriers: usize,
    /// A user's rules.
    pub favoured: Vec<Rule>,
    lines: u32,
}

impl Builder {
    pub fn new(random: Gen, core: Core, shader: Shader) -> Self {
        let program = Program { shader, fixed: FxHashSet::default() };
        Self {
            random,
            core,
            program,
            statements: Vec::new(),
            pool: Vec::new(),
            favoured: Vec::new(),
            barriers: 0,
            lines: 0,
        }
    }

    pub fn stage(&self) -> Stage {
        self.program.shader.stage
    }

    pub fn next_line(&mut self) -> u32 {
        self.lines += 1;
        self.lines
    }

    pub fn new_words(&mut self, count: usize) -> Vec<Value> {
        (0..count).map(|_| self.program.shader.new_value(Width::Word)).collect()
    }

    fn push(&mut self, kind: Kind, args: &[Value], results: Vec<Value>) {
        let line = self.next_line();
        self.statements.push(Statement::Inst(Inst { kind, args: args.into(), results, line }));
    }

    fn define(&mut self, kind: Kind, args: &[Value]) -> Value {
        let value = self.program.shader.new_value(kind.result_width());
        self.push(kind, args, vec![value]);
        value
    }

    pub fn constant(&mut self, bits: u32) -> Value {
        self.define(Kind::Const(bits), &[])
    }

    pub fn input(&mut self, bank: Bank, number: usize) -> Value {
        self.define(Kind::Input(Reg::new(bank, number as u16)), &[])
    }

    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        let value = self.define(Kind::Pure(op), args);
        if let Op::Pack(conversion) = op { self.defined_part(value, conversion.format, 1) } else { value }
    }

    /// Masks off the elements that a pack has left undefined, since they would leave the run unjudged.
    fn defined_part(&mut self, packed: Value, format: Format, elements: usize) -> Value {
        match format.bits_past(elements as u8) {
            0 => packed,
            undefined => self.op_with(Op::AND, packed, !undefined),
        }
    }

    pub fn op_with(&mut self, op: Op, first: Value, second: u32) -> Value {
        let second = self.constant(second);
        self.op(op, &[first, second])
    }

    /// Adds an effect, and offers its results as operands.
    pub fn effect(&mut self, effect: Effect, args: &[Value], results: usize, ty: Type) {
        let results = self.new_words(results);
        self.push(Kind::Effect(effect), args, results.clone());
        for mut value in results {
            if let Effect::Pack(conversion) = effect {
                value = self.defined_part(value, conversion.format, args.len());
            }
            self.offer(value, ty);
        }
    }

    pub fn offer(&mut self, value: Value, ty: Type) {
        self.pool.push(Candidate { value, ty, is_used: false });
    }

    /// Runs `build`, whose values the shrinker must leave as they are.
    pub fn fixed<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let first = self.program.shader.widths.len() as u32;
        let built = build(self);
        self.program.fixed.extend((first..self.program.shader.widths.len() as u32).map(Value));
        built
    }

    pub fn word_type(&mut self) -> Type {
        self.random.pick(&[
            Type::Float,
            Type::Float,
            Type::Float,
            Type::Integer,
            Type::Integer,
            Type::Condition,
        ])
    }

    pub fn word(&mut self) -> Value {
        let ty = self.word_type();
        self.operand(ty)
    }

    pub fn operands(&mut self, ty: Type, count: usize) -> Vec<Value> {
        (0..count).map(|_| self.operand(ty)).collect()
    }

    /// Most often a value that nothing uses yet, so that little of the shader is dead.
    pub fn operand(&mut self, ty: Type) -> Value {
        let ty = if ty != Type::Wide && self.random.one_in(24) { self.word_type() } else { ty };
        let wants_unused = self.random.one_in(2);
        let fitting = (0..self.pool.len()).filter(|&at| self.pool[at].ty == ty);
        let unused = fitting.clone().rfind(|&at| wants_unused && !self.pool[at].is_used);
        let fitting: Vec<_> = fitting.collect();
        match unused.or_else(|| self.random.choose(&fitting).copied().filter(|_| !self.random.one_in(2))) {
            Some(at) => {
                self.pool[at].is_used = true;
                self.pool[at].value
            }
            None => {
                let value = self.fresh(ty);
                self.pool.push(Candidate { value, ty, is_used: true });
                value
            }
        }
    }

    /// The unused words of the pool from `first` on, which now count as used.
    pub fn take_unused(&mut self, first: usize) -> Vec<Value> {
        let unused = self.pool[first..]
            .iter_mut()
            .filter(|candidate| !candidate.is_used && candidate.ty != Type::Wide);
        let take = |candidate: &mut Candidate| {
            candidate.is_used = true;
            candidate.value
        };
        unused.map(take).collect()
    }

    fn fresh(&mut self, ty: Type) -> Value {
        match ty {
            Type::Wide => {
                let halves = self.operands(Type::Integer, 2);
                self.op(Op::Pair, &halves)
            }
            Type::Condition => {
                let (ty, test) = self.random.pick(&[
                    (Type::Float, TestType::F32),
                    (Type::Integer, TestType::U32),
                    (Type::Integer, TestType::S32),
                ]);
                let relation = self.random.pick(Relation::ALL);
                let operands = [self.varying(ty), self.operand(ty)];
                self.op(Op::compare(relation, test), &operands)
            }
            _ if self.random.one_in(2) => {
                let bits = self.literal(ty);
                self.constant(bits)
            }
            _ if self.random.one_in(2) => self.uniform(ty),
            _ => self.varying(ty),
        }
    }

    pub fn literal(&mut self, ty: Type) -> u32 {
        let common = self.random.pick(&[0.0_f32, 1.0, 1.0, -1.0, 0.5, 2.0, -2.0, 0.25, 3.0, 0.3, -0.7]);
        match (ty, self.random.below(8)) {
            (_, 0) => self.random.pick(&constants().collect::<Vec<_>>()),
            (Type::Float, 1..=4) => common.to_bits(),
            (Type::Float, _) => self.random.float(),
            (_, 1..=3) => self.random.pick(&[0, 1, 1, 2, 4, u32::MAX]),
            _ => self.random.integer(),
        }
    }

    /// Floats are in the even registers and integers in the odd ones, so the simulator gives each fitting values.
    fn register(&mut self, ty: Type, count: usize) -> usize {
        self.random.below(count) & !1 | usize::from(ty != Type::Float)
    }

    fn uniform(&mut self, ty: Type) -> Value {
        // Far registers need longer operands, or an index register.
        let first = if self.random.one_in(12) { self.random.pick(&[120, 250, 1000, 2100]) } else { 0 };
        let number = first + self.register(ty, UNIFORMS);
        self.input(Bank::Shared, number)
    }

    /// An input that differs between lanes.
    fn varying(&mut self, ty: Type) -> Value {
        let inputs = self.program.shader.vertex_inputs.into();
        if inputs > 0 && !self.random.one_in(8) {
            let number = self.register(ty, inputs);
            self.input(Bank::VertexIn, number)
        } else if ty == Type::Float {
            let pixel_position = self.random.pick(&[97, 100]);
            self.input(Bank::Special, pixel_position)
        } else {
            let number = self.random.pick(&[special::INSTANCE, 44, 107]);
            self.input(Bank::Special, number.into())
        }
    }
}

//! Random shaders: their stage, size, control flow and register pressure.

use quickcheck::Gen;

use super::builder::{Builder, Type};
use super::program::Program;
use crate::choice::Choice;
use crate::egraph::Rule;
use crate::egraph::check::Draw;
use crate::ir::{Exit, If, Loop, Memory, Region, Shader, Stage, Statement, Value};
use crate::isa::Core;
use crate::numerics::{Op, Relation, TestType};

const MAX_DEPTH: usize = 4;

/// How the innermost loop is left, and how it goes round.
struct Exits {
    results: Vec<Type>,
    /// Those after the counter.
    parameters: Vec<Type>,
    next_count: Value,
    /// A loop that tests its counter last has no `continue`, which would skip the test.
    tests_first: bool,
}

#[derive(Clone, Copy)]
struct Context<'a> {
    depth: usize,
    exits: Option<&'a Exits>,
    /// Of 16 steps, how many are ifs or loops, and how many are effects.
    branching: usize,
    effects: usize,
}

/// The same seed gives every core the same shader, but for the op that interpolates.
/// `held` more words than otherwise stay live from its start to its end. The left sides of the `favoured`
/// rules occur as often as those of all the built-in ones.
pub fn generate(seed: u64, core: Core, held: usize, favoured: Vec<Rule>) -> Program {
    let mut random = Gen::from_size_and_seed(0, seed);
    let mut shader = Shader::new(format!("fuzz-{seed}"), random.pick(Stage::ALL));
    match shader.stage {
        Stage::Vertex => shader.vertex_inputs = random.pick(&[2, 4, 8]),
        Stage::Fragment => shader.skips_overlap_checks = random.one_in(8),
        // A workgroup of several tasks may have barriers. It takes longer to simulate.
        Stage::Compute => {
            let sizes: &[u32] = if random.one_in(4) { &[36, 36, 68] } else { &[1, 4, 8] };
            (shader.workgroup_size, shader.vertex_inputs) = (Some(random.pick(sizes)), 2);
        }
    }
    let steps = if random.one_in(40) { 60 } else { random.pick(&[2, 3, 4, 6, 8, 8, 12, 16]) };
    let (branching, effects) = (random.pick(&[0, 1, 2, 4]), random.pick(&[0, 2, 4, 8]));
    let mut builder = Builder::new(random, core, shader);
    builder.favoured = favoured;
    if builder.stage() == Stage::Fragment && !builder.random.one_in(4) {
        builder.interpolate();
    }
    let held = builder.hold(held);
    if builder.stage() == Stage::Fragment && builder.random.one_in(6) {
        builder.arithmetic();
        builder.feedback();
    }
    builder.steps(steps, Context { depth: 0, exits: None, branching, effects });
    let results = [builder.take_unused(0), held].concat();
    builder.output(&results, 0);
    builder.program.shader.body.statements = builder.statements;
    builder.program
}

impl Builder {
    /// Loads words that later stores may change, so that they stay live and cannot be rematerialized.
    fn hold(&mut self, count: usize) -> Vec<Value> {
        let (first, mut held) = (self.pool.len(), Vec::new());
        while held.len() < count {
            let burst = 1 + self.random.below(12);
            self.load_words(Memory::Global, burst);
            self.arithmetic();
            held.extend(self.take_unused(first));
            let last = held[held.len() - 1];
            if self.random.one_in(3) {
                self.output(&[last], 0);
            }
        }
        held.reverse();
        held
    }

    fn steps(&mut self, mut steps: usize, context: Context) {
        while steps > 0 {
            let choice = self.random.below(16);
            if choice < context.branching && context.depth < MAX_DEPTH {
                let inner = Context { depth: context.depth + 1, ..context };
                let size = self.random.below(steps.min(20) + 1);
                if self.random.one_in(3) {
                    self.repeat(size, inner)
                } else {
                    self.branch(size, inner)
                }
                steps -= size / 2;
            } else if choice >= 16 - context.effects {
                self.some_effect(context.depth == 0);
            } else if context.depth == 0 && self.tasks() > 1 && self.random.one_in(4) {
                self.barrier();
            } else {
                self.arithmetic();
            }
            steps -= 1;
        }
    }

    /// `build` adds the statements, and gives the exit with what it passes.
    fn region(&mut self, build: impl FnOnce(&mut Self) -> (Exit, Vec<Value>)) -> Region {
        let (outer, in_scope) = (std::mem::take(&mut self.statements), self.pool.len());
        let (exit, passes) = build(self);
        let unused = self.take_unused(in_scope);
        if self.random.one_in(3) {
            let first = self.random.below(8);
            self.output(&unused, first);
        }
        self.pool.truncate(in_scope);
        Region { statements: std::mem::replace(&mut self.statements, outer), exit, passes }
    }

    fn types(&mut self) -> Vec<Type> {
        (0..self.random.below(4)).map(|_| self.word_type()).collect()
    }

    fn operands_of(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| self.operand(ty)).collect()
    }

    fn offer_new(&mut self, types: &[Type]) -> Vec<Value> {
        let values = self.new_words(types.len());
        values.iter().zip(types).for_each(|(&value, &ty)| self.offer(value, ty));
        values
    }

    fn leave(&mut self, exit: Exit, exits: &Exits) -> (Exit, Vec<Value>) {
        match exit {
            Exit::Continue => (exit, [vec![exits.next_count], self.operands_of(&exits.parameters)].concat()),
            _ => (exit, self.operands_of(&exits.results)),
        }
    }

    pub fn push_if(&mut self, condition: Value, arms: [Region; 2], types: &[Type]) {
        let (results, line) = (self.offer_new(types), self.next_line());
        self.statements.push(Statement::If(If { condition, arms, results, line }));
    }

    fn branch(&mut self, size: usize, context: Context) {
        let (condition, types) = (self.operand(Type::Condition), self.types());
        let first = self.random.below(size + 1);
        let arms = [size - first, first].map(|steps| {
            self.region(|builder| {
                builder.steps(steps, context);
                match (context.exits, builder.random.below(6)) {
                    (Some(exits), 0) => builder.leave(Exit::Break, exits),
                    (Some(exits), 1) if exits.tests_first => builder.leave(Exit::Continue, exits),
                    _ => (Exit::Yield, builder.operands_of(&types)),
                }
            })
        });
        self.push_if(condition, arms, &types);
    }

    /// A loop that a counter ends after a few rounds, in some lanes sooner than in others.
    fn repeat(&mut self, size: usize, context: Context) {
        let (parameters, results) = (self.types(), self.types());
        let word = self.operand(Type::Integer);
        let (zero, limit) = self.fixed(|builder| {
            let limit = if builder.random.one_in(2) {
                builder.op_with(Op::AND, word, 3)
            } else {
                builder.constant(2)
            };
            (builder.constant(0), limit)
        });
        let initial = [vec![zero], self.operands_of(&parameters)].concat();
        let mut names = self.fixed(|builder| builder.new_words(1));
        let count = names[0];
        let body = self.region(|builder| {
            builder.offer(count, Type::Integer);
            names.extend(builder.offer_new(&parameters));
            let next_count = builder.fixed(|builder| builder.op_with(Op::IAdd, count, 1));
            let exits = Exits {
                results: results.clone(),
                parameters,
                next_count,
                tests_first: !builder.random.one_in(3),
            };
            if exits.tests_first {
                builder.break_at(count, limit, &exits);
            }
            builder.steps(size, Context { exits: Some(&exits), ..context });
            if !exits.tests_first {
                builder.break_at(next_count, limit, &exits);
            }
            let exit = if builder.random.one_in(10) { Exit::Break } else { Exit::Continue };
            builder.leave(exit, &exits)
        });
        let (results, line) = (self.offer_new(&results), self.next_line());
        self.statements.push(Statement::Loop(Loop { parameters: names, initial, body, results, line }));
    }

    fn break_at(&mut self, count: Value, limit: Value, exits: &Exits) {
        let (arm, ty) = (self.random.below(2), self.random.pick(&[TestType::U32, TestType::S32]));
        let test = Op::compare([Relation::Ge, Relation::Lt][arm], ty);
        let condition = self.fixed(|builder| builder.op(test, &[count, limit]));
        let mut arms = <[Region; 2]>::default();
        arms[arm] = self.region(|builder| builder.leave(Exit::Break, exits));
        self.push_if(condition, arms, &[]);
    }
}

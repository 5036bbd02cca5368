//! Takes out of a shader the work that is the same in every lane, and leaves its results in shared registers.
//!
//! These are rewrites of the IR, made before anything is compiled. [`upload_loads`] turns loads at constant offsets
//! into registers that the driver fills. [`split_preamble`] then moves the arithmetic on uniform values into a second
//! program, which runs once. docs/hoisting.md has an example.

mod access;
mod factors;
mod preamble;
mod room;
mod uploads;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::factors::copy_factors;
pub use self::preamble::split_preamble;
pub use self::room::{Limits, Room};
pub use self::uploads::upload_loads;
use crate::choice::choice;
use crate::ir::{Inst, Kind, Shader, Statement, Value};
use crate::isa::{Bank, Reg};
use crate::numerics::{Op, Width};
use crate::prepare::drop_dead_code;

choice! {
    /// How much of the work that all lanes share is done once, for shared registers.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Hoist {
        /// Nothing, so the code has Mesa's register interface.
        #[default]
        None = 0 "none",
        /// The driver uploads literals, and the words that are loaded from buffers at constant offsets.
        Loads = 1 "loads",
        /// As `Loads`, and a preamble does the arithmetic on uniform values.
        All = 2 "all",
    }
}

/// Others measured about this much for a load on a board.
pub const LOAD_CYCLES: u32 = 30;
/// How many times as often as its surroundings a loop's body is taken to run.
const LOOP_WEIGHT: u32 = 8;

fn weight_inside(statement: &Statement, weight: u32) -> u32 {
    if matches!(statement, Statement::Loop(_)) { weight.saturating_mul(LOOP_WEIGHT) } else { weight }
}

fn results(statement: &Statement) -> &[Value] {
    match statement {
        Statement::Inst(inst) => &inst.results,
        Statement::If(branch) => &branch.results,
        Statement::Loop(repeat) => &repeat.results,
    }
}

fn shared(number: u16) -> Reg {
    Reg::new(Bank::Shared, number)
}

/// The words of image and sampler state. A sample would name them in their new registers, which are not aligned.
fn state_words(shader: &Shader) -> FxHashSet<Value> {
    let mut words = FxHashSet::default();
    shader.body.for_each_inst(&mut |inst| words.extend(inst.states().flatten()));
    words
}

/// Adds instructions to the end of a list of statements.
struct Appender<'a> {
    widths: &'a mut Vec<Width>,
    statements: &'a mut Vec<Statement>,
    line: u32,
}

impl Appender<'_> {
    fn push(&mut self, kind: Kind, args: &[Value], results: Vec<Value>) {
        self.statements.push(Statement::Inst(Inst { kind, args: args.to_vec(), results, line: self.line }));
    }

    fn define(&mut self, kind: Kind, args: &[Value]) -> Value {
        let value = Value(self.widths.len() as u32);
        self.widths.push(kind.result_width());
        self.push(kind, args, vec![value]);
        value
    }

    fn input(&mut self, register: u16) -> Value {
        self.define(Kind::Input(shared(register)), &[])
    }

    fn input_pair(&mut self, register: u16) -> Value {
        let halves = [self.input(register), self.input(register + 1)];
        self.define(Kind::Pure(Op::Pair), &halves)
    }
}

/// Calls `visit` for each value that a statement gives, to add instructions after that statement.
fn after_each_result(shader: &mut Shader, mut visit: impl FnMut(Value, &mut Appender)) {
    shader.body.for_each_region_mut(&mut |region| {
        for statement in std::mem::take(&mut region.statements) {
            let (values, line) = match &statement {
                Statement::Inst(inst) => (inst.results.clone(), inst.line),
                Statement::If(branch) => (branch.results.clone(), branch.line),
                Statement::Loop(repeat) => (repeat.results.clone(), repeat.line),
            };
            region.statements.push(statement);
            let mut out = Appender { widths: &mut shader.widths, statements: &mut region.statements, line };
            values.into_iter().for_each(|value| visit(value, &mut out));
        }
    });
}

/// Gives the users of some values others that `replace` makes, and drops what is then dead.
fn replace_values(shader: &mut Shader, mut replace: impl FnMut(Value, &mut Appender) -> Option<Value>) {
    let mut replacements = FxHashMap::default();
    after_each_result(shader, |old, out| replacements.extend(replace(old, out).map(|new| (old, new))));
    shader.body.rename_uses(|value| replacements.get(&value).copied().unwrap_or(value));
    drop_dead_code(shader);
}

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
use crate::ir::{Inserter, Kind, Shader, Statement, Value};
use crate::isa::{Bank, Reg};
use crate::numerics::Op;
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

fn input(register: u16, out: &mut Inserter) -> Value {
    out.define(Kind::Input(shared(register)), &[])
}

fn input_pair(register: u16, out: &mut Inserter) -> Value {
    let halves = [input(register, out), input(register + 1, out)];
    out.pure(Op::Pair, &halves)
}

/// Calls `visit` for each value that a statement gives, to add instructions after that statement.
fn after_each_result(shader: &mut Shader, mut visit: impl FnMut(Value, &mut Inserter)) {
    shader.rewrite_statements(|statement, out| {
        let values = results(&statement).to_vec();
        out.statements.push(statement);
        values.into_iter().for_each(|value| visit(value, out));
    });
}

/// Gives the users of some values others that `replace` makes, and drops what is then dead.
fn replace_values(shader: &mut Shader, mut replace: impl FnMut(Value, &mut Inserter) -> Option<Value>) {
    let mut replacements = FxHashMap::default();
    after_each_result(shader, |old, out| replacements.extend(replace(old, out).map(|new| (old, new))));
    shader.body.rename_uses(|value| replacements.get(&value).copied().unwrap_or(value));
    drop_dead_code(shader);
}

//! Compiles the program of one seed in every way. Each compilation ends by simulating its binary.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use quickcheck::Gen;

use super::effects::{FREE_SHARED, SPILL_INFO};
use super::{generate, shrink};
use crate::choice::Choice;
use crate::compile::{self, Level, Objective, Options};
use crate::egraph::RuleSet;
use crate::egraph::check::Draw;
use crate::error::{Error, Result};
use crate::hoist::{Hoist, Limits};
use crate::ir::Shader;
use crate::isa::{Census, Core, Forms};
use crate::pass::{Pass, Passes};

/// Enough for the operands and results of the widest instruction, a sample or a store of 16 words.
const FEWEST_TEMPS: u32 = 24;

/// What trials have shown, short of a failure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub compilations: u64,
    /// Binaries that spill.
    pub spills: u64,
    /// Binaries that could not be judged, since each run came upon bits that the IR leaves open.
    pub inconclusive: u64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.compilations += other.compilations;
        self.spills += other.spills;
        self.inconclusive += other.inconclusive;
    }
}

/// A program that the compiler gets wrong, refuses or panics on.
pub struct Failure {
    pub seed: u64,
    pub shader: Shader,
    pub options: Options,
    pub error: Error,
}

/// A named set, or any that a board's self-test might leave.
fn some_forms(random: &mut Gen) -> Forms {
    match random.below(4) {
        0 | 1 => Forms::documented(),
        2 => Forms::attested(),
        _ => {
            let share = random.below(8);
            Forms::documented().iter().filter(|_| random.below(8) < share).collect()
        }
    }
}

/// All, or now and then any set that `--without` might leave.
fn some_passes(random: &mut Gen) -> Passes {
    let share = if random.one_in(4) { random.below(8) } else { 0 };
    Pass::ALL.iter().copied().filter(|_| random.below(8) < share).fold(Passes::ALL, Passes::without)
}

/// The options that a seed picks, and how many words its program holds in registers throughout.
fn setting(seed: u64) -> (Options, usize) {
    let mut random = Gen::from_size_and_seed(0, !seed);
    let options = Options {
        objective: random.pick(Objective::ALL),
        forms: some_forms(&mut random),
        hoist: random.pick(&[Hoist::None, Hoist::None, Hoist::Loads, Hoist::All]),
        // The higher ones leave too few registers for all that could be hoisted.
        shared: Limits {
            free_shared: Some(random.pick(&[FREE_SHARED, FREE_SHARED, 236, 252])),
            shared_limit: None,
        },
        ..Options::default()
    };
    let spilling = Options { spill_info: Some(SPILL_INFO), ..options.clone() };
    let (options, held) = match random.below(256) {
        0 => (spilling, 130),
        1..=12 => {
            let temps = FEWEST_TEMPS + random.below(8) as u32;
            (Options { max_temps: Some(temps), ..spilling }, temps as usize - 8 + random.below(16))
        }
        13..=20 => (options, 8 + random.below(24)),
        _ => (options, 0),
    };
    (Options { passes: some_passes(&mut random), ..options }, held)
}

/// Tries a seed's program at each level for each core, and stops at the first failure, shrunk.
pub fn trial(
    seed: u64,
    cores: &[Core],
    levels: &[Level],
    rules: &Arc<RuleSet>,
) -> Result<Tally, Box<Failure>> {
    let (options, held) = setting(seed);
    let options = Options { rules: Arc::clone(rules), ..options };
    let mut tally = Tally::default();
    for &core in cores {
        let program = generate(seed, core, held, rules.added());
        // A program with far registers leaves none that hoisting could use.
        let past_last = program.shader.shared_registers().iter().map(|reg| reg.number + 1).max();
        let shared = Limits { free_shared: options.shared.free_shared.max(past_last), ..options.shared };
        for &level in levels {
            // A barrier lowers the limit of temps.
            let spill_info = options.spill_info.or(program.shader.has_barrier().then_some(SPILL_INFO));
            let options = Options { core, level, spill_info, shared, ..options.clone() };
            match attempt(&program.shader, &options) {
                Ok(more) => tally += more,
                Err(error) => {
                    let alike = |shader: &Shader| {
                        attempt(shader, &options).err().filter(|other| gist(other) == gist(&error))
                    };
                    let shader = shrink(program, |shader| alike(shader).is_some());
                    let error = alike(&shader).unwrap_or(error);
                    return Err(Box::new(Failure { seed, shader, options, error }));
                }
            }
        }
    }
    Ok(tally)
}

/// What shrinking must keep of an error, so that it does not drift to another bug.
fn gist(error: &Error) -> String {
    error.message.chars().take_while(|&c| c != ':').filter(|c| !c.is_ascii_digit()).collect()
}

fn attempt(shader: &Shader, options: &Options) -> Result<Tally> {
    let compiled =
        catch_unwind(AssertUnwindSafe(|| compile::compile(shader, options))).map_err(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            Error::new(format!(
                "panic: {}",
                text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default()
            ))
        })??;
    let cycles = Census::of(&compiled.groups).cycles;
    if cycles < compiled.bound {
        return Err(Error::new(format!("the lower bound is false: {} for {cycles} cycles", compiled.bound)));
    }
    Ok(Tally {
        compilations: 1,
        spills: (compiled.spill_bytes > 0).into(),
        inconclusive: (!compiled.verdict.is_some_and(|verdict| verdict.conclusive)).into(),
    })
}

//! Asks the device what no source says about its arithmetic. `shaders/probes.comp` does one op in each lane.

use serde::Serialize;

use super::child::{Code, Run, Runner};
use super::data::LANES;
use super::job::{difference, job, results};
use super::report::{Measure, Trial, Verdict};
use super::shaders::PROBES;
use crate::error::Result;
use crate::ir::Stage;
use crate::isa::Core;
use crate::numerics::Rounding;
use crate::vulkan::{Job, Outcome};

/// In the shader's order.
#[derive(Clone, Copy)]
enum Op {
    Add,
    Multiply,
    /// The first operand squared, plus the second.
    MultiplyAdd,
    Greater,
    Negate,
    Absolute,
    Saturate,
    Reciprocal,
    ReciprocalRoot,
    Log2,
    Exp2,
    Sine,
}

/// Which of a probe's answers the compiler counts on.
#[derive(Clone, Copy)]
enum Assumes {
    Nothing,
    First,
    /// The first on a core that rounds to nearest, and the second on one that rounds toward zero.
    ByCore,
}

/// The name, the op, its operands, the results that mean something, and which of them is assumed.
struct Probe(&'static str, Op, &'static [u32], &'static [(u32, &'static str)], Assumes);

const SIGN: u32 = 1 << 31;
const ONE: u32 = 1f32.to_bits();
const INFINITY: u32 = f32::INFINITY.to_bits();
const NAN: u32 = 0x7fc1_2345;
const LEAST_NORMAL: u32 = f32::MIN_POSITIVE.to_bits();
const DENORMAL: u32 = LEAST_NORMAL / 2;
/// 1 + 2⁻¹². Its square ends in a bit that only a fused multiply-add keeps.
const NEAR_ONE: u32 = ONE + (1 << 11);
const NEAREST: &str = "to nearest";
const TO_ZERO: &str = "toward zero";

#[rustfmt::skip]
static ALL: &[Probe] = {
    use {Assumes::*, Op::*};
    &[
        Probe("denormal-operand", Add, &[LEAST_NORMAL, DENORMAL], &[(LEAST_NORMAL, "flushed"), (LEAST_NORMAL + DENORMAL, "kept")], First),
        Probe("denormal-result", Multiply, &[LEAST_NORMAL, 0.5f32.to_bits()], &[(0, "flushed"), (DENORMAL, "kept")], First),
        Probe("denormal-test", Greater, &[DENORMAL, 0], &[(0, "flushed"), (1, "kept")], First),
        Probe("denormal-negated", Negate, &[DENORMAL], &[(SIGN | DENORMAL, "kept"), (SIGN, "flushed")], First),
        Probe("denormal-absolute", Absolute, &[SIGN | DENORMAL], &[(DENORMAL, "kept"), (0, "flushed")], First),
        // These fall three quarters of the way from one float to the next.
        Probe("rounding-of-add", Add, &[ONE, (0.75 * f32::EPSILON).to_bits()], &[(ONE + 1, NEAREST), (ONE, TO_ZERO)], ByCore),
        Probe("rounding-of-multiply", Multiply, &[SIGN | (ONE + 1), 1.75f32.to_bits()], &[(0xbfe0_0002, NEAREST), (0xbfe0_0001, TO_ZERO)], ByCore),
        Probe("rounding-of-a-tie", Add, &[ONE, (0.5 * f32::EPSILON).to_bits()], &[(ONE, "down, to even"), (ONE + 1, "up, to odd")], First),
        Probe("overflow", Add, &[INFINITY - 1, INFINITY - 1], &[(INFINITY, "infinity"), (INFINITY - 1, "the largest float")], ByCore),
        Probe("multiply-add", MultiplyAdd, &[NEAR_ONE, SIGN | ONE], &[(0x3a00_0400, "fused"), (0x3a00_0000, "not fused")], First),
        Probe("nan-made", Add, &[INFINITY, SIGN | INFINITY], &[], Nothing),
        Probe("nan-operand", Add, &[NAN, ONE], &[(NAN, "payload kept")], Nothing),
        Probe("nan-negated", Negate, &[NAN], &[(SIGN | NAN, "only the sign changes")], First),
        Probe("nan-saturated", Saturate, &[NAN], &[(0, "+0"), (ONE, "1")], First),
        Probe("minus-zero-saturated", Saturate, &[SIGN], &[(0, "+0"), (SIGN, "-0")], First),
        Probe("reciprocal-of-3", Reciprocal, &[3f32.to_bits()], &[], Nothing),
        Probe("reciprocal-root-of-3", ReciprocalRoot, &[3f32.to_bits()], &[], Nothing),
        Probe("log2-of-3", Log2, &[3f32.to_bits()], &[], Nothing),
        Probe("exp2-of-a-half", Exp2, &[0.5f32.to_bits()], &[], Nothing),
        Probe("sine-of-1", Sine, &[ONE], &[], Nothing),
    ]
};

/// docs/selftest.md describes the fields.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub name: &'static str,
    pub mesa: String,
    pub optimized: Option<String>,
    pub assumed: Option<String>,
}

impl Finding {
    pub fn contradicts_assumption(&self) -> bool {
        let mut found = [&self.mesa].into_iter().chain(&self.optimized);
        self.assumed.as_ref().is_some_and(|assumed| found.any(|found| found != assumed))
    }
}

pub fn job_of_probes() -> Job {
    let mut inputs = vec![[0; 4]; 2 * LANES];
    for (lane, &Probe(_, op, operands, ..)) in ALL.iter().enumerate() {
        inputs[2 * lane][0] = op as u32;
        inputs[2 * lane + 1][..operands.len()].copy_from_slice(operands);
    }
    job(Stage::Compute, PROBES, &inputs, 1)
}

pub fn run(runner: &dyn Runner, code: Code) -> Result<Run> {
    runner.run(&[job_of_probes()], Stage::Compute, code)
}

/// What a lane has found, if it ran. It then writes its number too.
fn answer(outcomes: &[Outcome], lane: usize) -> Option<u32> {
    let &[answer, number] = results(outcomes.first()?).get(4 * lane..)?.first_chunk()?;
    (number as usize == lane).then_some(answer)
}

/// Holds our code for the probes against PCO's. Any NaN may stand for another.
pub fn trial(mesa: Run, ours: Run) -> Trial {
    let words = |outcomes: &[Outcome]| -> Vec<u32> {
        let plain = |&word: &u32| if f32::from_bits(word).is_nan() { NAN } else { word };
        outcomes.iter().flat_map(results).map(plain).collect()
    };
    let mut trial = Trial::new("probes.comp");
    let (binary, right) = match mesa.outcomes.and_then(|outcomes| Ok((mesa.binary?, outcomes))) {
        Ok((binary, outcomes)) if (0..ALL.len()).any(|lane| answer(&outcomes, lane).is_some()) => {
            (binary, outcomes)
        }
        Ok(_) => return trial.judged(Verdict::Inconclusive, "with Mesa's code, no probe ran"),
        Err(why) => return trial.judged(Verdict::Inconclusive, format!("with Mesa's code, {why}")),
    };
    trial.mesa = Some(Measure::of(binary, &right));
    let binary = match ours.binary {
        Ok(binary) => binary,
        Err(why) => return trial.judged(Verdict::Inconclusive, ours.outcomes.err().unwrap_or(why)),
    };
    let agreed = ours
        .outcomes
        .and_then(|outcomes| difference(&words(&outcomes), &words(&right)).map_or(Ok(outcomes), Err));
    trial.optimized = Some(Measure::of(binary, agreed.as_deref().unwrap_or_default()));
    match agreed {
        Ok(_) => trial,
        Err(why) => trial.judged(Verdict::Failed, why),
    }
}

/// The probes that ran with PCO's code.
pub fn findings(core: Core, mesa: &[Outcome], ours: &Run) -> Vec<Finding> {
    let ours = ours.outcomes.as_deref().ok().filter(|_| ours.binary.is_ok()).unwrap_or_default();
    let finding = |(lane, &Probe(name, _, _, meanings, assumes)): (usize, &Probe)| {
        let describe = |bits: u32| match meanings.iter().find(|meaning| meaning.0 == bits) {
            Some((_, meaning)) => (*meaning).to_owned(),
            None => format!("{bits:#010x}"),
        };
        let assumed = match assumes {
            Assumes::Nothing => None,
            Assumes::First => meanings.first(),
            Assumes::ByCore => meanings.get(usize::from(core.rounding() == Rounding::TowardZero)),
        };
        Some(Finding {
            name,
            mesa: describe(answer(mesa, lane)?),
            optimized: answer(ours, lane).map(describe),
            assumed: assumed.map(|&(bits, _)| describe(bits)),
        })
    };
    ALL.iter().enumerate().filter_map(finding).collect()
}

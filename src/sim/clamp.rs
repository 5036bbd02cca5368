//! The ops that hide whatever went before them once their operand is out of range.
//!
//! Arbitrary inputs often saturate a colour or put a pixel outside its clip, and the run then shows little.

use super::inputs::Mixer;
use super::program::{Program, Step};
use crate::ir::{Effect, Inst, Kind, Value};
use crate::numerics::{Op, TestType, float};

#[derive(Clone, Copy)]
pub struct Clamp {
    pub step: usize,
    pub operand: Value,
    /// The operand gets through between these.
    range: [f64; 2],
}

impl Clamp {
    pub fn all(program: &Program) -> Vec<Self> {
        let mut clamps = Vec::new();
        for (step, kind) in program.steps.iter().enumerate() {
            let Step::Inst(inst) = kind else { continue };
            let operands = inst.args.iter().filter(|&&arg| program.constant(arg).is_none());
            if let Some(range) = range(program, inst) {
                clamps.extend(operands.map(|&operand| Self { step, operand, range }));
            }
        }
        clamps
    }

    pub fn lets_through(self, bits: u32) -> bool {
        self.range[0] < float::value(bits) && float::value(bits) < self.range[1]
    }

    /// A value that gets through, and lies near a limit so that it may get through a clamp on the other side too.
    pub fn target(self, random: &mut Mixer) -> u32 {
        let [low, high] = self.range;
        let margin = random.pick(&[0.2, 0.5, 0.7]);
        (if low.is_finite() { low + margin } else { high - margin } as f32).to_bits()
    }
}

fn range(program: &Program, inst: &Inst) -> Option<[f64; 2]> {
    let limit = || inst.args.iter().find_map(|&arg| program.constant(arg)).map(float::value);
    match inst.kind {
        Kind::Pure(Op::FSat | Op::ModSat) => Some([0.0, 1.0]),
        Kind::Pure(Op::Pack(conversion)) | Kind::Effect(Effect::Pack(conversion)) => {
            conversion.scale.then_some([0.0, 1.0])
        }
        Kind::Pure(Op::Max(TestType::F32)) => Some([limit()?, f64::INFINITY]),
        Kind::Pure(Op::Min(TestType::F32)) => Some([f64::NEG_INFINITY, limit()?]),
        _ => None,
    }
}

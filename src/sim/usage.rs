//! Infers how the shader uses each value, so that a run can give it plausible inputs.

use super::program::{Program, Step};
use crate::ir::{Effect, Inst, Kind, Memory, Value};
use crate::isa::{Bank, Reg, special};
use crate::numerics::{Op, TestType};

/// In order of precedence: a value with several uses gets the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    Unused,
    /// Only handed on.
    Opaque,
    Bits,
    Float,
    Integer,
    /// An integer that may decide how long a loop runs.
    Count,
    /// What a loop adds to its counter. With zero it would never end.
    Increment,
    /// Bytes from the start of a buffer.
    Offset,
    /// The size of each lane's scratch memory.
    Stride,
    /// Half of the address of a buffer that other lanes may write.
    SharedPointer,
    /// The high half of the address of any other buffer. It keeps that buffer apart from the rest.
    Page,
    Pointer,
}

impl Usage {
    pub fn is_pointer(self) -> bool {
        matches!(self, Self::SharedPointer | Self::Page | Self::Pointer)
    }

    /// Whether the search may choose the value. It leaves alone those that keep buffers and lanes apart.
    pub fn is_steerable(self) -> bool {
        self != Self::Stride && !self.is_pointer()
    }

    /// The word that stands for a number in this use.
    pub fn bits_of(self, number: f64) -> u32 {
        match self {
            Self::Float | Self::Opaque => (number as f32).to_bits(),
            Self::Offset => (4 * number as i64) as u32,
            _ => number as i64 as u32,
        }
    }
}

/// By value.
pub fn infer(program: &Program) -> Vec<Usage> {
    let mut usages = vec![Usage::Unused; program.definitions.len()];
    let raise = |usages: &mut [Usage], value: Value, usage: Usage| {
        usages[value.index()] = usages[value.index()].max(usage.max(Usage::Opaque));
    };
    // A second pass follows the back edges of loops.
    for _ in 0..=usize::from(program.has_loops) {
        for step in program.steps.iter().rev() {
            match *step {
                Step::If { condition, .. } => raise(&mut usages, condition, Usage::Integer),
                Step::Leave { passes, to, .. } => {
                    for (&value, target) in passes.iter().zip(to) {
                        let usage = usages[target.index()];
                        raise(&mut usages, value, usage);
                    }
                }
                Step::Inst(inst) => {
                    let result = inst.results.first().map_or(Usage::Unused, |result| usages[result.index()]);
                    for (at, &arg) in inst.args.iter().enumerate() {
                        raise(&mut usages, arg, of_argument(program, inst, at, result));
                    }
                    if let Some(increment) = increment(program, inst, &usages) {
                        raise(&mut usages, increment, Usage::Increment);
                    }
                    if let Kind::Input(reg) = inst.kind {
                        raise(&mut usages, program.inputs[&reg], result);
                    }
                }
                _ => {}
            }
        }
    }
    usages
}

/// The other operand, if this is the sum that takes a loop's counter to its next value.
fn increment(program: &Program, inst: &Inst, usages: &[Usage]) -> Option<Value> {
    let is_counter = |value: Value| {
        usages[value.index()] == Usage::Count
            && program
                .feeds
                .get(&value)
                .is_some_and(|feeds| feeds.iter().any(|feed| feed.value == inst.results[0]))
    };
    let is_sum = program.has_loops && matches!(inst.kind, Kind::Pure(Op::IAdd));
    (0..2).find(|&at| is_sum && is_counter(inst.args[at])).map(|at| inst.args[1 - at])
}

fn of_argument(program: &Program, inst: &Inst, at: usize, result: Usage) -> Usage {
    let is_lane_number = |value: &Value| {
        let lane_number = Kind::Input(Reg::new(Bank::Special, special::LOCAL_INSTANCE));
        program.definitions[value.index()].is_some_and(|inst| inst.kind == lane_number)
    };
    let count = if program.has_loops { Usage::Count } else { Usage::Integer };
    let is_count = matches!(result, Usage::Count | Usage::Increment);
    let integer = if is_count { result } else { Usage::Integer };
    let op = match inst.kind {
        Kind::Pure(op) => op,
        Kind::Effect(effect) => return of_effect_argument(effect, at),
        Kind::Const(_) | Kind::Input(_) => return Usage::Unused,
    };
    match op {
        Op::Pair if result == Usage::Pointer => [result, Usage::Page][at],
        Op::Pair | Op::Low | Op::High | Op::AddWide if result.is_pointer() => result,
        Op::Offset { .. } if result.is_pointer() => [result, Usage::Offset][at],
        Op::MadWide { .. } if result.is_pointer() && at == 2 => result,
        Op::MadWide { .. } if inst.args.iter().any(is_lane_number) => Usage::Stride,
        Op::Select if at == 0 => Usage::Integer,
        Op::Select => result,
        Op::Compare(compare) if compare.ty != TestType::F32 => count,
        Op::Compare(_) | Op::Min(TestType::F32) | Op::Max(TestType::F32) => Usage::Float,
        Op::Unpack(..) if op.is_float_arithmetic() => count,
        Op::FNeg | Op::FAbs | Op::ModNeg | Op::ModAbs | Op::FSign | Op::CopySign | Op::Pack(_) => {
            Usage::Float
        }
        Op::ReduceA(_) | Op::ReduceB(_) | Op::SincScales => Usage::Float,
        _ if op.is_float_arithmetic() => Usage::Float,
        Op::Shr | Op::Sar if at == 0 && is_count => result,
        Op::Shr | Op::Sar | Op::Rol | Op::UBitField | Op::SBitField if at == 0 => Usage::Bits,
        Op::Logic(_) | Op::Not | Op::Merge | Op::SelectBytes(_) | Op::Unpack(..) => Usage::Bits,
        Op::PopCount | Op::TopBit | Op::Reverse | Op::Interleave => Usage::Bits,
        _ => integer,
    }
}

fn of_effect_argument(effect: Effect, at: usize) -> Usage {
    match (effect, at) {
        (
            Effect::Load(_, Memory::Global | Memory::Coherent)
            | Effect::Store(_, Memory::Global | Memory::Coherent)
            | Effect::Atomic(_),
            0,
        ) => Usage::SharedPointer,
        (Effect::Load(..) | Effect::Store(..) | Effect::Transfer(..) | Effect::Flush, 0) => Usage::Pointer,
        (Effect::Transfer(..) | Effect::Read(_), _) | (Effect::Write(_), 1) => Usage::Count,
        (Effect::Atomic(_) | Effect::SharedAtomic(..) | Effect::Vote { .. }, _) => Usage::Integer,
        (Effect::Derivative(_) | Effect::Pack(_) | Effect::PackProgrammed(_), _) => Usage::Float,
        (Effect::Unpack(..), _) => Usage::Bits,
        _ => Usage::Opaque,
    }
}

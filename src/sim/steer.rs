//! Changes the inputs of a run so that a value comes out as wanted.
//!
//! It walks back from the value. At each op it tries likely values for one operand, with the others as they
//! were in the run, and goes on with the one that brings the result closest. It is only a guess: the next run
//! shows whether it worked.

use smallvec::SmallVec;

use super::inputs::{Case, Mixer, Pin};
use super::interpret::Interpreter;
use super::lanes::{QUAD, each, those};
use super::paths::Paths;
use super::program::Program;
use super::usage::Usage;
use crate::ir::{Effect, Inst, Kind, Value};
use crate::isa::Bank;
use crate::numerics::{Model, Op, TestType, Width, float};

/// As a target, any word but zero.
pub const TRUE: u32 = u32::MAX;
/// How many values one walk visits at most.
const WALK_LIMIT: usize = 96;

pub struct Steering<'a> {
    pub program: &'a Program<'a>,
    pub paths: &'a Paths,
    pub usages: &'a [Usage],
    pub model: Model,
    /// The run to start from: one of its tasks, one lane of that, and who first asked for each input.
    pub task: &'a Interpreter<'a>,
    pub lane: usize,
    pub first_askers: &'a [Option<Value>],
    pub random: &'a mut Mixer,
}

type Goals = Vec<(Value, u32)>;
type Guesses = SmallVec<[u32; 32]>;

impl Steering<'_> {
    pub fn current(&self, value: Value) -> u32 {
        self.task.get(value, self.lane).low()
    }

    /// Pins inputs of the case.
    pub fn steer(&mut self, value: Value, target: u32, case: &mut Case) {
        let in_all_lanes = case.coherent || self.random.one_in(2);
        for (asker, pin) in self.walk(vec![(value, target)], in_all_lanes) {
            case.pin(asker, pin);
        }
    }

    /// The pins for some values and their targets, which leave the other lanes alone as far as they can.
    pub fn pins(&mut self, goals: Goals) -> Vec<(Value, Pin)> {
        self.walk(goals, false)
    }

    /// Whether other lanes have the same input. Only the lane that asks first could then be pinned alone.
    fn is_shared(&self, inst: &Inst, value: Value, asker: Value) -> bool {
        let is_same = |lane| lane != self.lane && self.task.get(asker, lane).low() == self.current(value);
        matches!(inst.kind, Kind::Input(reg) if matches!(reg.bank, Bank::Shared | Bank::Coeff))
            || (0..QUAD).any(is_same)
    }

    fn walk(&mut self, mut goals: Goals, in_all_lanes: bool) -> Vec<(Value, Pin)> {
        let mut pins = Vec::new();
        for _ in 0..WALK_LIMIT {
            let Some((value, target)) = goals.pop() else { break };
            let Some(inst) = self.program.definitions[value.index()] else {
                self.through_exit(value, target, &mut goals);
                continue;
            };
            match (inst.kind, self.first_askers[value.index()]) {
                (Kind::Pure(op), _) => self.through_op(op, inst, target, &mut goals),
                (_, Some(asker)) => {
                    let bits = match self.usages[asker.index()] {
                        Usage::Count | Usage::Integer if target == TRUE => self.random.pick(&[1, 1, 1, TRUE]),
                        usage if !usage.is_steerable() => continue,
                        _ => target,
                    };
                    let (pin, is_shared) = (Pin::everywhere(bits), self.is_shared(inst, value, asker));
                    pins.push((asker, if in_all_lanes || is_shared { pin } else { pin.only_in(self.lane) }));
                }
                (Kind::Effect(Effect::Vote { .. } | Effect::FirstLane), _) => {
                    goals.push((inst.args[0], target))
                }
                (Kind::Effect(Effect::Unpack(conversion, first)), _) => {
                    let element =
                        first + inst.results.iter().position(|&result| result == value).unwrap_or(0) as u8;
                    let others = self.current(inst.args[0]) & !conversion.format.element_bits(element);
                    goals.push((inst.args[0], others | conversion.pack(target, element, self.model)));
                }
                _ => {}
            }
        }
        pins
    }

    /// Picks an exit that may give the value, and asks both for that exit and for what it passes.
    fn through_exit(&mut self, value: Value, target: u32, goals: &mut Goals) {
        let feeds = self.program.feeds.get(&value).into_iter().flatten().copied();
        let may_give = |bits| distance(bits, target, false) == 0.0;
        let hopeful: Vec<_> =
            feeds.filter(|feed| self.program.constant(feed.value).is_none_or(may_give)).collect();
        if !hopeful.is_empty() {
            let feed = self.random.pick(&hopeful);
            goals.push((feed.value, target));
            goals.extend(feed.guard.map(|(condition, holds)| (condition, if holds { TRUE } else { 0 })));
        }
    }

    fn through_op(&mut self, op: Op, inst: &Inst, target: u32, goals: &mut Goals) {
        if op.result() == Width::Wide || op.operands().contains(&Width::Wide) {
            goals.push((
                self.random.pick(&inst.args),
                self.random.pick(&[0, 1, target, target.wrapping_mul(3)]),
            ));
            return;
        }
        let target = if matches!(op, Op::Compare(_)) && target != 0 { TRUE } else { target };
        let result = self.current(inst.results[0]);
        let is_float = self.usages[inst.results[0].index()] == Usage::Float || op.is_float_arithmetic();
        let now = distance(result, target, is_float);
        if now == 0.0 {
            return;
        }
        let free: SmallVec<[Value; 4]> =
            inst.args.iter().copied().filter(|&arg| self.paths.varies(arg)).collect();
        let mut best = (now, SmallVec::<[(Value, u32); 8]>::new());
        for &arg in &free {
            let mut closest = (now, None);
            let mut args: [u64; 4] = std::array::from_fn(|at| {
                inst.args.get(at).map_or(0, |&operand| self.current(operand).into())
            });
            let places = those((1 << inst.args.len()) - 1, |at| inst.args[at] == arg);
            for &guess in &self.guesses(op, inst, arg, result, target) {
                each(places).for_each(|at| args[at] = guess.into());
                let gap = distance(op.eval_inline(&args, self.model) as u32, target, is_float);
                if gap < closest.0 || gap == closest.0 && closest.1.is_some() && self.random.one_in(3) {
                    closest = (gap, Some(guess));
                }
            }
            // An operand that comes nearly as close is as good, and may be easier to steer.
            if let (gap, Some(guess)) = closest {
                if gap + now / 16.0 < best.0 {
                    best = (gap, SmallVec::new());
                }
                if gap <= best.0 + now / 16.0 {
                    best.1.push((arg, guess));
                }
            }
        }
        match op {
            _ if !best.1.is_empty() && best.0 < now / 4.0 => goals.push(self.random.pick(&best.1)),
            Op::Select => {
                let arm = 1 + self.random.below(2);
                goals.extend([(inst.args[arm], target), (inst.args[0], if arm == 1 { TRUE } else { 0 })]);
            }
            // No operand can do it alone, as with a conjunction or a sum of squares.
            _ if best.1.is_empty() || self.random.one_in(2) => {
                goals.extend(free.iter().map(|&arg| (arg, target)))
            }
            _ => goals.extend(best.1),
        }
    }

    /// Values of one operand that would give the target if the op were a sum, a product, a shift and so on.
    fn guesses(&mut self, op: Op, inst: &Inst, arg: Value, result: u32, target: u32) -> Guesses {
        let old = self.current(arg);
        let others = inst.args.iter().filter(|&&other| other != arg).map(|&other| self.current(other));
        let others: SmallVec<[u32; 4]> = others.collect();
        let [x, now, wanted] = [old, result, target].map(f32::from_bits);
        if let Op::Compare(compare) = op {
            let other = others.first().copied().unwrap_or(old);
            let limit = f32::from_bits(other);
            let margin =
                (limit.abs() * self.random.pick(&[0.05, 0.5])).max(self.random.pick(&[0.0, 0.01, 0.5]));
            return match compare.ty {
                TestType::F32 => {
                    Guesses::from_slice(&[limit + margin, limit - margin, limit].map(f32::to_bits))
                }
                // The operand may be unable to take the very next number, as when it is a multiple of four.
                _ => {
                    let step = self.random.pick(&[1, 1, 1, 2, 4, 8, 32]);
                    Guesses::from_slice(&[
                        other.wrapping_add(step),
                        other.wrapping_sub(step),
                        other.wrapping_sub(1),
                        other,
                    ])
                }
            };
        }
        if op == Op::Select && arg == inst.args[0] {
            return Guesses::from_slice(&[0, TRUE]);
        }
        if self.usages[arg.index()] == Usage::Float {
            let (ratio, mut guesses) = (wanted / now, Guesses::new());
            let mut add = |floats: &[f32]| {
                let sane = floats.iter().filter(|guess| guess.is_finite() || guess.to_bits() == target);
                sane.for_each(|guess| guesses.push(guess.to_bits()));
            };
            add(&[wanted, -wanted, x + wanted - now, x * ratio, x / ratio, x * ratio.sqrt()]);
            add(&[1.0 / wanted, 1.0 / (wanted * wanted), wanted.exp2(), wanted.log2(), wanted.ceil()]);
            add(&[target as i32 as f32, 0.0, 1.0, -x]);
            for other in others.iter().map(|&other| f32::from_bits(other)) {
                add(&[x + (wanted - now) / other, wanted / other, wanted - other]);
            }
            return guesses;
        }
        let (flips, gap) = (target ^ result, target.wrapping_sub(result));
        let mut words = Guesses::from_slice(&[
            target,
            !target,
            old ^ flips,
            old.wrapping_add(gap),
            old.wrapping_sub(gap),
            0,
            1,
        ]);
        words.extend([wanted as i32 as u32, wanted.ceil() as i32 as u32, target.trailing_zeros()]);
        for other in others {
            let steps = (gap as i32).checked_div(other as i32).unwrap_or(0);
            words.extend([
                old ^ flips.wrapping_shl(other),
                target.wrapping_shr(other),
                old | other,
                old & !other,
            ]);
            words.push(old.wrapping_add_signed(steps));
        }
        words
    }
}

fn distance(bits: u32, target: u32, is_float: bool) -> f64 {
    match target {
        _ if bits == target => 0.0,
        TRUE => f64::from(bits == 0),
        _ if is_float && float::is_nan(target) => f64::from(!float::is_nan(bits)),
        _ if is_float => (float::value(bits) - float::value(target)).abs().min(1e40),
        _ => f64::from((bits.wrapping_sub(target) as i32).unsigned_abs()),
    }
}

//! Runs the IR, one task of lanes in step.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Faulty;
use super::environment::{Burst, Fixed};
use super::lanes::{Lanes, Team, each, quad_of, those};
use super::ordering::{Role, Target};
use super::program::{Program, Step};
use super::schedule::{Meter, Pause, Task};
use super::trace::{Action, Place};
use super::units::{self, STATE_WORDS};
use super::word::Word;
use super::world::{Client, World};
use crate::ir::{Effect, Exit, Inst, Kind, Memory, SharedOp, Stage, Value};
use crate::isa::{Instr, Opcode, Reg};
use crate::numerics::{Op, Relation, TestType};

/// A loop that leaves more events, reads and inputs than this counts as endless, so that one takes little memory.
const MOST_RECORDS: usize = 1 << 19;

/// How a condition or comparison came out. The set of those seen is a byte.
pub mod outcome {
    pub const TRUE: u8 = 1;
    pub const FALSE: u8 = 2;
    /// The operands of a comparison were equal.
    pub const TIE: u8 = 4;
}

/// The lanes that are inactive in an `if` or a loop, by where they resume.
#[derive(Clone, Copy, Default)]
struct Frame {
    /// At the second arm, or the next iteration.
    waiting: Lanes,
    /// After the end.
    done: Lanes,
    /// How many times the loop has gone round.
    passes: u32,
}

pub struct Interpreter<'a> {
    program: &'a Program<'a>,
    team: Team,
    /// By value, then by lane.
    values: Vec<Word>,
    next: usize,
    active: Lanes,
    /// Buffers for the arguments and the results of a step in one lane.
    spare: [Vec<Word>; 2],
    ifs: Vec<Frame>,
    loops: Vec<Frame>,
    /// By step: the outcomes seen of an `if` or comparison, and the lanes that were there last.
    pub visits: Vec<(u8, Lanes)>,
    most_passes: FxHashMap<usize, u32>,
}

impl Task<World<'_>> for Interpreter<'_> {
    fn resume(&mut self, world: &mut World, meter: &mut Meter) -> Faulty<Pause> {
        while let Some(&step) = self.program.steps.get(self.next) {
            self.next += 1;
            meter.work += 1 + u64::from(self.active.count_ones());
            match step {
                Step::Inst(_) if self.active == 0 => {}
                Step::Inst(inst) => {
                    world.trace.site = inst.line;
                    self.visits[self.next - 1].1 = self.active;
                    self.inst(inst, world)?;
                    if let Some(words) = &mut world.ir_words {
                        let in_lanes = |&value| {
                            self.row(value).iter().flat_map(|word| [word.bits, word.as_number().bits])
                        };
                        words.extend(inst.results.iter().flat_map(in_lanes));
                    }
                    match inst.kind {
                        Kind::Effect(Effect::Signal(instr)) if instr.op == Opcode::Mutex => {
                            return Ok(Pause::Mutex(instr));
                        }
                        Kind::Effect(_) => meter.work += 4 * (inst.results.len() * self.team.count) as u64,
                        _ => {}
                    }
                }
                Step::EndLoop { top } if self.loops.last().is_some_and(|frame| frame.waiting != 0) => {
                    let records = world.trace.events.len() + world.trace.reads.len() + world.inputs.count();
                    if !meter.allows_iteration(world) || records > MOST_RECORDS {
                        return Ok(Pause::Exhausted);
                    }
                    if let Some(frame) = self.loops.last_mut() {
                        self.active = std::mem::take(&mut frame.waiting);
                        frame.passes += 1;
                    }
                    self.next = top;
                }
                _ => self.control(step, world),
            }
        }
        if self.program.shader.stage == Stage::Vertex {
            for lane in each(self.team.lanes()) {
                for op in [Opcode::UvswEmit, Opcode::UvswEndTask] {
                    world.trace.signal(self.team.first + lane, Instr::new(op), &[]);
                }
            }
        }
        Ok(Pause::End)
    }
}

impl<'a> Interpreter<'a> {
    pub fn new(program: &'a Program<'a>, team: Team) -> Self {
        Self {
            program,
            team,
            values: vec![Word::default(); program.definitions.len() * team.width()],
            next: 0,
            active: team.lanes(),
            spare: Default::default(),
            ifs: Vec::new(),
            loops: Vec::new(),
            visits: vec![(0, 0); program.steps.len()],
            most_passes: FxHashMap::default(),
        }
    }

    /// The step at which the loop ends, if the task has stopped there.
    pub fn unfinished_loop(&self) -> Option<usize> {
        let last = self.next.checked_sub(1)?;
        (!self.loops.is_empty() && matches!(self.program.steps[last], Step::EndLoop { .. })).then_some(last)
    }

    /// How often at most the loop that ends at this step has gone round before it was left.
    pub fn most_passes(&self, step: usize) -> u32 {
        self.most_passes.get(&step).copied().unwrap_or(0)
    }

    /// Where in `values` a value's first lane is.
    fn start(&self, value: Value) -> usize {
        value.index() * self.team.width()
    }

    fn row(&self, value: Value) -> &[Word] {
        &self.values[self.start(value)..][..self.team.width()]
    }

    /// What the value was last in this lane.
    pub fn get(&self, value: Value, lane: usize) -> Word {
        self.values[self.start(value) + lane]
    }

    fn set(&mut self, value: Value, lane: usize, word: Word) {
        let start = self.start(value);
        self.values[start + lane] = word;
    }

    /// Sets a value in the active lanes.
    fn fill(&mut self, value: Value, word: Word) {
        let start = self.start(value);
        let row = &mut self.values[start..];
        each(self.active).for_each(|lane| row[lane] = word);
    }

    /// The value in another lane of the quad. The IR promises nothing about an inactive one.
    fn neighbour(&self, value: Value, lane: usize) -> Word {
        let word = self.get(value, lane);
        if self.active >> lane & 1 == 1 { word } else { word.opened(0) }
    }

    fn note(&mut self, holds: Lanes, ties: Lanes) {
        let seen = |lanes: Lanes, outcome: u8| if lanes == 0 { 0 } else { outcome };
        let visit = &mut self.visits[self.next - 1];
        visit.0 |= seen(holds, outcome::TRUE)
            | seen(self.active & !holds, outcome::FALSE)
            | seen(ties, outcome::TIE);
        if self.active != 0 {
            visit.1 = self.active;
        }
    }

    fn control(&mut self, step: Step, world: &mut World) {
        match step {
            Step::If { condition, end } => {
                let holds = those(self.active, |lane| truth(self.get(condition, lane), world));
                self.note(holds, 0);
                self.ifs.push(Frame { waiting: self.active & !holds, ..Frame::default() });
                self.enter(holds, end);
            }
            Step::Else { end } => self.enter(self.ifs.last().map_or(0, |frame| frame.waiting), end),
            Step::EndIf => self.active = self.ifs.pop().unwrap_or_default().done,
            Step::Loop => self.loops.push(Frame::default()),
            Step::EndLoop { .. } => {
                let Frame { done, passes, .. } = self.loops.pop().unwrap_or_default();
                self.active = done;
                self.note(0, 0);
                let most = self.most_passes.entry(self.next - 1).or_default();
                *most = passes.max(*most);
            }
            Step::Leave { exit, passes, to } => {
                self.pass(passes, to);
                let Some(exit) = exit else { return };
                let lanes = std::mem::take(&mut self.active);
                let frames = if exit == Exit::Yield { &mut self.ifs } else { &mut self.loops };
                if let Some(frame) = frames.last_mut() {
                    *if exit == Exit::Continue { &mut frame.waiting } else { &mut frame.done } |= lanes;
                }
            }
            Step::Inst(_) => {}
        }
    }

    /// Copies values all at once, since a loop's parameters may trade places.
    fn pass(&mut self, passes: &[Value], to: &[Value]) {
        let mut words = std::mem::take(&mut self.spare[0]);
        for lane in each(self.active).filter(|_| !passes.is_empty()) {
            words.clear();
            words.extend(passes.iter().map(|&value| self.get(value, lane)));
            to.iter().zip(&words).for_each(|(&value, &word)| self.set(value, lane, word));
        }
        self.spare[0] = words;
    }

    fn enter(&mut self, lanes: Lanes, end: usize) {
        self.active = lanes;
        if lanes == 0 {
            self.next = end;
        }
    }

    fn inst(&mut self, inst: &Inst, world: &mut World) -> Faulty<()> {
        match inst.kind {
            Kind::Const(bits) => self.fill(inst.results[0], bits.into()),
            Kind::Input(reg) => {
                let (reg, value) = ((reg.bank, reg.number.into()), inst.results[0]);
                let first = self.team.first;
                let client = |lane| Client { lane: first + lane, value: Some(value) };
                if world.is_uniform(reg) {
                    self.fill(value, world.register(reg, client(self.active.trailing_zeros() as usize)));
                } else {
                    each(self.active)
                        .for_each(|lane| self.set(value, lane, world.register(reg, client(lane))));
                }
            }
            Kind::Pure(op) => self.pure(op, inst, world),
            Kind::Effect(effect) => {
                let [mut args, mut results] = std::mem::take(&mut self.spare);
                for lane in each(self.active) {
                    args.clear();
                    args.extend(inst.args.iter().map(|&arg| self.get(arg, lane)));
                    results.clear();
                    self.effect(effect, inst, lane, &args, &mut results, world)?;
                    inst.results.iter().zip(&results).for_each(|(&value, &word)| self.set(value, lane, word));
                }
                self.spare = [args, results];
            }
        }
        Ok(())
    }

    fn pure(&mut self, op: Op, inst: &Inst, world: &mut World) {
        let inputs: [usize; 4] =
            std::array::from_fn(|at| inst.args.get(at).map_or(0, |&arg| self.start(arg)));
        let output = self.start(inst.results[0]);
        Word::apply_in(self.active, op, &mut self.values, &inputs[..inst.args.len()], output, world.model);
        let row = &mut self.values[output..][..self.team.width()];
        if Word::may_have_freedom(op, row) {
            each(self.active).for_each(|lane| row[lane] = row[lane].with_freedom_of(op));
        }
        if op.is_low_precision() {
            each(self.active).for_each(|lane| world.allow_low_precision(op, row[lane]));
        }
        if let Op::Compare(_) = op {
            let holds = those(self.active, |lane| self.get(inst.results[0], lane).bits != 0);
            let ties =
                those(self.active, |lane| self.get(inst.args[0], lane) == self.get(inst.args[1], lane));
            self.note(holds, ties);
        }
    }

    /// Does the effect in one lane.
    fn effect(
        &self,
        effect: Effect,
        inst: &Inst,
        at: usize,
        args: &[Word],
        results: &mut Vec<Word>,
        world: &mut World,
    ) -> Faulty<()> {
        let lane = self.team.first + at;
        let model = world.model;

        let client = |result: usize| Client { lane, value: inst.results.get(result).copied() };
        let outputs = 0..inst.results.len();
        let access = |instr, target, world: &mut World| {
            let used = inst.results.iter().any(|word| self.program.used[word.index()]);
            world.trace.accesses.add(lane, instr, target, Role::of(effect, used), inst.line);
        };

        match effect {
            Effect::Load(instr, memory) => {
                let address = determined(args[0], world);
                let burst = Burst { instr, address, count: outputs.len(), memory: Some(memory) };
                access(instr, Target::of(burst), world);
                for word in outputs {
                    results.push(world.load(burst, word, client(word))?);
                }
            }
            Effect::Store(instr, memory) => {
                let mask = args.last().copied().filter(|_| instr.op == Opcode::StTiled);
                let count = args.len() - 1 - usize::from(mask.is_some());
                let burst = Burst { instr, address: determined(args[0], world), count, memory: Some(memory) };
                access(instr, Target::of(burst), world);
                (0..count).try_for_each(|word| world.store(burst, word, lane, args[1 + word], mask))?;
            }
            Effect::Transfer(instr, reg) => {
                let (address, count) =
                    (determined(args[0], world), Burst::counted(determined(args[1], world)));
                let (burst, first) =
                    (Burst { instr, address, count, memory: Some(Memory::Global) }, fixed(reg, args, world));
                access(instr, Target::of(burst), world);
                units::transfer(world, lane, burst, first)?;
            }
            Effect::Flush => world.trace.signal(lane, Instr::new(Opcode::Idf), args),
            Effect::Atomic(op) => {
                let address = determined(args[0], world);
                access(Instr::new(Opcode::Atomic), Target::Words { address, count: 1 }, world);
                results.push(world.atomic(op, address, args[1], client(0)));
            }
            Effect::Sample(instr, level, _) => {
                let coordinates = &inst.args[STATE_WORDS..][..units::derivative_words(instr)];
                let in_lane = |other| coordinates.iter().map(move |&value| self.neighbour(value, other));
                let quad: SmallVec<[Word; 16]> = quad_of(at).into_iter().flat_map(in_lane).collect();
                let question = units::sample(world, lane, instr, level, args, &quad);
                access(instr, question.target(args), world);
                results.extend(outputs.map(|word| question.answer(word, world, client(word))));
            }
            Effect::Interpolate { instr, coefficients, w } => results.extend(outputs.map(|word| {
                units::interpolate(
                    world,
                    instr,
                    u32::from(coefficients) + 4 * word as u32,
                    w.into(),
                    client(word),
                )
            })),
            Effect::Derivative(op) => {
                let ends = units::derivative_lanes(op, at).map(|other| self.neighbour(inst.args[0], other));
                results.push(units::derivative(ends, model).with_freedom_of(Op::FAdd));
            }
            Effect::Pack(conversion) => {
                let parts = (0..args.len())
                    .map(|element| units::pack_element(conversion, element, args[element], model));
                let word = parts.reduce(|word, part| Word::apply(Op::OR, &[word, part], model));
                let unwritten = conversion.format.bits_past(args.len() as u8);
                results.extend(word.map(|word| Word { open: word.open | unwritten, ..word }));
            }
            Effect::PackProgrammed(instr) => {
                results.extend(
                    outputs.map(|word| units::pack_programmed(instr, word, args[word], args[args.len() - 1])),
                );
            }
            Effect::Unpack(conversion, first) => {
                let element = |word| Op::Unpack(conversion, first + word as u8);
                results.extend(outputs.map(|word| Word::apply(element(word), args, model)));
            }

            Effect::Read(reg) => {
                let reg = fixed(reg, args, world);
                results.push(world.register(reg, client(0)));
            }
            Effect::Write(reg) => {
                let reg = fixed(reg, args, world);
                world.set_register(lane, reg, args[0], false);
            }
            Effect::Touch(reg) => {
                let reg = fixed(reg, args, world);
                let word = world.register(reg, client(0));
                world.set_register(lane, reg, word, false);
            }
            Effect::SharedAtomic(op, reg) => {
                let reg = fixed(reg, args, world);
                let old = world.register(reg, client(0));
                let new = match op {
                    SharedOp::Update(op) => old.updated(op, args[0], world.model),
                    SharedOp::CompareExchange => {
                        let matches =
                            Word::apply(Op::compare(Relation::Eq, TestType::U32), &[old, args[0]], model);
                        Word::apply(Op::Select, &[matches, args[1], old], model)
                    }
                };
                world.set_register(lane, reg, new, true);
                results.push(old);
            }
            Effect::VertexOut(address) => {
                world.trace.record(lane, Place::VertexOutput(address.into()), Action::Write, args[0]);
            }

            Effect::AlphaFeedback | Effect::DepthFeedback => {
                let op = if effect == Effect::AlphaFeedback { Opcode::Alpha } else { Opcode::Depthf };
                if truth(args[0], world) {
                    world.trace.signal(lane, Instr::new(op), &args[1..]);
                }
            }
            Effect::AlphaTest => results.push(units::alpha_test(world, args, client(0))),
            Effect::Coverage(instr) => {
                results.extend(outputs.map(|word| units::coverage(world, instr, word, client(word))));
            }
            Effect::Vote { all } => {
                let ayes = those(self.active, |other| truth(self.get(inst.args[0], other), world));
                let carried = if all { ayes == self.active } else { ayes != 0 };
                results.push(u32::from(carried).wrapping_neg().into());
            }
            Effect::FirstLane => results.push(self.get(inst.args[0], self.active.trailing_zeros() as usize)),
            Effect::EmitPixels(instr) | Effect::Signal(instr) => world.trace.signal(lane, instr, args),
        }
        Ok(())
    }
}

/// The bits of a word that decides what the shader does next.
fn determined(word: Word, world: &mut World) -> u64 {
    world.is_undefined |= word.open != 0;
    word.bits
}

fn truth(word: Word, world: &mut World) -> bool {
    word.truth().unwrap_or_else(|| determined(word, world) != 0)
}

/// The register that an effect means. The index, if there is one, is its last argument.
fn fixed(reg: Reg, args: &[Word], world: &mut World) -> Fixed {
    let index = args.last().filter(|_| reg.index.is_some()).map_or(0, |&index| determined(index, world));
    (reg.bank, u32::from(reg.number).wrapping_add(index as u32))
}

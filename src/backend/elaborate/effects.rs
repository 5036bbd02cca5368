//! The machine ops for each effect.

use super::{Elaborator, Indices};
use crate::ir::{Effect, Inst, Memory, Value};
use crate::isa::{Bank, Bus, Condition, Field, Group, Instr, Opcode, Phase, Reg, Slot};
use crate::mir::{Access, Kind, Op, Operand, Template, Whole};

impl Elaborator<'_> {
    /// A word that a slot can read.
    pub(super) fn for_slot(&mut self, slot: usize, value: Value) -> [Operand; 1] {
        [match self.operand(value) {
            Operand::Fixed(reg) if !reg.fits_slot(slot) => self.gather(&[Operand::Fixed(reg)])[0],
            operand => operand,
        }]
    }

    fn operands(&mut self, values: &[Value]) -> Vec<Operand> {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    pub(super) fn gather(&mut self, operands: &[Operand]) -> Vec<Operand> {
        let vector = self.program.new_vector(operands.len());
        vector.iter().zip(operands).for_each(|(&to, &from)| self.push(Op::copy(to, from)));
        vector
    }

    /// The operands in consecutive registers, where they are if a slot can name them there.
    fn consecutive(&mut self, slot: usize, operands: Vec<Operand>) -> Vec<Operand> {
        let first = operands[0].fixed().filter(|reg| matches!(reg.bank, Bank::Shared | Bank::VertexIn));
        let follow =
            |first: Reg| operands.iter().enumerate().all(|(at, word)| word.fixed() == Some(first.plus(at)));
        if first.is_some_and(|first| first.fits_slot(slot) && follow(first)) {
            operands
        } else {
            self.gather(&operands)
        }
    }

    fn vector(&mut self, slot: usize, values: &[Value]) -> Vec<Operand> {
        let operands = self.operands(values);
        self.consecutive(slot, operands)
    }

    fn halves(&mut self, wide: Value) -> Vec<Operand> {
        let class = self.terms.of(wide);
        let pair = self.terms.register_pair(class).map(|low| [low, low.plus(1)].map(Operand::Fixed));
        pair.unwrap_or_else(|| self.compute(class)).to_vec()
    }

    fn address(&mut self, slot: usize, wide: Value) -> Vec<Operand> {
        let halves = self.halves(wide);
        self.consecutive(slot, halves)
    }

    fn address_and_words(&mut self, args: &[Value]) -> Vec<Operand> {
        let operands = [self.halves(args[0]), self.operands(&args[1..])].concat();
        self.gather(&operands)
    }

    /// The register that an effect names. An indexed one takes the last argument as its index.
    pub(super) fn register(&mut self, reg: Reg, args: &[Value]) -> Operand {
        let Some(&index) = args.last().filter(|_| reg.index.is_some()) else { return Operand::Fixed(reg) };
        let (class, Indices { held, used_last }) = (Some(self.terms.of(index)), self.indices);
        let number = held.iter().position(|&index| index == class).unwrap_or(1 - used_last);
        if held[number] != class {
            let source = self.operand(index);
            self.push(Op::copy(Operand::Fixed(Reg::new(Bank::Index, number as u16)), source));
        }
        (self.indices.held[number], self.indices.used_last) = (class, number);
        Operand::Fixed(reg.indexed(number as u8))
    }

    fn register_access(&self, reg: Reg) -> Access {
        match reg.bank {
            Bank::PixelOut if reg.index.is_none() => Access::Outputs { first: reg.number as u8, count: 1 },
            Bank::Shared | Bank::Coeff | Bank::VertexIn if !self.written_banks.contains(&reg.bank) => {
                Access::None
            }
            _ => Access::Effect,
        }
    }

    fn memory_access(&self, memory: Memory, address: Value, words: usize, writes: bool) -> Access {
        match memory {
            Memory::Scratch => Access::Private { writes, extent: self.addresses.extent(address, words) },
            _ if writes => Access::Effect,
            Memory::Global | Memory::Coherent => Access::Observe,
            Memory::ReadOnly => Access::None,
        }
    }

    pub(super) fn effect(&mut self, effect: Effect, inst: &Inst) {
        let args = &inst.args[..];
        if let Effect::Vote { all } = effect {
            return self.vote(all, args[0], inst.results[0]);
        }
        let results = match effect {
            Effect::Coverage(_) => inst.results.iter().map(|_| self.temporary()).collect(),
            _ => self.program.new_vector(inst.results.len()),
        };
        if let Some(op) = self.lower(effect, inst, &results) {
            self.push(if effect.is_coherent() { op.with_access(Access::Coherent) } else { op });
        }
        self.define(&inst.results, &results);
    }

    /// The last op of an effect. Those before it are emitted here.
    fn lower(&mut self, effect: Effect, inst: &Inst, results: &[Operand]) -> Option<Op> {
        let args = &inst.args[..];
        Some(match effect {
            Effect::Load(instr, memory) => {
                let access = self.memory_access(memory, args[0], results.len(), false);
                Whole::load(instr, &self.address(0, args[0]), results).op(access)
            }
            Effect::Store(instr, memory) => self.store(instr, memory, args),
            Effect::Transfer(instr, reg) => self.transfer(instr, reg, args).op(Access::Effect),
            Effect::Flush => {
                Whole::of(Instr::new(Opcode::Idf)).reading(0, &self.address(0, args[0])).op(Access::Effect)
            }
            Effect::Atomic(op) => {
                let instr =
                    Instr::new(Opcode::Atomic).with(Field::Atomic, op).with(Field::DataSlot, Slot::S3);
                Whole::load(instr, &self.address_and_words(args), results).op(Access::Effect)
            }
            Effect::Sample(instr, level, _) => self.sample(instr, level, args, results),
            Effect::Interpolate { instr, coefficients, w } => {
                self.interpolate(instr, coefficients, w, results)
            }
            Effect::Derivative(opcode) => {
                let (copy, source) = (self.temporary(), self.operand(args[0]));
                self.copy_for_quad(copy, source);
                Op::new(Kind::Alu(Instr::new(opcode)), &[copy], results)
            }
            Effect::Pack(conversion) => {
                let mut pack = Whole::of(Instr::pack(conversion)).reading(0, &self.vector(0, args));
                (pack.group.route.pack, pack.group.route.outputs[0]) = (Bus::Fte, Bus::Ft2);
                pack.writing(0, results).repeated(args.len()).op(Access::None)
            }
            Effect::PackProgrammed(instr) => {
                let (floats, format) =
                    (self.vector(0, &args[..results.len()]), self.for_slot(3, args[results.len()]));
                let mut pack = Whole::of(instr).reading(0, &floats).reading(3, &format);
                pack.group.set(Phase::Zero, Instr::new(Opcode::Mbyp));
                (pack.group.route.free_slot, pack.group.route.outputs[0]) = (3, Bus::Ft2);
                pack.writing(0, results).repeated(results.len()).op(Access::None)
            }
            Effect::Unpack(conversion, first) => {
                let unpack =
                    Whole::of(Instr::unpack(conversion, first)).reading(0, &self.for_slot(0, args[0]));
                unpack.writing(0, results).repeated(results.len()).op(Access::None)
            }

            Effect::Read(reg) => {
                Op::copy(results[0], self.register(reg, args)).with_access(self.register_access(reg))
            }
            Effect::Write(reg) => {
                let word = self.operand(args[0]);
                Op::copy(self.register(reg, args), word).with_access(self.register_access(reg))
            }
            Effect::Touch(reg) => {
                Op::copy(Operand::Fixed(reg), Operand::Fixed(reg)).with_access(Access::Effect)
            }
            Effect::SharedAtomic(op, reg) => {
                let old = self.needed[inst.results[0].index()].then_some(results[0]);
                self.workgroup_atomic(op, reg, args, old).op(Access::Effect)
            }
            Effect::VertexOut(first) => Op::new(Kind::Output(first), &[self.operand(args[0])], &[])
                .with_access(Access::Outputs { first, count: 1 }),

            Effect::AlphaFeedback | Effect::DepthFeedback => self.feedback(effect, args),
            Effect::AlphaTest => {
                let instr =
                    Instr::new(Opcode::Alpha).with(Field::NoFeedback, true).with(Field::WritesP0, true);
                let test = self.in_slots(instr, &[0, 1, 2], args);
                self.push(test.op(Access::Effect));
                self.push(Op::copy(results[0], Operand::ZERO));
                Op::copy(results[0], Operand::constant(1)).when(Condition::P0)
            }
            Effect::Coverage(instr) => {
                let outputs = results.iter().enumerate();
                outputs
                    .fold(Whole::of(instr), |whole, (at, &result)| whole.writing(at, &[result]))
                    .op(Access::Observe)
            }
            Effect::FirstLane => {
                let set = Whole::of(Instr::new(Opcode::Setl)).passing(&self.for_slot(0, args[0]));
                self.push(set.op(Access::Effect));
                Whole::of(Instr::new(Opcode::Savl)).writing(0, results).op(Access::Effect)
            }
            Effect::EmitPixels(instr) => self.in_slots(instr, &[0, 2], args).op(Access::Effect),
            Effect::Signal(instr) => Whole::of(instr).op(Access::Effect),
            Effect::Vote { .. } => return None,
        })
    }

    fn in_slots(&mut self, instr: Instr, slots: &[usize], args: &[Value]) -> Whole {
        slots
            .iter()
            .zip(args)
            .fold(Whole::of(instr), |whole, (&slot, &arg)| whole.reading(slot, &self.for_slot(slot, arg)))
    }

    fn store(&mut self, instr: Instr, memory: Memory, args: &[Value]) -> Op {
        let words = instr.get(Field::Count) as usize;
        let registers = self.address_and_words(&args[..=words]);
        let store = match args.get(1 + words) {
            Some(&mask) => Whole::store(instr.with(Field::MaskSlot, Slot::S4), &registers)
                .reading(4, &self.for_slot(4, mask)),
            None => Whole::store(instr, &registers),
        };
        store.op(self.memory_access(memory, args[0], words, true))
    }

    fn transfer(&mut self, instr: Instr, reg: Reg, args: &[Value]) -> Whole {
        let [address, count, registers] = if instr.op == Opcode::LdCounted { [0, 1, 3] } else { [3, 2, 0] };
        let instr = instr.with(Field::AddressSlot, address as u32).with(Field::CountSlot, count as u32);
        let whole = Whole::of(instr).reading(address, &self.address(address, args[0]));
        whole.reading(count, &self.for_slot(count, args[1])).reading(registers, &[self.register(reg, args)])
    }

    /// The state of an image or a sampler. It is copied only if the IR computes or overwrites it.
    fn state(&mut self, slot: usize, words: &[Value]) -> Vec<Operand> {
        match self.shared.run(words) {
            Some((first, Some(index))) => vec![self.register(first.indexed(0), &[index])],
            _ => self.vector(slot, words),
        }
    }

    fn sample(&mut self, instr: Instr, level: Option<Reg>, args: &[Value], texel: &[Operand]) -> Op {
        let (image, sampler) = (self.state(0, &args[..4]), self.state(2, &args[4..8]));
        let (words, data) = (self.operands(&args[8..]), self.program.new_vector(args.len() - 8));
        let coordinates = if instr.reads_neighbours() {
            instr.get(Field::Dimension) + instr.get(Field::Project)
        } else {
            0
        };
        for (at, (&to, from)) in (0..).zip(data.iter().zip(words)) {
            if at < coordinates { self.copy_for_quad(to, from) } else { self.push(Op::copy(to, from)) }
        }
        let sample = Whole::of(instr).reading(0, &image).reading(1, &data).reading(2, &sampler);
        let sample = sample.reading(3, &[level.map_or(Operand::ZERO, Operand::Fixed)]);
        if texel.is_empty() {
            sample.reading(4, &[Operand::ZERO]).op(Access::Effect)
        } else {
            sample.filling(4, texel).op(Access::Observe)
        }
    }

    /// The op stays even if no lane can run it, since the driver has told the hardware to expect feedback.
    fn feedback(&mut self, effect: Effect, args: &[Value]) -> Op {
        let always = self.terms[self.terms.condition(args[0])].constant().is_some_and(|bits| bits != 0);
        let feedback = match effect {
            Effect::AlphaFeedback => self.in_slots(Instr::new(Opcode::Alpha), &[0, 1, 2], &args[1..]),
            _ => Whole::of(Instr::new(Opcode::Depthf)).passing(&self.for_slot(0, args[1])),
        };
        let condition = if always { Condition::Enabled } else { self.test(args[0]) };
        feedback.op(Access::Effect).when(condition)
    }

    /// The first of some coefficients, through this index register if they go past 255.
    fn coefficients(&mut self, first: u16, count: usize, index: u8) -> Reg {
        let first = Reg::new(Bank::Coeff, first);
        if !first.is_far(count) {
            return first;
        }
        let (far, near) = first.split(count);
        self.indices.held[usize::from(index)] = None;
        self.push(Whole::immediate(far.into(), Operand::Fixed(Reg::new(Bank::Index, index.into()))));
        near.indexed(index)
    }

    fn interpolate(&mut self, instr: Instr, varying: u16, w: u16, results: &[Operand]) -> Op {
        let varying = self.coefficients(varying, 4 * results.len(), 0);
        if instr.op == Opcode::Fitr {
            let mut fitr = Whole::of(instr).reading(0, &[Operand::Fixed(varying)]).filling(3, results);
            if instr.has(Field::Perspective) {
                fitr = fitr.reading(2, &[Operand::Fixed(self.coefficients(w, 4, 1))]);
            }
            return fitr.op(Access::None);
        }
        let instr = instr.with(Field::Coefficients, varying.number).with(Field::WCoefficients, w);
        let group = Group::of(instr.with(Field::CoefficientIndex, varying.index.is_some()));
        // The op has no slots. The argument only orders it after the write of its index.
        let indexed = varying.index.map(|_| Operand::Fixed(varying));
        Op::new(Kind::whole(Template::new(group)), indexed.as_slice(), results)
    }
}

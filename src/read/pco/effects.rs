//! The ops that reach memory, textures, outputs or other lanes.

use super::call::{Call, Words};
use super::syntax::Place;
use crate::choice::Choice;
use crate::error::Result;
use crate::ir::{Effect, Memory, SharedOp};
use crate::isa::{
    AtomicOp, Bank, Core, DataSize, Field, Instr, LoadCache, MutexOp, Opcode, Perspective, StoreCache,
};
use crate::numerics::Op;
use crate::read::builder::Name;
use crate::read::nir::Nir;
use crate::read::source::one_of;
use crate::read::steps::Var;

impl<'a> Call<'_, 'a> {
    fn instr(&mut self, op: Opcode) -> Result<Instr> {
        self.instruction
            .modifiers
            .instr_except(op, &[Field::Perspective, Field::Channels, Field::SampleCache])
    }

    /// The wide address in the operand's first two words, and the memory that it is known to point into.
    fn address(&mut self, at: usize) -> Result<(Var, Memory)> {
        let halves = self.words(at, 2)?;
        let is_scratch = self.state.scratch_addresses.contains(&halves[0]);
        Ok((self.builder.op(Op::Pair, &halves), if is_scratch { Memory::Scratch } else { Memory::Global }))
    }

    /// The shader's NIR, and the value of it that the instruction gives.
    fn nir_result(&mut self) -> Option<(&'a Nir<'a>, u32)> {
        let Ok(Place::Ssa(value)) = self.place(0) else { return None };
        Some((self.state.origin.nir()?, value))
    }

    pub fn load(&mut self) -> Result<()> {
        self.counter(1)?;
        let (count, (address, mut memory)) = (self.number(2, 1, 16)?, self.address(3)?);
        match self.nir_result() {
            Some((nir, value)) if nir.is_coherent(value) => memory = Memory::Coherent,
            Some((nir, value)) if nir.is_read_only(value) => memory = Memory::ReadOnly,
            None if self.state.hides_coherence && memory != Memory::Scratch => memory = Memory::Coherent,
            _ => {}
        }
        let instr = self.instr(Opcode::Ld)?.with(Field::Count, count);
        self.request(Effect::Load(instr, memory), &[address], count as usize)
    }

    /// The op with its cache mode. Mesa stores whole words only.
    fn store_instr(&mut self, op: Opcode) -> Instr {
        let cache = self.instruction.modifiers.named(StoreCache::NAMES).unwrap_or_default();
        Instr::new(op).with(Field::StoreCache, cache).with(Field::Size, DataSize::Word)
    }

    fn flush_if_asked(&mut self, address: Var) -> Result<()> {
        if self.flag("idf") { self.flush_at(address) } else { Ok(()) }
    }

    fn store_with(&mut self, op: Opcode, counter_at: usize, mask: Option<Var>) -> Result<()> {
        self.counter(counter_at)?;
        let (count, (address, memory)) = (self.number(counter_at + 1, 1, 16)?, self.address(counter_at + 2)?);
        let args: Words = [address].into_iter().chain(self.words(0, count as usize)?).chain(mask).collect();
        let instr = self.store_instr(op).with(Field::Count, count);
        self.perform(Effect::Store(instr, memory), &args)?;
        self.flush_if_asked(address)
    }

    pub fn store(&mut self) -> Result<()> {
        self.null(4)?;
        self.store_with(Opcode::St, 1, None)
    }

    pub fn store_tiled(&mut self) -> Result<()> {
        self.number(1, DataSize::Word.into(), DataSize::Word.into())?;
        let coverage = self.word(5)?;
        self.store_with(Opcode::StTiled, 2, Some(coverage))
    }

    pub fn transfer(&mut self, op: Opcode) -> Result<()> {
        let Place::Reg(reg, _) = self.place(0)? else { return Err(self.expected(0, "a register")) };
        self.counter(1)?;
        let (count, (address, _), index) = (self.word(2)?, self.address(3)?, self.index(0));
        let instr = if op == Opcode::LdCounted {
            self.instr(op)?
        } else {
            self.null(4).map(|()| self.store_instr(op))?
        };
        let args: Words = [address, count].into_iter().chain(index).collect();
        self.perform(Effect::Transfer(instr, if index.is_some() { reg.indexed(0) } else { reg }), &args)?;
        self.flush_if_asked(address)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.counter(0)?;
        let (address, _) = self.address(1)?;
        self.flush_at(address)
    }

    fn flush_at(&mut self, address: Var) -> Result<()> {
        self.state.has_flushed = true;
        self.perform(Effect::Flush, &[address])
    }

    /// Mesa waits for an atomic on an image by loading its word again. Nothing uses the result.
    pub fn load_and_flush(&mut self) -> Result<()> {
        let (load, (address, _)) = (Instr::new(Opcode::Ld).with(Field::Count, 1_u32), self.address(1)?);
        self.request(Effect::Load(load, Memory::Coherent), &[address], 1)
    }

    pub fn atomic(&mut self) -> Result<()> {
        self.counter(1)?;
        let (op, words) = (self.instruction.modifiers.required()?, self.words(2, 3)?);
        let address = self.builder.op(Op::Pair, &words[..2]);
        self.request(Effect::Atomic(op), &[address, words[2]], 1)
    }

    pub fn shared_atomic(&mut self, op: SharedOp, index: Option<Var>) -> Result<()> {
        let reg = self.register(1, Bank::Coeff)?;
        if self.register(2, Bank::Coeff)? != reg {
            return Err(self.expected(2, format!("`{reg}`, the register that is written")));
        }
        let mut args = self.sources(3..if op == SharedOp::CompareExchange { 5 } else { 4 }, &[])?;
        args.extend(index);
        self.request(Effect::SharedAtomic(op, if index.is_some() { reg.indexed(0) } else { reg }), &args, 1)
    }

    pub fn shared_add(&mut self) -> Result<()> {
        self.flag("s");
        self.null(4)?;
        self.shared_atomic(SharedOp::Update(AtomicOp::Add), None)
    }

    pub fn shared_compare_exchange(&mut self) -> Result<()> {
        self.instruction.modifiers.require(&[(0, "u32"), (0, "s32")])?;
        self.shared_atomic(SharedOp::CompareExchange, None)
    }

    pub fn shared_extreme(&mut self, unsigned: AtomicOp, signed: AtomicOp) -> Result<()> {
        let op =
            self.instruction.modifiers.required_among(&[(unsigned.into(), "u32"), (signed.into(), "s32")])?;
        self.shared_atomic(SharedOp::Update(op), None)
    }

    pub fn shared_logical(&mut self) -> Result<()> {
        let names = [AtomicOp::And, AtomicOp::Or, AtomicOp::Xor].map(|op| (op.into(), op.name()));
        let op = self.instruction.modifiers.required_among(&names)?;
        self.shared_atomic(SharedOp::Update(op), None)
    }

    pub fn shared_indexed(&mut self) -> Result<()> {
        let index = Some(self.word(5)?);
        if self.flag("cmpxchg") {
            return self.shared_atomic(SharedOp::CompareExchange, index);
        }
        self.null(4)?;
        let op = self.instruction.modifiers.required()?;
        self.shared_atomic(SharedOp::Update(op), index)
    }

    pub fn mutex(&mut self) -> Result<()> {
        let modifiers = &mut self.instruction.modifiers;
        let mut op =
            modifiers.require(&[MutexOp::Release, MutexOp::Lock].map(|op| (op.into(), op.name())))?;
        if op == MutexOp::Release as u32 {
            op = modifiers
                .named(&[MutexOp::Sleep, MutexOp::Wake].map(|op| (op.into(), op.name())))
                .unwrap_or(op);
        }
        let instr =
            Instr::new(Opcode::Mutex).with(Field::Mutex, op).with(Field::MutexId, self.number(0, 0, 15)?);
        self.perform(Effect::Signal(instr), &[])
    }

    /// `count` registers from the operand's, in the element of an array that this operand and a stride select.
    fn element(&mut self, at: usize, count: usize, element_at: usize) -> Result<Words> {
        self.only_modifiers(at, &[])?;
        if self.index(at).is_some() {
            return Err(self.expected(at, "a register with no index of its own"));
        }
        let factors = self.sources(element_at..element_at + 2, &[])?;
        let index = self.builder.op(Op::IMul, &factors);
        self.read_registers(at, count, Some(index))
    }

    /// `dynidx` reads two registers, or with a null second one, as many as it repeats.
    pub fn copy_element(&mut self) -> Result<()> {
        let (count, has_second) = (self.repeat(), self.null(3).is_err());
        let first = self.element(2, count, 4)?;
        if has_second {
            let second = self.element(3, count, 4)?;
            self.define(1, &second)?;
        } else {
            self.null(1)?;
        }
        self.define(0, &first)
    }

    /// The state of an image or a sampler. Only the `dynidx` ops have an element, and it may be null.
    fn state_words(&mut self, at: usize, element_at: usize) -> Result<Words> {
        if element_at >= self.operand_count() {
            self.words(at, 4)
        } else if self.null(element_at).is_ok() {
            self.null(element_at + 1)?;
            self.words(at, 4)
        } else {
            self.element(at, 4, element_at)
        }
    }

    /// `smp.wrt` has no destination. Before Mesa 26.2 a write was an `smp` with `.wrt` and a null one.
    pub fn sample(&mut self, writes: bool) -> Result<()> {
        let first = usize::from(!writes);
        self.counter(first)?;
        let mut instr = self.instr(Opcode::Smp)?.with(Field::Channels, self.number(first + 5, 1, 4)?);
        instr = instr.with(Field::Write, writes || instr.has(Field::Write));
        let caches = if instr.has(Field::Write) { StoreCache::NAMES } else { LoadCache::NAMES };
        instr = instr.with(Field::SampleCache, self.instruction.modifiers.named(caches).unwrap_or_default());
        self.instruction.modifiers.finish()?;

        let mut args = self.state_words(first + 1, first + 6)?;
        args.extend(self.state_words(first + 3, first + 8)?);
        args.extend(self.words(first + 2, instr.sample_inputs())?);
        let level = match self.place(first + 4)? {
            Place::Null => None,
            _ => Some(self.register(first + 4, Bank::Shared)?),
        };
        if instr.sample_outputs() == 0 {
            return self.perform(Effect::Sample(instr, level, Memory::Global), &args);
        }
        let may_be_coherent = self.state.hides_coherence
            || self.nir_result().is_some_and(|(nir, value)| nir.may_read_coherent_image(value));
        let reads_coherent_image =
            may_be_coherent && (instr.has(Field::TexelCoordinates) || instr.has(Field::Integer));
        // The driver's fence between kernels is an `idf`, and then samples that are there only to be waited for.
        let memory =
            if reads_coherent_image || self.state.has_flushed { Memory::Coherent } else { Memory::Global };
        self.request(Effect::Sample(instr, level, memory), &args, instr.sample_outputs())
    }

    pub fn interpolate(&mut self, op: Opcode) -> Result<()> {
        let core = self.state.options.core;
        if core.interpolation() != op {
            let (name, own) = (op.info().name, core.interpolation().info().name);
            let fitting = one_of(Core::ALL.iter().filter(|core| core.interpolation() == op));
            let error =
                self.error(format!("this shader is for a core that has `{name}`, and {core} has `{own}`"));
            return Err(error.help(format!("pass --core with {fitting}")));
        }
        self.counter(1)?;
        let last = self.operand_count() - 1;
        let (coefficients, count) = (self.register(2, Bank::Coeff)?.number, self.number(last, 1, 16)?);
        let (perspective, w) = match last {
            4 => (Perspective::Multiply, self.register(3, Bank::Coeff)?.number),
            _ => (Perspective::None, 0),
        };
        let instr = self.instr(op)?.with(Field::Count, count).with(Field::Perspective, perspective);
        self.request(Effect::Interpolate { instr, coefficients, w }, &[], count as usize)
    }

    pub fn vertex_out(&mut self) -> Result<()> {
        let count = self.repeat();
        let (first, words) = (self.number(1, 0, 256 - count as u32)?, self.words(0, count)?);
        (first..)
            .zip(words)
            .try_for_each(|(address, word)| self.perform(Effect::VertexOut(address as u8), &[word]))
    }

    /// The instruction's condition becomes the first argument. The others follow the counter.
    pub fn feedback(&mut self, effect: Effect, counter_at: usize) -> Result<()> {
        self.counter(counter_at)?;
        let condition = match self.instruction.condition {
            Some((text, wanted)) => self.builder.predicate(wanted, text),
            None => self.builder.constant(1),
        };
        let args: Words =
            [condition].into_iter().chain(self.sources(counter_at + 1..self.operand_count(), &[])?).collect();
        self.perform(effect, &args)
    }

    pub fn alpha_feedback(&mut self) -> Result<()> {
        self.null(0)?;
        self.feedback(Effect::AlphaFeedback, 1)
    }

    pub fn alpha_test(&mut self) -> Result<()> {
        self.counter(1)?;
        let args = self.sources(2..5, &[])?;
        self.request(Effect::AlphaTest, &args, 1)
    }

    pub fn coverage(&mut self) -> Result<()> {
        let (effect, results) =
            (Effect::Coverage(self.instr(Opcode::Savmsk)?), 1 + usize::from(self.null(1).is_err()));
        let words = self.builder.effect(effect, &[], results);
        words.into_iter().enumerate().try_for_each(|(at, word)| self.define(at, &[word]))
    }

    pub fn emit_pixels(&mut self) -> Result<()> {
        let (instr, args) = (self.instr(Opcode::Emitpix)?, self.sources(0..2, &[])?);
        self.perform(Effect::EmitPixels(instr), &args)
    }

    pub fn signal(&mut self, op: Opcode) -> Result<()> {
        self.perform(Effect::Signal(Instr::new(op)), &[])
    }

    pub fn vote(&mut self) -> Result<()> {
        let (all, word) =
            (self.instruction.modifiers.require(&[(0, "any"), (1, "all")])? == 1, self.word(1)?);
        self.request(Effect::Vote { all }, &[word], 1)
    }

    pub fn set_link(&mut self) -> Result<()> {
        let word = self.word(0)?;
        let first = self.builder.effect(Effect::FirstLane, &[word], 1)[0];
        self.builder.set(Name::Link, first);
        Ok(())
    }

    pub fn save_link(&mut self) -> Result<()> {
        let link = self.builder.get(Name::Link);
        self.define(0, &[link])
    }
}

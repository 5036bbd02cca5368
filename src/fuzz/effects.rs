//! Memory, textures, varyings and outputs at random.
//!
//! Lanes share a word only where all of them run, since the order of an `if`'s arms is the compiler's choice.

use super::builder::{Builder, Type, UNIFORMS};
use crate::choice::Choice;
use crate::egraph::check::Draw;
use crate::ir::{Effect, Memory, SharedOp, Stage, Value};
use crate::isa::{
    AtomicOp, Bank, DataSize, Dimension, Field, Instr, LoadCache, Location, LodMode, MaskKind, MutexOp,
    Opcode, Perspective, Reg, SampleData, StoreCache, special,
};
use crate::numerics::{Conversion, Format, Op, Relation, TestType};

/// The shared registers after the uniforms: a pointer for each kind of memory, then the size of a lane's scratch.
const POINTERS: usize = UNIFORMS;
const SCRATCH_SIZE: usize = POINTERS + 6;
/// The state of two images and two samplers.
const TEXTURES: usize = 24;
/// The first of three that describe the spill area.
pub const SPILL_INFO: u16 = 40;
/// An array of uniforms.
const TABLE: u16 = 48;
/// The descriptors of two read-only buffers.
const DESCRIPTORS: usize = 56;
pub const FREE_SHARED: u16 = 64;
/// Bytes of a buffer that each lane has to itself.
const LANE_BLOCK: u32 = 0x1000;

impl Builder {
    /// `is_uniform` says that all lanes are running.
    pub fn some_effect(&mut self, is_uniform: bool) {
        match (self.random.below(20), self.stage()) {
            (0 | 1, _) => self.load(Memory::ReadOnly),
            (2, _) => self.acquire(),
            (3, _) => self.load(Memory::Global),
            (4, _) => self.load(Memory::Scratch),
            (5, _) => self.store_some(Memory::Global),
            (6, _) => {
                self.store_some(Memory::Scratch);
                self.arithmetic();
                self.load(Memory::Scratch);
            }
            (7, _) => {
                let args = [self.address(Memory::Global), self.operand(Type::Integer)];
                let op = self.random.pick(AtomicOp::ALL);
                self.effect(Effect::Atomic(op), &args, 1, Type::Integer);
            }
            (8 | 9, stage) => self.sample(is_uniform && stage == Stage::Fragment, Memory::Global),
            (10, _) => self.convert_vector(),
            (11, _) => {
                let (index, ty) = (self.index(7), self.word_type());
                self.effect(Effect::Read(Reg::new(Bank::Shared, TABLE).indexed(0)), &[index], 1, ty);
            }
            (12, _) if is_uniform => self.ask_other_lanes(),
            (12 | 13, _) | (_, Stage::Vertex) => {
                let count = 1 + self.random.below(4);
                let (words, first) = (self.operands(Type::Float, count), self.random.below(8));
                self.output(&words, first);
            }
            (14..=16, Stage::Fragment) => self.interpolate(),
            (17 | 18, Stage::Fragment) if is_uniform => {
                let op = self.random.pick(&[Opcode::Fdsx, Opcode::Fdsy, Opcode::FdsxFine, Opcode::FdsyFine]);
                let value = self.operand(Type::Float);
                self.effect(Effect::Derivative(op), &[value], 1, Type::Float);
            }
            (_, Stage::Fragment) => self.pixel_state(),
            (_, Stage::Compute) => self.workgroup_memory(is_uniform),
        }
    }

    /// A number up to `most`, which is one less than a power of two.
    fn index(&mut self, most: u32) -> Value {
        let word = self.operand(Type::Integer);
        self.fixed(|builder| builder.op_with(Op::AND, word, most))
    }

    fn pointer(&mut self, number: usize) -> Value {
        let halves = [0, 1].map(|half| self.input(Bank::Shared, POINTERS + 2 * number + half));
        self.op(Op::Pair, &halves)
    }

    fn address(&mut self, memory: Memory) -> Value {
        if memory == Memory::ReadOnly && !self.random.one_in(3) {
            return self.address_in_buffer();
        }
        let index = self.random.one_in(3).then(|| self.index(3));
        self.fixed(|builder| {
            let mut address =
                builder.pointer(if memory == Memory::Coherent { Memory::Global } else { memory } as usize);
            if memory != Memory::ReadOnly {
                let lane = builder.input(Bank::Special, special::LOCAL_INSTANCE.into());
                let size = match memory {
                    Memory::Scratch => builder.input(Bank::Shared, SCRATCH_SIZE),
                    _ => builder.constant(LANE_BLOCK),
                };
                address = builder.op(Op::MadWide { signed: false }, &[size, lane, address]);
            }
            let bytes = 4 * builder.random.below(6) as u32;
            let mut offset = builder.constant(bytes);
            if let Some(index) = index {
                let op = builder.random.pick(&[Op::Shl, Op::IMul]);
                let scaled = builder.op_with(op, index, 4);
                offset = builder.op(Op::IAdd, &[scaled, offset]);
            }
            let signed = builder.random.one_in(2);
            builder.op(Op::Offset { signed }, &[address, offset])
        })
    }

    /// An address as Mesa makes it from a descriptor, now and then with the bounds check of robust access.
    fn address_in_buffer(&mut self) -> Value {
        let index = self.random.one_in(5).then(|| self.index(3));
        self.fixed(|builder| {
            let first = DESCRIPTORS + 4 * builder.random.below(2);
            let [low, high, size, dynamic] =
                [0, 1, 2, 3].map(|word| builder.input(Bank::Shared, first + word));
            let spread = builder.random.pick(&[8, 8, 80]);
            let bytes = 4 * builder.random.below(spread) as u32;
            let mut offset = builder.constant(bytes);
            if let Some(index) = index {
                let scaled = builder.op_with(Op::Shl, index, 4);
                offset = builder.op(Op::IAdd, &[scaled, offset]);
            }
            if builder.random.one_in(5) {
                let (is_outside, zero) = (
                    builder.op(Op::compare(Relation::Ge, TestType::U32), &[offset, size]),
                    builder.constant(0),
                );
                offset = builder.op(Op::Select, &[is_outside, zero, offset]);
            }
            let start = builder.op(Op::Pair, &[low, high]);
            [offset, dynamic]
                .into_iter()
                .fold(start, |sum, word| builder.op(Op::Offset { signed: true }, &[sum, word]))
        })
    }

    fn burst(&mut self) -> usize {
        let most = self.random.pick(&[1, 2, 2, 4, 4, 4, 4, 16]);
        1 + self.random.below(most)
    }

    /// Usually the first.
    fn variant<C: Choice>(&mut self) -> C {
        if self.random.one_in(4) { self.random.pick(C::ALL) } else { C::ALL[0] }
    }

    pub fn load(&mut self, memory: Memory) {
        let count = self.burst();
        self.load_words(memory, count);
    }

    /// Newer versions of Mesa make a coherent read go past the cache, and older ones do not.
    fn cache_for(&mut self, memory: Memory) -> LoadCache {
        if memory == Memory::Coherent { self.random.pick(LoadCache::ALL) } else { LoadCache::Normal }
    }

    pub fn load_words(&mut self, memory: Memory, count: usize) {
        let (address, ty) = (self.address(memory), self.random.pick(&[Type::Float, Type::Integer]));
        let cache = self.cache_for(memory);
        let instr = Instr::new(Opcode::Ld).with(Field::Count, count as u32).with(Field::LoadCache, cache);
        self.effect(Effect::Load(instr, memory), &[address], count, ty);
    }

    fn store_some(&mut self, memory: Memory) {
        let words: Vec<_> = (0..self.burst()).map(|_| self.word()).collect();
        let address = self.address(memory);
        self.store(memory, address, &words);
        if memory == Memory::Global && self.random.one_in(6) {
            self.effect(Effect::Flush, &[address], 0, Type::Integer);
        }
    }

    fn store(&mut self, memory: Memory, address: Value, words: &[Value]) {
        let instr =
            Instr::new(Opcode::St).with(Field::Count, words.len() as u32).with(Field::Size, DataSize::Word);
        let instr = instr.with(Field::StoreCache, self.variant::<StoreCache>());
        self.effect(Effect::Store(instr, memory), &[&[address], words].concat(), 0, Type::Integer);
    }

    /// Shows words to the outside: in the stage's outputs from `first` on, and past their end in memory.
    pub fn output(&mut self, words: &[Value], first: usize) {
        let outputs = match self.stage() {
            Stage::Vertex => first..256,
            Stage::Fragment => first % 4..4,
            Stage::Compute => 0..0,
        };
        let (direct, rest) = words.split_at(outputs.len().min(words.len()));
        for (at, &word) in outputs.zip(direct) {
            let effect = match self.stage() {
                Stage::Vertex => Effect::VertexOut(at as u8),
                _ => Effect::Write(Reg::new(Bank::PixelOut, at as u16)),
            };
            self.effect(effect, &[word], 0, Type::Integer);
        }
        for chunk in rest.chunks(self.random.pick(&[2, 4, 4, 8])) {
            let address = self.address(Memory::Global);
            self.store(Memory::Global, address, chunk);
        }
    }

    pub fn sample(&mut self, has_neighbours: bool, memory: Memory) {
        let lod = self.random.pick(&LodMode::ALL[if has_neighbours { 0 } else { 2 }..]);
        let mut instr = Instr::new(Opcode::Smp)
            .with(Field::Dimension, self.random.pick(Dimension::ALL))
            .with(Field::Channels, 1 + self.random.below(4) as u32)
            .with(Field::LodMode, lod)
            .with(Field::SampleCache, self.cache_for(memory))
            .with(Field::PerLaneLod, matches!(lod, LodMode::Bias | LodMode::Replace));
        for flag in [
            Field::Normalize,
            Field::Project,
            Field::TexelOffset,
            Field::TexelCoordinates,
            Field::Array,
            Field::Integer,
        ] {
            instr = instr.with(flag, self.random.one_in(6));
        }
        match self.random.below(12) {
            0 => instr = instr.with(Field::SampleData, SampleData::Raw),
            1 if lod == LodMode::Replace => instr = instr.with(Field::Write, true),
            _ => {}
        }
        let [image, sampler] = [0, 8].map(|first| TEXTURES + first + 4 * self.random.below(2));
        let state = (image..image + 4).chain(sampler..sampler + 4);
        let mut args: Vec<_> =
            self.fixed(|builder| state.map(|number| builder.input(Bank::Shared, number)).collect());
        args.extend(self.operands(Type::Float, instr.sample_inputs()));
        self.effect(Effect::Sample(instr, None, memory), &args, instr.sample_outputs(), Type::Float);
    }

    fn convert_vector(&mut self) {
        use Format::{F16F16, F111110, S1616, S8888, U1616, U8888, U1010102};
        let format = self.random.pick(&[U8888, U8888, S8888, U1616, S1616, F16F16, U1010102, F111110]);
        let scale = !matches!(format, F16F16 | F111110) && !self.random.one_in(4);
        let conversion = Conversion::for_unpack(format, scale);
        let spare = self.random.below(usize::from(format.elements()) - 1);
        let count = usize::from(format.elements()) - spare;
        if self.random.one_in(8) {
            let instr = Instr::new(Opcode::Pck).with(Field::Programmable, true).with(Field::Scale, scale);
            let args = [self.operands(Type::Float, count), self.operands(Type::Integer, 1)].concat();
            self.effect(Effect::PackProgrammed(instr), &args, count, Type::Integer);
        } else if self.random.one_in(2) {
            let floats = self.operands(Type::Float, count);
            self.effect(Effect::Pack(conversion), &floats, 1, Type::Integer);
        } else {
            let (word, first) = (self.operand(Type::Integer), self.random.below(spare + 1));
            self.effect(Effect::Unpack(conversion, first as u8), &[word], count, Type::Float);
        }
    }

    fn ask_other_lanes(&mut self) {
        let (effect, ty) = self.random.pick(&[
            (Effect::Vote { all: true }, Type::Condition),
            (Effect::Vote { all: false }, Type::Condition),
            (Effect::FirstLane, Type::Integer),
        ]);
        let word = self.operand(ty);
        self.effect(effect, &[word], 1, ty);
    }

    pub fn interpolate(&mut self) {
        let count = 1 + self.random.below(4);
        let perspective = if self.random.one_in(5) { Perspective::None } else { Perspective::Multiply };
        let instr = Instr::new(self.core.interpolation())
            .with(Field::Count, count as u32)
            .with(Field::Perspective, perspective)
            .with(Field::Location, self.variant::<Location>());
        let coefficients = 4 + 4 * self.random.below(6) as u16;
        self.effect(Effect::Interpolate { instr, coefficients, w: 0 }, &[], count, Type::Float);
    }

    fn pixel_state(&mut self) {
        let output = Reg::new(Bank::PixelOut, self.random.below(4) as u16);
        match self.random.below(8) {
            0 => self.effect(Effect::Touch(output), &[], 0, Type::Integer),
            2 => {
                let [reference, test] = [0, 1].map(|at| self.input(Bank::Shared, 2 * at));
                let alpha = self.operand(Type::Float);
                self.effect(Effect::AlphaTest, &[reference, alpha, test], 1, Type::Integer);
            }
            3 => {
                let state = self.operands(Type::Integer, 2);
                self.effect(Effect::EmitPixels(Instr::new(Opcode::Emitpix)), &state, 0, Type::Integer);
            }
            4 => self.transfer(Reg::new(Bank::PixelOut, output.number / 2)),
            1 => {
                let instr = Instr::new(Opcode::Savmsk).with(Field::MaskKind, self.variant::<MaskKind>());
                self.effect(Effect::Coverage(instr), &[], 1, Type::Integer);
            }
            _ => self.effect(Effect::Read(output), &[], 1, Type::Integer),
        }
    }

    /// Moves one or two words between memory and the registers from `first` on.
    fn transfer(&mut self, first: Reg) {
        let (address, bit) = (self.address(Memory::Global), self.index(1));
        let count = self.fixed(|builder| builder.op_with(Op::IAdd, bit, 1));
        let store = Instr::new(Opcode::StCounted).with(Field::Size, DataSize::Word);
        let instr = self.random.pick(&[Instr::new(Opcode::LdCounted), store]);
        self.effect(Effect::Transfer(instr, first), &[address, count], 0, Type::Integer);
    }

    /// Discards the fragment in some lanes, or gives it a depth.
    pub fn feedback(&mut self) {
        let condition = if self.random.one_in(3) { self.constant(1) } else { self.operand(Type::Condition) };
        if self.random.one_in(2) {
            let depth = self.operand(Type::Float);
            self.effect(Effect::DepthFeedback, &[condition, depth], 0, Type::Integer);
        } else {
            let [zero, never] = [0, 7].map(|bits| self.constant(bits));
            self.effect(Effect::AlphaFeedback, &[condition, zero, zero, never], 0, Type::Integer);
        }
    }

    fn workgroup_memory(&mut self, is_uniform: bool) {
        let mut reg = Reg::new(Bank::Coeff, 4 + self.random.below(3) as u16);
        let mut index = None;
        if !is_uniform || self.random.one_in(2) {
            reg = reg.plus(4).indexed(0);
            index = Some(self.fixed(|builder| {
                let lane = builder.input(Bank::Special, special::INSTANCE.into());
                builder.op_with(Op::Shl, lane, 2)
            }));
            // The same place as Mesa spells it: an offset in bytes, with a constant in it.
            if self.random.one_in(2) {
                let words = self.random.below(5) as u16;
                reg.number -= words;
                index = index.map(|index| {
                    self.fixed(|builder| {
                        let bytes = builder.op_with(Op::Shl, index, 2);
                        let offset = builder.op_with(Op::IAdd, bytes, 4 * u32::from(words));
                        builder.op_with(Op::Shr, offset, 2)
                    })
                });
            }
        }
        let update = SharedOp::Update(self.random.pick(AtomicOp::ALL));
        let (effect, words, results) = self.random.pick(&[
            (Effect::Read(reg), 0, 1),
            (Effect::Read(reg), 0, 1),
            (Effect::Write(reg), 1, 0),
            (Effect::Write(reg), 1, 0),
            (Effect::SharedAtomic(update, reg), 1, 1),
            (Effect::SharedAtomic(SharedOp::CompareExchange, reg), 2, 1),
        ]);
        let args: Vec<_> = self.operands(Type::Integer, words).into_iter().chain(index).collect();
        let is_locked = matches!(effect, Effect::SharedAtomic(..)) && self.random.one_in(2);
        let mutex = |op: MutexOp| Effect::Signal(Instr::new(Opcode::Mutex).with(Field::Mutex, op));
        if is_locked {
            self.effect(mutex(MutexOp::Lock), &[], 0, Type::Integer);
        }
        self.effect(effect, &args, results, Type::Integer);
        if is_locked {
            self.effect(mutex(MutexOp::Release), &[], 0, Type::Integer);
        }
    }
}

//! The inputs of one run: registers, memory, varyings and texels.
//!
//! An input has no value until the IR first asks for it. It then gets one that suits the use which the IR
//! makes of it, and keeps it, so the binary gets the same answer to the same question.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;

use super::lanes::{Lanes, QUAD, each};
use super::usage::Usage;
use crate::ir::Value;
use crate::numerics::float::{INFINITY, NAN, ONE, SIGN};

/// A hash in which every bit depends on every bit of the input, and a stream of random numbers.
#[derive(Clone, Copy, Default)]
pub struct Mixer(u64);

impl Hasher for Mixer {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u8(byte));
    }

    fn write_u8(&mut self, number: u8) {
        self.write_u64(number.into());
    }

    fn write_u32(&mut self, number: u32) {
        self.write_u64(number.into());
    }

    fn write_usize(&mut self, number: usize) {
        self.write_u64(number as u64);
    }

    fn write_u64(&mut self, number: u64) {
        let mixed = (self.0 ^ number).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        self.0 = mixed ^ mixed >> 31;
    }
}

impl Mixer {
    pub fn of(value: impl Hash) -> Self {
        Self::default().and(value)
    }

    pub fn and(mut self, value: impl Hash) -> Self {
        value.hash(&mut self);
        self
    }

    pub fn word(&mut self) -> u32 {
        self.write_u64(0);
        self.0 as u32
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.word() as usize % limit
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// A float in `0..1`, with all its digits in use.
    fn fraction(&mut self) -> f32 {
        self.word() as f32 / 4_294_967_808.0
    }
}

/// How far the inputs stray from those of a working application.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Floats in 0..1 and tiny integers, which keep NaNs away and loops short.
    Tame,
    Signed,
    /// A few round numbers, whose sums often cancel.
    Round,
    /// Many magnitudes.
    Wide,
    /// Zeros, infinities, NaNs, denormals and ties among the rest.
    Edges,
}

/// Gives an input chosen values in some lanes of each quad.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pin {
    bits: [u32; QUAD],
    pub lanes: Lanes,
}

impl Pin {
    pub fn everywhere(bits: u32) -> Self {
        Self { bits: [bits; QUAD], lanes: (1 << QUAD) - 1 }
    }

    pub fn only_in(self, lane: usize) -> Self {
        Self { lanes: 1 << (lane % QUAD), ..self }
    }

    fn in_lane(self, lane: usize) -> Option<u32> {
        (self.lanes >> (lane % QUAD) & 1 == 1).then_some(self.bits[lane % QUAD])
    }

    pub fn conflicts_with(self, other: Self) -> bool {
        each(self.lanes & other.lanes).any(|lane| self.bits[lane] != other.bits[lane])
    }

    /// The newer pin decides in the lanes that both have.
    pub fn add(&mut self, newer: Self) {
        each(newer.lanes).for_each(|lane| self.bits[lane] = newer.bits[lane]);
        self.lanes |= newer.lanes;
    }
}

/// All that decides the inputs of a run.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub seed: u64,
    pub style: Style,
    /// The lanes get nearly the same inputs, so that they seldom diverge.
    pub coherent: bool,
    /// All writable buffers are one and the same.
    pub aliased: bool,
    /// By the value that first asks for the input.
    pub pins: FxHashMap<Value, Pin>,
}

const TWO: u32 = 0x4000_0000;
const FLOAT_EDGES: &[u32] = &[0, 0, 0, ONE, ONE, 0x3f00_0000, 0x4020_0000, INFINITY, NAN | 1, 1, 0x7f7f_ffff];
const INTEGER_EDGES: &[u32] = &[0, 31, 32, 33, 0xff, 0x100, 0xffff, 0x7fff_ffff, SIGN, !1, !0];

impl Case {
    /// The case with this number, in a sequence that soon shows every style.
    pub fn new(seed: u64, number: usize) -> Self {
        use Style::{Edges, Round, Signed, Tame, Wide};
        let style = [Tame, Signed, Edges, Round, Wide][number % 5];
        Self {
            seed: Mixer::of((seed, number)).finish(),
            style,
            coherent: number.is_multiple_of(4) && style != Round,
            aliased: number % 3 == 1,
            pins: FxHashMap::default(),
        }
    }

    pub fn pin(&mut self, asker: Value, pin: Pin) {
        self.pins.entry(asker).or_insert(pin).add(pin);
    }

    /// The index in its workgroup that the first lane is told it has.
    pub fn first_invocation(&self) -> u32 {
        if matches!(self.style, Style::Tame | Style::Signed | Style::Round) {
            0
        } else {
            (self.seed >> 40) as u32
        }
    }

    /// The value of each coordinate of the workgroup's ID, unless it is random. A high one often fails a bounds check.
    pub fn workgroup_id(&self) -> Option<u32> {
        matches!(self.style, Style::Tame | Style::Round).then_some(0)
    }

    fn draw(&self, usage: Usage, asker: Asker) -> u32 {
        let common = Mixer::of((self.seed, asker.value, asker.iteration));
        let mut own = common.and(asker.lane);
        let mut random = if self.coherent { common } else { own };
        let is_wild = matches!(self.style, Style::Wide | Style::Edges);
        let small = random.pick(&[0, 0, 1, 1, 2, 2, 3, 4, 5, 7]);
        match usage {
            Usage::SharedPointer if self.aliased => self.seed as u32 & !15,
            Usage::Offset if self.aliased => 0,
            // Adding to this one carries into the high word.
            Usage::Pointer | Usage::SharedPointer if is_wild && random.one_in(3) => !15 << random.below(3),
            Usage::Page | Usage::Pointer | Usage::SharedPointer => random.word() & !15,
            Usage::Stride => 0x0013_5790,
            Usage::Offset if is_wild && random.one_in(4) => (4 * small + 4_u32).wrapping_neg(),
            Usage::Offset if self.style != Style::Tame && random.one_in(2) => random.word() & !15,
            Usage::Offset => 4 * small,
            Usage::Integer if self.style == Style::Edges && random.one_in(2) => random.pick(INTEGER_EDGES),
            Usage::Integer if is_wild && random.one_in(2) => {
                (random.word() as i32 >> random.below(32)) as u32
            }
            Usage::Count if is_wild && random.one_in(4) => random.word() % 40,
            Usage::Integer | Usage::Count => small,
            Usage::Increment => small.max(1),
            Usage::Bits if self.style == Style::Tame || random.one_in(8) => small,
            Usage::Bits | Usage::Unused => random.word(),
            Usage::Opaque if is_wild => own.word(),
            Usage::Float if self.style == Style::Edges && random.one_in(4) => {
                random.pick(FLOAT_EDGES) | random.word() & SIGN
            }
            Usage::Float if self.style == Style::Round => {
                random.pick(&[0, 0, ONE, ONE, ONE, TWO]) | random.word() & SIGN
            }
            Usage::Float | Usage::Opaque => self.float(&mut random).to_bits() ^ own.word() & 0x3fff,
        }
    }

    fn float(&self, random: &mut Mixer) -> f32 {
        let signed = 2.0 * random.fraction() - 1.0;
        match self.style {
            Style::Tame => random.fraction(),
            Style::Signed | Style::Edges | Style::Round => signed * random.pick(&[1.0, 1.0, 2.0, 4.0]),
            Style::Wide => signed * random.pick(&[0.001, 0.03, 1.0, 1.0, 8.0, 30.0, 300.0]),
        }
    }
}

/// Who asks for an input, and when.
#[derive(Clone, Copy)]
pub struct Asker {
    pub value: Value,
    pub lane: usize,
    /// How many times the task has gone round loops.
    pub iteration: u32,
}

pub struct Inputs<'a> {
    pub case: Case,
    usages: &'a [Usage],
    /// By the hash of the question: the answer, and who asked first.
    answers: FxHashMap<u64, (u32, Option<Value>)>,
    /// By value that reads an input: the value that first asked for that input, which is the one to pin.
    pub first_askers: Vec<Option<Value>>,
}

impl<'a> Inputs<'a> {
    pub fn new(case: Case, usages: &'a [Usage]) -> Self {
        Self { case, usages, answers: FxHashMap::default(), first_askers: vec![None; usages.len()] }
    }

    pub fn set(&mut self, question: Mixer, bits: u32) {
        self.answers.insert(question.finish(), (bits, None));
    }

    /// How many inputs have been asked for.
    pub fn count(&self) -> usize {
        self.answers.len()
    }

    pub fn known(&self, question: Mixer) -> Option<u32> {
        self.answers.get(&question.finish()).map(|&(bits, _)| bits)
    }

    /// The input, which is `usual` if there is such a value and no pin. The binary and counted loads ask
    /// with no asker.
    pub fn ask(&mut self, question: Mixer, asker: Option<Asker>, usual: Option<u32>) -> u32 {
        let arbitrary = || usual.unwrap_or_else(|| question.and(self.case.seed).word());
        let Some(asker) = asker else {
            return self.answers.entry(question.finish()).or_insert_with(|| (arbitrary(), None)).0;
        };
        // A dead value leaves the choice to a later one that is used.
        if self.usages[asker.value.index()] == Usage::Unused {
            return self.known(question).unwrap_or_else(arbitrary);
        }
        let (bits, first) = *self.answers.entry(question.finish()).or_insert_with(|| {
            let pinned = self.case.pins.get(&asker.value).and_then(|pin| pin.in_lane(asker.lane));
            let usage = self.usages[asker.value.index()];
            // A register that looks like the workgroup's ID may hold the number of workgroups. As a loop's step, that
            // must not be zero.
            let usual = usual.filter(|&bits| bits != 0 || usage != Usage::Increment);
            let draw = || self.case.draw(usage, asker);
            (pinned.or(usual).unwrap_or_else(draw), Some(asker.value))
        });
        self.first_askers[asker.value.index()] = first;
        bits
    }
}

//! The units whose workings are not public or do not matter. Each answers with a hash of what it is asked.

use std::hash::Hasher;

use super::Faulty;
use super::environment::{Burst, Environment, Fixed};
use super::inputs::Mixer;
use super::lanes::QUAD;
use super::ordering::Target;
use super::trace::{Action, Place};
use super::word::Word;
use super::world::{Client, World};
use crate::isa::{Field, Instr, Opcode, Perspective, Reg, SampleData};
use crate::numerics::{Conversion, Model, Op};

/// Words of image state and sampler state in a sample's operands.
pub const STATE_WORDS: usize = 8;

/// The hash of all that a unit is given, which selects its answer. If any part is undetermined, so is the answer.
#[derive(Clone, Copy)]
pub struct Question {
    hash: Mixer,
    open_origin: Option<u32>,
}

impl Question {
    fn new(topic: impl std::hash::Hash) -> Self {
        Self { hash: Mixer::of(topic), open_origin: None }
    }

    fn with(mut self, words: impl IntoIterator<Item = Word>) -> Self {
        for word in words {
            self.hash.write_u64(word.bits);
            self.open_origin = self.open_origin.or((word.open != 0).then_some(word.origin));
        }
        self
    }

    fn with_numbers(self, words: impl IntoIterator<Item = Word>) -> Self {
        self.with(words.into_iter().map(Word::as_number))
    }

    fn answered(self, bits: u32) -> Word {
        self.open_origin.map_or(bits.into(), |origin| Word::from(bits).opened(origin))
    }

    /// What a sample with these operands reads or writes.
    pub fn target(self, operands: &[Word]) -> Target {
        Target::Image {
            state: image_hash(operands),
            texel: self.open_origin.is_none().then(|| self.hash.finish()),
        }
    }

    /// The word of the answer with this number.
    pub fn answer(self, at: usize, world: &mut World, client: Client) -> Word {
        self.answered(world.ask(self.hash.and(at), client, None))
    }
}

fn image_hash(operands: &[Word]) -> u64 {
    Question::new(b'i').with(operands[..4].iter().copied()).hash.finish()
}

/// How many of a sample's first data words decide its level by their derivatives.
pub fn derivative_words(instr: Instr) -> usize {
    if instr.reads_neighbours() {
        (instr.get(Field::Dimension) + instr.get(Field::Project)) as usize
    } else {
        0
    }
}

/// Reads or writes an image. `operands` are the state and then the data; `quad` holds the [`derivative_words`] of
/// each lane of the quad.
pub fn sample(
    world: &mut World,
    lane: usize,
    instr: Instr,
    level: Option<Reg>,
    operands: &[Word],
    quad: &[Word],
) -> Question {
    let (state, data) = operands.split_at(STATE_WORDS);
    let image = (lane, image_hash(state));
    let mut instr = world.trace.modifiers(instr);
    if instr.has(Field::Write) {
        *world.image_writes.entry(image).or_default() += 1;
        operands.iter().for_each(|&word| world.trace.record(lane, Place::Images, Action::Op(instr), word));
    } else if instr.is(Field::SampleData, SampleData::Filtered) {
        instr = instr.with(Field::Channels, 1_u32);
    }
    let version = world.image_writes.get(&image).copied().unwrap_or(0);
    Question::new((instr, level, version))
        .with(state.iter().copied())
        .with_numbers(data.iter().chain(quad).copied())
}

/// The varying whose coefficients start at this register.
pub fn interpolate(world: &mut World, instr: Instr, coefficients: u32, w: u32, client: Client) -> Word {
    let w = if instr.is(Field::Perspective, Perspective::None) { 0 } else { w };
    let mode = [Field::Location, Field::Perspective, Field::Half].map(|field| instr.get(field) as u8);
    let varying =
        Word::from(world.ask(Mixer::of((instr.op, mode, coefficients, w, client.lane)), client, None));
    if instr.has(Field::Saturate) { Word::apply(Op::ModSat, &[varying], world.model) } else { varying }
}

/// What `savmsk` writes to w0 or w1.
pub fn coverage(world: &mut World, instr: Instr, output: usize, client: Client) -> Word {
    Question::new((instr, client.lane)).answer(output, world, client)
}

/// 1 if `alphatst` passes, else 0.
pub fn alpha_test(world: &mut World, operands: &[Word], client: Client) -> Word {
    let answer = Question::new(Opcode::Alpha).with_numbers(operands.iter().copied()).answer(0, world, client);
    Word { bits: answer.bits & 1, ..answer }
}

/// One word of what `pck.prog` gives.
pub fn pack_programmed(instr: Instr, element: usize, float: Word, format: Word) -> Word {
    let topic = (instr.has(Field::Scale), instr.has(Field::TowardZero), element);
    let mut question = Question::new(topic).with_numbers([float]).with([format]);
    let bits = question.hash.word();
    question.answered(bits)
}

/// One element of a repeated `pck`, in its place.
pub fn pack_element(conversion: Conversion, element: usize, float: Word, model: Model) -> Word {
    let first = Word::apply(Op::Pack(conversion), &[float], model);
    let open = if first.open == 0 { 0 } else { conversion.format.element_bits(element as u8) };
    Word { bits: conversion.pack(float.low(), element as u8, model).into(), open, ..first }
}

/// The two lanes whose difference a derivative gives in this lane. A coarse one is the same for a whole quad.
pub fn derivative_lanes(op: Opcode, lane: usize) -> [usize; 2] {
    let step = if matches!(op, Opcode::Fdsx | Opcode::FdsxFine) { 1 } else { 2 };
    let from = if matches!(op, Opcode::Fdsx | Opcode::Fdsy) { lane - lane % QUAD } else { lane & !step };
    [from, from + step]
}

pub fn derivative([from, to]: [Word; 2], model: Model) -> Word {
    Word::apply(Op::FAdd, &[to, Word::apply(Op::FNeg, &[from], model)], model)
}

/// Moves a burst between memory and the registers from `first` on.
pub fn transfer(world: &mut impl Environment, lane: usize, burst: Burst, (bank, first): Fixed) -> Faulty<()> {
    for at in 0..burst.count {
        let reg = (bank, first.wrapping_add(at as u32));
        if burst.instr.op == Opcode::LdCounted {
            let word = world.load_word(burst, at, lane)?;
            world.write_register(reg, lane, word, false)?;
        } else {
            let word = world.read_register(reg, lane)?;
            world.store_word(burst, at, lane, word, None)?;
        }
    }
    Ok(())
}

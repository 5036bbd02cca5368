//! All that lies outside a lane: the driver's registers, memory, and the texture and interpolation units.
//!
//! The interpreter and the simulator each get a world, and the second takes over the first one's inputs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::environment::{Burst, Cause, Fixed};
use super::inputs::{Asker, Inputs, Mixer};
use super::lanes::{TASK_SIZE, Team};
use super::program::Program;
use super::trace::{Action, Place, Trace};
use super::word::Word;
use super::{Fault, Faulty, Options, Spill};
use crate::ir::{Memory, Stage, Value};
use crate::isa::{AtomicOp, Bank, Field, Instr, Opcode, Reg, special};
use crate::numerics::Model;

/// Close below a multiple of 2^32, so that an address which loses its carry goes astray.
const SPILL_BASE: u64 = 0x77_ffff_ffc0;
/// The gap between the spill areas of two lanes, in which an access is known to be out of bounds.
const SPILL_GAP: u64 = 0x1_0000;

/// The lane that stored a word, and the [`World::turn`] in which it did.
type Writer = (usize, u32);

/// A lane that asks for something, and the IR value that the answer is for.
#[derive(Clone, Copy)]
pub struct Client {
    pub lane: usize,
    pub value: Option<Value>,
}

pub struct World<'a> {
    program: &'a Program<'a>,
    pub model: Model,
    spill: Option<Spill>,
    pub inputs: Inputs<'a>,
    pub trace: Trace,
    /// What was written, by [`World::register_owner`].
    registers: FxHashMap<(Fixed, usize), Word>,
    /// What was written and by whom, by [`World::memory_owner`].
    memory: FxHashMap<(u64, usize), (Word, Option<Writer>)>,
    /// The words that the IR used as scratch, by lane.
    pub scratch: FxHashSet<(usize, u64)>,
    /// By lane and image state, how many writes there were.
    pub image_writes: FxHashMap<(usize, u64), u32>,
    origins: Vec<(u32, Cause)>,
    /// Every word that the IR computes. They are noted only to find the blame for a fault.
    pub ir_words: Option<FxHashSet<u64>>,
    /// How many times a task has been resumed.
    pub turn: u32,
    /// The running task holds the barrier's mutex. What it reads then is a counter, which the driver clears.
    pub in_barrier: bool,
    /// How many times a task has gone round a loop.
    pub iterations: u32,
    /// The run did something whose outcome the IR leaves open, so a mismatch would prove nothing.
    pub is_undefined: bool,
}

impl<'a> World<'a> {
    pub fn new(program: &'a Program<'a>, options: &Options, mut inputs: Inputs<'a>) -> Self {
        if let Some(Spill { info, bytes }) = options.spill {
            let words = [SPILL_BASE as u32, (SPILL_BASE >> 32) as u32, bytes.wrapping_add(SPILL_GAP as u32)];
            for (number, bits) in (u32::from(info)..).zip(words) {
                inputs.set(Self::register_question((Bank::Shared, number), 0), bits);
            }
        }
        let samples = 1 << (inputs.case.seed >> 32 & 3);
        Self {
            program,
            model: Model { rounding: options.core.rounding(), samples },
            spill: options.spill,
            inputs,
            trace: Trace::default(),
            registers: FxHashMap::default(),
            memory: FxHashMap::default(),
            scratch: FxHashSet::default(),
            image_writes: FxHashMap::default(),
            origins: Vec::new(),
            ir_words: None,
            turn: 0,
            in_barrier: false,
            iterations: 0,
            is_undefined: false,
        }
    }

    pub fn ask(&mut self, question: Mixer, client: Client, usual: Option<u32>) -> u32 {
        let asker = client.value.map(|value| Asker { value, lane: client.lane, iteration: self.iterations });
        self.inputs.ask(question, asker, usual)
    }

    /// Gives the fixed inputs their values in all lanes, since a binary may read one sooner than the IR does.
    pub fn draw_inputs(&mut self, team: Team) {
        for (&reg, &value) in &self.program.inputs {
            let reg = (reg.bank, reg.number.into());
            for lane in team.first..team.first + if self.is_uniform(reg) { 1 } else { team.count } {
                self.register(reg, Client { lane, value: Some(value) });
            }
        }
    }

    pub fn new_origin(&mut self, cause: Cause) -> u32 {
        self.origins.push((self.trace.site, cause));
        self.origins.len() as u32
    }

    pub fn garbage(&mut self, cause: Cause) -> Word {
        Word::garbage(self.new_origin(cause))
    }

    pub fn origin(&self, word: Word) -> Option<(u32, Cause)> {
        self.origins.get((word.origin as usize).checked_sub(1)?).copied()
    }

    /// The stray that a word was computed from, and its group.
    pub fn stray_behind(&self, word: Word) -> Option<(u32, u64)> {
        match self.origin(word)? {
            (group, Cause::Stray(bits)) => Some((group, bits)),
            _ => None,
        }
    }

    fn register_owner(bank: Bank, lane: usize) -> usize {
        if matches!(bank, Bank::Shared | Bank::Coeff) { 0 } else { lane }
    }

    pub fn register_question(reg: Fixed, lane: usize) -> Mixer {
        let owner = if reg == (Bank::Special, special::CLUSTER.into()) {
            0
        } else {
            Self::register_owner(reg.0, lane)
        };
        Mixer::of((u64::from(reg.1) << 32) + ((reg.0 as u64) << 24) + owner as u64)
    }

    fn is_workgroup_memory(&self, (bank, number): Fixed) -> bool {
        bank == Bank::Coeff && self.program.writes_workgroup_memory && !self.is_input((bank, number))
    }

    fn is_input(&self, (bank, number): Fixed) -> bool {
        u16::try_from(number).is_ok_and(|number| self.program.inputs.contains_key(&Reg::new(bank, number)))
    }

    /// Whether a read gives the same in all lanes, and leaves no trace.
    pub fn is_uniform(&self, reg: Fixed) -> bool {
        matches!(reg.0, Bank::Shared | Bank::Coeff) && !self.is_workgroup_memory(reg)
    }

    pub fn register(&mut self, reg: Fixed, client: Client) -> Word {
        let lane = client.lane;
        let is_volatile = self.is_workgroup_memory(reg);
        if is_volatile {
            self.trace.read(lane, Place::Register(reg.0, reg.1), 0, true, Some(Memory::Global));
        }
        if let Some(&word) = self.registers.get(&(reg, Self::register_owner(reg.0, lane))) {
            return word;
        }
        let question = Self::register_question(reg, lane);
        let shader = self.program.shader;
        match (reg, shader.workgroup_size) {
            ((Bank::Special, number), _) if number == u32::from(special::INSTANCE) => {
                ((lane % TASK_SIZE) as u32).into()
            }
            ((Bank::Special, number), _) if number == u32::from(special::LOCAL_INSTANCE) => {
                (lane as u32).into()
            }
            ((Bank::Special, number), _) if number == u32::from(special::SAMPLE_NUMBER) => {
                (self.ask(question, client, None) % special::MOST_SAMPLES).into()
            }
            ((Bank::VertexIn, 0), Some(size))
                if shader.stage == Stage::Compute && shader.vertex_inputs > 0 =>
            {
                let usual = self.inputs.case.first_invocation().wrapping_add(lane as u32);
                (self.ask(question, client, Some(usual)) % size.max(1)).into()
            }

            ((Bank::Coeff, _), _) if shader.stage == Stage::Compute && self.is_input(reg) => {
                self.ask(question, client, self.inputs.case.workgroup_id()).into()
            }
            _ if is_volatile && self.in_barrier => self.inputs.known(question).unwrap_or(0).into(),
            _ if client.value.is_some() || self.program.banks_read.contains(&reg.0) => {
                self.ask(question, client, None).into()
            }
            _ => self.inputs.known(question).map_or_else(|| self.garbage(Cause::NotAnInput(reg)), Word::from),
        }
    }

    /// Gives a shared register its word before the shader starts.
    pub fn fill_shared(&mut self, number: u32, word: Word) {
        self.registers.insert(((Bank::Shared, number), 0), word);
    }

    pub fn set_register(&mut self, lane: usize, reg: Fixed, word: Word, atomic: bool) {
        self.is_undefined |= self.is_input(reg);
        self.registers.insert((reg, Self::register_owner(reg.0, lane)), word);
        match reg {
            (Bank::Coeff, number) => {
                self.trace.record(lane, Place::Workgroup, Action::WriteWorkgroup { number, atomic }, word);
            }
            (bank, number) => self.trace.record(lane, Place::Register(bank, number), Action::Write, word),
        }
    }

    /// The lanes of a compute shader see each other's stores. Other lanes have no order among them, so each
    /// runs as if it were the first.
    fn memory_owner(&self, lane: usize) -> usize {
        if self.program.shader.stage == Stage::Compute { 0 } else { lane }
    }

    pub fn memory_question(address: u64) -> Mixer {
        Mixer::of((b'm', address))
    }

    /// Whether the address is in the lane's spill area. One that just misses it is an error.
    fn is_spill(&self, lane: usize, address: u64) -> Faulty<bool> {
        let Some(Spill { bytes, .. }) = self.spill else { return Ok(false) };
        let stride = u64::from(bytes) + SPILL_GAP;
        let offset = address.wrapping_sub(SPILL_BASE + stride * lane as u64) as i64;
        if (0..=i64::from(bytes) - 4).contains(&offset) && offset % 4 == 0 {
            Ok(true)
        } else if offset.unsigned_abs() < stride {
            let message = format!("it accesses byte {offset} of a spill area of {bytes} bytes");
            Err(Fault::new(message).in_lane(lane))
        } else {
            Ok(false)
        }
    }

    pub fn peek(&mut self, address: u64, client: Client) -> Word {
        match self.memory.get(&(address, self.memory_owner(client.lane))) {
            Some(&(word, _)) => word,
            None => self.ask(Self::memory_question(address), client, self.in_barrier.then_some(0)).into(),
        }
    }

    /// Loads word `at` of a burst of `count`.
    pub fn load(&mut self, burst: Burst, at: usize, client: Client) -> Faulty<Word> {
        let (lane, address) = (client.lane, burst.word(at));
        if self.is_spill(lane, address)? {
            let stored = self.memory.get(&(address, lane)).map(|&(word, _)| word);
            return Ok(stored.unwrap_or_else(|| self.garbage(Cause::UnwrittenSpill)));
        }
        let is_outer = at == 0 || at + 1 == burst.count;
        self.trace.read(
            lane,
            Place::Memory(address),
            burst.instr.get(Field::LoadCache),
            is_outer,
            burst.memory,
        );
        Ok(self.peek(address, client))
    }

    /// Stores word `at` of a burst. A tiled store has a coverage mask.
    pub fn store(
        &mut self,
        burst: Burst,
        at: usize,
        lane: usize,
        word: Word,
        mask: Option<Word>,
    ) -> Faulty<()> {
        let address = burst.word(at);
        if self.is_spill(lane, address)? {
            self.memory.insert((address, lane), (word, None));
            return Ok(());
        }
        if burst.memory == Some(Memory::Scratch) {
            self.scratch.insert((lane, address));
        }
        let action = Action::Op(self.trace.modifiers(burst.instr));
        for value in [word].into_iter().chain(mask) {
            self.trace.record(lane, Place::Memory(address), action, value);
        }
        // Which of two lanes wins depends on how stores are merged. That matters only to the IR's side.
        let key = (address, self.memory_owner(lane));
        let is_rival = |(other, turn)| other != lane && turn == self.turn;
        let is_race = |&(old, writer): &(Word, Option<_>)| old != word && writer.is_some_and(is_rival);
        let races = burst.memory.is_some() && self.memory.get(&key).is_some_and(is_race);
        self.memory.insert(key, (if races { word.opened(0) } else { word }, Some((lane, self.turn))));
        Ok(())
    }

    pub fn atomic(&mut self, op: AtomicOp, address: u64, operand: Word, client: Client) -> Word {
        let instr = Instr::new(Opcode::Atomic).with(Field::Atomic, op);
        self.trace.signal(client.lane, instr, &[Word::exact(address), operand]);
        let old = self.peek(address, client);
        let new = old.updated(op, operand, self.model);
        self.memory.insert((address, self.memory_owner(client.lane)), (new, None));
        old
    }

    /// The words that were written, with their addresses.
    #[cfg(test)]
    pub fn written(&self) -> impl Iterator<Item = (u64, Word)> + '_ {
        let is_spill = |address, lane| self.is_spill(lane, address).unwrap_or(false);
        let kept = self.memory.iter().filter(move |&(&(address, owner), _)| !is_spill(address, owner));
        kept.map(|(&(address, _), &(word, _))| (address, word))
    }

    /// Whether chance gave two buffers the same address, although the IR says that they are apart.
    pub fn mixes_buffers(&self) -> bool {
        if self.memory.is_empty() {
            return false;
        }
        self.trace.reads.iter().any(|read| match (read.place, read.memory) {
            (Place::Memory(address), Some(memory)) => {
                let is_written = self.memory.contains_key(&(address, self.memory_owner(read.lane)));
                let is_scratch = self.scratch.contains(&(read.lane, address));
                is_written && (memory == Memory::ReadOnly || is_scratch != (memory == Memory::Scratch))
            }
            _ => false,
        })
    }
}

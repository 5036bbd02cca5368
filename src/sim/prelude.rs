//! What runs before a shader whose uniform work is hoisted: the driver's uploads, and then the preamble.

use std::ops::Range;

use super::binary::Binary;
use super::compare::compare_reads;
use super::environment::Cause;
use super::lanes::Team;
use super::machine::Machine;
use super::schedule::{self, Meter};
use super::trace::{Place, Trace};
use super::word::Word;
use super::world::{Client, World};
use super::{Fault, Faulty, Options};
use crate::error::{Error, Result};
use crate::ir::{Shader, Upload, descriptor};
use crate::isa::{self, Bank, Group, Reg};
use crate::numerics::Op;

/// No preamble of ours has a loop, so this only ends a wrong one.
const MOST_ITERATIONS: u32 = 1 << 16;

/// How a binary comes by the shared registers that the IR does not have.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hoisting {
    /// The registers that the driver allocates beyond its own.
    pub registers: Range<u32>,
    pub uploads: Vec<Upload>,
    pub preamble: Option<Launch>,
}

/// Where in the binary the preamble starts, and its temps. The shader is all that comes before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    pub offset: usize,
    pub temps: u32,
}

/// A [`Hoisting`] made ready to run.
pub struct Prelude {
    registers: Range<u32>,
    uploads: Vec<Upload>,
    preamble: Option<(Binary, Vec<Group>)>,
}

impl Prelude {
    /// Checks what needs no run. Gives the bytes of the shader too.
    pub fn new<'a>(
        hoisting: &Hoisting,
        shader: &Shader,
        binary: &'a [u8],
        options: &Options,
    ) -> Result<(Self, &'a [u8])> {
        check_registers(hoisting, shader, options)?;
        check_uploads(hoisting)?;
        let Hoisting { registers, uploads, .. } = hoisting.clone();
        let Some(Launch { offset, temps }) = hoisting.preamble else {
            return Ok((Self { registers, uploads, preamble: None }, binary));
        };
        let (own, rest) = binary.split_at_checked(offset).ok_or_else(|| {
            Error::new(format!("the preamble cannot start at byte {offset} of {}", binary.len()))
        })?;
        if temps > options.core.max_temps() {
            return Err(Error::new(format!("{} cannot give a preamble {temps} temps", options.core)));
        }
        let groups = isa::decode(rest).map_err(in_preamble)?;
        let preamble = load_preamble(&groups, temps).map_err(|fault| in_preamble(fault.report(&groups)))?;
        Ok((Self { registers, uploads, preamble: Some((preamble, groups)) }, own))
    }

    /// Whether the IR has read one of the new registers, by an index that is out of bounds.
    pub fn is_trespassed(&self, ir: &World) -> bool {
        let is_read = |number| ir.inputs.known(World::register_question((Bank::Shared, number), 0)).is_some();
        self.registers.clone().any(is_read)
    }

    /// Fills the registers. Each load of the preamble must be one that the first lane has in the IR's trace.
    pub fn run(&self, world: &mut World, ir: &Trace) -> Faulty<()> {
        for number in self.registers.clone() {
            let unwritten = world.garbage(Cause::Unfilled(number));
            world.fill_shared(number, unwritten);
        }
        self.uploads.iter().for_each(|upload| copy(upload, world));
        let Some((binary, groups)) = &self.preamble else { return Ok(()) };
        // A stray would be blamed on a group of the shader.
        let ir_words = world.ir_words.take();
        let outcome = self.run_preamble(binary, world, ir);
        world.ir_words = ir_words;
        outcome.map_err(|fault| Fault::new(in_preamble(fault.report(groups)).message))
    }

    fn run_preamble(&self, binary: &Binary, world: &mut World, ir: &Trace) -> Faulty<()> {
        let mut task = [Machine::new(binary, Team { first: 0, count: 1 })];
        let mut meter = Meter { work: 0, work_limit: u64::MAX, iteration_limit: MOST_ITERATIONS };
        if !schedule::run(&mut task, world, &mut meter)? {
            return Err(Fault::new("it reaches no end"));
        }
        let is_own =
            |place| matches!(place, Place::Register(Bank::Shared, at) if self.registers.contains(&at));
        let trace = std::mem::take(&mut world.trace);
        if let Some(event) = trace.events.iter().find(|event| !is_own(event.place)) {
            let message = format!("{} gets {}, which no preamble may give it", event.place, event.action);
            return Err(Fault::new(message).in_group(event.site));
        }
        world.iterations = 0;
        if trace.reads.is_empty() { Ok(()) } else { compare_reads(&ir.reads, &trace.reads) }
    }
}

fn in_preamble(error: Error) -> Error {
    Error { message: format!("in the preamble, {}", error.message), ..error }
}

fn check_registers(
    Hoisting { registers, uploads, .. }: &Hoisting,
    shader: &Shader,
    options: &Options,
) -> Result<()> {
    if !registers.is_empty() && registers.end > Upload::SHARED_LIMIT.into() {
        return Err(Error::new(format!(
            "sh{} is past the registers that can be hoisted to",
            registers.end - 1
        )));
    }
    let spill = options.spill.into_iter().flat_map(|spill| (0..3).map(move |at| u32::from(spill.info) + at));
    let mut taken = shader.shared_registers().into_iter().map(|reg| u32::from(reg.number)).chain(spill);
    if let Some(number) = taken.find(|number| registers.contains(number)) {
        return Err(Error::new(format!("sh{number} is not free, so nothing can be hoisted to it")));
    }
    let is_outside = |upload: &&Upload| !upload.registers().all(|number| registers.contains(&number));
    uploads.iter().find(is_outside).map_or(Ok(()), |upload| {
        Err(Error::new(format!("the upload `{upload}` is outside the registers that are allocated for it")))
    })
}

/// Refuses what the driver could not do, even if the words would be right.
fn check_uploads(Hoisting { registers, uploads, .. }: &Hoisting) -> Result<()> {
    let literals = uploads.iter().filter(|upload| matches!(upload, Upload::Literals { .. }));
    if uploads.len() > Upload::MOST || literals.count() > 1 {
        return Err(Error::new(format!("a shader may have {} uploads, and one of literals", Upload::MOST)));
    }
    let fault = |upload: &Upload| match *upload {
        _ if upload.registers().is_empty() => Some("is empty"),
        Upload::Literals { ref values, .. } => {
            (values.len() > Upload::MOST_LITERALS).then_some("is too long")
        }
        Upload::Buffer { offset, .. } if offset % 4 != 0 => Some("starts within a word"),
        Upload::Buffer { descriptor: first, .. } => {
            let is_drivers = u32::from(first) + u32::from(descriptor::WORDS) <= registers.start;
            (first % descriptor::WORDS != 0 || !is_drivers).then_some("names no descriptor")
        }
    };
    let refusal = |upload| Some(Error::new(format!("the upload `{upload}` {}", fault(upload)?)));
    uploads.iter().find_map(refusal).map_or(Ok(()), Err)
}

/// A preamble belongs to no lane, vertex or fragment, so it has none of their registers.
fn load_preamble(groups: &[Group], temps: u32) -> Faulty<Binary> {
    let exists = |reg: &Reg| match reg.bank {
        Bank::Temp => u32::from(reg.number) < temps,
        bank => matches!(bank, Bank::Shared | Bank::Const | Bank::Index | Bank::Internal),
    };
    for (at, group) in (0..).zip(groups) {
        if let Some(reg) = group.registers().find(|reg| !exists(reg)) {
            return Err(Fault::new(format!("it has no {reg} to use")).in_group(at));
        }
    }
    Binary::without_ir(groups, temps, 0)
}

fn copy(upload: &Upload, world: &mut World) {
    let (registers, driver) = (upload.registers(), Client { lane: 0, value: None });
    match *upload {
        Upload::Literals { ref values, .. } => {
            registers.zip(values).for_each(|(number, &bits)| world.fill_shared(number, bits.into()));
        }
        Upload::Buffer { descriptor: first, offset, .. } => {
            let [low, high, dynamic] =
                [descriptor::ADDRESS_LOW, descriptor::ADDRESS_HIGH, descriptor::DYNAMIC_OFFSET]
                    .map(|word| world.register((Bank::Shared, u32::from(first) + u32::from(word)), driver));
            let address = Word::apply(Op::Pair, &[low, high], world.model);
            let base = Word::apply(Op::Offset { signed: true }, &[address, dynamic], world.model);
            for (number, at) in registers.zip(0..) {
                let word = world.peek(base.bits.wrapping_add(u64::from(offset) + 4 * at), driver);
                world.fill_shared(number, if base.open == 0 { word } else { word.opened(base.origin) });
            }
        }
    }
}

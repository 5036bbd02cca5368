//! The backend ops.

use super::lower::Call;
use super::syntax::{Place, Registers};
use super::table::Class;
use crate::choice::Choice;
use crate::error::Result;
use crate::ir::{Effect, Memory};
use crate::isa::{
    Bank, Dimension, Field, Instr, LoadCache, LodMode, Opcode, Perspective, Reg, SampleData, StoreCache,
};
use crate::numerics::Op;
use crate::read::steps::Var;

impl Call<'_, '_> {
    fn number(&self, at: usize, least: u32, most: u32) -> Result<u32> {
        match self.operand(at).place {
            Place::Number(number) if (least..=most).contains(&number) => Ok(number),
            _ => Err(self.expected(at, format!("a number from {least} to {most}"))),
        }
    }

    fn first_of(&self, at: usize, class: Class, what: &str) -> Result<u16> {
        match self.operand(at).place {
            Place::Registers(registers) if registers.class == class => Ok(registers.first as u16),
            _ => Err(self.expected(at, what)),
        }
    }

    /// Checks that the operand reaches as far as `count` registers.
    fn check_count(&self, at: usize, count: usize) -> Result<()> {
        let Place::Registers(registers) = self.operand(at).place else { return Ok(()) };
        // Mesa's table gives these operands a fixed size, so they only start the run.
        let starts_run = matches!((self.instruction.row.name, at), ("st", 0) | ("fitrp.pixel", 0 | 2));
        if registers.count < count && !starts_run {
            return Err(self.expected(at, format!("an array of {count} registers")));
        }
        Registers { count, ..registers }.check_range(self.instruction.line, self.operand(at).text)
    }

    pub fn read_all(&mut self, at: usize, count: usize) -> Result<Vec<Var>> {
        self.check_count(at, count)?;
        (0..count as u32).map(|offset| self.read(at, offset)).collect()
    }

    /// Runs an effect whose results go to the first operand.
    fn request(&mut self, effect: Effect, args: &[Var], results: usize) -> Result<()> {
        self.check_count(0, results)?;
        (0..)
            .zip(self.builder.effect(effect, args, results))
            .try_for_each(|(offset, word)| self.write(0, offset, word))
    }

    fn perform(&mut self, effect: Effect, args: &[Var]) -> Result<()> {
        self.builder.effect(effect, args, 0);
        Ok(())
    }

    fn address(&mut self, at: usize) -> Result<Var> {
        let halves = self.read_all(at, 2)?;
        Ok(self.builder.op(Op::Pair, &halves))
    }

    pub fn signal(&mut self, op: Opcode) -> Result<()> {
        self.perform(Effect::Signal(Instr::new(op)), &[])
    }

    pub fn vertex_out(&mut self) -> Result<()> {
        let (address, word) =
            (self.first_of(0, Class::VertexOut, "a vertex output, such as `vo0`")?, self.read(1, 0)?);
        self.perform(Effect::VertexOut(address as u8), &[word])
    }

    pub fn emit(&mut self) -> Result<()> {
        if self.outputs_follow { self.signal(Opcode::UvswEmit) } else { self.end_task() }
    }

    /// The last emit and the end of the task are implied in a vertex shader.
    pub fn end_task(&mut self) -> Result<()> {
        let (line, mnemonic) = (self.instruction.line, self.instruction.mnemonic);
        if let Some((text, _)) = self.instruction.condition {
            return Err(line.error(text, "the last emit and the end of the task cannot have a condition"));
        }
        if self.outputs_follow {
            return Err(line.error(mnemonic, "the task ends here, but vertex outputs may follow"));
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        let address = self.address(1)?;
        self.perform(Effect::Flush, &[address])
    }

    pub fn emit_pixels(&mut self) -> Result<()> {
        let (instr, args) = (self.modifiers().instr(Opcode::Emitpix)?, [self.read(0, 0)?, self.read(1, 0)?]);
        self.perform(Effect::EmitPixels(instr), &args)
    }

    pub fn load(&mut self) -> Result<()> {
        let (count, address) = (self.number(2, 1, 16)?, self.address(3)?);
        let instr = self.modifiers().instr(Opcode::Ld)?.with(Field::Count, count);
        self.request(Effect::Load(instr, Memory::Global), &[address], count as usize)
    }

    pub fn store(&mut self) -> Result<()> {
        let (size, count, is_tiled) =
            (self.number(1, 0, 2)?, self.number(3, 1, 16)?, self.instruction.has("tiled"));
        let mut args = vec![self.address(4)?];
        args.extend(self.read_all(0, count as usize)?);
        if is_tiled {
            let covers_all = self.operand(5).place == Place::Null;
            args.push(if covers_all { self.builder.constant(u32::MAX) } else { self.read(5, 0)? });
        }
        let instr = self.modifiers().instr(if is_tiled { Opcode::StTiled } else { Opcode::St })?;
        self.perform(
            Effect::Store(instr.with(Field::Count, count).with(Field::Size, size), Memory::Global),
            &args,
        )
    }

    /// The first register of the coefficients of this many varyings.
    fn coefficients(&self, at: usize, varyings: u32) -> Result<u16> {
        let first = self.first_of(at, Class::Bank(Bank::Coeff), "coefficients, such as `cf[4..7]`")?;
        if first % 4 != 0 || first >= Reg::DIRECT_LIMIT {
            let what = format!("coefficients that start at a multiple of 4 below {}", Reg::DIRECT_LIMIT);
            return Err(self.expected(at, what));
        }
        self.check_count(at, 4 * varyings as usize).map(|()| first)
    }

    pub fn interpolate(&mut self) -> Result<()> {
        let last = self.instruction.operands.len() - 1;
        let count = self.number(last, 1, 16)?;
        let coefficients = self.coefficients(2, count)?;
        let (perspective, w) = if last == 4 {
            (Perspective::Multiply, self.coefficients(3, 1)?)
        } else {
            (Perspective::None, 0)
        };
        let instr = self
            .modifiers()
            .instr(Opcode::Fitr)?
            .with(Field::Count, count)
            .with(Field::Perspective, perspective);
        self.request(Effect::Interpolate { instr, coefficients, w }, &[], count as usize)
    }

    pub fn sample(&mut self, dimension: Dimension) -> Result<()> {
        let mut modifiers = self.modifiers();
        let mut instr = modifiers.instr(Opcode::Smp)?.with(Field::Dimension, dimension);
        let respelled = [
            ("gradient", Field::LodMode, LodMode::Gradients as u32),
            ("data", Field::SampleData, SampleData::Raw as u32),
            ("info", Field::SampleData, SampleData::Coefficients as u32),
        ];
        for (_, field, value) in respelled.into_iter().filter(|(name, ..)| self.instruction.has(name)) {
            instr = instr.with(field, value);
        }
        let cache = modifiers.named(LoadCache::NAMES).or_else(|| modifiers.named(StoreCache::NAMES));
        instr =
            instr.with(Field::SampleCache, cache.unwrap_or(0)).with(Field::Channels, self.number(6, 1, 4)?);

        let level = match self.operand(5).place {
            Place::Null => None,
            _ => Some(Reg::new(
                Bank::Shared,
                self.first_of(5, Class::Bank(Bank::Shared), "two shared registers or `_`")?,
            )),
        };
        let args =
            [self.read_all(2, 4)?, self.read_all(4, 4)?, self.read_all(3, instr.sample_inputs())?].concat();
        self.request(Effect::Sample(instr, level, Memory::Global), &args, instr.sample_outputs())
    }
}

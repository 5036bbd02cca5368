//! One instruction being lowered: its operands as values, and the ops of the ALUs.

use super::syntax::{Instruction, Operand, Place, Registers, hardware_register};
use super::table::{Class, ELEMENTS};
use crate::error::{Error, Result};
use crate::ir::Effect;
use crate::isa::Bank;
use crate::numerics::{Compare, Conversion, Format, Op, Relation, TestType};
use crate::read::builder::{Builder, Name};
use crate::read::modifiers::{FLOAT, Modifiers, ORDERINGS, SIGNS};
use crate::read::source::dotted;
use crate::read::steps::Var;

pub struct Call<'r, 'a> {
    pub builder: &'r mut Builder<'a>,
    pub instruction: &'r Instruction<'a>,
    /// Whether some path from here writes or emits vertex outputs again.
    pub outputs_follow: bool,
}

impl<'a> Call<'_, 'a> {
    pub fn operand(&self, at: usize) -> Operand<'a> {
        self.instruction.operands[at]
    }

    pub fn expected(&self, at: usize, what: impl std::fmt::Display) -> Error {
        self.instruction.line.expected(self.operand(at).text, what)
    }

    pub fn modifiers(&self) -> Modifiers<'a> {
        Modifiers::new(self.instruction.line, self.instruction.mnemonic, self.instruction.row.name.len())
    }

    fn is_null(&self, at: usize) -> bool {
        self.operand(at).place == Place::Null
    }

    /// The word that lies `offset` registers into the operand.
    pub fn read(&mut self, at: usize, offset: u32) -> Result<Var> {
        let Operand { place, text, .. } = self.operand(at);
        Ok(match place {
            Place::Registers(Registers { class: Class::Ssa, first, .. }) => {
                self.builder.get_defined(Name::Virtual(first + offset), text)
            }
            Place::Registers(Registers { class: Class::Bank(bank), first, .. }) => {
                self.builder.read(hardware_register(bank, first + offset), None, text)
            }
            Place::Number(bits) => self.builder.constant(bits),
            Place::Null => self.builder.constant(0),
            Place::P0 => self.builder.get_defined(Name::P0, text),
            Place::Bus(bus) => self.builder.get_defined(Name::Bus(bus), text),
            _ => return Err(self.expected(at, "a register that can be read")),
        })
    }

    /// What a destination holds before a partial write. A register that is built up by parts starts at zero.
    fn kept(&mut self, at: usize) -> Result<Var> {
        let name = match self.operand(at).place {
            Place::Registers(Registers { class: Class::Ssa, first, .. }) => Name::Virtual(first),
            Place::Registers(Registers {
                class: Class::Bank(bank @ (Bank::Temp | Bank::Internal)),
                first,
                ..
            }) => Name::Reg(hardware_register(bank, first)),
            Place::Bus(bus) => Name::Bus(bus),
            _ => return self.read(at, 0),
        };
        Ok(self.builder.get(name))
    }

    pub fn write(&mut self, at: usize, offset: u32, word: Var) -> Result<()> {
        let Operand { place, text, .. } = self.operand(at);
        let name = match place {
            Place::Registers(Registers { class: Class::Ssa, first, .. }) => Name::Virtual(first + offset),
            Place::Registers(Registers { class: Class::Bank(bank), first, .. }) => {
                return self.builder.write(hardware_register(bank, first + offset), None, word, text);
            }
            Place::P0 => Name::P0,
            Place::Bus(bus) => Name::Bus(bus),
            Place::Null => return Ok(()),
            _ => {
                return Err(self
                    .expected(at, "another class, since only `mov` and `uvsw.write` write vertex outputs"));
            }
        };
        self.builder.set(name, word);
        Ok(())
    }

    fn float(&mut self, at: usize) -> Result<Var> {
        let word = self.read(at, 0)?;
        Ok(self.builder.modified(word, self.operand(at).modifiers, FLOAT))
    }

    /// The op on all the operands after the first.
    fn apply(&mut self, op: Op) -> Result<Var> {
        let args: Vec<Var> =
            (1..self.instruction.operands.len()).map(|at| self.float(at)).collect::<Result<_>>()?;
        Ok(self.builder.op(op, &args))
    }

    pub fn compute(&mut self, op: Op) -> Result<()> {
        let result = self.apply(op)?;
        self.write(0, 0, result)
    }

    pub fn select(&mut self) -> Result<()> {
        if self.is_null(1) {
            return Err(self.expected(1, "a condition, such as `p0`"));
        }
        self.compute(Op::Select)
    }

    pub fn arithmetic(&mut self, exact: Op, low_precision: Op) -> Result<()> {
        let mut result = self.apply(if self.instruction.has("lp") { low_precision } else { exact })?;
        if self.instruction.has("sat") {
            result = self.builder.op(Op::ModSat, &[result]);
        }
        self.write(0, 0, result)
    }

    pub fn negated_magnitude(&mut self) -> Result<()> {
        let word = self.read(1, 0)?;
        let result = self.builder.modified(word, ".abs.neg", FLOAT);
        self.write(0, 0, result)
    }

    pub fn copy(&mut self) -> Result<()> {
        if self.instruction.row.name == "mov"
            && matches!(self.operand(0).place, Place::Registers(dest) if dest.class == Class::VertexOut)
        {
            return self.vertex_out();
        }
        let word = self.float(1)?;
        self.write(0, 0, word)
    }

    pub fn bypass(&mut self) -> Result<()> {
        // The lowering of `mov` writes `ft0` from an `s0` that holds nothing.
        let first = match (self.operand(0).place, self.operand(2).place) {
            (Place::Bus(_) | Place::Null, Place::Bus(bus)) => self.builder.get(Name::Bus(bus)),
            _ => self.read(2, 0)?,
        };
        let second = self.read(3, 0)?;
        self.write(0, 0, first).and(self.write(1, 0, second))
    }

    pub fn pack(&mut self) -> Result<()> {
        let (scale, toward_zero) = (self.instruction.has("scale"), self.instruction.has("roundzero"));
        let conversion = Conversion { format: Format::U8888, scale, toward_zero };
        let word = match self.read_all(1, self.instruction.repeat)?[..] {
            [float] => self.builder.op(Op::Pack(conversion), &[float]),
            ref floats => self.builder.effect(Effect::Pack(conversion), floats, 1)[0],
        };
        self.write(0, 0, word)
    }

    /// The four-bit set of the operand's `.e0` to `.e3`.
    fn elements(&self, at: usize) -> u8 {
        let bit = |word| ELEMENTS.iter().position(|name| *name == word).map_or(0, |element| 1 << element);
        dotted(self.operand(at).modifiers).fold(0, |set, word| set | bit(word))
    }

    fn tested_element(&self, at: usize, ty: TestType) -> Result<Option<u8>> {
        let (set, last) = (self.elements(at), 32 / ty.bits() - 1);
        match set.count_ones() {
            0 => Ok(None),
            1 if set.ilog2() <= last => Ok(Some(set.ilog2() as u8)),
            _ => Err(self.expected(at, format!("one element up to `.e{last}`, since the type is {ty}"))),
        }
    }

    fn comparison(&mut self, ty: TestType) -> Result<Var> {
        let against_zero = SIGNS.iter().any(|(_, name)| self.instruction.has(name));
        let relation = self.modifiers().required_among(&[SIGNS, ORDERINGS].concat())?;
        let (left, right) = (self.tested_element(2, ty)?, self.tested_element(3, ty)?);
        let operands = if against_zero { 2..3 } else { 2..4 };
        if let Some(at) = operands.into_iter().find(|&at| self.is_null(at)) {
            return Err(self.expected(at, "a value to test"));
        }
        let element = left.or(right).unwrap_or(0);
        let a = self.read(2, 0)?;
        let mut b = if against_zero { self.builder.constant(0) } else { self.read(3, 0)? };
        if let Some(other) = right.filter(|&other| other != element && !against_zero) {
            // The hardware looks at the same element of both.
            let turn = self
                .builder
                .constant((u32::from(element) * ty.bits()).wrapping_sub(u32::from(other) * ty.bits()) % 32);
            b = self.builder.op(Op::Rol, &[b, turn]);
        }
        Ok(self.builder.op(Op::Compare(Compare { relation, ty, element }), &[a, b]))
    }

    pub fn test(&mut self) -> Result<()> {
        let ty = self.modifiers().required()?;
        let holds = if self.instruction.has("c") {
            self.builder.get_defined(Name::Carry, self.instruction.mnemonic)
        } else {
            self.comparison(ty)?
        };
        if self.operand(0).text != "ftt" && !self.is_null(0) {
            return Err(self.expected(0, "`ftt`"));
        }
        if self.operand(1).place != Place::P0 && !self.is_null(1) {
            return Err(self.expected(1, "`p0` or `_`"));
        }
        self.write(0, 0, holds).and(self.write(1, 0, holds))
    }

    pub fn move_conditionally(&mut self) -> Result<()> {
        let condition = if self.is_null(2) { None } else { Some(self.read(2, 0)?) };
        let (mut first, bytes) = (self.read(3, 0)?, self.elements(0));
        let is_masked = bytes != 0 && bytes != 0xf;
        if is_masked || condition.is_some() {
            let other = if self.is_null(1) && !self.is_null(4) { self.read(4, 0)? } else { self.kept(0)? };
            if is_masked {
                first = self.builder.op(Op::SelectBytes(bytes), &[first, other]);
            }
            first =
                condition.map_or(first, |condition| self.builder.op(Op::Select, &[condition, first, other]));
        }
        if !self.is_null(1) {
            let mut second = self.read(4, 0)?;
            if let Some(condition) = condition {
                let old = self.kept(1)?;
                second = self.builder.op(Op::Select, &[condition, second, old]);
            }
            self.write(1, 0, second)?;
        }
        self.write(0, 0, first)
    }

    fn halves(&mut self, wide: Var) -> [Var; 2] {
        [Op::Low, Op::High].map(|half| self.builder.op(half, &[wide]))
    }

    /// A modifier on either word applies to the whole wide value.
    fn wide(&mut self, low_at: usize) -> Result<Var> {
        let written = [low_at, low_at + 1].map(|at| self.operand(at).modifiers);
        let has = |name| written.iter().any(|modifiers| dotted(modifiers).any(|word| word == name));
        let words = [self.read(low_at, 0)?, self.read(low_at + 1, 0)?];
        let mut wide = self.builder.op(Op::Pair, &words);
        if has("abs") {
            let is_negative = self.builder.compare_to_zero(Relation::Lt, TestType::S32, words[1]);
            let negated = self.builder.op(Op::ModNegWide, &[wide]);
            let negated = self.halves(negated);
            let chosen =
                [0, 1].map(|half| self.builder.op(Op::Select, &[is_negative, negated[half], words[half]]));
            wide = self.builder.op(Op::Pair, &chosen);
        }
        Ok(if has("neg") { self.builder.op(Op::ModNegWide, &[wide]) } else { wide })
    }

    pub fn add_wide(&mut self) -> Result<()> {
        let (a, b) = (self.wide(3)?, self.wide(5)?);
        let mut sum = self.builder.op(Op::AddWide, &[a, b]);
        if !self.is_null(7) {
            let carries = self.read(7, 0)?;
            let carry = self.builder.set_on(carries, 1);
            sum = self.builder.op(Op::Offset { signed: false }, &[sum, carry]);
        }
        let [low, high] = self.halves(sum);

        // Where the operands' top bits differ, there is a carry if the sum's is clear. Elsewhere, if they are set.
        let [a, b] = [a, b].map(|wide| self.builder.op(Op::High, &[wide]));
        let (differ, inverse) = (self.builder.op(Op::XOR, &[a, b]), self.builder.op(Op::Not, &[high]));
        let top = self.builder.op(Op::Merge, &[differ, inverse, a]);
        let carry = self.builder.compare_to_zero(Relation::Lt, TestType::S32, top);
        self.builder.set(Name::Carry, carry);
        [low, high, carry].into_iter().enumerate().try_for_each(|(at, word)| self.write(at, 0, word))
    }
}

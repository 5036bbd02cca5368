//! The ops that only compute. Each means what Mesa's `pco_map.py` expands it to.

use super::call::Call;
use super::syntax::Place;
use crate::choice::Choice;
use crate::error::Result;
use crate::ir::Effect;
use crate::isa::{Bank, Field, Instr, Opcode, ReducePart, Reg, special};
use crate::numerics::float::ONE;
use crate::numerics::{Conversion, Format, Op, Relation, TestType};
use crate::read::modifiers::{FLOAT, INTEGER, Modifying, ORDERINGS, SIGNS};
use crate::read::source::{dotted, one_of};
use crate::read::steps::Var;

/// A negation on the low word applies to the whole wide value.
const WIDE: Modifying = &[("neg", Op::ModNegWide)];

const WORD_TYPES: &[(u32, &str)] =
    &[(TestType::F32 as u32, "f32"), (TestType::U32 as u32, "u32"), (TestType::S32 as u32, "s32")];

impl Call<'_, '_> {
    fn op_on(&mut self, op: Op, kind: Modifying) -> Result<()> {
        let args = self.sources(1..1 + op.operands().len(), kind)?;
        self.compute(0, op, &args)
    }

    pub fn plain_op(&mut self, op: Op) -> Result<()> {
        self.op_on(op, &[])
    }

    pub fn float_op(&mut self, op: Op) -> Result<()> {
        self.op_on(op, FLOAT)
    }

    pub fn arithmetic(&mut self, exact: Op, low_precision: Op) -> Result<()> {
        let op = if self.flag("lp") { low_precision } else { exact };
        if !self.flag("sat") {
            return self.float_op(op);
        }
        let args = self.sources(1..self.operand_count(), FLOAT)?;
        let result = self.builder.op(op, &args);
        self.compute(0, Op::ModSat, &[result])
    }

    pub fn derivative(&mut self, op: Opcode) -> Result<()> {
        let value = self.source(1, FLOAT)?;
        self.request(Effect::Derivative(op), &[value], 1)
    }

    pub fn reduce(&mut self) -> Result<()> {
        let (wave, part) = (self.instruction.modifiers.required()?, self.instruction.modifiers.required()?);
        let angle = self.source(3, FLOAT)?;
        self.null(2)?;
        self.number(5, 0, 0)?;
        if let ReducePart::A = part {
            self.null(0).and(self.null(4))?;
            return self.compute(1, Op::ReduceA(wave), &[angle]);
        }
        self.null(1)?;
        let first_part = self.word(4)?;
        self.compute(0, Op::ReduceB(wave), &[angle, first_part])
    }

    pub fn sinc(&mut self) -> Result<()> {
        let t = self.word(2)?;
        let sinc = self.builder.op(Op::Sinc, &[t]);
        self.define(0, &[sinc])?;
        self.compute(1, Op::SincScales, &[t])?;
        self.state.sinc = (self.place(1)? == Place::P0).then_some((sinc, t));
        Ok(())
    }

    pub fn finish_sine(&mut self) -> Result<()> {
        let (scales, sinc, t) = (self.word(1)?, self.word(2)?, self.word(3)?);
        if self.state.sinc == Some((sinc, t)) && self.place(1)? == Place::P0 {
            return self.compute(0, Op::Sine, &[t]);
        }
        let scaled = self.builder.op(Op::FMul, &[sinc, t]);
        self.compute(0, Op::Select, &[scales, scaled, sinc])
    }

    fn conversion(&mut self) -> Result<Conversion> {
        let format = self.instruction.modifiers.required()?;
        Ok(Conversion { format, scale: self.flag("scale"), toward_zero: self.flag("roundzero") })
    }

    fn check_elements(&self, format: Format, needed: usize) -> Result<()> {
        let elements = format.elements();
        (needed <= elements.into()).then_some(()).ok_or_else(|| {
            self.error(format!("this needs {needed} elements, and the format {format} has {elements}"))
        })
    }

    pub fn pack(&mut self) -> Result<()> {
        let (conversion, count) = (self.conversion()?, self.repeat());
        self.check_elements(conversion.format, count)?;
        let floats = self.words(1, count)?;
        match count {
            1 => self.compute(0, Op::Pack(conversion), &floats),
            _ => self.request(Effect::Pack(conversion), &floats, 1),
        }
    }

    pub fn pack_programmed(&mut self) -> Result<()> {
        let instr = Instr::new(Opcode::Pck).with(Field::Programmable, true);
        let instr =
            instr.with(Field::Scale, self.flag("scale")).with(Field::TowardZero, self.flag("roundzero"));
        let count = self.repeat();
        let mut args = self.words(1, count)?;
        args.push(self.word(2)?);
        self.request(Effect::PackProgrammed(instr), &args, count)
    }

    pub fn unpack(&mut self) -> Result<()> {
        let (Conversion { format, scale, toward_zero }, count) = (self.conversion()?, self.repeat());
        let conversion = Conversion::for_unpack(format, scale || toward_zero);
        if !conversion.unpacks() {
            let known = Format::ALL.iter().filter(|&&format| Conversion::plain(format).unpacks());
            return Err(self.error(format!("`unpck` has no format {format}; expected {}", one_of(known))));
        }
        let element = match self.operand(1).modifiers {
            "" | ".e0" => 0,
            ".e1" => 1,
            ".e2" => 2,
            ".e3" => 3,
            _ => return Err(self.expected(1, "at most one modifier, `.e0` to `.e3`")),
        };
        self.check_elements(format, usize::from(element) + count)?;
        let word = self.scalar(1)?;
        match count {
            1 => self.compute(0, Op::Unpack(conversion, element), &[word]),
            _ => self.request(Effect::Unpack(conversion, element), &[word], count),
        }
    }

    /// Signedness changes nothing in the low word.
    pub fn integer_op(&mut self, op: Op) -> Result<()> {
        self.flag("s");
        self.null(self.operand_count() - 1)?;
        self.op_on(op, INTEGER)
    }

    fn wide(&mut self, low_at: usize, high: Var) -> Result<Var> {
        let low = self.scalar(low_at)?;
        let pair = self.builder.op(Op::Pair, &[low, high]);
        self.modify(low_at, WIDE, pair)
    }

    fn define_halves(&mut self, wide: Var, is_scratch: bool) -> Result<()> {
        let low = self.builder.op(Op::Low, &[wide]);
        if is_scratch {
            self.state.scratch_addresses.insert(low);
        }
        self.define(0, &[low])?;
        self.compute(1, Op::High, &[wide])
    }

    pub fn offset(&mut self) -> Result<()> {
        self.null(5)?;
        let (signed, low, high, offset) = (self.flag("s"), self.scalar(2)?, self.word(3)?, self.word(4)?);
        let base = self.wide(2, high)?;
        let sum = self.builder.op(Op::Offset { signed }, &[base, offset]);
        self.define_halves(sum, self.state.scratch_addresses.contains(&low))
    }

    pub fn wide_mad(&mut self) -> Result<()> {
        self.null(6)?;
        let (signed, factors, high) = (self.flag("s"), self.sources(2..4, &[])?, self.word(5)?);
        let addend = self.wide(4, high)?;
        let sum = self.builder.op(Op::MadWide { signed }, &[factors[0], factors[1], addend]);
        // Before its passes, Mesa uses this register only to find a lane's scratch memory.
        let own_block = Place::Reg(Reg::new(Bank::Special, special::LOCAL_INSTANCE), None);
        self.define_halves(sum, self.state.origin.nir().is_some() && self.operand(3).place == own_block)
    }

    /// The low and high words of the sum of two operands, the first of which may be subtracted.
    fn long_sum(&mut self, first: usize) -> Result<[Var; 2]> {
        let zero = self.builder.constant(0);
        let args = [self.wide(first, zero)?, self.word(first + 1)?];
        let sum = self.builder.op(Op::Offset { signed: false }, &args);
        Ok([Op::Low, Op::High].map(|half| self.builder.op(half, &[sum])))
    }

    pub fn add_with_carry(&mut self) -> Result<()> {
        let [sum, high] = self.long_sum(2)?;
        // A borrow fills the high word with ones.
        let subtracts = dotted(self.operand(2).modifiers).next().is_some();
        let carry = if subtracts { self.builder.set_on(high, 1) } else { high };
        self.define(0, &[sum])?;
        self.define(1, &[carry])
    }

    pub fn add_saturating(&mut self) -> Result<()> {
        let ([sum, high], limit) = (self.long_sum(1)?, self.word(3)?);
        self.compute(0, Op::Select, &[high, limit, sum])
    }

    fn comparison(&mut self, ty: TestType) -> Result<Var> {
        let relation = self.instruction.modifiers.required_among(ORDERINGS)?;
        let args = self.sources(1..3, FLOAT)?;
        Ok(self.builder.op(Op::compare(relation, ty), &args))
    }

    pub fn compare(&mut self) -> Result<()> {
        let ty = self.instruction.modifiers.required()?;
        let holds = self.comparison(ty)?;
        self.define(0, &[holds])
    }

    pub fn compare_to_float(&mut self) -> Result<()> {
        let holds = self.comparison(TestType::F32)?;
        let one_or_zero = self.builder.set_on(holds, ONE);
        self.define(0, &[one_or_zero])
    }

    pub fn test_zero(&mut self) -> Result<()> {
        let (ty, word) = (self.instruction.modifiers.required()?, self.word(2)?);
        let holds = self.builder.compare_to_zero(Relation::Eq, ty, word);
        self.define(0, &[holds])?;
        self.define(1, &[holds])
    }

    fn select_on(&mut self, condition: Var) -> Result<()> {
        let arms = self.sources(2..4, FLOAT)?;
        self.compute(0, Op::Select, &[condition, arms[0], arms[1]])
    }

    pub fn select(&mut self) -> Result<()> {
        let condition = self.word(1)?;
        self.select_on(condition)
    }

    pub fn test_and_select(&mut self) -> Result<()> {
        let modifiers = &mut self.instruction.modifiers;
        let (relation, ty, word) = (modifiers.required_among(SIGNS)?, modifiers.required()?, self.word(1)?);
        let holds = self.builder.compare_to_zero(relation, ty, word);
        self.select_on(holds)
    }

    pub fn extreme(&mut self, op: fn(TestType) -> Op) -> Result<()> {
        let ty = self.instruction.modifiers.required_among(WORD_TYPES)?;
        self.float_op(op(ty))
    }

    pub fn logical(&mut self) -> Result<()> {
        let logic = self.instruction.modifiers.required()?;
        self.null(1).and(self.null(3))?;
        let args = [self.word(2)?, self.word(4)?];
        self.compute(0, Op::Logic(logic), &args)
    }

    pub fn shift(&mut self) -> Result<()> {
        const SHIFTS: [Op; 4] = [Op::Shl, Op::Shr, Op::Rol, Op::Sar];
        let at = self.instruction.modifiers.require(&[(0, "lsl"), (1, "shr"), (2, "rol"), (3, "asr_twb")])?;
        self.null(3)?;
        self.plain_op(SHIFTS[at as usize])
    }
}

//! A value, together with the bits of it that nothing determines.
//!
//! In the IR such bits are the payload of a NaN, the sign of `floor(-0)`, the elements that a pack does not
//! write, and derivatives across a quad that has diverged. In a binary they come from unwritten registers. A binary
//! may leave open only what the IR does.

use std::fmt;

use super::inputs::Mixer;
use super::lanes::{Lanes, each};
use crate::isa::AtomicOp;
use crate::numerics::float::{self, SIGN};
use crate::numerics::{Format, Model, Op, Relation, TestType, Width};

/// The bits in which NaNs differ.
const ANY_NAN: u32 = 0x807f_ffff;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Word {
    pub bits: u64,
    /// The undetermined bits. A wide value has all or none.
    pub open: u32,
    /// Where the undetermined bits or the stray came from, as a number that the world gave out.
    pub origin: u32,
}

impl From<u32> for Word {
    fn from(bits: u32) -> Self {
        Self::exact(bits.into())
    }
}

impl Word {
    pub fn exact(bits: u64) -> Self {
        Self { bits, open: 0, origin: 0 }
    }

    /// Arbitrary bits, none of which can be relied on.
    pub fn garbage(origin: u32) -> Self {
        Self::from(Mixer::of(origin).word()).opened(origin)
    }

    pub fn low(self) -> u32 {
        self.bits as u32
    }

    /// The same bits, none of which can be relied on.
    pub fn opened(self, origin: u32) -> Self {
        Self { open: u32::MAX, origin, ..self }
    }

    /// Whether the word is zero or not, if that is determined.
    #[inline]
    pub fn truth(self) -> Option<bool> {
        let has_one = self.low() & !self.open != 0;
        (has_one || self.open == 0).then_some(has_one)
    }

    fn is_any_nan(self) -> bool {
        self.open | SIGN == ANY_NAN && float::is_nan(self.low())
    }

    /// What an op that sees only a float's value makes of the word: one NaN, and one zero.
    pub fn as_number(self) -> Self {
        match self.low() {
            nan if float::is_nan(nan) && (self.open == 0 || self.is_any_nan()) => float::NAN.into(),
            0 | SIGN if self.open & !SIGN == 0 => 0.into(),
            _ => self,
        }
    }

    /// Marks as undetermined the bits of this op's result that the IR lets a binary choose.
    #[inline]
    pub fn with_freedom_of(self, op: Op) -> Self {
        if self.open == 0 && float::is_nan(self.low()) && op.is_float_arithmetic() {
            Self { open: ANY_NAN, ..self }
        } else if op == Op::FFloor && self.low() == SIGN {
            Self { open: self.open | SIGN, ..self }
        } else if let Op::Pack(conversion) = op {
            Self { open: self.open | conversion.format.bits_past(1), ..self }
        } else {
            self
        }
    }

    /// Whether [`Word::with_freedom_of`] could change any of these results.
    pub fn may_have_freedom(op: Op, results: &[Self]) -> bool {
        matches!(op, Op::FFloor | Op::Pack(_)) || results.iter().any(|word| float::is_nan(word.low()))
    }

    /// Whether a binary may give `actual` where the IR gives this.
    pub fn allows(self, actual: Self) -> bool {
        if self.is_any_nan() {
            return actual.open == 0 && float::is_nan(actual.low());
        }
        let differences = self.bits ^ actual.bits | u64::from(actual.open);
        self.open == u32::MAX || differences & !u64::from(self.open) == 0
    }

    pub fn apply(op: Op, args: &[Self], model: Model) -> Self {
        let mut bits = [0; 4];
        let mut open = 0;
        for (bits, arg) in bits.iter_mut().zip(args) {
            *bits = arg.bits;
            open |= arg.open;
        }
        let result = Self::exact(op.eval(&bits[..args.len()], model));
        if open == 0 { result } else { result.tainted_by(op, args, model) }
    }

    /// What an atomic op leaves in place of this word.
    pub fn updated(self, op: AtomicOp, operand: Self, model: Model) -> Self {
        let with = |op, operand| Self::apply(op, &[self, operand], model);
        match op {
            AtomicOp::Add => with(Op::IAdd, operand),
            AtomicOp::Sub => with(Op::IAdd, Self::apply(Op::INeg, &[operand], model)),
            AtomicOp::Exchange => operand,
            AtomicOp::UMin => with(Op::Min(TestType::U32), operand),
            AtomicOp::SMin => with(Op::Min(TestType::S32), operand),
            AtomicOp::UMax => with(Op::Max(TestType::U32), operand),
            AtomicOp::SMax => with(Op::Max(TestType::S32), operand),
            AtomicOp::And => with(Op::AND, operand),
            AtomicOp::Or => with(Op::OR, operand),
            AtomicOp::Xor => with(Op::XOR, operand),
        }
    }

    /// Applies an op in several lanes. `inputs` and `output` say where in `words` each one's first lane is.
    pub fn apply_in(lanes: Lanes, op: Op, words: &mut [Self], inputs: &[usize], output: usize, model: Model) {
        match *inputs {
            [a] => Self::apply_to_rows(lanes, op, words, [a], output, model),
            [a, b] => Self::apply_to_rows(lanes, op, words, [a, b], output, model),
            [a, b, c] => Self::apply_to_rows(lanes, op, words, [a, b, c], output, model),
            [a, b, c, d] => Self::apply_to_rows(lanes, op, words, [a, b, c, d], output, model),
            _ => unreachable!("an op has one to four operands"),
        }
    }

    /// The number of operands is a constant, so that the loops over them unroll.
    fn apply_to_rows<const N: usize>(
        lanes: Lanes,
        op: Op,
        words: &mut [Self],
        inputs: [usize; N],
        output: usize,
        model: Model,
    ) {
        let mut before: Option<([u64; N], u64)> = None;
        for lane in each(lanes) {
            let arg = |at: usize| words[inputs[at] + lane];
            let bits: [u64; N] = std::array::from_fn(|at| arg(at).bits);
            let open = (0..N).fold(0, |open, at| open | arg(at).open);
            // Much of a shader works on values that all lanes share.
            let result = match before {
                Some((same, result)) if (0..N).all(|at| same[at] == bits[at]) => result,
                _ => before.insert((bits, op.eval_inline(&bits, model))).1,
            };
            let result = Self::exact(result);
            words[output + lane] = if open == 0 {
                result
            } else {
                result.tainted_by(op, &std::array::from_fn::<_, N, _>(arg), model)
            };
        }
    }

    /// Works out which bits of an op's result depend on the open bits of its operands.
    #[cold]
    fn tainted_by(self, op: Op, args: &[Self], model: Model) -> Self {
        let origin = args.iter().find(|arg| arg.open != 0).map_or(0, |arg| arg.origin);
        let choose = |condition: Self, yes: Self, no: Self| match condition.truth() {
            Some(true) => yes,
            Some(false) => no,
            None => Self { open: yes.open | no.open | (yes.low() ^ no.low()), origin, ..self },
        };
        let pick =
            |relation, ty| choose(Self::apply(Op::compare(relation, ty), args, model), args[0], args[1]);
        match op {
            Op::Select => return choose(args[0], args[1], args[2]),
            Op::Min(ty) => return pick(Relation::Lt, ty),
            Op::Max(ty) => return pick(Relation::Gt, ty),
            _ => {}
        }

        let (ignores_nans, read) = (sees_only_numbers(op), bits_read(op));
        let (mut open_in, mut open_operands) = ([0; 4], 0_u32);
        for (at, arg) in args.iter().enumerate() {
            open_in[at] = if ignores_nans && arg.is_any_nan() { 0 } else { arg.open & read };
            open_operands |= u32::from(open_in[at] != 0) << at;
        }
        let is_traceable = |at: usize| open_in[at].is_power_of_two() || moves_bits_singly(op, at);
        if !each(open_operands).all(is_traceable) || op.result() == Width::Wide {
            return self.opened(origin);
        }
        // Each result bit depends on at most one open bit of each operand, so flipping them together shows all.
        let mut open = 0;
        for flips in (1..=open_operands).filter(|flips| flips & !open_operands == 0) {
            let mut bits = [0; 4];
            for (at, arg) in args.iter().enumerate() {
                bits[at] = arg.bits ^ u64::from(if flips >> at & 1 == 1 { open_in[at] } else { 0 });
            }
            open |= (op.eval(&bits[..args.len()], model) ^ self.bits) as u32;
        }
        let result = Self { open, origin, ..self };
        if result.is_any_nan() { Self { open: ANY_NAN, ..result } } else { result }
    }
}

/// The bits of its operands that the op looks at.
fn bits_read(op: Op) -> u32 {
    match op {
        Op::Unpack(conversion, element) => conversion.format.element_bits(element),
        Op::Compare(compare) => compare.bits_read(),
        _ => u32::MAX,
    }
}

/// Whether the op treats all NaNs alike.
fn sees_only_numbers(op: Op) -> bool {
    match op {
        Op::Compare(compare) => compare.ty == TestType::F32,
        Op::Pack(conversion) => conversion.format != Format::F32,
        Op::ReduceA(_) | Op::ReduceB(_) | Op::SincScales => true,
        Op::Unpack(..) => false,
        _ => op.is_float_arithmetic(),
    }
}

/// Whether each bit of the result depends on at most one bit of this operand.
fn moves_bits_singly(op: Op, operand: usize) -> bool {
    match op {
        Op::Logic(_) | Op::Not | Op::Merge | Op::SelectBytes(_) | Op::Reverse | Op::Interleave => true,
        Op::FNeg | Op::FAbs | Op::ModNeg | Op::ModAbs | Op::CopySign => true,
        Op::Shl | Op::Shr | Op::Sar | Op::Rol | Op::UBitField | Op::SBitField => operand == 0,
        Op::InsertField => operand < 2,
        _ => false,
    }
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_any_nan() { f.write_str("a NaN") } else { write!(f, "{:#010x}", self.bits) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numerics::Rounding;
    use crate::numerics::float::{INFINITY, NAN, ONE};

    fn in_ir(op: Op, args: &[Word]) -> Word {
        Word::apply(op, args, Model::new(Rounding::NearestEven)).with_freedom_of(op)
    }

    fn made_nan() -> Word {
        in_ir(Op::FMul, &[0.into(), INFINITY.into()])
    }

    #[test]
    fn a_computed_nan_stands_for_every_nan_and_nothing_else() {
        for nan in [made_nan(), in_ir(Op::FAbs, &[made_nan()]), in_ir(Op::FAdd, &[made_nan(), ONE.into()])] {
            assert!(nan.allows((SIGN | NAN | 5).into()));
            assert!(!nan.allows(INFINITY.into()));
        }
        assert!(!Word::from(NAN).allows((NAN | 1).into()));
    }

    #[test]
    fn only_integer_ops_see_the_bits_of_a_computed_nan() {
        assert_eq!(in_ir(Op::compare(Relation::Lt, TestType::F32), &[made_nan(), ONE.into()]), 0.into());
        assert_eq!(in_ir(Op::Max(TestType::F32), &[made_nan(), ONE.into()]), ONE.into());
        assert_eq!(in_ir(Op::IAdd, &[made_nan(), 1.into()]).open, u32::MAX);
    }

    #[test]
    fn the_floor_of_minus_zero_has_either_sign() {
        let zero = in_ir(Op::FFloor, &[SIGN.into()]);
        assert!(zero.allows(0.into()) && zero.allows(SIGN.into()) && !zero.allows(1.into()));
        assert_eq!(in_ir(Op::FAdd, &[zero, ONE.into()]), ONE.into());
        assert!(in_ir(Op::FRcp, &[zero]).allows(INFINITY.into()));
    }

    #[test]
    fn garbage_that_is_masked_or_not_selected_does_no_harm() {
        let garbage = Word::from(0x1234_5678).opened(1);
        assert_eq!(in_ir(Op::AND, &[garbage, 0xff.into()]).open, 0xff);
        assert_eq!(in_ir(Op::SelectBytes(3), &[0.into(), garbage]).open, 0xffff_0000);
        assert_eq!(in_ir(Op::Select, &[0.into(), garbage, 7.into()]), 7.into());
        assert!(!Word::from(0x1234_5678).allows(garbage));
    }
}

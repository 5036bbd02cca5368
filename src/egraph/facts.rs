//! What is known of a word without knowing its value: some of its bits, and some [`Fact`]s.

use tinyvec::ArrayVec;

use super::Fact;
use crate::isa::{Bank, Reg, special};
use crate::numerics::{Compare, Format, Logic, Op, Relation, Rounding, TestType, float};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    zeros: u32,
    ones: u32,
    /// A bit for each fact that holds, of those that a word can have without being a constant.
    flags: u16,
}

const MASK: u16 = 1 << Fact::Mask as u8;
const FLUSHED: u16 = 1 << Fact::Flushed as u8;
const NUMBER: u16 = 1 << Fact::Number as u8;
const UNIT: u16 = 1 << Fact::Unit as u8;
const NOT_MINUS_ZERO: u16 = 1 << Fact::NotMinusZero as u8;
const BIT: u16 = 1 << Fact::Bit as u8;

fn low_bits(count: u32) -> u32 {
    1_u32.checked_shl(count).map_or(u32::MAX, |bit| bit - 1)
}

impl Facts {
    pub fn constant(bits: u32) -> Self {
        use Fact::{Bit, Flushed, Mask, NotMinusZero, Number, Unit};
        let flag = |fact: Fact| u16::from(fact.holds(bits)) << fact as u8;
        let flags = flag(Mask) | flag(Flushed) | flag(Number) | flag(Unit) | flag(NotMinusZero) | flag(Bit);
        Self { zeros: !bits, ones: bits, flags }
    }

    fn new(zeros: u32, ones: u32, flags: u16) -> Self {
        if zeros | ones == u32::MAX { Self::constant(ones) } else { Self { zeros, ones, flags } }
    }

    /// A number that is at most `limit`, and a multiple of 2 to the power of `alignment`.
    pub fn bounded(limit: u64, alignment: u32) -> Self {
        Self::new(!low_bits(64 - limit.leading_zeros()) | low_bits(alignment), 0, 0)
    }

    /// What the hardware promises of a register.
    pub fn of_input(reg: Reg) -> Self {
        // A sample has a bit in a mask of one word. No rule needs to know more.
        let is_sample_number = reg == Reg::new(Bank::Special, special::SAMPLE_NUMBER);
        if is_sample_number { Self::bounded(31, 0) } else { Self::default() }
    }

    /// These facts, and one more.
    pub fn with(self, fact: Fact) -> Self {
        Self { flags: self.flags | 1 << fact as u8, ..self }
    }

    pub fn value(self) -> Option<u32> {
        (self.zeros | self.ones == u32::MAX).then_some(self.ones)
    }

    pub fn shows(self, fact: Fact) -> bool {
        self.value().map_or(self.flags >> fact as u8 & 1 == 1, |bits| fact.holds(bits))
    }

    pub fn is_not_zero(self) -> bool {
        self.ones != 0
    }

    /// What holds of a word of which both hold, unless they contradict each other.
    pub fn and(self, other: Self) -> Option<Self> {
        let (zeros, ones) = (self.zeros | other.zeros, self.ones | other.ones);
        (zeros & ones == 0).then(|| Self::new(zeros, ones, self.flags | other.flags))
    }

    fn or(self, other: Self) -> Self {
        Self::new(self.zeros & other.zeros, self.ones & other.ones, self.flags & other.flags)
    }

    /// The bits that may be set, which is also the greatest value.
    pub fn limit(self) -> u64 {
        (!self.zeros).into()
    }

    /// How many of the lowest bits are zero.
    pub fn alignment(self) -> u32 {
        self.zeros.trailing_ones()
    }

    fn inverted(self) -> Self {
        Self::new(self.ones, self.zeros, self.flags & MASK)
    }

    fn logic(self, logic: Logic, other: Self) -> Self {
        let (a, b, flags) = (self, other, self.flags & other.flags & MASK);
        match logic {
            Logic::And => Self::new(a.zeros | b.zeros, a.ones & b.ones, flags | (a.flags | b.flags) & BIT),
            Logic::Or => Self::new(a.zeros & b.zeros, a.ones | b.ones, flags),
            Logic::Xor => {
                Self::new(a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros, flags)
            }
            Logic::Nand => a.logic(Logic::And, b).inverted(),
            Logic::Nor => a.logic(Logic::Or, b).inverted(),
            Logic::Xnor => a.logic(Logic::Xor, b).inverted(),
        }
    }

    fn plus(self, other: Self) -> Self {
        Self::bounded(self.limit() + other.limit(), self.alignment().min(other.alignment()))
    }

    fn times(self, other: Self) -> Self {
        Self::bounded(self.limit() * other.limit(), self.alignment() + other.alignment())
    }

    fn shifted(self, op: Op, count: Option<u32>) -> Self {
        let signed = |bits: u32, count| (bits as i32 >> count) as u32;
        match (op, count.map(|count| count & 31)) {
            (Op::Shl, Some(n)) => Self::new(!(!self.zeros << n), self.ones << n, 0),
            (Op::Shr, Some(n)) => Self::new(!(!self.zeros >> n), self.ones >> n, 0),
            (Op::Sar, Some(n)) => {
                Self::new(signed(self.zeros, n), signed(self.ones, n), if n == 31 { MASK } else { 0 })
            }
            (Op::Shl, None) => Self::new(low_bits(self.alignment()), 0, self.flags & BIT),
            (Op::Shr, None) => Self::bounded(self.limit(), 0),
            _ => Self::default(),
        }
    }

    /// The outcome of an integer comparison, if the known bits settle it.
    fn decide(compare: Compare, a: Self, b: Self) -> Option<bool> {
        let both_positive = a.zeros & b.zeros & float::SIGN != 0;
        let ordered = compare.ty == TestType::U32 || compare.ty == TestType::S32 && both_positive;
        let differ = a.ones & b.zeros | a.zeros & b.ones != 0;
        match compare.relation {
            _ if !matches!(compare.ty, TestType::U32 | TestType::S32) => None,
            Relation::Eq | Relation::Ne => differ.then_some(compare.relation == Relation::Ne),
            Relation::Lt if ordered && !a.zeros < b.ones => Some(true),
            Relation::Lt if ordered && a.ones >= !b.zeros => Some(false),
            Relation::Lt => None,
            Relation::Gt => Self::decide(compare.mirrored(), b, a),
            Relation::Le | Relation::Ge => Self::decide(compare.inverted()?, a, b).map(|holds| !holds),
        }
    }

    /// What holds of the result of an op on words.
    pub fn of(op: Op, args: &[Self], rounding: Rounding) -> Self {
        let values = || args.iter().map(|arg| u64::from(arg.ones)).collect::<ArrayVec<[u64; 4]>>();
        if args.iter().all(|arg| arg.value().is_some())
            && let Some(result) = op.fold(&values(), rounding)
        {
            return Self::constant(result as u32);
        }
        let a = args[0];
        match op {
            Op::Logic(logic) => a.logic(logic, args[1]),
            Op::Not => a.inverted(),
            Op::Shl | Op::Shr | Op::Sar => a.shifted(op, args[1].value()),
            Op::IAdd => a.plus(args[1]),
            Op::IMul => a.times(args[1]),
            Op::IMad => a.times(args[1]).plus(args[2]),
            Op::UBitField => {
                let field = Self::of(Op::Mask, &[args[2], args[1]], rounding);
                a.logic(Logic::And, field).shifted(Op::Shr, args[1].value())
            }
            Op::PopCount => Self::bounded(32, 0),
            Op::Merge => {
                a.logic(Logic::And, args[1]).logic(Logic::Or, a.inverted().logic(Logic::And, args[2]))
            }
            Op::Select if a.is_not_zero() => args[1],
            Op::Select if a.value() == Some(0) => args[2],
            Op::Select => args[1].or(args[2]),
            Op::Compare(compare) => match Self::decide(compare, a, args[1]) {
                Some(holds) => Self::constant(u32::from(holds).wrapping_neg()),
                None => Self::new(0, 0, MASK),
            },
            Op::ModNeg => Self::new(0, 0, a.flags & (FLUSHED | NUMBER)),
            Op::ModAbs => Self::new(float::SIGN, 0, a.flags & (FLUSHED | NUMBER | UNIT) | NOT_MINUS_ZERO),
            Op::ModSat => Self::new(3 << 30, 0, FLUSHED | NUMBER | UNIT | NOT_MINUS_ZERO),
            Op::ModFloor => Self::new(0, 0, FLUSHED | a.flags & NUMBER),
            Op::Unpack(conversion, _) if matches!(conversion.format, Format::U32 | Format::S32) => {
                Self::new(0, 0, FLUSHED | NUMBER | NOT_MINUS_ZERO)
            }
            _ if op.is_float_arithmetic() => Self::new(0, 0, FLUSHED),
            _ => Self::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use quickcheck::{Arbitrary, Gen};

    use super::*;
    use crate::numerics::Model;

    fn allows(facts: Facts, word: u32) -> bool {
        facts.and(Facts::constant(word)) == Some(Facts::constant(word))
    }

    /// A word, and some of what is true of it.
    fn partly_known(random: &mut Gen) -> (u32, Facts) {
        let mut word = || {
            let bits = u32::arbitrary(random);
            let edges =
                [bits, bits >> 24, bits >> 27, bits << 20, 0, u32::MAX, float::ONE, float::SIGN, float::NAN];
            *random.choose(&edges).unwrap()
        };
        let (bits, hidden, flags) = (word(), word(), word() as u16);
        (bits, Facts::new(!bits & !hidden, bits & !hidden, Facts::constant(bits).flags & flags))
    }

    #[test]
    fn what_is_derived_holds_of_the_result() {
        let mut random = Gen::from_size_and_seed(100, 1);
        for op in Op::all().into_iter().filter(|op| op.is_on_words()) {
            for _ in 0..2000 {
                let (words, facts): (Vec<_>, Vec<_>) =
                    op.operands().iter().map(|_| partly_known(&mut random)).unzip();
                let words: Vec<u64> = words.into_iter().map(u64::from).collect();
                let result = op.eval(&words, Model::new(Rounding::NearestEven)) as u32;
                let derived = Facts::of(op, &facts, Rounding::NearestEven);
                assert!(allows(derived, result), "{op} {words:x?} gives {result:x}, not {derived:x?}");
            }
        }
    }
}

//! The meaning of each op.

use super::float::{self, INFINITY, ONE, Rounding, SIGN};
use super::{Compare, Logic, Model, Op, Relation, TestType};

impl Compare {
    pub fn holds(self, a: u32, b: u32) -> bool {
        let number = |word: u32| {
            let unused = 32 - self.ty.bits();
            let top = word.wrapping_shr(u32::from(self.element) * self.ty.bits()) << unused;
            match self.ty {
                TestType::F32 => float::value(word),
                ty if ty.is_signed_integer() => f64::from(top as i32),
                _ => f64::from(top),
            }
        };
        let (a, b) = (number(a), number(b));
        match self.relation {
            Relation::Eq => a == b,
            Relation::Ne => a != b,
            Relation::Lt => a < b,
            Relation::Le => a <= b,
            Relation::Gt => a > b,
            Relation::Ge => a >= b,
        }
    }
}

impl Logic {
    pub fn apply(self, a: u32, b: u32) -> u32 {
        match self {
            Self::Or => a | b,
            Self::And => a & b,
            Self::Xor => a ^ b,
            Self::Nor => !(a | b),
            Self::Nand => !(a & b),
            Self::Xnor => !(a ^ b),
        }
    }
}

/// The mask unit reads six bits of each operand.
fn mask(count: u32, offset: u32) -> u32 {
    (((1_u64 << (count & 63)) - 1) << (offset & 63)) as u32
}

fn merge(mask: u32, ones: u32, zeros: u32) -> u32 {
    ones & mask | zeros & !mask
}

fn spread(half: u32) -> u32 {
    (0..16).fold(0, |word, bit| word | (half >> bit & 1) << (2 * bit))
}

fn extend(word: u64, signed: bool) -> u64 {
    if signed { i64::from(word as i32) as u64 } else { u64::from(word as u32) }
}

impl Op {
    /// The bits of the word that a four-bit set of bytes names.
    pub fn byte_mask(bytes: u8) -> u32 {
        (0..4).filter(|byte| bytes >> byte & 1 == 1).fold(0, |mask, byte| mask | 0xff << (8 * byte))
    }

    /// An arithmetic shift that takes the sign from `sign_bit`, or from bit 31 if that lies outside the word.
    pub fn shift_signed(word: u32, count: u32, sign_bit: u32) -> u32 {
        let above = 31_u32.saturating_sub(sign_bit);
        (((word << above) as i32 >> above) >> (count & 31)) as u32
    }

    /// Computes the op. A word travels in the low half of its `u64`, and the high half is zero.
    pub fn eval(self, args: &[u64], model: Model) -> u64 {
        self.eval_inline(args, model)
    }

    /// As [`Op::eval`], for a loop that keeps to one op.
    #[inline(always)]
    pub fn eval_inline(self, args: &[u64], model: Model) -> u64 {
        match self {
            Self::Pair => args[0] | args[1] << 32,
            Self::High => args[0] >> 32,
            Self::ModNegWide => args[0].wrapping_neg(),
            Self::AddWide => args[0].wrapping_add(args[1]),
            Self::Offset { signed } => args[0].wrapping_add(extend(args[1], signed)),
            Self::MadWide { signed } => {
                extend(args[0], signed).wrapping_mul(extend(args[1], signed)).wrapping_add(args[2])
            }
            _ => {
                let words = std::array::from_fn(|at| args.get(at).map_or(0, |&arg| arg as u32));
                u64::from(self.eval_words(words, model))
            }
        }
    }

    #[inline(always)]
    fn eval_words(self, [a, b, c, d]: [u32; 4], model: Model) -> u32 {
        let rounding = model.rounding;
        let pick = |relation, ty| if Compare::new(relation, ty).holds(a, b) { a } else { b };
        match self {
            Self::FNeg | Self::ModNeg => a ^ SIGN,
            Self::FAbs | Self::ModAbs => a & !SIGN,
            Self::FFloor | Self::ModFloor => float::floor(a),
            Self::FSat | Self::ModSat => float::saturate(a),
            // These two mean what Mesa expands them to: fceil never gives -0, and fsign looks at the sign bit.
            Self::FCeil => {
                let whole = Compare::new(Relation::Eq, TestType::F32).holds(a, float::floor(a));
                float::add(float::floor(a), if whole { 0 } else { ONE }, rounding)
            }
            Self::FSign if a & SIGN != 0 => ONE | SIGN,
            Self::FSign => float::saturate(float::mul(a, INFINITY, rounding)),
            Self::CopySign => merge(!SIGN, a, b),
            Self::Min(ty) => pick(Relation::Lt, ty),
            Self::Max(ty) => pick(Relation::Gt, ty),

            Self::FAdd | Self::FAddLp => float::add(a, b, rounding),
            Self::FMul | Self::FMulLp => float::mul(a, b, rounding),
            Self::FMad | Self::FMadLp => float::mad(a, b, c, rounding),
            Self::FRcp => float::map(a, f64::recip),
            Self::FRsq => float::map(a, |x| x.sqrt().recip()),
            Self::FLog => float::map(a, f64::log2),
            Self::FLogCn => float::map(a, |x| x.log2().max(f64::from(f32::MIN))),
            Self::FExp => float::map(a, f64::exp2),
            Self::ReduceA(wave) => float::reduce_a(a, wave),
            Self::ReduceB(wave) => float::reduce_b(a, b, wave),
            Self::SincScales => u32::from(float::sinc_scales(a)),
            Self::Sine if float::sinc_scales(a) => float::mul(float::sinc(a), a, rounding),
            Self::Sine | Self::Sinc => float::sinc(a),

            Self::IAdd => a.wrapping_add(b),
            Self::IMul => a.wrapping_mul(b),
            Self::IMad => a.wrapping_mul(b).wrapping_add(c),
            Self::INeg | Self::ModINeg => a.wrapping_neg(),
            Self::IAbs | Self::ModIAbs => (a as i32).unsigned_abs(),
            Self::ISign => (a as i32).signum() as u32,

            Self::Compare(compare) => u32::from(compare.holds(a, b)).wrapping_neg(),
            Self::Select if a != 0 => b,
            Self::Select => c,
            Self::SelectBytes(bytes) => merge(Self::byte_mask(bytes), a, b),
            Self::Pack(conversion) => conversion.pack_first(a, model),
            Self::Unpack(conversion, element) => conversion.unpack(a, element),

            Self::Not => !a,
            Self::Logic(logic) => logic.apply(a, b),
            Self::Merge => merge(a, b, c),
            Self::Mask => mask(a, b),
            Self::Shl => a.wrapping_shl(b),
            Self::Shr => a.wrapping_shr(b),
            Self::Sar => (a as i32).wrapping_shr(b) as u32,
            Self::Rol => a.rotate_left(b),
            Self::UBitField => (a & mask(c, b)).wrapping_shr(b),
            Self::SBitField => Self::shift_signed(a & mask(c, b), b, ((c & 63) + (b & 63)).wrapping_sub(1)),
            Self::InsertField => merge(mask(d, c), b.wrapping_shl(c), a),
            Self::PopCount => a.count_ones(),
            Self::TopBit => 31_u32.wrapping_sub(a.leading_zeros()),
            Self::Reverse => a.reverse_bits(),
            Self::Interleave => spread(a) | spread(b) << 1,

            // `eval` computes the other wide ops itself.
            Self::Low
            | Self::High
            | Self::Pair
            | Self::ModNegWide
            | Self::AddWide
            | Self::Offset { .. }
            | Self::MadWide { .. } => a,
        }
    }

    /// The result, if the hardware is known to give these very bits. Elsewhere [`Op::eval`] is only a model.
    pub fn fold(self, args: &[u64], rounding: Rounding) -> Option<u64> {
        let result = self.eval(args, Model::new(rounding));
        let first = args[0] as u32;
        let known = match self {
            Self::FRcp | Self::FRsq => first == ONE,
            Self::FLog | Self::FLogCn | Self::FExp | Self::ReduceA(_) | Self::ReduceB(_) => false,
            Self::Sinc | Self::SincScales | Self::Sine | Self::FAddLp | Self::FMulLp | Self::FMadLp => false,
            Self::FFloor | Self::ModFloor | Self::FCeil => float::flush(first) == first,
            Self::Pack(conversion) => conversion.format.elements() == 1 && conversion.pack_is_known(first),
            Self::Unpack(..) => self.is_float_arithmetic(),
            Self::SBitField => args[2] > 0 && args[1] + args[2] <= 32,
            _ => true,
        };
        (known && !(self.is_float_arithmetic() && float::is_nan(result as u32))).then_some(result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numerics::Wave;

    fn eval(op: Op, args: &[u64]) -> u64 {
        op.eval(args, Model::new(Rounding::NearestEven))
    }

    #[test]
    fn names_round_trip() {
        for op in Op::all() {
            assert_eq!(Op::from_name(&op.to_string()), Some(op));
        }
    }

    #[test]
    fn bit_fields() {
        assert_eq!(eval(Op::UBitField, &[0xabcd_1234, 16, 8]), 0xcd);
        assert_eq!(eval(Op::SBitField, &[0xabcd_1234, 16, 8]), 0xffff_ffcd);
        assert_eq!(eval(Op::UBitField, &[0xabcd_1234, 0, 32]), 0xabcd_1234);
        assert_eq!(eval(Op::InsertField, &[0xffff_ffff, 0x12, 8, 8]), 0xffff_12ff);
        assert_eq!(eval(Op::TopBit, &[0]), 0xffff_ffff);
    }

    #[test]
    fn min_and_max_give_the_second_operand_on_nan() {
        let (nan, one) = (u64::from(float::NAN), u64::from(ONE));
        for op in [Op::Min(TestType::F32), Op::Max(TestType::F32)] {
            assert_eq!(eval(op, &[nan, one]), one);
            assert_eq!(eval(op, &[one, nan]), nan);
        }
    }

    #[test]
    fn the_sine_sequence_gives_sines_and_cosines() {
        for angle in [-7.0_f32, -0.1, 0.0, 1.0, 2.5, 40.0] {
            for (wave, expected) in [(Wave::Sin, angle.sin()), (Wave::Cos, angle.cos())] {
                let x = u64::from(angle.to_bits());
                let t = eval(Op::ReduceB(wave), &[x, eval(Op::ReduceA(wave), &[x])]);
                assert!((f32::from_bits(eval(Op::Sine, &[t]) as u32) - expected).abs() < 1e-6);
            }
        }
    }

    #[test]
    fn approximations_and_nans_are_not_folded() {
        let fold = |op: Op, args: &[u64]| op.fold(args, Rounding::NearestEven);
        let half = crate::numerics::Conversion::plain(crate::numerics::Format::F16F16);
        assert_eq!(fold(Op::Pack(half), &[u64::from(ONE)]), None);
        assert_ne!(eval(Op::Pack(half), &[u64::from(ONE)]) >> 16, 0);
        assert_eq!(fold(Op::FRcp, &[0x4040_0000]), None);
        assert_eq!(fold(Op::FMul, &[0, u64::from(INFINITY)]), None);
        assert_eq!(fold(Op::FMul, &[0, u64::from(ONE)]), Some(0));
    }
}

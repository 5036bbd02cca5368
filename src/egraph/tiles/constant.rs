//! Tiles for constants. An immediate takes a whole group; an op on the constant bank takes half of one.

use std::sync::LazyLock;

use egg::Id;

use super::{Source, Tiler};
use crate::isa::{Instr, Opcode, constants};
use crate::mir::Kind;
use crate::numerics::{Op, float};

/// The bank's positive normal floats, in ascending order.
static FLOATS: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let mut floats: Vec<u32> =
        constants().filter(|&bits| is_normal(bits) && bits & float::SIGN == 0).collect();
    floats.sort_unstable();
    floats
});

fn is_normal(bits: u32) -> bool {
    f32::from_bits(bits).is_normal()
}

/// The bank's float that is nearest to a number in magnitude, with the number's sign.
fn nearest(number: f64) -> u32 {
    let bits = (number as f32).to_bits();
    let magnitude = bits & !float::SIGN;
    let above = FLOATS.partition_point(|&it| it < magnitude).clamp(1, FLOATS.len() - 1);
    let closer_below = magnitude.abs_diff(FLOATS[above - 1]) < magnitude.abs_diff(FLOATS[above]);
    FLOATS[above - usize::from(closer_below)] | bits & float::SIGN
}

fn signed_float(bits: u32) -> Source {
    let magnitude = Source::small(bits & !float::SIGN);
    if bits & float::SIGN == 0 { magnitude } else { magnitude.negated() }
}

impl Tiler<'_> {
    /// A constant that the bank lacks, as the negation of one that it holds or that the shader needs anyway.
    pub(super) fn negated_constant(&self, class: Id, negation: Op) -> Option<Source> {
        let bits = self.terms[class].constant().filter(|_| self.terms[class].register().is_none())?;
        // Whether a bypass keeps denormals and the payloads of NaNs is not known.
        let opposite = match negation {
            _ if self.terms.line_by_line => None,
            Op::ModNeg => {
                (is_normal(bits) || bits & !float::SIGN == float::INFINITY).then_some(bits ^ float::SIGN)
            }
            _ => Some(bits.wrapping_neg()),
        }?;
        let shared = || self.terms.constants.get(&opposite).map(|&class| self.plain(class));
        Source::constant(opposite).or_else(shared).map(Source::negated)
    }

    pub(super) fn constant(&mut self, bits: u32) {
        if let Some(source) = Source::constant(bits) {
            return self.offer(Kind::Copy, &[source]);
        }
        self.bitwise();
        if self.terms.line_by_line {
            return;
        }
        self.modified();
        self.integer_recipe(bits);
        if is_normal(bits) {
            self.float_recipe(bits);
        }
    }

    fn integer_recipe(&mut self, bits: u32) {
        let recipe = |wanted: u32| {
            let with_factor = |factor: u32| {
                let (times, rest) = (wanted.checked_div(factor)?, wanted % factor);
                Some([Source::constant(factor)?, Source::constant(times)?, Source::constant(rest)?])
            };
            constants().find_map(with_factor)
        };
        let negative = || recipe(bits.wrapping_neg()).map(|[a, b, c]| [a.negated(), b, c.negated()]);
        if let Some(sources) = recipe(bits).or_else(negative) {
            self.alu(Instr::new(Opcode::Imadd32), &sources);
        }
    }

    fn float_recipe(&mut self, bits: u32) {
        let (wanted, rounding) = (float::value(bits), self.target.rounding);
        for &second in FLOATS.iter() {
            let (term, factor) =
                (nearest(wanted - float::value(second)), nearest(wanted / float::value(second)));
            if float::add(term, second, rounding) == bits {
                return self.alu(Instr::new(Opcode::Fadd), &[term, second].map(signed_float));
            }
            if float::mul(factor, second, rounding) == bits {
                return self.alu(Instr::new(Opcode::Fmul), &[factor, second].map(signed_float));
            }
        }
        // A power of two makes the product exact, so the result does not rest on the op being fused.
        let scales = FLOATS.iter().filter(|&&it| it << 9 == 0).flat_map(|&it| [it, it | float::SIGN]);
        for (scale, &factor) in scales.flat_map(|scale| FLOATS.iter().map(move |factor| (scale, factor))) {
            let product = f64::from(f32::from_bits(scale)) * f64::from(f32::from_bits(factor));
            let addend = nearest(wanted - product);
            let close = (product + f64::from(f32::from_bits(addend)) - wanted).abs() <= wanted.abs() * 1e-6;
            if close && float::mad(scale, factor, addend, rounding) == bits {
                return self.alu(Instr::new(Opcode::Fmad), &[scale, factor, addend].map(signed_float));
            }
        }
    }
}

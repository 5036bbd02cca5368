//! Tiles for constants. An immediate takes a whole group; an op on the constant bank takes half of one.

use std::sync::LazyLock;

use smallvec::smallvec;

use super::{Tiler, register};
use crate::egraph::machine::{Source, Step};
use crate::isa::{Instr, Opcode, constant_register, constants};
use crate::mir::Operand;
use crate::numerics::float;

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

/// Finds the bank's floats that are nearest to a series of numbers. Each search starts where the last one ended.
struct Nearest<'a> {
    floats: &'a [u32],
    above: usize,
}

impl Nearest<'_> {
    fn new() -> Self {
        Self { floats: &FLOATS, above: 1 }
    }

    /// The float that is nearest to the number in magnitude, with the number's sign.
    fn to(&mut self, number: f64) -> u32 {
        let (Self { floats, above }, bits) = (self, (number as f32).to_bits());
        let magnitude = bits & !float::SIGN;
        while *above > 1 && floats[*above - 1] >= magnitude {
            *above -= 1;
        }
        while *above + 1 < floats.len() && floats[*above] < magnitude {
            *above += 1;
        }
        let (below, above) = (floats[*above - 1], floats[*above]);
        (if magnitude.abs_diff(below) < magnitude.abs_diff(above) { below } else { above })
            | bits & float::SIGN
    }
}

fn signed_float(bits: u32) -> Source {
    let magnitude = Source::new(Operand::constant(bits & !float::SIGN));
    if bits & float::SIGN == 0 { magnitude } else { magnitude.negated() }
}

impl Tiler<'_> {
    /// Offers an op on the bank's constants, if the class is another constant.
    pub(super) fn constant_recipes(&mut self) {
        let class = &self.selector.terms[self.class];
        let Some(bits) = class.constant().filter(|_| class.register().is_none()) else { return };
        self.integer_recipe(bits);
        if is_normal(bits) {
            self.float_recipe(bits);
        }
    }

    fn alu(&mut self, instr: Instr, sources: &[Source]) {
        if let Ok(step) = Step::alu(instr, sources) {
            self.keep(None, smallvec![step.op(0, &[register(self.class, false)])], &[]);
        }
    }

    fn integer_recipe(&mut self, bits: u32) {
        let in_bank = |bits| constant_register(bits).map(|reg| Source::new(Operand::Fixed(reg)));
        let recipe = |wanted: u32| {
            let with_factor = |factor: u32| {
                let (times, rest) = (wanted.checked_div(factor)?, wanted % factor);
                let (times, rest) = (in_bank(times)?, in_bank(rest)?);
                Some([in_bank(factor)?, times, rest])
            };
            constants().find_map(with_factor)
        };
        let negative = || recipe(bits.wrapping_neg()).map(|[a, b, c]| [a.negated(), b, c.negated()]);
        if let Some(sources) = recipe(bits).or_else(negative) {
            self.alu(Instr::new(Opcode::Imadd32), &sources);
        }
    }

    fn float_recipe(&mut self, bits: u32) {
        let (wanted, rounding) = (float::value(bits), self.selector.target.rounding);
        let (mut terms, mut factors) = (Nearest::new(), Nearest::new());
        for &second in FLOATS.iter() {
            let (term, factor) =
                (terms.to(wanted - float::value(second)), factors.to(wanted / float::value(second)));
            if float::add(term, second, rounding) == bits {
                return self.alu(Instr::new(Opcode::Fadd), &[term, second].map(signed_float));
            }
            if float::mul(factor, second, rounding) == bits {
                return self.alu(Instr::new(Opcode::Fmul), &[factor, second].map(signed_float));
            }
        }
        // A power of two makes the product exact, so the result does not rest on the op being fused.
        let scales =
            FLOATS.iter().filter(|&&bits| bits << 9 == 0).flat_map(|&power| [power, power | float::SIGN]);
        for scale in scales {
            for &factor in FLOATS.iter() {
                let product = f64::from(f32::from_bits(scale)) * f64::from(f32::from_bits(factor));
                let addend = terms.to(wanted - product);
                let close =
                    (product + f64::from(f32::from_bits(addend)) - wanted).abs() <= wanted.abs() * 1e-6;
                if close && float::mad(scale, factor, addend, rounding) == bits {
                    return self.alu(Instr::new(Opcode::Fmad), &[scale, factor, addend].map(signed_float));
                }
            }
        }
    }
}

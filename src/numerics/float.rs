//! 32-bit float arithmetic as the hardware is modelled: denormals flush, and every NaN result is [`NAN`].

use std::f64::consts::{FRAC_PI_2, PI};

use crate::choice::choice;

choice! {
    #[derive(serde::Serialize, serde::Deserialize)]
    pub enum Wave { Sin = 0 "sin", Cos = 1 "cos" }
}

pub const SIGN: u32 = 0x8000_0000;
pub const ONE: u32 = 0x3f80_0000;
pub const INFINITY: u32 = 0x7f80_0000;
pub const NAN: u32 = 0x7fc0_0000;

/// How a core rounds. No op can change it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    NearestEven,
    TowardZero,
}

pub fn is_nan(bits: u32) -> bool {
    bits & !SIGN > INFINITY
}

/// Turns a denormal into the zero of its sign.
pub fn flush(bits: u32) -> u32 {
    if bits & INFINITY == 0 { bits & SIGN } else { bits }
}

/// The number that arithmetic sees in an operand.
pub fn value(bits: u32) -> f64 {
    f64::from(f32::from_bits(flush(bits)))
}

/// The bits of a result.
pub fn round(exact: f64, rounding: Rounding) -> u32 {
    if exact.is_nan() {
        return NAN;
    }
    let nearest = exact as f32;
    let overshoots = rounding == Rounding::TowardZero && f64::from(nearest).abs() > exact.abs();
    flush(nearest.to_bits() - u32::from(overshoots))
}

/// The sum, with its last bit set if it is inexact, so that rounding it again cannot go wrong.
fn sum_rounded_to_odd(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let part = sum - a;
    let error = (a - (sum - part)) + (b - part);
    if !sum.is_finite() || error == 0.0 || sum.to_bits() & 1 == 1 {
        sum
    } else if error > 0.0 {
        sum.next_up()
    } else {
        sum.next_down()
    }
}

pub fn add(a: u32, b: u32, rounding: Rounding) -> u32 {
    round(sum_rounded_to_odd(value(a), value(b)), rounding)
}

pub fn mul(a: u32, b: u32, rounding: Rounding) -> u32 {
    round(value(a) * value(b), rounding)
}

pub fn mad(a: u32, b: u32, c: u32, rounding: Rounding) -> u32 {
    round(sum_rounded_to_odd(value(a) * value(b), value(c)), rounding)
}

/// Applies a function of real numbers. The hardware's own error in such ops is unknown.
pub fn map(bits: u32, function: impl Fn(f64) -> f64) -> u32 {
    round(function(value(bits)), Rounding::NearestEven)
}

pub fn floor(bits: u32) -> u32 {
    map(bits, f64::floor)
}

pub fn saturate(bits: u32) -> u32 {
    map(bits, |x| if x > 0.0 { x.min(1.0) } else { 0.0 })
}

fn half_turns(angle: u32, wave: Wave) -> f64 {
    value(angle) / PI + if wave == Wave::Cos { 0.5 } else { 0.0 }
}

/// The nearest whole number of half turns. What the hardware passes between the parts is unknown.
pub fn reduce_a(angle: u32, wave: Wave) -> u32 {
    round(half_turns(angle, wave).round(), Rounding::NearestEven)
}

/// The `t` in -1..1 for which the wave at `angle` is `sin(t * pi / 2)`.
pub fn reduce_b(angle: u32, whole: u32, wave: Wave) -> u32 {
    let t = (2.0 * (half_turns(angle, wave) - value(whole))).clamp(-1.0, 1.0);
    round(if value(whole) % 2.0 == 0.0 { t } else { -t }, Rounding::NearestEven)
}

/// Whether [`sinc`] gives a quotient, which must still be multiplied by `t`.
pub fn sinc_scales(t: u32) -> bool {
    value(t).abs() < 0.5
}

pub fn sinc(t: u32) -> u32 {
    map(t, |x| match (x == 0.0, sinc_scales(t)) {
        (true, _) => FRAC_PI_2,
        (_, true) => (x * FRAC_PI_2).sin() / x,
        (_, false) => (x * FRAC_PI_2).sin(),
    })
}

#[cfg(test)]
mod tests {
    use super::Rounding::{NearestEven, TowardZero};
    use super::*;

    #[test]
    fn rounding_toward_zero_sees_a_tiny_addend() {
        let tiny = (-1e-30_f32).to_bits();
        assert_eq!(add(ONE, tiny, NearestEven), ONE);
        assert_eq!(add(ONE, tiny, TowardZero), ONE - 1);
    }

    #[test]
    fn overflow_toward_zero_stays_finite() {
        let max = f32::MAX.to_bits();
        assert_eq!(mul(max, max, NearestEven), INFINITY);
        assert_eq!(mul(max, max, TowardZero), max);
        assert_eq!(mul(INFINITY, ONE, TowardZero), INFINITY);
    }

    #[test]
    fn multiply_add_rounds_once() {
        let a = 1.0 + f32::EPSILON;
        let bits = mad(a.to_bits(), a.to_bits(), (-(a * a)).to_bits(), NearestEven);
        assert_eq!(f32::from_bits(bits), f32::EPSILON * f32::EPSILON);
    }

    #[test]
    fn denormals_flush_on_the_way_in_and_out() {
        assert_eq!(add(SIGN | 1, SIGN, NearestEven), SIGN);
        assert_eq!(mul(f32::MIN_POSITIVE.to_bits(), 0.5_f32.to_bits(), NearestEven), 0);
    }

    #[test]
    fn saturate_gives_plus_zero_for_nan_and_minus_zero() {
        assert_eq!([NAN, SIGN, INFINITY].map(saturate), [0, 0, ONE]);
    }
}

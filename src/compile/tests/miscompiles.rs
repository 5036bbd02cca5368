//! Kinds of miscompile that have shipped in other compilers.
//!
//! The expected values are written out or come from the host's arithmetic, so they do not rest on `numerics`.

use crate::compile::{self, Level, Options};
use crate::isa::Core;
use crate::sim::{self, Dispatch};
use crate::testing;

const NEAREST: Core = Core::Bxs4_64;
const TOWARD_ZERO: Core = Core::Gx6250;
const BUFFER: u64 = 0x1000;

const ONE: u32 = 0x3f80_0000;
const TWO: u32 = 0x4000_0000;
const MINUS: u32 = 0x8000_0000;
const NAN: u32 = 0x7fc0_1234;

/// The first of the words `%0` to `%3`, and the results that they must give.
type Case<'a> = (&'a [u32], &'a [u32]);

/// Compiles `body` at every level, and runs it on each case. Gives the most groups that an optimizing level took.
#[track_caller]
fn check_on(core: Core, body: &str, results: &str, cases: &[Case<'_>]) -> usize {
    let shader = testing::shader(&format!(
        "rogueopt-ir 1
         stage compute
         workgroup-size 1
         %1000 = input sh0
         %1001 = input sh1
         %1002 = pair %1000, %1001
         %0, %1, %2, %3 = ld.global %1002
         {body}
         st.b32.global %1002, {results}"
    ));
    let mut groups = 0;
    for &level in Level::ALL {
        let options = Options { core, level, verify: false, ..Options::default() };
        let compiled = compile::compile(&shader, &options).unwrap();
        for &(inputs, expected) in cases {
            let addresses = || (BUFFER..).step_by(4);
            let memory = addresses().zip(inputs.iter().copied()).collect();
            let mut run = Dispatch { shared: vec![BUFFER as u32, 0], memory, ..Dispatch::default() };
            run.simulate(&shader, &compiled.binary, &sim::Options { core, ..sim::Options::default() })
                .unwrap();
            let found: Vec<_> = addresses().take(expected.len()).map(|at| run.memory[&at]).collect();
            assert!(
                found == expected,
                "{level:?}, {core}: {inputs:x?} gives {found:x?}, not {expected:x?}\n{shader}"
            );
        }
        if level != Level::O0 {
            groups = groups.max(compiled.groups.len());
        }
    }
    groups
}

#[track_caller]
fn check(body: &str, results: &str, cases: &[Case<'_>]) -> usize {
    check_on(NEAREST, body, results, cases).max(check_on(TOWARD_ZERO, body, results, cases))
}

#[test]
fn a_negated_sum_keeps_the_sign_of_its_zero() {
    let negated_after = "%4 = fadd %0, %1
                         %5 = fneg %4
                         %6 = fmad %0, %2, %1
                         %7 = fneg %6";
    check(
        negated_after,
        "%5, %7",
        &[(&[ONE, MINUS | ONE, ONE], &[MINUS; 2]), (&[MINUS, MINUS, ONE], &[0; 2])],
    );
    let negated_before = "%4 = fneg %0
                          %5 = fneg %1
                          %6 = fadd %4, %5
                          %7 = fmad %4, %2, %5";
    check(negated_before, "%6, %7", &[(&[ONE, MINUS | ONE, ONE], &[0; 2]), (&[0, 0, ONE], &[MINUS; 2])]);
}

#[test]
fn min_and_max_give_their_second_operand_on_a_nan_or_a_tie() {
    let body = "%4 = min.f32 %0, %1
                %5 = min.f32 %1, %0
                %6 = max.f32 %0, %1
                %7 = max.f32 %1, %0";
    let cases: [Case<'_>; 2] = [(&[NAN, ONE], &[ONE, NAN, ONE, NAN]), (&[0, MINUS], &[MINUS, 0, MINUS, 0])];
    check(body, "%4, %5, %6, %7", &cases);
}

#[test]
fn only_one_order_of_a_clamp_saturates_a_nan() {
    let body = "%4 = const 0.0
                %5 = const 1.0
                %6 = max.f32 %0, %4
                %7 = min.f32 %6, %5
                %8 = min.f32 %0, %5
                %9 = max.f32 %8, %4
                %10 = max.f32 %4, %0
                %11 = min.f32 %5, %10
                %12 = fsat %0";
    check(
        body,
        "%7, %9, %11, %12",
        &[(&[NAN], &[0, ONE, NAN, 0]), (&[MINUS], &[0, 0, MINUS, 0]), (&[TWO], &[ONE; 4])],
    );
}

#[test]
fn an_inverted_comparison_still_fails_on_a_nan() {
    let body = "%4 = lt.f32 %0, %1
                %5 = not %4
                %6 = ge.f32 %0, %1
                %7 = select %5, %2, %3
                %8 = select %6, %2, %3
                %9 = if %5 {
                  yield %2
                } else {
                  yield %3
                }";
    let cases: [Case<'_>; 2] =
        [(&[NAN, ONE, 7, 9], &[!0, 0, 7, 9, 7]), (&[TWO, ONE, 7, 9], &[!0, !0, 7, 7, 7])];
    check(body, "%5, %6, %7, %8, %9", &cases);
}

#[test]
fn folding_flushes_denormals() {
    let body = "%4 = const 0x00000001
                %5 = const 0x00800000
                %6 = const 0.5
                %7 = const 1.0
                %8 = const 0.0
                %9 = fadd %4, %4
                %10 = fmul %5, %6
                %11 = gt.f32 %4, %8
                %12 = fmul %0, %7";
    check(body, "%9, %10, %11, %12", &[(&[MINUS | 1], &[0, 0, 0, MINUS])]);
}

#[test]
fn folding_rounds_as_the_core_does() {
    // 1 plus three quarters of a unit in the last place, and 1 less a trifle.
    let body = "%4 = const 1.0
                %5 = const 0x33c00000
                %6 = const 0xa0000000
                %7 = fadd %4, %5
                %8 = fmad %4, %4, %6";
    check_on(NEAREST, body, "%7, %8", &[(&[], &[ONE + 1, ONE])]);
    check_on(TOWARD_ZERO, body, "%7, %8", &[(&[], &[ONE, ONE - 1])]);
}

#[test]
fn a_modifier_keeps_its_type() {
    let body = "%4 = fneg %0
                %5 = iadd %4, %1
                %6 = fabs %2
                %7 = imul %6, %1
                %8 = ineg %3
                %9 = fadd %8, %8
                %10 = iabs %3
                %11 = fmul %10, %10";
    // As an integer, -1.0 has the magnitude of 4.0.
    let expected = [MINUS | 8, 0x7fff_fffd, 8_f32.to_bits(), 16_f32.to_bits()];
    check(body, "%5, %7, %9, %11", &[(&[5, 3, !0, MINUS | ONE], &expected)]);
}

#[test]
fn an_integer_that_looks_like_a_nan_or_a_denormal_passes_unchanged() {
    let body = "%4 = lt.f32 %2, %3
                %5 = select %4, %0, %1
                %6 = fneg %0
                %7 = fneg %6
                %8 = const 0x7f800001
                %9 = select %4, %8, %0
                %10 = min.u32 %0, %0";
    for word in [0x7f80_0001, !0, 1, MINUS | 1, MINUS] {
        check(body, "%5, %7, %9, %10, %0", &[(&[word, 0, 0, ONE], &[word, word, 0x7f80_0001, word, word])]);
    }
}

#[test]
fn two_shifts_may_add_up_to_32_or_more() {
    for (first, second) in [(16, 15), (16, 16), (31, 1), (20, 30), (33, 31)] {
        let body = format!(
            "%4 = const {first}
             %5 = const {second}
             %6 = shl %0, %4
             %7 = shl %6, %5
             %8 = shr %0, %4
             %9 = shr %8, %5
             %10 = sar %0, %4
             %11 = sar %10, %5
             %12 = shl %0, %1
             %13 = shl %12, %2"
        );
        let (word, total) = (0x8765_4321_u32, first % 32 + second);
        let left = (u64::from(word) << total) as u32;
        let expected =
            [left, (u64::from(word) >> total) as u32, (i64::from(word as i32) >> total) as u32, left];
        check(&body, "%7, %9, %11, %13", &[(&[word, first, second], &expected)]);
    }
}

#[test]
fn every_float_modifier_reaches_the_binary() {
    type Function<T> = (&'static str, fn(T) -> f32);
    let modifiers: [Function<f32>; 4] =
        [("fneg", |x| -x), ("fabs", f32::abs), ("ffloor", f32::floor), ("fsat", |x| x.clamp(0.0, 1.0))];
    let ops: [(usize, Function<[f32; 3]>); 6] = [
        (2, ("fadd", |[a, b, _]| a + b)),
        (2, ("fmul", |[a, b, _]| a * b)),
        (3, ("fmad", |[a, b, c]| a * b + c)),
        (2, ("min.f32", |[a, b, _]| a.min(b))),
        (2, ("max.f32", |[a, b, _]| a.max(b))),
        (1, ("frcp", |[a, _, _]| a.recip())),
    ];
    for ((count, (op, compute)), (modifier, modify)) in
        ops.into_iter().flat_map(|op| modifiers.map(|modifier| (op, modifier)))
    {
        for at in 0..count {
            let operands = |modified| {
                (0..count).map(move |input| format!("%{}", if input == at { modified } else { input }))
            };
            let [plain, modified] = [at, 4].map(|value| operands(value).collect::<Vec<_>>().join(", "));
            let body =
                format!("%4 = {modifier} %{at}\n%5 = {op} {modified}\n%6 = {op} {plain}\n%7 = {modifier} %6");
            for inputs in [[-0.5, -1.25, -2.75], [2.0, 1.5, 0.25]] {
                let mut changed = inputs;
                changed[at] = modify(inputs[at]);
                let expected = [compute(changed), modify(compute(inputs))].map(f32::to_bits);
                check_on(NEAREST, &body, "%5, %7", &[(&inputs.map(f32::to_bits), &expected)]);
            }
        }
    }
}

#[test]
fn every_integer_modifier_reaches_the_binary() {
    for (modifier, modify) in [("ineg", i32::wrapping_neg as fn(i32) -> i32), ("iabs", i32::abs)] {
        let body = format!(
            "%4 = {modifier} %0
             %5 = {modifier} %1
             %6 = {modifier} %2
             %7 = imad %4, %1, %2
             %8 = imad %0, %5, %2
             %9 = imad %0, %1, %6
             %10 = iadd %0, %5"
        );
        for [a, b, c] in [[-3, -5, -7], [3, -5, 7]] {
            let expected = [modify(a) * b + c, a * modify(b) + c, a * b + modify(c), a + modify(b)];
            let case = ([a, b, c].map(i32::cast_unsigned), expected.map(i32::cast_unsigned));
            check(&body, "%7, %8, %9, %10", &[(&case.0, &case.1)]);
        }
    }
}

#[test]
fn a_vector_moves_by_one_place() {
    check("", "%3, %0, %1, %2", &[(&[1, 2, 3, 4], &[4, 1, 2, 3])]);
    check("", "%1, %2, %3, %0", &[(&[1, 2, 3, 4], &[2, 3, 4, 1])]);
    check("", "%0, %0, %1, %2, %3", &[(&[1, 2, 3, 4], &[1, 1, 2, 3, 4])]);
    // Each round moves the words one place up, until the first is zero.
    let rounds = "%8, %9, %10, %11 = loop %4 = %0, %5 = %1, %6 = %2, %7 = %3 {
                    if %4 {
                    } else {
                      break %4, %5, %6, %7
                    }
                    st.b32.global %1002, %4, %5, %6, %7
                    continue %7, %4, %5, %6
                  }";
    check(rounds, "%8, %9, %10, %11", &[(&[1, 0, 3, 4], &[0, 3, 4, 1]), (&[1, 2, 3, 0], &[0, 1, 2, 3])]);
}

#[test]
fn a_guard_is_about_the_node_that_matched() {
    // The class of %7 holds a shift by 4, which may merge with one by 20, and a shift by 16, which may not.
    // That of %12 holds a mask that leaves the low byte alone, and one that clears it.
    let body = "%4 = const 12
                %5 = const 4
                %6 = shl %0, %4
                %7 = shl %6, %5
                %8 = const 20
                %9 = shl %7, %8
                %10 = const 0xff00
                %11 = and %0, %10
                %13 = const 0x0fff
                %12 = and %11, %13
                %14 = const 0xff
                %15 = and %12, %14";
    check(body, "%7, %9, %12, %15", &[(&[0x1234_5679], &[0x5679_0000, 0, 0x600, 0])]);
}

#[test]
fn a_value_that_equals_a_term_over_itself_is_still_computed() {
    let body = "%4 = fmul %0, %1
                %5 = fneg %4
                %6 = fneg %5
                %7 = const 1.0
                %8 = fmul %6, %7
                %9 = xor %0, %2
                %10 = and %9, %9
                %11 = not %10
                %12 = not %11
                %13 = const 0
                %14 = iadd %12, %13";
    check(
        body,
        "%5, %8, %11, %14",
        &[(&[TWO, TWO, 1], &[MINUS | 0x4080_0000, 0x4080_0000, !(TWO | 1), TWO | 1])],
    );
}

#[test]
fn a_chain_of_selects_stays_linear() {
    const LINKS: u32 = 60;
    // Each link uses the last three times, so as a tree the chain has 3^60 nodes.
    let link = |at: u32| {
        let (last, first) = (if at == 0 { 0 } else { 4 * at + 3 }, 4 * at + 4);
        let [test, grown, shrunk, next] = [0, 1, 2, 3].map(|offset| first + offset);
        format!(
            "%{test} = lt.u32 %{last}, %1
             %{grown} = iadd %{last}, %2
             %{shrunk} = xor %{last}, %3
             %{next} = select %{test}, %{grown}, %{shrunk}\n"
        )
    };
    let expected = (0..LINKS).fold(3, |word, _| if word < 100 { word + 37 } else { word ^ 0x65 });
    let (body, result) = ((0..LINKS).map(link).collect::<String>(), format!("%{}", 4 * LINKS + 3));
    let groups = check(&body, &result, &[(&[3, 100, 37, 0x65], &[expected])]);
    assert!(groups <= 4 * LINKS as usize + 10, "{groups} groups");
}

//! The compute shaders of `tests/shaders` whose answers plain Rust can work out.
//!
//! Verification shows that the interpreter and the simulator agree, but both take their arithmetic from
//! `numerics`. These answers come from the GLSL specification instead.

use std::array;

use half::f16;

use crate::compile::{self, Level, compile};
use crate::sim::{Dispatch, Options};
use crate::testing::{self, Sample};

/// The buffer starts just below a multiple of 2^32, so that its addresses carry into their high word.
const BUFFER: u64 = 0x12_ffff_ffc0;
const SCRATCH: u64 = 0x40_0000_0000;
const SCRATCH_BYTES_PER_LANE: u32 = 512;
/// What stands where a shader has yet to write.
const BLANK: u32 = 0xdead_beef;

/// Runs a shader's IR and each of its binaries on a buffer that starts with `input`.
#[track_caller]
fn check(name: &str, input: &[u32], expected: &[u32]) {
    let log = format!("{}/tests/shaders/{name}.comp.log", env!("CARGO_MANIFEST_DIR"));
    let Sample { shader, mesa, .. } = testing::samples(log.as_ref()).remove(0);
    let options = Options::default();

    // Mesa puts the buffer's address, size and dynamic offset first, and scratch memory after them.
    let buffer = [BUFFER as u32, (BUFFER >> 32) as u32, 4 * expected.len() as u32, 0];
    let scratch = [SCRATCH as u32, (SCRATCH >> 32) as u32, SCRATCH_BYTES_PER_LANE];
    let addresses = || (BUFFER..).step_by(4).take(expected.len());
    let start = Dispatch {
        shared: [&buffer[..], &scratch].concat(),
        memory: addresses().zip(input.iter().copied().chain([BLANK].into_iter().cycle())).collect(),
        ..Dispatch::default()
    };

    let ours = |level| {
        let options = compile::Options { level, verify: false, ..compile::Options::default() };
        Some(compile(&shader, &options).unwrap().binary)
    };
    let binaries = [
        ("the IR", None),
        ("Mesa's binary", Some(mesa.unwrap().binary)),
        ("-O0", ours(Level::O0)),
        ("-O2", ours(Level::O2)),
    ];
    for (what, binary) in binaries {
        let mut dispatch = start.clone();
        let run = match binary {
            Some(binary) => dispatch.simulate(&shader, &binary, &options),
            None => dispatch.interpret(&shader, &options),
        };
        run.unwrap_or_else(|error| panic!("{what}: {error}"));
        for (index, (address, expected)) in addresses().zip(expected).enumerate() {
            let found = dispatch.memory[&address];
            assert!(found == *expected, "{what} leaves {found:#x} in word {index}, not {expected:#x}");
        }
    }
}

/// Checks a shader that leaves its input alone and writes its results after it.
#[track_caller]
fn check_results(name: &str, input: &[u32], results: impl Iterator<Item = u32>) {
    check(name, input, &input.iter().copied().chain(results).collect::<Vec<_>>());
}

/// Zero and the other edges of the integers, then scattered bits.
fn words<const N: usize>() -> [u32; N] {
    const EDGES: [u32; 6] = [0, 1, u32::MAX, 1 << 31, (1 << 31) - 1, 0xffff];
    let scattered = |index: usize| (index as u32).wrapping_mul(0x9e37_79b9).rotate_left(index as u32);
    array::from_fn(|index| EDGES.get(index).copied().unwrap_or_else(|| scattered(index)))
}

#[test]
fn integer_and_bit_field_ops() {
    let results = |(lane, &[a, b]): (u32, &[u32; 2])| {
        let (sa, sb) = (a as i32, b as i32);
        let (sum, carry) = a.overflowing_add(b);
        let (difference, borrow) = a.overflowing_sub(b | 1);
        let product = u64::from(a) * u64::from(b);
        let signed_product = i64::from(sa) * i64::from(sb);
        let top_bit = |x: u32| x.checked_ilog2().unwrap_or(u32::MAX);
        let low_bit = if b == 0 { u32::MAX } else { b.trailing_zeros() };
        let (offset, width) = (lane & 15, b & 15);
        let mask = (1 << width) - 1;
        let field = (a >> offset) & mask;
        let signed_field = if field > mask / 2 { field | !mask } else { field };
        [
            [sum, carry.into(), difference, borrow.into()],
            [
                product as u32,
                (product >> 32) as u32,
                (signed_product >> 32) as u32,
                (a & 0xffff) * (b & 0xffff),
            ],
            [a.min(b), sa.max(sb) as u32, sa.unsigned_abs(), sb.signum() as u32],
            [a << lane, a >> lane, (sa >> lane) as u32, !(a ^ b) | (a & 0xff00)],
            [a.count_ones(), top_bit(a), top_bit(if sb < 0 { !b } else { b }), low_bit],
            [field, signed_field, (a & !(mask << offset)) | (b & mask) << offset, a.reverse_bits()],
            [a / 7, (sa / 10) as u32, a.saturating_add(b), a.saturating_sub(b | 1)],
        ]
    };
    let words = words::<32>();
    let operands: [[u32; 2]; 32] = array::from_fn(|lane| [words[lane], words[lane * 5 % 31]]);
    check_results("integers", operands.as_flattened(), (0..).zip(&operands).flat_map(results).flatten());
}

#[test]
fn packing_and_conversion() {
    /// Fills a word with the values, each clamped to `lowest..=1` and multiplied by `scale`.
    fn pack(values: &[f32], lowest: f32, scale: f32) -> u32 {
        let bits = 32 / values.len();
        let field = |value: &f32| (value.clamp(lowest, 1.0) * scale).round_ties_even() as i32 as u32;
        values.iter().rev().fold(0, |word, value| word << bits | (field(value) & ((1 << bits) - 1)))
    }
    let results = |(v, word): (&[f32; 4], u32)| {
        let [x, y, z, w] = *v;
        let half = |value| u32::from(f16::from_f32(value).to_bits());
        let (bytes, low, high) = (word.to_le_bytes(), word as u16, (word >> 16) as u16);
        let unorm16 = |field: u16| f32::from(field) / 65535.0;
        let snorm16 = |field: u16| (f32::from(field as i16) / 32767.0).max(-1.0);
        let nearest = (z * 8.0).round_ties_even() as i32;
        [
            [
                pack(v, 0.0, 255.0),
                pack(v, -1.0, 127.0),
                pack(&[x, y], 0.0, 65535.0),
                pack(&[z, w], -1.0, 32767.0),
            ],
            [half(x) | half(y) << 16, (x * 8.0) as i32 as u32, (y.abs() * 8.0) as u32, nearest as u32],
            bytes.map(|byte| (f32::from(byte) / 255.0).to_bits()),
            bytes.map(|byte| (f32::from(byte as i8) / 127.0).max(-1.0).to_bits()),
            [unorm16(low), unorm16(high), snorm16(low), snorm16(high)].map(f32::to_bits),
            [z, w, word as f32, word as i32 as f32].map(f32::to_bits),
            [x == z, y == w, x != w, y != z].map(|truth| f32::from(truth).to_bits()),
        ]
    };
    // Sixty-fourths from -1.5 to 1.5, which a half holds exactly.
    let fraction =
        |lane: usize, part: usize| ((lane * [7, 29, 55, 12][part] + 64 * part) % 192) as f32 / 64.0 - 1.5;
    let floats: [[f32; 4]; 32] = array::from_fn(|lane| array::from_fn(|part| fraction(lane, part)));
    let words = words::<32>();
    let input: Vec<u32> = floats.as_flattened().iter().map(|value| value.to_bits()).chain(words).collect();
    check_results("packing", &input, floats.iter().zip(words).flat_map(results).flatten());
}

#[test]
fn nested_loops_with_divergent_exits() {
    let results = |(lane, limit): (u32, u32)| {
        if limit == 0 {
            return [BLANK; 8];
        }
        let (mut longest, mut best, mut a, mut b, mut x, mut y) = (0, 0, 0, 1, BLANK, BLANK);
        for start in 1..=limit {
            if start % 2 == 0 {
                x += start;
                if x % 3 == 0 {
                    continue;
                }
                y += b;
            }
            let (mut n, mut steps) = (start, 0);
            while n != 1 && steps != lane {
                n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
                (a, b, steps) = (b, a, steps + 1);
            }
            a += steps;
            if steps > longest {
                (longest, best) = (steps, start);
                if steps > 18 {
                    break;
                }
            }
        }
        [longest, best, a, b, x, y, BLANK, BLANK]
    };
    let limits: [u32; 32] = array::from_fn(|lane| lane as u32 * 5 % 13);
    check_results("loops", &limits, (0..).zip(limits).flat_map(results));
}

#[test]
fn a_prefix_sum_across_barriers() {
    let words = words::<96>();
    let sums: [u32; 96] = array::from_fn(|last| wrapping_sum(&words[..=last]));
    check("prefix-sum", &words, &sums);
}

#[test]
fn a_histogram_with_atomics() {
    let words = words::<64>();
    let mut counts = [0; 16];
    for word in words {
        let nibbles = (0..32).step_by(4).map(|shift| word >> shift).take_while(|&rest| rest != 0);
        nibbles.for_each(|rest| counts[rest as usize % 16] += 1);
    }
    let fullest = counts.into_iter().max().unwrap();
    let bins = counts.map(|count| 100 + count);
    check("histogram", &[&words[..], &[100; 16], &[0]].concat(), &[&words[..], &bins, &[fullest]].concat());
}

#[test]
fn arrays_in_scratch_memory_and_registers() {
    let words = words::<96>();
    let mut rows = words.as_chunks::<6>().0.to_vec();
    rows.iter_mut().for_each(|row| row.sort_unstable());
    let results = (0..16).flat_map(|lane| {
        let (row, mirrored) = (rows[lane], rows[15 - lane]);
        let picks = [mirrored[0], mirrored[5], row[2], lane as u32];
        (0..6).map(move |at| row[at].wrapping_add(picks[at % 4]))
    });
    check("arrays", &[&[6], &words[..]].concat(), &[6].into_iter().chain(results).collect::<Vec<_>>());
}

#[test]
fn every_atomic() {
    // The first must be zero, since the shader also uses it as an index that Mesa cannot foresee.
    let operands = [0, 0x8000_0010, 0x7654_3210, 0xffff_fff0, 0x1234_5678, 9, 0xc0de_0000, 0x0bad_f00d];
    let cells = [11, 1 << 30, 1 << 30, 0xf7f7_f7f7, 0x0100_0100, 0x5555_5555, 1000, 7];
    let fold = |cell: usize, op: fn(u32, u32) -> u32| operands.into_iter().fold(cells[cell], op);
    let results = [
        fold(0, u32::wrapping_add),
        fold(1, u32::min),
        fold(2, u32::max),
        fold(3, |cell, x| cell & (x | 0x0ff0_ff0f)),
        fold(4, |cell, x| cell | (x & 0xf00f_00f0)),
        fold(5, |cell, x| cell ^ x),
        5,
        9,
    ];
    let signed_extremes = [0x8000_0010, 0x7654_3210];
    // One lane gets each cell's first value, and the other seven what was put there.
    let returned = (1000 + 7 * 5) + (7 + 7 * 9);
    let input = [operands.to_vec(), cells.repeat(3), vec![3; 6], vec![0; 3]];
    let expected = [operands.to_vec(), results.repeat(3), signed_extremes.repeat(3), vec![returned; 3]];
    check("atomics", &input.concat(), &expected.concat());
}

#[test]
fn votes_count_only_active_lanes() {
    // A 3 is odd, so the lane that holds one is inactive in the second pair of votes.
    for modulus in [3, 7] {
        let words: [u32; 32] = array::from_fn(|lane| (lane as u32 + 1) % modulus);
        let any = u32::from(words.contains(&3));
        let elected = words.iter().position(|word| word % 2 == 0);
        let results = words.iter().enumerate().flat_map(|(lane, word)| {
            [any, 1 - any, if word % 2 == 0 { 2 } else { 0 }, u32::from(elected == Some(lane))]
        });
        check_results("votes", &words, results);
    }
}

fn wrapping_sum(words: &[u32]) -> u32 {
    words.iter().fold(0, |sum, &word| sum.wrapping_add(word))
}

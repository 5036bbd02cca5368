//! The shaders, and what each is to compute. Their GLSL is in `shaders/`, where `build` makes the SPIR-V.

use std::array::from_fn;

use super::data::{Data, LANES, Lane, SIDE, Vector, WORKGROUP};
use crate::ir::Stage;

pub struct Shader {
    /// That of its file.
    pub name: &'static str,
    pub spirv: &'static [u8],
    pub data: Data,
    pub expected: fn(Lane<'_>) -> Vector,
}

impl Shader {
    /// Whether it has a uniform buffer, which is to hold the first inputs.
    pub fn has_uniforms(&self) -> bool {
        self.name.starts_with("uniforms.")
    }

    pub fn stage(&self) -> Stage {
        match self.name.rsplit('.').next() {
            Some("vert") => Stage::Vertex,
            Some("frag") => Stage::Fragment,
            _ => Stage::Compute,
        }
    }
}

macro_rules! spirv {
    ($name:literal) => {
        include_bytes!(concat!("shaders/spirv/", $name, ".spv"))
    };
}

macro_rules! shader {
    ($name:literal, $data:ident, $expected:expr) => {
        Shader { name: $name, spirv: spirv!($name), data: Data::$data, expected: $expected }
    };
}

/// The other stage of a fragment shader's pipeline.
pub static COVER: &[u8] = spirv!("cover.vert");
/// The other stage of a vertex shader's pipeline.
pub static SHOW: &[u8] = spirv!("show.frag");
pub static PROBES: &[u8] = spirv!("probes.comp");

/// `b` where the condition holds, and `a` elsewhere.
fn mix(a: Vector, b: Vector, condition: impl Fn(usize) -> bool) -> Vector {
    from_fn(|i| if condition(i) { b[i] } else { a[i] })
}

fn yzwx([x, y, z, w]: Vector) -> Vector {
    [y, z, w, x]
}

pub static SUMS: Shader = shader!("sums.comp", Floats, |lane| {
    let (a, b) = lane.floats();
    a.map(|a| ((a + 16.0 * b[0]) * b[1]).to_bits())
});

pub static PRODUCTS: Shader = shader!("products.comp", Floats, |lane| {
    let (a, b) = lane.floats();
    a.map(|a| ((a * b[0] + 1.0) * (b[1] + 1.0)).to_bits())
});

pub static VECTORS: Shader = shader!("vectors.comp", Floats, |lane| {
    let (a, b) = lane.floats();
    from_fn(|i| (a[i] * b[i] + a[i] + b[(i + 1) % 4]).to_bits())
});

pub static FLOAT_MOVES: Shader = shader!("float-moves.comp", Floats, |lane| {
    let (a, b) = lane.floats();
    [b[3], a[1] + b[3], a[0], a[2] * b[0]].map(f32::to_bits)
});

pub static BITWISE_MOVES: Shader =
    shader!("bitwise-moves.comp", Words, |Lane { a, b, .. }| [b[3], a[1] >> 7, a[0], a[2] >> (b[0] & 31)]);

pub static FLOAT_TESTS: Shader = shader!("float-tests.comp", Floats, |lane| {
    let (a, b) = lane.floats();
    mix(lane.a, lane.b, |i| if i < 2 { a[i] + b[i] > 0.0 } else { a[i] * b[i] < a[i] })
});

pub static INTEGER_TESTS: Shader = shader!("integer-tests.comp", Words, |Lane { a, b, .. }| {
    mix(a, b, |i| if i < 2 { a[i].wrapping_add(b[i]) < a[i] } else { a[i].wrapping_mul(b[i]) as i32 > 0 })
});

pub static SELECTS: Shader = shader!("selects.comp", Floats, |lane| {
    let (a, b) = lane.floats();
    mix(yzwx(lane.b), from_fn(|i| (a[i] * b[i]).to_bits()), |i| a[(i + 1) % 4] > 0.0)
});

pub static IMMEDIATES: Shader = shader!("immediates.comp", Words, |Lane { a, b, .. }| {
    [
        a[0].wrapping_add(0x1234),
        a[1].wrapping_mul(0x9abd),
        (a[2] ^ 0x1234_5678).wrapping_add(b[2]),
        (a[3] & 0xc0ff_ee11).wrapping_add(b[3] | 0x4321),
    ]
});

pub static LOGIC_SHIFTS: Shader = shader!("logic-shifts.comp", Words, |Lane { a, b, .. }| {
    [(a[0] ^ b[0]) >> 6, (a[1] | b[1]) << 5, ((a[2] & b[2]) as i32 >> 9) as u32, (a[3] ^ b[3]) >> (b[0] & 31)]
});

pub static SHIFTED_LOGIC: Shader = shader!("shifted-logic.comp", Words, |Lane { a, b, .. }| {
    [a[0] ^ (b[0] << 3), a[1] | (b[1] << 17), a[2] & (b[2] << 9), a[3] ^ (b[3] << (b[0] & 31))]
});

pub static BIT_TESTS: Shader = shader!("bit-tests.comp", Words, |Lane { a, b, inputs, .. }| {
    let loads = [a[0] >> (b[3] & 31) != 0, a[1] << (b[3] & 31) == 0, a[2] & b[2] != 0, false];
    mix(a, from_fn(|i| inputs[b[i] as usize % LANES][i]), |i| loads[i])
});

pub static OVERLAP: Shader = shader!("overlap.comp", Words, |Lane { a, b, inputs, .. }| {
    let first = inputs[a[0] as usize % LANES][0];
    let early = [2, 3].map(|i| a[i].wrapping_mul(b[i]));
    let second = inputs[(first ^ early[0]) as usize % LANES][1];
    let late = [0, 1].map(|i| early[i].wrapping_mul(b[i]).wrapping_add(a[1]));
    [late[0], late[1], first, second ^ late[0]]
});

pub static GATHER: Shader = shader!("gather.comp", Words, |Lane { number, a, b, inputs }| {
    let at = |index: u32| inputs[index as usize % LANES];
    let more = [at(b[0])[3], at(b[1])[2], at(b[2])[1], number as u32];
    from_fn(|i| (at(a[i])[i] ^ more[i]).wrapping_add(a[i].wrapping_mul(b[i])))
});

pub static BANKS: Shader = shader!("banks.comp", Floats, |lane| {
    mix(lane.a, [lane.workgroup(); 4], |i| lane.floats().0[i] < Lane::SCALE)
});

pub static PACKS: Shader = shader!("packs.comp", Floats, |lane| {
    let (a, b) = lane.floats();
    from_fn(|i| if i < 2 { (a[i] * b[i]) as i32 as u32 } else { (a[i] * b[i]).abs() as u32 })
});

pub static ELEMENTS: Shader = shader!("elements.comp", Words, |Lane { a, b, .. }| {
    mix(b, yzwx(b), |i| a[i] & [0xff00, 0xff_0000, 0xff00_0000, 0xffff_0000][i] == 0)
});

pub static COUNTS: Shader = shader!("counts.comp", Words, |Lane { a, b, .. }| {
    [
        a[0].reverse_bits() ^ b[0],
        a[1].reverse_bits() >> 7,
        a[2].count_ones().wrapping_add(a[2] ^ b[2]),
        a[3].count_ones() + (a[3] >> 3),
    ]
});

pub static ROTATIONS: Shader =
    shader!("rotations.comp", Words, |Lane { a, .. }| from_fn(|i| a[i].rotate_left([1, 7, 13, 31][i])));

pub static MASKS: Shader = shader!("masks.comp", Words, |Lane { a, b, .. }| {
    let ones = |count: u32| (1 << count) - 1;
    let field = a[1] >> (b[1] & 15) & ones(b[0] & 15);
    [ones(a[0] & 31), field, (a[2] & 0x3ff0) ^ b[2], a[3] & b[3] | a[0] & !b[3]]
});

pub static INDICES: Shader = shader!("indices.comp", Words, |lane @ Lane { a, .. }| {
    [a[0] & 31, a[1] >> 27, a[2] & 31, a[3] >> 27].map(|column| lane.neighbour(column as usize).b[0])
});

pub static COLOURS: Shader = shader!("colours.comp", Floats, |lane| {
    let (a, b) = lane.floats();
    let bytes = |low: u8, high: u8| u32::from_le_bytes(a.map(|a| if a > 0.0 { high } else { low }));
    let half =
        |float: f32| float.to_bits() >> 31 << 15 | ((float.abs().to_bits() >> 13) - ((127 - 15) << 10));
    [bytes(0, 0xff), bytes(0, 0xff) >> 24, bytes(0x81, 0x7f), half(2.0 * b[0]) | half(2.0 * b[1]) << 16]
});

pub static LOOPS: Shader = shader!("loops.comp", Words, |Lane { a, mut b, inputs, .. }| {
    for round in (1..=a[0] & 7).rev().filter(|round| a[1] >> round & 1 != 0) {
        for _ in 0..u32::BITS - (a[2] >> 28).leading_zeros() {
            b[0] = b[0].wrapping_add(inputs[b[0] as usize % LANES][0]);
            if b[0] & 3 == 0 {
                break;
            }
            b[1] = b[1].wrapping_add(1);
        }
        b[2] = b[2].wrapping_add(round);
    }
    b
});

pub static BARRIERS: Shader = shader!("barriers.comp", Words, |lane| {
    from_fn(|row| lane.b[row].wrapping_add(lane.neighbour((lane.number % WORKGROUP) ^ (1 << row)).a[row]))
});

pub static ATOMICS: Shader = shader!("atomics.comp", Words, |lane| {
    let row = || (0..WORKGROUP).map(|column| lane.neighbour(column).a);
    let sum = row().map(|a| a[0]).fold(0, u32::wrapping_add);
    [sum.wrapping_mul(4), row().map(|a| a[1]).fold(0, u32::max), lane.a[2], lane.b[3]]
});

pub static OUTPUTS: Shader = shader!("outputs.vert", Floats, |lane| {
    let (a, b) = lane.floats();
    [a[0] + b[0], a[1] + b[0], a[2] * b[0], a[3] * b[0]].map(f32::to_bits)
});

pub static DERIVATIVES: Shader = shader!("derivatives.frag", Floats, |lane| {
    let (number, column, (_, b)) = (lane.number, lane.number % SIDE, lane.floats());
    let input = |pixel: usize, i: usize| f32::from_bits(lane.inputs[2 * pixel][i]);
    let across = |pixel: usize| input(pixel | 1, 0) - input(pixel & !1, 0);
    let down = |pixel: usize| input(pixel | SIDE, 1) - input(pixel & !SIDE, 1);
    let slopes = [across(number), down(number), across(column), down(number - column)];
    from_fn(|i| (slopes[i] + b[i] * b[0]).to_bits())
});

fn with_uniforms(lane: Lane<'_>) -> Vector {
    let ((a, b), table) = (lane.floats(), |at: usize| lane.inputs[at].map(f32::from_bits));
    let gain = |i: usize| table(0)[i] * table(1)[(i + 1) % 4] + Lane::SCALE;
    from_fn(|i| (a[i] * gain(i) + table(37)[i] + b[i] * [3.625, 5.875][i % 2]).to_bits())
}

pub static UNIFORMS_COMPUTE: Shader = shader!("uniforms.comp", Floats, with_uniforms);
pub static UNIFORMS_VERTEX: Shader = shader!("uniforms.vert", Floats, with_uniforms);
pub static UNIFORMS_FRAGMENT: Shader = shader!("uniforms.frag", Floats, with_uniforms);

//! Random compute shaders, for which Vulkan allows just one result on a device that rounds to nearest.
//!
//! - Shifts, bit fields, divisors and indices are masked into range, and each loop counts to a small limit.
//! - Floats are only added, multiplied, compared and rounded, into a `precise` variable. `tame` then keeps them far
//!   from zeros, denormals and infinities.
//! - A lane writes only its own words. It writes workgroup memory between two barriers, and reads it outside them.
//! - Each word that atomics update has one commutative op, and nothing uses what they return.

/// Words of output for each lane. The first half is stored to at random, and the second gets the variables.
pub const WORDS_PER_LANE: usize = 16;
pub const MOST_LANES: usize = 128;
pub const INPUT_WORDS: usize = 64;

const DECLARATIONS: &str = "
layout(binding = 0) readonly buffer Inputs { uint inputs[64]; };
layout(binding = 1) uniform Table { uvec4 table[4]; };
layout(binding = 2) buffer Outputs { uint totals[4]; uint outputs[]; };
layout(push_constant) uniform Pushed { uint pushed[2]; };
shared uint board[LANES], counters[4];

float tame(float x) { return abs(x) < 0.015625 ? 0.75 : clamp(x, -1024.0, 1024.0); }
uint high(uint a, uint b) { uint h, l; umulExtended(a, b, h, l); return h; }
uint signed_high(uint a, uint b) { int h, l; imulExtended(int(a), int(b), h, l); return uint(h); }
uint carry(uint a, uint b) { uint c; return uaddCarry(a, b, c) + c; }
";

// In these patterns, each letter after a `$` stands for a new random piece: a Word, a Condition, a Float, a Variable,
// or a float variable that is Tame.
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "($W + $W)", "($W - $W)", "($W * $W)", "($W * $W + $W)", "(-$W)", "(~$W)",
    "($W & $W)", "($W | $W)", "($W ^ $W)", "($W & ~$W)",
    "($W << ($W & 31u))", "($W >> ($W & 31u))", "uint(int($W) >> ($W & 31u))", "($V << 7 | $V >> 25)", "($W >> 8 & 255u)",
    "($W / 7u)", "($W % 10u)", "uint(int($W) / 3)", "($V / ($V | 1u))",
    "min($W, $W)", "max($W, $W)", "uint(min(int($W), int($W)))", "uint(clamp(int($W), -100, 1000))",
    "uint(abs(int($W) >> 1))", "uint(sign(int($W)))",
    "bitfieldExtract($W, int($W & 15u), int($W & 15u))", "uint(bitfieldExtract(int($W), 5, 11))",
    "uint(bitfieldExtract(int($W), int($W & 15u), int($W & 15u)))",
    "bitfieldInsert($W, $W, int($W & 15u), int($W & 15u))", "bitfieldInsert($W, $W, 8, 8)", "bitfieldReverse($W)",
    "uint(bitCount($W))", "uint(findMSB($W))", "uint(findMSB(int($W)))", "uint(findLSB($W))",
    "high($W, $W)", "signed_high($W, $W)", "carry($W, $W)",
    "($C ? $W : $W)", "($C ? $W : $W)", "uint($C)",
    "floatBitsToUint($T)", "uint(int($T))", "uint(abs($T))",
    "inputs[$W & 63u]", "table[$W & 3u].z", "outputs[own + ($W & 7u)]", "array[$W % ARRAY]", "vector.y",
    "table[0].y", "(table[2].w * table[3].x + pushed[1])", "(table[1].z >> (table[3].w & 31u))",
];
#[rustfmt::skip]
const CONDITIONS: &[&str] = &[
    "($W < $W)", "($W >= $W)", "(int($W) < int($W))", "(int($W) > 0)", "(($W & 3u) == 0u)", "(($W & 1u) != ($W & 1u))",
    "($T < $T)", "($T >= $T)", "(floor($T) == floor($T))", "(pushed[0] > table[1].x)", "(lane < 5u)",
    "($C && $C)", "($C || $C)", "($C != $C)", "(!$C)",
];
/// The first of [`CONDITIONS`] that holds another.
const COMPOUND: usize = 11;
#[rustfmt::skip]
const FLOATS: &[&str] = &[
    "($F + $F)", "($F - $F)", "($F * $F)", "($F * $F + $T)", "($F * $T - $T * $T)", "(-$F)", "abs($F)",
    "min($F, $F)", "max($F, $F)", "clamp($F, 0.0, 1.0)", "floor($F)", "ceil($F)", "trunc($F)", "roundEven($F)",
    "sign($F)", "step($F, $F)", "($C ? $F : $F)", "float($V & 1023u)", "float(int($V) >> 22)",
];
#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "$V = $W;", "$V += $W;", "$V ^= $W;", "$V -= $W;",
    "{ precise float exact = $F; $T = tame(exact); }", "{ precise float exact = $F; $T = tame(exact); }",
    "array[$W % ARRAY] = $W;", "outputs[own + ($W & 7u)] = $W;", "vector = vector.yzwx + table[$W & 3u] * $V;",
    "{ uint old = u0; u0 = u1; u1 = old; }",
];
const ATOMICS: [&str; 4] = ["atomicAdd", "atomicXor", "atomicMax", "atomicOr"];
const CONSTANTS: &[u32] = &[0, 1, 2, 3, 8, 31, 32, 255, 0xff00, 0xffff, 0x7fff_ffff, 0x8000_0000, u32::MAX];

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn word(&mut self) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32) as u32
    }

    fn below(&mut self, limit: usize) -> usize {
        self.word() as usize % limit
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}

struct Generator {
    random: Random,
    variables: usize,
    /// Whether the shader has workgroup memory and barriers.
    cooperates: bool,
    /// How many more statements there may be.
    budget: usize,
}

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Place {
    nesting: usize,
    loops: usize,
    /// Whether all lanes of the workgroup get here together.
    is_uniform: bool,
}

pub fn generate(seed: u64) -> String {
    let mut random = Random(seed);
    let (width, height) = random.pick(&[(1, 1), (7, 1), (4, 4), (32, 1), (11, 3), (48, 1), (8, 8), (128, 1)]);
    // Mesa keeps a small array in registers, and a large one in scratch memory.
    let array = random.pick(&[2, 3, 3, 5, 70]);
    let (variables, cooperates) = (2 + random.below(4), random.below(3) == 0);
    let mut generator = Generator { budget: 4 + random.below(8), random, variables, cooperates };

    let mut body = String::new();
    for number in 0..variables {
        body += &format!("uint u{number} = inputs[(id + {}u) & 63u];\n", 9 * number);
    }
    body += "float f0 = float(u0 >> 16) * 0.00390625 + 0.5, f1 = -1.25 - float(u1 & 63u);
uvec4 vector = table[0];
uint array[ARRAY];
for (uint at = 0u; at < ARRAY; at++) array[at] = at + u0;\n";
    if cooperates {
        body += "board[lane] = u1;\nif (lane == 0u) counters = uint[](0u, 0u, 0u, 0u);\nbarrier();\n";
    }
    while generator.budget > 0 {
        body += &generator.statement(Place { nesting: 0, loops: 0, is_uniform: true });
    }
    if cooperates {
        body += "barrier();\nu0 += counters[lane & 3u];\n";
    }
    let results = (0..variables).map(|number| format!("u{number}"));
    let results = results
        .chain(["floatBitsToUint(f0)", "floatBitsToUint(f1)", "vector.x + array[1]"].map(String::from));
    for (at, result) in (WORDS_PER_LANE / 2..).zip(results) {
        body += &format!("outputs[own + {at}u] = {result};\n");
    }
    format!(
        "#version 450
layout(local_size_x = {width}, local_size_y = {height}) in;
const uint LANES = {width}u * {height}u, ARRAY = {array}u;
{DECLARATIONS}
void main() {{
uint lane = gl_LocalInvocationIndex, id = gl_WorkGroupID.x * LANES + lane, own = id * {WORDS_PER_LANE}u;
{body}}}
"
    )
}

impl Generator {
    /// Fills in a pattern, with pieces that nest at most this deep.
    fn fill(&mut self, pattern: &str, depth: usize) -> String {
        let mut parts = pattern.split('$');
        let mut text = parts.next().unwrap().to_owned();
        for part in parts {
            let (letter, rest) = part.split_at(1);
            let is_leaf = depth == 0 || self.random.below(5) == 0;
            let mut nested = |patterns: &[&str]| {
                let pattern = self.random.pick(patterns);
                self.fill(pattern, depth.saturating_sub(1))
            };
            text += &match letter {
                "W" if is_leaf => self.word_leaf(),
                "W" => nested(WORDS),
                "C" => nested(if is_leaf { &CONDITIONS[..COMPOUND] } else { CONDITIONS }),
                "F" if !is_leaf => nested(FLOATS),
                "F" if self.random.below(3) == 0 => {
                    self.random.pick(&["0.5", "1.0", "2.0", "(-0.3)", "7.1"]).to_owned()
                }
                "V" => format!("u{}", self.random.below(self.variables)),
                _ => format!("f{}", self.random.below(2)),
            };
            text += rest;
        }
        text
    }

    fn word_leaf(&mut self) -> String {
        match self.random.below(10) {
            0 => format!("{}u", self.random.pick(CONSTANTS)),
            1 => format!("{}u", self.random.word()),
            2 => self
                .random
                .pick(&["lane", "id", "pushed[1]", "table[2].y", "gl_LocalInvocationID.y"])
                .to_owned(),
            3 if self.cooperates => self.fill("board[$V % LANES]", 0),
            _ => self.fill("$V", 0),
        }
    }

    fn block(&mut self, place: Place) -> String {
        let inner = Place { nesting: place.nesting + 1, ..place };
        (0..=self.random.below(2)).map(|_| self.statement(inner)).collect()
    }

    fn statement(&mut self, place: Place) -> String {
        self.budget = self.budget.saturating_sub(1);
        let may_nest = self.budget > 0 && place.nesting < 3;
        let divergent = Place { is_uniform: false, ..place };
        let counter = format!("n{}", place.nesting);
        let statement = match self.random.below(20) {
            0 | 1 if may_nest => format!("{} {{\n{}}}", self.fill("if ($C)", 1), self.block(divergent)),
            2 | 3 if may_nest => {
                let (condition, arms) = (self.fill("$C", 1), [(); 2].map(|()| self.block(divergent)));
                format!("if ({condition}) {{\n{}}} else {{\n{}}}", arms[0], arms[1])
            }
            4 | 5 if may_nest => {
                let (limit, body) =
                    (self.fill("($W & 3u)", 1), self.block(Place { loops: place.loops + 1, ..divergent }));
                format!(
                    "for (uint {counter} = {limit}; {counter} < 4u; {counter}++) {{\nu1 += {counter};\n{body}}}"
                )
            }
            6 if may_nest && place.is_uniform => {
                // No lane may leave this loop early.
                let body = self.block(Place { loops: 0, ..place });
                format!("for (uint {counter} = 0u; {counter} <= (pushed[0] & 3u); {counter}++) {{\n{body}}}")
            }
            7 if may_nest => {
                let (selector, [a, b, c]) = (self.fill("$W", 1), [(); 3].map(|()| self.block(divergent)));
                format!("switch ({selector} & 3u) {{\ncase 0u:\n{a}case 2u:\n{b}break;\ndefault:\n{c}}}")
            }
            8..12 if place.loops > 0 => {
                format!("{} {};", self.fill("if ($C)", 1), self.random.pick(&["break", "continue"]))
            }
            8..11 if self.cooperates && place.is_uniform => {
                self.fill("{ uint word = $W; barrier(); board[lane] = word; barrier(); }", 1)
            }
            12 => {
                let (at, is_shared) =
                    (self.random.below(ATOMICS.len()), self.cooperates && self.random.below(3) > 0);
                let words = if is_shared { "counters" } else { "totals" };
                format!("{}({words}[{at}], {});", ATOMICS[at], self.fill("$W", 1))
            }
            13 if !self.cooperates && !place.is_uniform => {
                self.fill("if ($C) { outputs[own] = $V; return; }", 1)
            }
            _ => {
                let pattern = self.random.pick(STATEMENTS);
                self.fill(pattern, 2)
            }
        };
        statement + "\n"
    }
}

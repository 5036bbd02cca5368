//! The constant bank: the integers 0..32, and two blocks of 32 useful words.

/// From `c64`: powers of two, then e, square roots and fractions of pi.
const FIRST_BLOCK: [u32; 32] = [
    0x3f80_0000,
    0x4000_0000,
    0x4080_0000,
    0x4100_0000,
    0x4180_0000,
    0x4200_0000,
    0x4280_0000,
    0x4300_0000,
    0x4380_0000,
    0x4400_0000,
    0x4480_0000,
    0x3f00_0000,
    0x3e80_0000,
    0x3e00_0000,
    0x3d80_0000,
    0x3d00_0000,
    0x3c80_0000,
    0x3c00_0000,
    0x3b80_0000,
    0x3b00_0000,
    0x3a80_0000,
    0x3a00_0000,
    0x3980_0000,
    0x3900_0000,
    0x3880_0000,
    0x402d_f854,
    0x3ebc_5ab2,
    0x3fb5_04f3,
    0x3f35_04f3,
    0x3f49_0fdb,
    0x3fc9_0fdb,
    0x4049_0fdb,
];

/// From `c128`: multiples of pi, sRGB coefficients, special floats, masks and logarithms.
const SECOND_BLOCK: [u32; 32] = [
    0x3ea2_f983,
    0x3f22_f983,
    0x3fa2_f983,
    0x40c9_0fdb,
    0x4149_0fdb,
    0x41c9_0fdb,
    0x3780_0000,
    0x3800_0000,
    0x3b4d_2e1c,
    0x414e_b852,
    0x3ed5_5555,
    0x3f87_0a3d,
    0x3d61_47ae,
    0x8000_0000,
    0x7f80_0000,
    0xffff_ffff,
    0x7fff_7fff,
    0x3e9a_209b,
    0x3f31_7218,
    0x0000_007f,
    0x7f7f_ffff,
    0x4b00_0000,
    0x4b80_0000,
    0x3f86_0a92,
    0x3eaa_aaab,
    0x3e2a_aaab,
    0x4054_9a78,
    0x3fb8_aa3b,
    0x3d25_aee6,
    0x3d9e_8391,
    0x3f72_a76f,
    0x4019_999a,
];

/// What a constant register holds, if there is one with this number.
pub fn constant_value(number: u16) -> Option<u32> {
    match number {
        0..32 => Some(u32::from(number)),
        64..96 => Some(FIRST_BLOCK[usize::from(number - 64)]),
        128..160 => Some(SECOND_BLOCK[usize::from(number - 128)]),
        _ => None,
    }
}

/// Every value in the bank.
pub fn constants() -> impl Iterator<Item = u32> + Clone {
    (0..32).chain(FIRST_BLOCK).chain(SECOND_BLOCK)
}

/// The number of the constant register that holds these bits.
pub fn constant_number(bits: u32) -> Option<u16> {
    let find = |block: &[u32; 32], first: u16| {
        // Most words are in neither block, and `contains` compares many at once.
        block.contains(&bits).then(|| first + block.iter().take_while(|&&word| word != bits).count() as u16)
    };
    if bits < 32 { Some(bits as u16) } else { find(&FIRST_BLOCK, 64).or_else(|| find(&SECOND_BLOCK, 128)) }
}

//! Bit layouts, written as pictures of their bytes.
//!
//! In `"1100nacs 000pbBFC"` each word is a byte with bit 7 first. A digit is a fixed bit, `-` belongs to
//! another layout, and a letter is a bit of the field of that name. A field's later bytes are its higher bits.

/// A parsed picture of up to eight bytes.
#[derive(Debug)]
pub struct Layout {
    pub bytes: usize,
    fixed_mask: u64,
    fixed_bits: u64,
    /// Each letter, with the bits that it marks.
    fields: Vec<(char, u64)>,
}

/// Each run of ones in a mask, lowest first: where it starts, and how long it is.
fn runs(mut mask: u64) -> impl Iterator<Item = (u32, u32)> {
    std::iter::from_fn(move || {
        let first = (mask != 0).then(|| mask.trailing_zeros())?;
        let length = (mask >> first).trailing_ones();
        mask ^= ones(length) << first;
        Some((first, length))
    })
}

pub fn ones(width: u32) -> u64 {
    (1 << width) - 1
}

impl Layout {
    pub fn new(picture: &str) -> Self {
        let mut layout = Self { bytes: 0, fixed_mask: 0, fixed_bits: 0, fields: Vec::new() };
        for byte in picture.split_whitespace() {
            debug_assert_eq!(byte.len(), 8, "{picture}");
            for (at, letter) in byte.chars().rev().enumerate() {
                let bit = 1 << (8 * layout.bytes + at);
                match (letter, layout.fields.iter_mut().find(|(name, _)| *name == letter)) {
                    ('-', _) => {}
                    ('0' | '1', _) => {
                        layout.fixed_mask |= bit;
                        layout.fixed_bits |= if letter == '1' { bit } else { 0 };
                    }
                    (_, Some((_, mask))) => *mask |= bit,
                    (_, None) => layout.fields.push((letter, bit)),
                }
            }
            layout.bytes += 1;
        }
        layout
    }

    fn mask(&self, letter: char) -> u64 {
        self.fields.iter().find(|(name, _)| *name == letter).map_or(0, |&(_, mask)| mask)
    }

    /// How many bits the field has here: none, if it is absent.
    pub fn width(&self, letter: char) -> u32 {
        self.mask(letter).count_ones()
    }

    /// Appends the bytes. Each field's value must fit its width.
    pub fn write(&self, value_of: impl Fn(char) -> u32, out: &mut Vec<u8>) {
        let mut word = self.fixed_bits;
        for &(letter, mask) in &self.fields {
            let mut value = u64::from(value_of(letter));
            for (first, length) in runs(if value == 0 { 0 } else { mask }) {
                word |= (value & ones(length)) << first;
                value >>= length;
            }
        }
        out.extend(&word.to_le_bytes()[..self.bytes]);
    }

    /// Gives the fields' values, if the input starts with this layout. An absent field is zero.
    pub fn read(&self, input: &[u8]) -> Option<impl Fn(char) -> u32 + use<'_>> {
        let word = input.get(..self.bytes)?.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        (word & self.fixed_mask == self.fixed_bits).then_some(move |letter| {
            let gather = |(value, width), (first, length)| {
                (value | (word >> first & ones(length)) << width, width + length)
            };
            runs(self.mask(letter)).fold((0, 0), gather).0 as u32
        })
    }
}

//! The forms of a group's source and destination blocks.

use std::sync::LazyLock;

use super::Reg;
use super::layout::Layout;

/// The letters for the bank and the number of a block's first, second and third register.
const LETTERS: [(char, char); 3] = [('A', 'a'), ('B', 'b'), ('C', 'c')];
/// The letter for `is0`, which is stored with the lower sources.
const SELECTOR: char = 'm';
/// The code of `is0` for each slot.
const SELECTOR_CODES: [u32; 6] = [0, 4, 5, 1, 2, 3];

const LOWER: &[&str] = &[
    "0Aaaaaaa",
    "1Aaaaaaa 10Bbbbbb",
    "1Aaaaaaa 00mmAAaa 00000aaa",
    "1Aaaaaaa 11Bbbbbb 0mmABabb",
    "1Aaaaaaa 11Bbbbbb 1mmABabb aaamA0ab",
    "1Aaaaaaa 01Bbbbbb 0mmABabb CCcccccc",
    "1Aaaaaaa 01Bbbbbb 1mmABabb CCcccccc CccmA0ab",
    "1Aaaaaaa 01Bbbbbb 1mmABabb CCcccccc CccmA1ab 00cccaaa",
];

const UPPER: &[&str] = &[
    "0Aaaaaaa",
    "1Aaaaaaa 10Bbbbbb",
    "1Aaaaaaa 0000AAaa 00000aaa",
    "1Aaaaaaa 11Bbbbbb 000ABabb",
    "1Aaaaaaa 11Bbbbbb 100ABabb aaa0A0ab",
    "1Aaaaaaa 01Bbbbbb 000ABabb CCcccccc",
    "1Aaaaaaa 01Bbbbbb 100ABabb CCcccccc 0cc0A0ab",
    "1Aaaaaaa 01Bbbbbb 100ABabb CCcccccc 0cc0A1ab 00000aaa",
];

const ONE_DEST: &[&str] = &["0Aaaaaaa", "1Aaaaaaa 0aaaAAaa"];

const TWO_DESTS: &[&str] =
    &["Aaaaaaaa 0Bbbbbbb", "Aaaaaaaa 1Bbbbbbb 0BBbbAAa", "Aaaaaaaa 1Bbbbbbb 1BBbbAAa 00bbbaaa"];

/// Source slots s0..s2, or s3..s5.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    Lower,
    Upper,
}

/// A kind of block of registers.
#[derive(Clone, Copy)]
pub(super) enum Block {
    Sources(Half),
    Dests(usize),
}

pub(super) struct Form {
    pub layout: Layout,
    registers: usize,
    /// The bits that this form has no room for, in the terms of [`Contents`].
    missing: u64,
}

/// All that a block must hold, as bits: per register its presence, bank and number, and then `is0`.
#[derive(Clone, Copy)]
pub(super) struct Contents(u64);

const REGISTER_BITS: usize = 20;
const PRESENT: u64 = 1 << 19;
const BANK_SHIFT: usize = 16;

impl Contents {
    /// `None` if a register does not exist.
    #[inline]
    pub fn new(registers: &[Option<Reg>], selected_slot: u8) -> Option<Self> {
        let mut bits = u64::from(*SELECTOR_CODES.get(usize::from(selected_slot))?) << (3 * REGISTER_BITS);
        for (at, register) in registers.iter().enumerate() {
            if let Some(register) = register {
                let (bank, number) = register.code()?;
                bits |= (PRESENT | u64::from(bank) << BANK_SHIFT | u64::from(number)) << (at * REGISTER_BITS);
            }
        }
        Some(Self(bits))
    }

    fn field(self, letter: char) -> u32 {
        match LETTERS.iter().position(|&(bank, number)| letter == bank || letter == number) {
            Some(at) if letter.is_uppercase() => (self.0 >> (at * REGISTER_BITS + BANK_SHIFT)) as u32 & 7,
            Some(at) => u32::from((self.0 >> (at * REGISTER_BITS)) as u16),
            None => (self.0 >> (3 * REGISTER_BITS)) as u32,
        }
    }
}

impl Form {
    fn new(picture: &str) -> Self {
        let layout = Layout::new(picture);
        let room = |letter| (1_u64 << layout.width(letter)) - 1;
        let registers = LETTERS.iter().filter(|(bank, _)| layout.width(*bank) > 0).count();
        let held = LETTERS[..registers].iter().enumerate().fold(0, |held, (at, &(bank, number))| {
            held | (PRESENT | room(bank) << BANK_SHIFT | room(number)) << (at * REGISTER_BITS)
        });
        Self { registers, missing: !(held | room(SELECTOR) << (3 * REGISTER_BITS)), layout }
    }

    pub fn holds(&self, contents: Contents) -> bool {
        contents.0 & self.missing == 0
    }

    pub fn write(&self, contents: Contents, out: &mut Vec<u8>) {
        self.layout.write(|letter| contents.field(letter), out);
    }

    /// The registers and the slot that `is0` selects, if the input starts with this form and they exist.
    pub fn read(&self, input: &[u8]) -> Option<([Option<Reg>; 3], u8)> {
        let field = self.layout.read(input)?;
        let mut registers = [None; 3];
        for (register, &(bank, number)) in registers.iter_mut().zip(&LETTERS[..self.registers]) {
            *register = Some(Reg::from_code(field(bank), field(number))?);
        }
        Some((registers, SELECTOR_CODES.iter().position(|&code| code == field(SELECTOR))? as u8))
    }
}

impl Block {
    /// Shortest first.
    pub fn forms(self) -> &'static [Form] {
        static FORMS: LazyLock<[Vec<Form>; 4]> = LazyLock::new(|| {
            [LOWER, UPPER, ONE_DEST, TWO_DESTS]
                .map(|pictures| pictures.iter().map(|picture| Form::new(picture)).collect())
        });
        &FORMS[match self {
            Self::Sources(half) => half as usize,
            Self::Dests(count) => 1 + count,
        }]
    }

    pub fn shortest(self, contents: Contents) -> Option<usize> {
        self.forms().iter().position(|form| form.holds(contents))
    }
}

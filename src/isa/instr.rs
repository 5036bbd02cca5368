//! An op with values for its fields.

use std::fmt;
use std::sync::LazyLock;

use super::layout::{Layout, ones};
use super::{Field, LodMode, Opcode, SampleData};
use crate::choice::Choice;
use crate::numerics::Conversion;

/// An op and its modifiers. Its registers belong to the group.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct Instr {
    pub op: Opcode,
    /// The fields side by side, in the table's order.
    values: u64,
}

/// A table row, parsed.
struct Row {
    /// The first bit and the width of each field in [`Instr::values`]. An absent field has no width.
    places: [(u8, u8); Field::ALL.len()],
    defaults: u64,
    /// Each form, with the bits of [`Instr::values`] that it stores.
    forms: Vec<(Layout, u64)>,
}

impl Row {
    #[inline]
    fn of(op: Opcode) -> &'static Self {
        static ROWS: LazyLock<[Row; Opcode::ALL.len()]> =
            LazyLock::new(|| std::array::from_fn(|number| Row::new(Opcode::ALL[number])));
        &ROWS[op as usize]
    }

    fn new(op: Opcode) -> Self {
        let forms = op.info().forms.iter().map(|picture| (Layout::new(picture), 0)).collect();
        let mut row = Self { places: [(0, 0); Field::ALL.len()], defaults: 0, forms };
        let mut first = 0;
        for &(letter, field) in op.info().fields {
            let width = row.forms.iter().map(|(layout, _)| layout.width(letter)).max().unwrap_or(0);
            row.places[field as usize] = (first as u8, width as u8);
            for (layout, stored) in &mut row.forms {
                *stored |= ones(layout.width(letter)) << first;
            }
            if field == Field::ByteMask {
                row.defaults |= ones(width) << first;
            }
            first += width;
        }
        row
    }
}

impl Instr {
    /// The op with all fields zero, except that `movc` moves every byte.
    #[inline]
    pub fn new(op: Opcode) -> Self {
        Self { op, values: Row::of(op).defaults }
    }

    #[inline]
    fn place(self, field: Field) -> (u32, u64) {
        let (first, width) = Row::of(self.op).places[field as usize];
        (u32::from(first), ones(u32::from(width)))
    }

    #[inline]
    fn stored(self, field: Field) -> u32 {
        let (first, mask) = self.place(field);
        (self.values >> first & mask) as u32
    }

    #[inline]
    pub fn takes(self, field: Field) -> bool {
        self.place(field).1 != 0
    }

    /// The field's value. One that the op lacks reads as if its bits were zero.
    #[inline]
    pub fn get(self, field: Field) -> u32 {
        field.values().load(self.stored(field))
    }

    #[inline]
    pub fn has(self, field: Field) -> bool {
        self.stored(field) != 0
    }

    /// Whether a field with named values has this one.
    pub fn is(self, field: Field, value: impl Into<u32>) -> bool {
        self.get(field) == value.into()
    }

    pub fn choice<C: Choice>(self, field: Field) -> Option<C> {
        C::from_code(self.get(field))
    }

    /// Sets a field, if the op has it and the value fits. Any op can have a field at zero.
    #[inline]
    pub fn try_with(self, field: Field, value: impl Into<u32>) -> Option<Self> {
        let (first, mask) = self.place(field);
        let bits = u64::from(field.values().store(value.into())?);
        (bits <= mask).then_some(Self { values: self.values & !(mask << first) | bits << first, ..self })
    }

    /// Sets a field to a value that is known to fit.
    #[track_caller]
    #[inline]
    pub fn with(self, field: Field, value: impl Into<u32>) -> Self {
        self.try_with(field, value).expect("the op has this field, and the value fits it")
    }

    pub fn shortest_form(self) -> usize {
        self.form(None).map_or(self.op.info().forms.len() - 1, |(number, _)| number)
    }

    /// The number and the size of the chosen form, or else of the shortest, if that can hold the fields.
    #[inline]
    pub(super) fn form(self, chosen: Option<u8>) -> Option<(usize, usize)> {
        let row = Row::of(self.op);
        let holds = |&(_, stored): &(Layout, u64)| (self.values ^ row.defaults) & !stored == 0;
        let number = chosen.map(usize::from).or_else(|| row.forms.iter().position(holds))?;
        row.forms.get(number).filter(|form| holds(form)).map(|(layout, _)| (number, layout.bytes))
    }

    pub(super) fn form_size(self, form: usize) -> usize {
        Row::of(self.op).forms[form].0.bytes
    }

    pub(super) fn write(self, form: usize, out: &mut Vec<u8>) {
        let fields = self.op.info().fields;
        let stored = |letter| {
            fields.iter().find(|(own, _)| *own == letter).map_or(0, |&(_, field)| self.stored(field))
        };
        Row::of(self.op).forms[form].0.write(stored, out);
    }

    /// Reads the op and says which form it has, if the input starts with it.
    pub(super) fn read(op: Opcode, input: &[u8]) -> Option<(Self, usize)> {
        Row::of(op).forms.iter().enumerate().find_map(|(form, (layout, _))| {
            let stored = layout.read(input)?;
            let mut present = op.info().fields.iter().filter(|(letter, _)| layout.width(*letter) > 0);
            let set = |instr: Self, &(letter, field): &(char, Field)| {
                instr.try_with(field, field.values().load(stored(letter)))
            };
            Some((present.try_fold(Self::new(op), set)?, form))
        })
    }

    pub fn pack(conversion: Conversion) -> Self {
        (Self::new(Opcode::Pck).with(Field::Format, conversion.format).with(Field::Scale, conversion.scale))
            .with(Field::TowardZero, conversion.toward_zero)
    }

    pub fn unpack(conversion: Conversion, element: u8) -> Self {
        (Self::new(Opcode::Unpck).with(Field::Format, conversion.format).with(Field::Element, element))
            .with(Field::Scale, conversion.scale || conversion.toward_zero)
    }

    /// How many words of coordinates, level, address, offsets and colour an `smp` reads from s1.
    pub fn sample_inputs(self) -> usize {
        let words = |field, count| if self.has(field) { count } else { 0 };
        let axes = self.get(Field::Dimension);
        let gradients = if self.is(Field::LodMode, LodMode::Gradients) { 2 * axes } else { 0 };
        let lookup = u32::from(self.has(Field::TexelOffset) || self.has(Field::SampleNumber));
        let flags = words(Field::Project, 1) + words(Field::Array, 1) + words(Field::PerLaneLod, 1);
        let colour = words(Field::Write, self.get(Field::Channels));
        (axes + flags + gradients + words(Field::AddressOverride, 2) + lookup + colour) as usize
    }

    /// How many words an `smp` writes from s4.
    pub fn sample_outputs(self) -> usize {
        /// Seven for each of the two levels that a trilinear filter reads.
        const COEFFICIENTS: usize = 14;
        let channels = self.get(Field::Channels) as usize;
        match self.choice(Field::SampleData) {
            _ if self.has(Field::Write) => 0,
            Some(SampleData::Raw) => 4 * channels,
            Some(SampleData::Coefficients) => COEFFICIENTS,
            Some(SampleData::Both) => 4 * channels + COEFFICIENTS,
            _ => channels,
        }
    }

    /// Whether the op looks at the neighbouring lanes of its quad.
    pub fn reads_neighbours(self) -> bool {
        let implicit = self.is(Field::LodMode, LodMode::Implicit) || self.is(Field::LodMode, LodMode::Bias);
        self.op.is_derivative() || self.op == Opcode::Smp && implicit && !self.has(Field::Write)
    }
}

impl fmt::Debug for Instr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.op.info().name)?;
        let mut set = self.op.info().fields.iter().filter(|(_, field)| self.has(*field));
        set.try_for_each(|&(_, field)| write!(f, " {}={}", field.name(), self.get(field)))
    }
}

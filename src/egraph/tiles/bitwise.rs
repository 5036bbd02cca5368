//! Tiles for the bitwise ALU, which computes `shift((shift(s2) & m) op (s3 & ~m), s4)` in one group.
//!
//! Each method takes a path that is partly laid, and gives all its completions that put a class on one bus.

use egg::Id;

use super::{Source, Sources, Tiler};
use crate::isa::{Alu, CountOp, Field, Group, Instr, LogicOp, Opcode, Phase, Shift1, Shift2};
use crate::mir::{self, Kind};
use crate::numerics::Op;

#[derive(Clone, Copy)]
struct Path {
    slots: [Option<Source>; 5],
    bits: Instr,
    logic: Option<Instr>,
    shift: Option<Instr>,
}

impl Path {
    fn new() -> Self {
        let bits = Instr::new(Opcode::Bits).with(Field::CountOp, CountOp::Bypass);
        Self { slots: [None; 5], bits, logic: None, shift: None }
    }

    fn reading(mut self, slot: usize, source: Source) -> Option<Self> {
        (*self.slots[slot].get_or_insert(source) == source).then_some(self)
    }

    fn with_bits(self, field: Field, value: impl Into<u32>) -> Self {
        Self { bits: self.bits.with(field, value), ..self }
    }

    fn with_logic(self, field: Field, value: impl Into<u32>) -> Self {
        Self { logic: Some(self.logic.unwrap_or(Instr::new(Opcode::Logical)).with(field, value)), ..self }
    }

    fn with_shift(self, field: Field, value: impl Into<u32>) -> Self {
        Self { shift: Some(self.shift.unwrap_or(Instr::new(Opcode::Shift)).with(field, value)), ..self }
    }

    fn with_immediate(self, bits: u32) -> Self {
        let start = Instr::new(Opcode::BitsImmediate).with(Field::Immediate, bits);
        let keep = |instr: Instr, field| instr.with(field, self.bits.get(field));
        Self { bits: [Field::Shift1, Field::CountOp].into_iter().fold(start, keep), ..self }
    }

    fn with_field(self, count: Source, offset: Source) -> Option<Self> {
        Some(self.reading(0, count)?.reading(1, offset)?.with_bits(Field::MakeMask, true))
    }

    /// The group, with the result on this output, and its arguments.
    fn finish(self, output: Option<usize>) -> (Kind, Sources) {
        let mut group = Group::new(Alu::Bitwise);
        for (phase, instr) in
            [(Phase::Mask, Some(self.bits)), (Phase::Logic, self.logic), (Phase::Shift, self.shift)]
        {
            if let Some(instr) = instr {
                group.set(phase, instr);
            }
        }
        let mut sources = Sources::new();
        for (slot, source) in self.slots.into_iter().enumerate() {
            group.sources[slot] = source.and(Kind::arg(sources.len()));
            sources.extend(source);
        }
        if let Some(output) = output {
            group.dests[output] = Kind::result(0);
        }
        (Kind::whole(group), sources)
    }
}

fn both_orders(args: &[Id]) -> [(Id, Id); 2] {
    [(args[0], args[1]), (args[1], args[0])]
}

impl Tiler<'_> {
    /// The mask `m`, which is also what the logic unit passes on when it is left out.
    fn on_ft1(&self, class: Id, path: Path) -> Vec<Path> {
        let mut paths: Vec<Path> = path.reading(1, self.plain(class)).into_iter().collect();
        if let Some(bits) = self.terms[class].constant() {
            paths.push(path.with_immediate(bits));
            let (count, offset) = (bits.count_ones(), bits.trailing_zeros());
            if !self.terms.line_by_line && count < 32 && count + offset + bits.leading_zeros() == 32 {
                paths.extend(path.with_field(Source::small(count), Source::small(offset)));
            }
        }
        let field = |args: &[Id]| path.with_field(self.plain(args[0]), self.plain(args[1]));
        paths.extend(self.applications(class, Op::Mask).filter_map(field));
        paths
    }

    /// After the first shift.
    fn on_ft2(&self, class: Id) -> Vec<Path> {
        let shifted = |(op, args): (Op, &[Id])| {
            let shift = match op {
                Op::Shl => Shift1::Left,
                Op::Reverse => Shift1::Reverse,
                Op::Interleave => Shift1::Interleave,
                _ => return None,
            };
            let path = Path::new().with_bits(Field::Shift1, shift).reading(2, self.plain(args[0]))?;
            args.get(1).map_or(Some(path), |&second| path.reading(1, self.plain(second)))
        };
        Path::new()
            .reading(2, self.plain(class))
            .into_iter()
            .chain(self.nodes(class).filter_map(shifted))
            .collect()
    }

    fn masked(&self, values: Vec<Path>, mask: Id) -> impl Iterator<Item = Path> {
        values.into_iter().flat_map(move |path| self.on_ft1(mask, path.with_logic(Field::MaskA, true)))
    }

    /// As the logic unit's first operand.
    fn as_first(&self, class: Id) -> Vec<Path> {
        let mut paths = self.on_ft2(class);
        for (value, mask) in self.applications(class, Op::AND).flat_map(both_orders) {
            paths.extend(self.masked(self.on_ft2(value), mask));
        }
        let ones = Path::new().reading(2, Source::small(u32::MAX));
        paths.extend(self.masked(ones.into_iter().collect(), class));
        paths
    }

    /// After the logic unit.
    fn on_ft4(&self, class: Id) -> Vec<Path> {
        let combine =
            |path: Path, logic: u32, second| path.with_logic(Field::Logic, logic).reading(3, second);
        let mut paths = self.on_ft1(class, Path::new());
        let passed = self.as_first(class).into_iter();
        paths.extend(passed.filter_map(|path| combine(path, LogicOp::Or.into(), Source::small(0))));
        for (op, args) in self.nodes(class) {
            match op {
                Op::Logic(logic) => {
                    for (first, second) in both_orders(args) {
                        let firsts = self.as_first(first).into_iter();
                        paths.extend(
                            firsts.filter_map(|path| combine(path, logic.into(), self.plain(second))),
                        );
                    }
                }
                Op::Merge => {
                    let inserts = self
                        .masked(self.on_ft2(args[1]), args[0])
                        .map(|it| it.with_logic(Field::MaskB, true));
                    paths.extend(
                        inserts.filter_map(|path| combine(path, LogicOp::Or.into(), self.plain(args[2]))),
                    );
                }
                _ => {}
            }
        }
        paths
    }

    /// After the second shift, or with that left out.
    fn on_ft5(&self, class: Id) -> Vec<Path> {
        let mut paths = self.on_ft4(class);
        for (op, args) in self.nodes(class) {
            let (shift, shifted) = match op {
                Op::Shl => (Shift2::Left, self.on_ft4(args[0])),
                Op::Shr => (Shift2::Right, self.on_ft4(args[0])),
                Op::Sar => (Shift2::SignAt31, self.on_ft4(args[0])),
                Op::Rol => (Shift2::Rotate, self.on_ft4(args[0])),
                Op::SBitField => (Shift2::SignAtMask, self.signed_field(args).into_iter().collect()),
                _ => continue,
            };
            let shift = |path: Path| path.with_shift(Field::Shift2, shift).reading(4, self.plain(args[1]));
            paths.extend(shifted.into_iter().filter_map(shift));
        }
        paths
    }

    fn signed_field(&self, args: &[Id]) -> Option<Path> {
        let path = Path::new()
            .with_field(self.plain(args[2]), self.plain(args[1]))?
            .reading(2, self.plain(args[0]))?;
        path.with_logic(Field::MaskA, true).reading(3, Source::small(0))
    }

    /// After the count unit.
    fn on_ft3(&self, class: Id) -> Vec<Path> {
        let counts = self.nodes(class).filter_map(|(op, args)| match op {
            Op::PopCount => Some((CountOp::Population, args[0])),
            Op::TopBit => Some((CountOp::TopBit, args[0])),
            Op::Reverse | Op::Interleave => Some((CountOp::Bypass, class)),
            _ => None,
        });
        let count = |path: Path, count| {
            path.with_bits(Field::CountOp, count).with_bits(Field::CountShifted, path.bits.has(Field::Shift1))
        };
        counts
            .flat_map(|(op, value)| self.on_ft2(value).into_iter().map(move |path| count(path, op)))
            .collect()
    }

    pub(super) fn bitwise(&mut self) {
        let is_bitwise = |(op, _): (Op, &[Id])| op >= Op::OR;
        if self.terms[self.class].constant().is_some() || self.nodes(self.class).any(is_bitwise) {
            for (output, paths) in [self.on_ft5(self.class), self.on_ft3(self.class)].into_iter().enumerate()
            {
                let own = Some(self.plain(self.class));
                for path in paths.into_iter().filter(|path| !path.slots.contains(&own)) {
                    let (kind, sources) = path.finish(Some(output));
                    self.offer(kind, &sources);
                }
            }
        }
    }

    /// Groups that set p0 where the class is not zero, or where it is.
    pub(super) fn bitwise_tests(&self, class: Id, where_not_zero: bool) -> Vec<mir::Op> {
        let own = Some(self.plain(class));
        let test = |mut path: Path| {
            path.slots[4].get_or_insert(Source::small(0));
            path.with_shift(Field::WritesP0, true).with_shift(Field::TestNonZero, where_not_zero).finish(None)
        };
        let tests = self.on_ft5(class).into_iter().filter(|path| !path.slots.contains(&own)).map(test);
        tests.flat_map(|(kind, sources)| self.legal(kind, &sources, &[])).collect()
    }
}

//! Bytes to groups.

use std::sync::LazyLock;

use super::encode::{FRAMES, MAX_SIZE, ORGANISATIONS};
use super::operands::{Block, Contents, Half};
use super::{Alu, Bus, Condition, Field, Group, Instr, Opcode, Phase, Reg, Route};
use crate::choice::Choice;
use crate::error::{Error, Result};

/// About 400,000 groups.
pub const MAX_BINARY_MEBIBYTES: usize = 4;

/// Decodes a whole binary. Encoding the result gives the same bytes.
pub fn decode(binary: &[u8]) -> Result<Vec<Group>> {
    decode_until(binary, |_| false).map(|(groups, _)| groups)
}

/// Decodes up to the first end flag, as far as a GPU would go, and says how many bytes that takes.
pub fn decode_to_end(memory: &[u8]) -> Result<(Vec<Group>, usize)> {
    decode_until(memory, |group| group.end)
}

fn decode_until(binary: &[u8], is_last: impl Fn(&Group) -> bool) -> Result<(Vec<Group>, usize)> {
    if binary.is_empty() {
        return Err(Error::new("the binary is empty"));
    }
    if binary.len() > MAX_BINARY_MEBIBYTES << 20 {
        return Err(Error::new(format!("a binary may hold {MAX_BINARY_MEBIBYTES} MiB at most")));
    }
    let mut groups = Vec::new();
    let mut offset = 0;
    while let Some(&first) = binary.get(offset).filter(|_| !groups.last().is_some_and(&is_last)) {
        let size = if first & 15 == 0 { MAX_SIZE } else { 2 * usize::from(first & 15) };
        let place = || format!("group {} at byte {offset}", groups.len());
        let Some(bytes) = binary.get(offset..offset + size) else {
            let (place, left) = (place(), binary.len() - offset);
            return Err(Error::new(format!("the binary is cut off: {place} has {left} of its {size} bytes")));
        };
        let group =
            decode_group(bytes).map_err(|why| Error::new(format!("{} is not Rogue code: {why}", place())))?;
        groups.push(group);
        offset += size;
    }
    Ok((groups, offset))
}

/// A block's registers, the slot for `is0`, and the form if it is not the shortest.
type DecodedBlock = ([Option<Reg>; 3], u8, Option<u8>);

struct Decoder<'a> {
    rest: &'a [u8],
    group: Group,
}

fn decode_group(bytes: &[u8]) -> Result<Group, &'static str> {
    let headers = [&FRAMES.short, &FRAMES.control, &FRAMES.long];
    let (header, field) =
        headers.into_iter().find_map(|header| Some((header, header.read(bytes)?))).ok_or("unknown header")?;
    let is_control = std::ptr::eq(header, &FRAMES.control);
    let alu = if is_control { Alu::Control } else { Alu::from_code(field('u')).ok_or("unknown unit")? };
    let mut decoder =
        Decoder { rest: &bytes[header.bytes - usize::from(is_control)..], group: Group::new(alu) };
    decoder.ops(field('o') as usize)?;
    decoder.operands([field('x') == 1, field('y') == 1])?;

    let mut group = decoder.group;
    group.condition = Condition::from_code(field('c')).unwrap_or_default();
    group.repeat = field('r') as u8 + 1;
    group.end = field('e') == 1 && group.find(Opcode::Wdf).is_none();
    group.atomic = field('a') == 1;
    group.overlap_check = field('k') == 1;
    group.encoding.long_header = header.bytes == 3 && group.allows_short_header();
    group.encoding.padding = (decoder.rest.len() / 2) as u8;

    // The offset of phase 0 and the padding follow from the rest, so they are checked by encoding again.
    let mut again = Vec::with_capacity(bytes.len());
    group.write(&mut again)?;
    if again == bytes { Ok(group) } else { Err("its header or padding does not agree with its contents") }
}

fn ops_of(phase: Phase) -> &'static [Opcode] {
    static OPS: LazyLock<Vec<Vec<Opcode>>> = LazyLock::new(|| {
        let of_phase =
            |phase| Opcode::ALL.iter().copied().filter(|op| op.info().phases.contains(phase)).collect();
        Phase::ALL.iter().map(of_phase).collect()
    });
    &OPS[phase as usize]
}

impl Decoder<'_> {
    fn try_op(&mut self, phase: Phase) -> Option<Instr> {
        let (instr, form) = ops_of(phase).iter().find_map(|&op| Instr::read(op, self.rest))?;
        self.rest = &self.rest[instr.form_size(form)..];
        self.group.set(phase, instr);
        self.group.encoding.ops[phase.index()] = (form != instr.shortest_form()).then_some(form as u8);
        Some(instr)
    }

    fn op(&mut self, phase: Phase) -> Result<Instr, &'static str> {
        self.try_op(phase).ok_or("unknown op")
    }

    /// Ops are stored last phase first.
    fn ops(&mut self, phases: usize) -> Result<(), &'static str> {
        let alu = self.group.alu;
        if alu != Alu::Main {
            let present = |phase: &&Phase| alu == Alu::Control || phases >> phase.index() & 1 == 1;
            return alu.phases().iter().rev().filter(present).try_for_each(|&phase| self.op(phase).map(drop));
        }
        let [zero, one, two, backend] = ORGANISATIONS[phases];
        if backend {
            self.op(Phase::Backend)?;
        }
        let mut ends = |phase| self.try_op(phase).is_some_and(|instr| instr.has(Field::EndsPhase2));
        if two && !ends(Phase::Move) && !ends(Phase::Test) {
            self.op(Phase::Pack)?;
        }
        for (present, phase) in [(one, Phase::One), (zero, Phase::Zero)] {
            if present {
                self.op(phase)?;
            }
        }
        Ok(())
    }

    fn block(&mut self, block: Block) -> Result<DecodedBlock, &'static str> {
        let mut forms = block.forms().iter().enumerate();
        let (number, (registers, selected)) = forms
            .find_map(|(number, form)| Some((number, form.read(self.rest)?)))
            .ok_or("unknown operand")?;
        self.rest = &self.rest[block.forms()[number].layout.bytes..];
        let shortest = Contents::new(&registers, selected).and_then(|contents| block.shortest(contents));
        Ok((registers, selected, (shortest != Some(number)).then_some(number as u8)))
    }

    fn operands(&mut self, writes: [bool; 2]) -> Result<(), &'static str> {
        if self.group.has_sources() {
            let (lower, free_slot, lower_form) = self.block(Block::Sources(Half::Lower))?;
            let (upper, _, upper_form) = self.block(Block::Sources(Half::Upper))?;
            self.group.sources = [lower[0], lower[1], lower[2], upper[0], upper[1], upper[2]];
            self.group.encoding.sources = [lower_form, upper_form];
            self.group.route.free_slot = free_slot;
        }
        if self.group.alu == Alu::Main {
            let field = FRAMES.selectors.read(self.rest).ok_or("no selector byte")?;
            let bus = |letter| Bus::from_code(field(letter)).unwrap_or_default();
            self.group.route = Route {
                test_left: if field('l') == 1 { Bus::Fte } else { Bus::Ft0 },
                test_right: if field('r') == 1 { Bus::Fte } else { Bus::Ft1 },
                pack: bus('p'),
                outputs: [bus('x'), bus('y')],
                ..self.group.route
            };
            self.rest = &self.rest[1..];
        }
        if let count @ 1.. = writes.iter().filter(|&&written| written).count() {
            let ([first, second, _], _, form) = self.block(Block::Dests(count))?;
            self.group.dests = if writes[0] { [first, second] } else { [None, first] };
            self.group.encoding.dests = form;
        }
        Ok(())
    }
}

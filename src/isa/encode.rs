//! Groups to bytes.

use std::sync::LazyLock;

use super::layout::Layout;
use super::operands::{Block, Contents, Form, Half};
use super::{Alu, Bus, Condition, Group, Opcode, Phase};
use crate::error::{Error, Result};

pub(super) const MAX_SIZE: usize = 32;
/// The last group's offset and size are multiples of this.
const END_ALIGNMENT: usize = 8;

/// Headers and the selector byte. `d` is the offset of the phase 1 or 0 op, `l` the length in words,
/// `o` the set of phases, `k` the overlap check, `y` and `x` the writes, and `u` the unit.
pub(super) struct Frames {
    pub short: Layout,
    pub long: Layout,
    pub control: Layout,
    pub selectors: Layout,
}

pub(super) static FRAMES: LazyLock<Frames> = LazyLock::new(|| Frames {
    short: Layout::new("ddddllll 0oookyxc"),
    long: Layout::new("ddddllll 1oookyxc euu0arrc"),
    control: Layout::new("ddddllll 1000kyxc e11----c"),
    selectors: Layout::new("yyxxpprl"),
});

/// The main ALU's sets of phases by their codes: whether each has phase 0, phase 1, phase 2 and a backend op.
pub(super) const ORGANISATIONS: [[bool; 4]; 8] = [
    [true, false, false, false],
    [false, false, true, false],
    [false, false, false, true],
    [true, true, false, false],
    [true, false, true, false],
    [true, true, true, false],
    [true, false, true, true],
    [true, true, true, true],
];

/// The forms that a group's parts take.
struct Shape {
    header: &'static Layout,
    phases: u32,
    ops: [usize; 6],
    /// Lower sources, upper sources, destinations.
    blocks: [Option<(&'static Form, Contents)>; 3],
    decode_assist: usize,
    unpadded: usize,
}

#[inline]
fn block(
    block: Block,
    contents: Option<Contents>,
    chosen: Option<u8>,
) -> Result<(&'static Form, Contents), &'static str> {
    let contents = contents.ok_or("it names a register that does not exist")?;
    let holds = |form: &&Form| form.holds(contents);
    let form = match chosen {
        Some(number) => block.forms().get(usize::from(number)).filter(holds),
        None => block.forms().iter().find(holds),
    };
    Ok((form.ok_or("its registers fit no form of their slots")?, contents))
}

impl Group {
    /// Whether the two-byte header can hold the group.
    pub fn allows_short_header(&self) -> bool {
        self.alu == Alu::Main
            && !(self.end || self.atomic || self.repeat > 1)
            && matches!(self.condition, Condition::Enabled | Condition::P0)
    }

    fn phase_code(&self) -> Result<u32, &'static str> {
        let has = |phase| self.op(phase).is_some();
        match self.alu {
            Alu::Main => {
                let second = has(Phase::Pack) || has(Phase::Test) || has(Phase::Move);
                let phases = [has(Phase::Zero), has(Phase::One), second, has(Phase::Backend)];
                let code = ORGANISATIONS.iter().position(|&organisation| organisation == phases);
                code.map(|code| code as u32).ok_or("no header has its set of phases")
            }
            Alu::Bitwise => Ok(self.ops().map(|(phase, _)| 1 << phase.index()).sum()),
            Alu::Control => has(Phase::Control).then_some(0).ok_or("it has no op"),
        }
    }

    fn blocks(&self) -> Result<[Option<(&'static Form, Contents)>; 3], &'static str> {
        let mut blocks = [None; 3];
        if self.has_sources() {
            let halves = [(Half::Lower, self.route.free_slot), (Half::Upper, 0)];
            for (at, (half, selected)) in halves.into_iter().enumerate() {
                let contents = Contents::new(&self.sources[3 * at..3 * at + 3], selected);
                blocks[at] = Some(block(Block::Sources(half), contents, self.encoding.sources[at])?);
            }
        } else if self.sources != [None; 6] {
            return Err("its op takes no sources");
        }
        let dests = match self.dests {
            [None, only] | [only, None] => [only, None],
            both => both,
        };
        if let count @ 1.. = dests.iter().flatten().count() {
            blocks[2] = Some(block(Block::Dests(count), Contents::new(&dests, 0), self.encoding.dests)?);
        }
        Ok(blocks)
    }

    fn shape(&self) -> Result<Shape, &'static str> {
        let header = match self.alu {
            Alu::Control if self.atomic || self.repeat != 1 => {
                return Err("a control op cannot repeat or be atomic");
            }
            Alu::Control if self.end && self.find(Opcode::Nop).is_none() => {
                return Err("of the control ops, only nop can end a shader");
            }
            Alu::Control => &FRAMES.control,
            _ if !(1..=4).contains(&self.repeat) => return Err("a repeat is at most 4"),
            _ if self.allows_short_header() && !self.encoding.long_header => &FRAMES.short,
            _ => &FRAMES.long,
        };
        let blocks = self.blocks()?;
        let mut ops = [0; 6];
        let mut unpadded = header.bytes - usize::from(self.alu == Alu::Control);
        let mut decode_assist = unpadded;
        for (phase, instr) in self.ops() {
            let form = instr
                .form(self.encoding.ops[phase.index()])
                .filter(|_| instr.op.info().phases.contains(&phase));
            let (form, size) = form.ok_or("an op does not fit its form or its phase")?;
            ops[phase.index()] = form;
            unpadded += size;
            decode_assist += if matches!(phase, Phase::Zero | Phase::One) { 0 } else { size };
        }
        if blocks.iter().all(Option::is_none) {
            decode_assist = 0;
        }
        unpadded += blocks.iter().flatten().map(|(form, _)| form.layout.bytes).sum::<usize>();
        unpadded += usize::from(self.alu == Alu::Main);
        if decode_assist > 15 || self.padded(unpadded) > MAX_SIZE {
            return Err("it is too long");
        }
        Ok(Shape { header, phases: self.phase_code()?, ops, blocks, decode_assist, unpadded })
    }

    fn padded(&self, unpadded: usize) -> usize {
        unpadded.next_multiple_of(2) + 2 * usize::from(self.encoding.padding)
    }

    /// The encoded size in bytes, or why there is no encoding.
    pub fn size(&self) -> Result<usize, &'static str> {
        Ok(self.padded(self.shape()?.unpadded))
    }

    /// The size before it is rounded up to even.
    pub fn unpadded_size(&self) -> Result<usize, &'static str> {
        Ok(self.shape()?.unpadded)
    }

    /// The fewest bytes for the ops and the sources, which are all that differs between two ways to route the same work.
    pub fn routed_size(&self) -> Option<usize> {
        let ops: usize = self.ops().map(|(_, instr)| instr.form(None).map_or(0, |(_, size)| size)).sum();
        let bytes = |half, sources, selected| {
            Some(block(Block::Sources(half), Contents::new(sources, selected), None).ok()?.0.layout.bytes)
        };
        let (lower, upper) = self.sources.split_at(3);
        Some(ops + bytes(Half::Lower, lower, self.route.free_slot)? + bytes(Half::Upper, upper, 0)?)
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) -> Result<(), &'static str> {
        let shape = self.shape()?;
        let (start, size) = (out.len(), self.padded(shape.unpadded));
        let header_field = |letter| match letter {
            'd' => shape.decode_assist as u32,
            'l' => size as u32 / 2 % 16,
            'o' => shape.phases,
            'k' => self.overlap_check.into(),
            'x' => self.dests[0].is_some().into(),
            'y' => self.dests[1].is_some().into(),
            'c' => self.condition.into(),
            'e' => self.end.into(),
            'u' => self.alu.into(),
            'a' => self.atomic.into(),
            _ => u32::from(self.repeat) - 1,
        };
        shape.header.write(header_field, out);
        for (phase, instr) in self.ops().rev() {
            let shared_byte = if phase == Phase::Control { out.pop() } else { None };
            let first = out.len();
            instr.write(shape.ops[phase.index()], out);
            out[first] |= shared_byte.unwrap_or(0);
        }
        let [lower, upper, dests] = shape.blocks;
        for (form, contents) in [lower, upper].into_iter().flatten() {
            form.write(contents, out);
        }
        if self.alu == Alu::Main {
            self.write_selectors(out)?;
        }
        if let Some((form, contents)) = dests {
            form.write(contents, out);
        }
        out.resize(start + shape.unpadded.next_multiple_of(2), 0xff);
        if self.encoding.padding > 0 {
            out.push(0xf0 | self.encoding.padding);
        }
        out.resize(start + size, 0xff);
        Ok(())
    }

    fn write_selectors(&self, out: &mut Vec<u8>) -> Result<(), &'static str> {
        let route = self.route;
        if !matches!(route.test_left, Bus::Ft0 | Bus::Fte)
            || !matches!(route.test_right, Bus::Ft1 | Bus::Fte)
            || route.pack == Bus::Ft2
        {
            return Err("a selector cannot choose its bus");
        }
        let field = |letter| match letter {
            'l' => (route.test_left == Bus::Fte).into(),
            'r' => (route.test_right == Bus::Fte).into(),
            'p' => route.pack.into(),
            'x' => route.outputs[0].into(),
            _ => route.outputs[1].into(),
        };
        FRAMES.selectors.write(field, out);
        Ok(())
    }
}

fn unencodable(number: usize, reason: &str) -> Error {
    Error::new(format!("group {number} has no encoding: {reason}"))
}

/// Pads the last two groups, so that the last one's offset and size suit the instruction cache.
/// Gives their [`offsets`](super::offsets).
pub fn align_end(groups: &mut [Group]) -> Result<Vec<usize>> {
    let (mut offsets, first_padded) = (vec![0; groups.len() + 1], groups.len().saturating_sub(2));
    for (number, group) in groups.iter_mut().enumerate() {
        let end = offsets[number] + group.size().map_err(|reason| unencodable(number, reason))?;
        offsets[number + 1] = if number < first_padded { end } else { end.next_multiple_of(END_ALIGNMENT) };
        group.encoding.padding += ((offsets[number + 1] - end) / 2) as u8;
    }
    Ok(offsets)
}

/// Whether [`align_end`] would add nothing.
pub fn is_end_aligned(groups: &[Group]) -> bool {
    super::offsets(groups).iter().rev().take(2).all(|offset| offset.is_multiple_of(END_ALIGNMENT))
}

pub fn encode(groups: &[Group]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for (number, group) in groups.iter().enumerate() {
        group.write(&mut bytes).map_err(|reason| unencodable(number, reason))?;
    }
    Ok(bytes)
}

//! Moves values to the driver's spill area, until the rest fit the registers.

use std::cmp::Reverse;

use super::liveness::Ranges;
use crate::isa::{Bank, DataSize, Field, Instr, Opcode, Reg, special};
use crate::mir::{Access, Extent, Kind, Op, Operand, Program, VReg, Whole};

/// No class of the e-graph and no address of the IR has this number.
const SPILL_AREA: u32 = u32::MAX;

/// Spills until at most `target` registers stay live, or nothing more can go. Gives a lane's bytes.
///
/// `info` is the first of the shared registers with the area's address and the size of a lane's block.
pub fn spill(program: &mut Program, target: u32, info: u16) -> u32 {
    let info = Reg::new(Bank::Shared, info);
    // Spill code may stand where both index registers are in use, so a far block's address is made once and kept.
    let slots = choose(program, target.saturating_sub(if info.is_far(3) { 2 } else { 0 }));
    let keeps_block = info.is_far(3) && slots.iter().any(Option::is_some);
    let kept_block = keeps_block.then(|| [(); 2].map(|()| Operand::Virtual(program.new_vreg())));
    let in_vector = program.in_vector();
    for block in 0..program.blocks.len() {
        let ops = std::mem::take(&mut program.blocks[block].ops);
        let mut spiller = Spiller { program, info, kept_block, ops: Vec::new(), line: 0 };
        if let (0, Some(address)) = (block, kept_block) {
            let (far, near) = info.split(3);
            spiller.push(Whole::immediate(far.into(), Operand::Fixed(Reg::new(Bank::Index, 0))));
            spiller.push(block_address(near.indexed(0), address));
        }
        for op in ops {
            spiller.rewrite(op, &slots, &in_vector);
        }
        program.blocks[block].ops = spiller.ops;
    }
    4 * slots.iter().flatten().count() as u32
}

/// A slot for each value that goes. Those that hold a register longest for each touch go first.
fn choose(program: &Program, target: u32) -> Vec<Option<u32>> {
    let ranges = Ranges::new(program);
    let (mut profile, in_vector) = (ranges.profile(program), program.in_vector());
    let (mut touches, mut pinned) = (vec![0_u32; program.vreg_count], vec![false; program.vreg_count]);
    let mut read_in_place = pinned.clone();
    for block in &program.blocks {
        for op in &block.ops {
            op.uses().chain(op.defs()).for_each(|vreg| touches[vreg.index()] += 1 + block.loops.len() as u32);
            for vreg in op.uses() {
                pinned[vreg.index()] |= op.kind == Kind::Keep;
                read_in_place[vreg.index()] |= reads_vectors(op) && in_vector[vreg.index()];
            }
        }
    }
    let length = |vreg: usize| ranges.of[vreg].iter().map(|range| range.end - range.start).sum::<u32>();
    // The words of a vector that is being filled would only come back while the others wait.
    let shortest = |vreg: usize| if read_in_place[vreg] { 48 } else { 4 };
    let mut victims: Vec<usize> =
        (0..program.vreg_count).filter(|&vreg| !pinned[vreg] && length(vreg) > shortest(vreg)).collect();
    victims.sort_by_key(|&vreg| Reverse(length(vreg) / touches[vreg].max(1)));
    let (mut slots, mut next) = (vec![None; program.vreg_count], 0..);
    for vreg in victims {
        if ranges.of[vreg].iter().any(|range| profile.peak_in(&(range.start + 1..range.end - 1)) > target) {
            ranges.of[vreg].iter().for_each(|range| profile.add(range, -1));
            slots[vreg] = next.next();
        }
    }
    slots
}

/// Whether the op may need the words of a vector in their places. Any other can read a stand-in.
fn reads_vectors(op: &Op) -> bool {
    matches!(op.kind, Kind::Whole(_) | Kind::Wait)
}

struct Spiller<'a> {
    program: &'a mut Program,
    info: Reg,
    kept_block: Option<[Operand; 2]>,
    ops: Vec<Op>,
    line: u32,
}

impl Spiller<'_> {
    fn push(&mut self, op: Op) {
        self.ops.push(Op { line: self.line, ..op });
    }

    fn rewrite(&mut self, mut op: Op, slots: &[Option<u32>], in_vector: &[bool]) {
        self.line = op.line;
        let mut spilled: Vec<(VReg, u32)> =
            op.uses().chain(op.defs()).filter_map(|it| Some((it, slots[it.index()]?))).collect();
        spilled.sort_unstable();
        spilled.dedup();
        let mut stores = Vec::new();
        for (vreg, slot) in spilled {
            let (reads, writes) = (op.uses().any(|it| it == vreg), op.defs().any(|it| it == vreg));
            let stand_in = Operand::Virtual(if (writes || reads_vectors(&op)) && in_vector[vreg.index()] {
                vreg
            } else {
                self.program.new_vreg()
            });
            op.rename(|it| if it == vreg { stand_in } else { Operand::Virtual(it) });
            op.value = None;
            if reads {
                let address = self.address(slot, 2);
                let load =
                    Whole::load(Instr::new(Opcode::Ld).with(Field::Count, 1_u32), &address, &[stand_in]);
                self.push(load.op(access(slot, false)));
            }
            stores.extend(writes.then_some((stand_in, slot)));
        }
        self.push(op);
        for (word, slot) in stores {
            let registers = self.address(slot, 3);
            self.push(Op::copy(registers[2], word));
            let instr = Instr::new(Opcode::St).with(Field::Count, 1_u32).with(Field::Size, DataSize::Word);
            self.push(Whole::store(instr, &registers).op(access(slot, true)));
        }
    }

    /// A vector that starts with the slot's address.
    fn address(&mut self, slot: u32, length: usize) -> Vec<Operand> {
        let base = self.kept_block.unwrap_or_else(|| {
            let base = [(); 2].map(|()| Operand::Virtual(self.program.new_vreg()));
            self.push(Op { value: Some(SPILL_AREA), ..block_address(self.info, base) });
            base
        });
        let multiply_add = Kind::Alu(Instr::new(Opcode::Imadd64));
        let number = if slot < 32 { Operand::constant(slot) } else { self.literal(slot) };
        let vector = self.program.new_vector(length);
        self.push(Op::new(multiply_add, &[number, Operand::constant(4), base[0], base[1]], &vector[..2]));
        vector
    }

    fn literal(&mut self, bits: u32) -> Operand {
        let word = Operand::Virtual(self.program.new_vreg());
        self.push(Whole::immediate(bits, word));
        word
    }
}

/// Computes where the lane's own block of the spill area starts.
fn block_address(info: Reg, address: [Operand; 2]) -> Op {
    let [low, high, size] = [0, 1, 2].map(|at| Operand::Fixed(info.plus(at)));
    let lane = Operand::Fixed(Reg::new(Bank::Special, special::LOCAL_INSTANCE));
    Op::new(Kind::Alu(Instr::new(Opcode::Imadd64)), &[size, lane, low, high], &address)
}

fn access(slot: u32, writes: bool) -> Access {
    let start = 4 * i64::from(slot);
    Access::Private { writes, extent: Extent { base: SPILL_AREA, start, end: start + 4 } }
}

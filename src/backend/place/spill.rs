//! Moves values to the driver's spill area, until the rest fit the registers.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::isa::{Bank, DataSize, Field, Instr, Opcode, Reg, special};
use crate::mir::{Access, Extent, Kind, Liveness, Op, Operand, Program, VReg, ValueNumber, Whole};
use crate::pressure::LiveWords;

/// No class of the e-graph and no address of the IR has this number.
const SPILL_AREA: u32 = u32::MAX;
/// In points. A shorter life ends before its spill code could.
const SHORTEST_LIFE: u32 = 4;
/// A request reads all words of its vector at once, so spilling one while the vector is being filled frees nothing.
const SHORTEST_IN_VECTOR: u32 = 48;
/// A burst needs consecutive registers, which are scarce where anything spills.
const LONGEST_BURST: usize = 4;

/// Spills until at most `target` registers stay live, or nothing more can go. Gives a lane's bytes.
///
/// `info` is the first of the shared registers with the area's address and the size of a lane's block.
pub fn spill(program: &mut Program, liveness: &mut Liveness, target: u32, info: u16) -> u32 {
    let info = Reg::new(Bank::Shared, info);
    // Spill code may stand where both index registers are in use, so a far block's address is made once and kept.
    let slots = choose(program, liveness, target.saturating_sub(if info.is_far(3) { 2 } else { 0 }));
    let keeps_block = info.is_far(3) && slots.iter().any(Option::is_some);
    let kept_block = keeps_block.then(|| [(); 2].map(|()| Operand::Virtual(program.new_vreg())));
    let in_vector = program.in_vector();
    for block in 0..program.blocks.len() {
        let ops = std::mem::take(&mut program.blocks[block].code);
        let mut spiller = Spiller { program, info, kept_block, ops: Vec::new(), line: 0 };
        if let (0, Some(address)) = (block, kept_block) {
            let (far, near) = info.split(3);
            spiller.push(Whole::immediate(far.into(), Operand::Fixed(Reg::new(Bank::Index, 0))));
            spiller.push(block_address(near.indexed(0), address));
        }
        // The copies that gather a vector from neighbouring slots become one load.
        let reloaded = |op: &Op| {
            op.as_virtual_copy()
                .and_then(|(to, from)| slots[from.index()].filter(|_| slots[to.index()].is_none()))
        };
        let gathers = ops.chunk_by(|a, b| reloaded(a).is_some_and(|slot| reloaded(b) == Some(slot + 1)));
        for run in gathers.flat_map(|run| run.chunks(LONGEST_BURST)) {
            spiller.line = run[0].line;
            match reloaded(&run[0]) {
                Some(slot) => {
                    spiller.reload(slot, &run.iter().map(|copy| copy.results[0]).collect::<Vec<_>>())
                }
                None => spiller.rewrite(run[0].clone(), &slots, &in_vector),
            }
        }
        program.blocks[block].code = spiller.ops;
    }
    *liveness = Liveness::of(program);
    4 * slots.iter().flatten().count() as u32
}

/// A slot for each value that goes. Those that hold a register longest for each touch go first.
fn choose(program: &Program, liveness: &mut Liveness, target: u32) -> Vec<Option<u32>> {
    let (Liveness { ranges, pressure }, in_vector) = (liveness, program.in_vector());
    let (mut touches, mut pinned) = (vec![0_u32; program.vreg_count], vec![false; program.vreg_count]);
    let mut read_in_place = pinned.clone();
    for block in &program.blocks {
        for op in &block.code {
            op.uses().chain(op.defs()).for_each(|vreg| touches[vreg.index()] += 1 + block.loops.len() as u32);
            for vreg in op.uses() {
                pinned[vreg.index()] |= op.kind == Kind::Keep;
                read_in_place[vreg.index()] |= reads_vectors(op) && in_vector[vreg.index()];
            }
        }
    }
    let length = |vreg: usize| ranges.length(VReg(vreg as u32));
    let shortest = |vreg: usize| if read_in_place[vreg] { SHORTEST_IN_VECTOR } else { SHORTEST_LIFE };
    let mut victims: Vec<usize> = (program.vertex_inputs.into()..program.vreg_count)
        .filter(|&vreg| !pinned[vreg] && length(vreg) > shortest(vreg))
        .collect();
    victims.sort_by_key(|&vreg| Reverse(length(vreg) / touches[vreg].max(1)));
    let needs_temp = program.needs_temp();
    let mut is_spilled = vec![false; program.vreg_count];
    for vreg in victims {
        if ranges.of[vreg].iter().any(|range| pressure.peak_in(&(range.start + 1..range.end - 1)) > target) {
            ranges.of[vreg].iter().for_each(|range| pressure.add(range, -LiveWords::one(needs_temp[vreg])));
            is_spilled[vreg] = true;
        }
    }
    // The words of a vector have consecutive numbers, and so get slots that one request can reach.
    let mut slots = 0..;
    is_spilled.into_iter().map(|is_spilled| if is_spilled { slots.next() } else { None }).collect()
}

/// Whether the op may need the words of a vector in their places. Any other can read a stand-in.
fn reads_vectors(op: &Op) -> bool {
    matches!(op.kind, Kind::Whole(_) | Kind::Wait)
}

/// Cuts some spilled words, in the order of their slots, into runs that share an address and a request.
fn bursts(spilled: &[(u32, VReg)]) -> impl Iterator<Item = &[(u32, VReg)]> {
    spilled.chunk_by(|a, b| a.0 + 1 == b.0).flat_map(|run| run.chunks(LONGEST_BURST))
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

    /// Reloads what the op reads, and stores what it writes.
    fn rewrite(&mut self, mut op: Op, slots: &[Option<u32>], in_vector: &[bool]) {
        let spilled = |vregs: &mut dyn Iterator<Item = VReg>| {
            let mut spilled: Vec<(u32, VReg)> =
                vregs.filter_map(|vreg| Some((slots[vreg.index()]?, vreg))).collect();
            spilled.sort_unstable();
            spilled.dedup();
            spilled
        };
        let (reads, writes) = (spilled(&mut op.uses()), spilled(&mut op.defs()));
        let mut stand_ins = FxHashMap::<VReg, Operand>::default();
        for &(_, vreg) in reads.iter().chain(&writes) {
            let stays =
                in_vector[vreg.index()] && (reads_vectors(&op) || op.defs().any(|written| written == vreg));
            stand_ins
                .entry(vreg)
                .or_insert_with(|| Operand::Virtual(if stays { vreg } else { self.program.new_vreg() }));
        }
        let words = |burst: &[(u32, VReg)]| burst.iter().map(|(_, vreg)| stand_ins[vreg]).collect::<Vec<_>>();
        bursts(&reads).for_each(|burst| self.reload(burst[0].0, &words(burst)));
        op.rename(|vreg| stand_ins.get(&vreg).copied().unwrap_or(Operand::Virtual(vreg)));
        self.push(Op { value: op.value.filter(|_| stand_ins.is_empty()), ..op });
        bursts(&writes).for_each(|burst| self.store(burst[0].0, &words(burst)));
    }

    fn reload(&mut self, slot: u32, words: &[Operand]) {
        let address = self.address(slot, 2);
        let loaded = if words.len() == 1 { words.to_vec() } else { self.program.new_vector(words.len()) };
        let instr = Instr::new(Opcode::Ld).with(Field::Count, words.len() as u32);
        self.push(Whole::load(instr, &address, &loaded).op(access(slot, words.len(), false)));
        for (&word, loaded) in words.iter().zip(loaded).filter(|(word, loaded)| *word != loaded) {
            self.push(Op::copy(word, loaded));
        }
    }

    fn store(&mut self, slot: u32, words: &[Operand]) {
        let registers = self.address(slot, 2 + words.len());
        registers[2..].iter().zip(words).for_each(|(&to, &word)| self.push(Op::copy(to, word)));
        let instr =
            Instr::new(Opcode::St).with(Field::Count, words.len() as u32).with(Field::Size, DataSize::Word);
        self.push(Whole::store(instr, &registers).op(access(slot, words.len(), true)));
    }

    /// A vector that starts with the slot's address.
    fn address(&mut self, slot: u32, length: usize) -> Vec<Operand> {
        let base = self.kept_block.unwrap_or_else(|| {
            let base = [(); 2].map(|()| Operand::Virtual(self.program.new_vreg()));
            self.push(Op { value: Some(ValueNumber(SPILL_AREA)), ..block_address(self.info, base) });
            base
        });
        let (offset, vector) = (4 * slot, self.program.new_vector(length));
        if offset == 0 {
            vector.iter().zip(base).for_each(|(&to, from)| self.push(Op::copy(to, from)));
            return vector;
        }
        // The constant bank has the integers below 32, and most offsets are a product of two of them.
        let factors = match (1..32).find(|factor| offset.is_multiple_of(*factor) && offset / factor < 32) {
            Some(factor) => [factor, offset / factor].map(Operand::constant),
            None => [self.literal(offset), Operand::constant(1)],
        };
        self.push(Op::new(Kind::Alu(Instr::new(Opcode::Imadd64)), &[factors, base].concat(), &vector[..2]));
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

fn access(slot: u32, words: usize, writes: bool) -> Access {
    let start = 4 * i64::from(slot);
    Access::Private { writes, extent: Extent { base: SPILL_AREA, start, end: start + 4 * words as i64 } }
}

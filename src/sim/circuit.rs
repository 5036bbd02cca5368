//! The data paths of the main and bitwise ALUs: a group, as a network of the ops that `numerics` defines.

use smallvec::SmallVec;

use crate::isa::{
    Alu, Bank, Bus, CountOp, Field, Group, Instr, Opcode, Phase, ReducePart, Reg, Shift1, Shift2, TestOp,
    constant_value,
};
use crate::numerics::{Compare, Conversion, Format, Logic, Op, Relation, TestType, Wave, float};

/// Few groups have more.
const USUAL_GATES: usize = 12;

/// The number of a gate, which stands for its output.
pub type Wire = u16;

#[derive(Clone, Copy, Debug)]
pub enum Gate {
    Const(u32),
    Read(Reg),
    P0,
    /// What `setl` left.
    Link,
    /// A bus or slot that carries nothing in this group.
    Undriven,
    /// The output of `savmsk` with this number.
    Coverage(Instr, usize),
    Apply(Op),
    Derivative(Opcode),
    PackElement(Conversion, usize),
    PackProgrammed(Instr, usize),
}

#[derive(Clone, Debug)]
pub struct Node {
    pub gate: Gate,
    pub inputs: SmallVec<[Wire; 4]>,
    /// Whether anything that leaves the group depends on it.
    pub is_live: bool,
}

/// A group with all its repeats, which read before any of them writes. Gates follow those that feed them.
#[derive(Clone, Debug, Default)]
pub struct Circuit {
    pub nodes: Vec<Node>,
    pub writes: SmallVec<[(Reg, Wire); 2]>,
    pub p0: Option<Wire>,
    /// The values that a backend op takes, repeat after repeat.
    pub operands: SmallVec<[Wire; 4]>,
    pub has_derivative: bool,
}

impl Circuit {
    /// Fails with the name of an op whose meaning is not public.
    pub fn new(group: &Group) -> Result<Self, &'static str> {
        let circuit = Self { nodes: Vec::with_capacity(USUAL_GATES), ..Self::default() };
        let mut builder = Builder { group, repeat: 0, circuit, packed: None };
        // The repeats of a plain pack fill one word.
        let merges = group.op(Phase::Pack).is_some_and(|pack| !pack.has(Field::Programmable));
        for repeat in 0..usize::from(group.repeat) {
            builder.repeat = repeat;
            let outputs = match group.alu {
                Alu::Main => builder.main()?,
                Alu::Bitwise => builder.bitwise(),
                Alu::Control => builder.control(),
            };
            if !merges || repeat + 1 == usize::from(group.repeat) {
                let step = if merges { 0 } else { repeat };
                let writes = group.dests.iter().zip(outputs);
                builder
                    .circuit
                    .writes
                    .extend(writes.filter_map(|(dest, wire)| Some(((*dest)?.plus(step), wire))));
            }
        }
        builder.circuit.mark_live();
        Ok(builder.circuit)
    }

    fn mark_live(&mut self) {
        let written = self.writes.iter().map(|&(_, wire)| wire);
        for wire in written.chain(self.p0).chain(self.operands.iter().copied()) {
            self.nodes[usize::from(wire)].is_live = true;
        }
        for at in (0..self.nodes.len()).rev() {
            if let (earlier, [node @ Node { is_live: true, .. }, ..]) = self.nodes.split_at_mut(at) {
                node.inputs.iter().for_each(|&wire| earlier[usize::from(wire)].is_live = true);
                self.has_derivative |= matches!(node.gate, Gate::Derivative(_));
            }
        }
    }
}

struct Builder<'a> {
    group: &'a Group,
    repeat: usize,
    circuit: Circuit,
    /// The elements that earlier repeats have packed.
    packed: Option<Wire>,
}

impl Builder<'_> {
    fn gate(&mut self, gate: Gate, inputs: &[Wire]) -> Wire {
        self.circuit.nodes.push(Node { gate, inputs: SmallVec::from_slice(inputs), is_live: false });
        (self.circuit.nodes.len() - 1) as Wire
    }

    fn op(&mut self, op: Op, inputs: &[Wire]) -> Wire {
        self.gate(Gate::Apply(op), inputs)
    }

    fn op_if(&mut self, applies: bool, op: Op, input: Wire) -> Wire {
        if applies { self.op(op, &[input]) } else { input }
    }

    fn constant(&mut self, bits: u32) -> Wire {
        self.gate(Gate::Const(bits), &[])
    }

    fn undriven(&mut self) -> Wire {
        self.gate(Gate::Undriven, &[])
    }

    fn source_at(&mut self, slot: usize, step: usize) -> Wire {
        let gate = match self.group.sources[slot] {
            // Whether a repeat steps through the constant bank is not known.
            Some(reg) if reg.bank == Bank::Const => {
                constant_value(reg.number).filter(|_| step == 0).map_or(Gate::Undriven, Gate::Const)
            }
            Some(reg) => Gate::Read(reg.plus(step)),
            None => Gate::Undriven,
        };
        self.gate(gate, &[])
    }

    fn source(&mut self, slot: usize) -> Wire {
        self.source_at(slot, self.repeat)
    }

    fn control(&mut self) -> [Wire; 2] {
        let is = |test: fn(Opcode) -> bool| self.group.op(Phase::Control).is_some_and(|instr| test(instr.op));
        let gate = if is(|op| op == Opcode::Savl) { Gate::Link } else { Gate::Undriven };
        [self.gate(gate, &[]), self.undriven()]
    }

    fn main(&mut self) -> Result<[Wire; 2], &'static str> {
        let group = self.group;
        let route = group.route;
        let zero = group.op(Phase::Zero);
        if let Some(instr) = zero.filter(|instr| instr.op.is_complex()) {
            return self.complex(instr);
        }
        let pack = group.op(Phase::Pack);
        let holds_format = pack.is_some_and(|pack| pack.has(Field::Programmable));
        let free = self.source_at(route.free_slot.into(), if holds_format { 0 } else { self.repeat });
        let nothing = self.undriven();
        let [ft0, fte] = match zero {
            Some(instr) if instr.op.is_integer() => self.integer(instr, free),
            Some(instr) => [self.float(instr, 0), free],
            None => [nothing, free],
        };
        let ft1 = group.op(Phase::One).map_or(nothing, |instr| self.float(instr, 3));
        let mut buses = [ft0, ft1, nothing, fte];
        if let Some(instr) = pack {
            buses[Bus::Ft2 as usize] = self.pack(instr, buses[route.pack as usize], fte);
        }
        let operands = [route.test_left, route.test_right].map(|bus| buses[bus as usize]);
        let ftt = group.op(Phase::Test).map_or(Ok(nothing), |instr| self.test(instr, operands))?;
        let mut outputs = route.outputs.map(|bus| buses[bus as usize]);
        if let Some(instr) = group.op(Phase::Move) {
            let [first, second] =
                [Field::MoveW0, Field::MoveW1].map(|field| buses[instr.get(field) as usize]);
            let first = match instr.get(Field::ByteMask) as u8 {
                0 => outputs[0],
                15 => first,
                bytes => self.op(Op::SelectBytes(bytes), &[first, outputs[0]]),
            };
            outputs = if instr.has(Field::Unconditional) {
                [first, outputs[1]]
            } else {
                [
                    self.op(Op::Select, &[ftt, first, outputs[0]]),
                    self.op(Op::Select, &[ftt, second, outputs[1]]),
                ]
            };
        }
        Ok(group.op(Phase::Backend).map_or(outputs, |instr| self.backend(instr, outputs)))
    }

    /// Operand A, B or C with its modifiers, given the ops for floor, absolute value and negation.
    fn modified(&mut self, instr: Instr, operand: usize, wire: Wire, ops: [Op; 3]) -> Wire {
        let [floor, abs, neg] = match operand {
            0 => [instr.has(Field::FloorA), instr.has(Field::AbsA), instr.has(Field::NegA)],
            1 => [false, instr.has(Field::AbsB), instr.has(Field::NegB)],
            _ => [instr.has(Field::FloorC), instr.has(Field::AbsC), instr.has(Field::NegC)],
        };
        [floor, abs, neg].into_iter().zip(ops).fold(wire, |wire, (applies, op)| self.op_if(applies, op, wire))
    }

    fn float_operand(&mut self, instr: Instr, first_slot: usize, operand: usize) -> Wire {
        let source = self.source(first_slot + operand);
        self.modified(instr, operand, source, [Op::ModFloor, Op::ModAbs, Op::ModNeg])
    }

    fn float(&mut self, instr: Instr, first_slot: usize) -> Wire {
        if instr.op == Opcode::Unpck {
            let format = instr.choice(Field::Format).unwrap_or(Format::Zero);
            let conversion = Conversion::for_unpack(format, instr.has(Field::Scale));
            let source = self.source_at(first_slot, 0);
            return self
                .op(Op::Unpack(conversion, instr.get(Field::Element) as u8 + self.repeat as u8), &[source]);
        }
        let operands: SmallVec<[Wire; 4]> = (0..instr.op.info().sources)
            .map(|operand| self.float_operand(instr, first_slot, operand))
            .collect();
        let result = match instr.float_op().or(instr.op.info().computes) {
            Some(op) => self.op(op, &operands),
            None if instr.op.is_derivative() => self.gate(Gate::Derivative(instr.op), &operands),
            _ => operands[0],
        };
        self.op_if(instr.has(Field::Saturate), Op::ModSat, result)
    }

    /// A wide operand. Negating its low word negates all of it; what other modifiers do is not known.
    fn wide(&mut self, halves: [Wire; 2], is_negated: bool, is_unknown: bool) -> Wire {
        let wide = if is_unknown { self.undriven() } else { self.op(Op::Pair, &halves) };
        self.op_if(is_negated, Op::ModNegWide, wide)
    }

    /// Gives ft0 and fte.
    fn integer(&mut self, instr: Instr, free: Wire) -> [Wire; 2] {
        let signed = instr.has(Field::Signed);
        let modifiers = [Op::ModFloor, Op::ModIAbs, Op::ModINeg];
        let sources = [0, 1, 2].map(|slot| self.source(slot));
        let [a, b, c] = [0, 1, 2].map(|operand| self.modified(instr, operand, sources[operand], modifiers));
        let has_any = |fields: &[Field]| fields.iter().any(|&field| instr.has(field));
        let first = [sources[0], sources[1]];
        let first =
            self.wide(first, instr.has(Field::NegA), has_any(&[Field::AbsA, Field::NegB, Field::AbsB]));
        let addend = self.wide([sources[2], free], instr.has(Field::NegC), instr.has(Field::AbsC));
        let mut sum = match instr.op {
            Opcode::Imadd32 => self.op(Op::IMad, &[a, b, c]),
            Opcode::Add64_32 => self.op(Op::Offset { signed }, &[first, c]),
            Opcode::Add64 => self.op(Op::AddWide, &[first, addend]),
            _ => self.op(Op::MadWide { signed }, &[a, b, addend]),
        };
        let is_wide = instr.op != Opcode::Imadd32;
        if instr.has(Field::CarryIn) {
            let (p0, one, zero) = (self.gate(Gate::P0, &[]), self.constant(1), self.constant(0));
            let carry = self.op(Op::Select, &[p0, one, zero]);
            sum = self.op(if is_wide { Op::Offset { signed: false } } else { Op::IAdd }, &[sum, carry]);
        }
        if is_wide { [self.op(Op::Low, &[sum]), self.op(Op::High, &[sum])] } else { [sum, self.undriven()] }
    }

    fn complex(&mut self, instr: Instr) -> Result<[Wire; 2], &'static str> {
        let operand = self.float_operand(instr, 0, 0);
        let nothing = self.undriven();
        let wave = instr.choice(Field::Wave).unwrap_or(Wave::Sin);
        let op = match instr.op {
            Opcode::Fsinc => {
                self.circuit.p0 = Some(self.op(Op::SincScales, &[operand]));
                Op::Sinc
            }
            Opcode::Fred if !instr.has(Field::Iteration) => {
                self.circuit.p0 = instr.has(Field::WritesP0).then_some(nothing);
                if instr.is(Field::Part, ReducePart::A) {
                    return Ok([nothing, self.op(Op::ReduceA(wave), &[operand])]);
                }
                let whole = self.source(3);
                return Ok([self.op(Op::ReduceB(wave), &[operand, whole]), nothing]);
            }
            op => op.info().computes.ok_or(op.info().name)?,
        };
        Ok([self.op(op, &[operand]), nothing])
    }

    fn pack(&mut self, instr: Instr, input: Wire, fte: Wire) -> Wire {
        if instr.has(Field::Programmable) {
            return self.gate(Gate::PackProgrammed(instr, self.repeat), &[input, fte]);
        }
        let format = instr.choice(Field::Format).unwrap_or(Format::Zero);
        let conversion =
            Conversion { format, scale: instr.has(Field::Scale), toward_zero: instr.has(Field::TowardZero) };
        let element = match format {
            Format::Zero => self.constant(0),
            Format::One => self.constant(float::ONE),
            _ => self.gate(Gate::PackElement(conversion, self.repeat), &[input]),
        };
        let mut word = self.packed.map_or(element, |earlier| self.op(Op::OR, &[earlier, element]));
        let unwritten = format.bits_past(self.group.repeat);
        if unwritten != 0 && self.repeat + 1 == usize::from(self.group.repeat) {
            let (junk, unwritten) = (self.op(Op::Pack(conversion), &[input]), self.constant(unwritten));
            word = self.op(Op::Merge, &[unwritten, junk, word]);
        }
        *self.packed.insert(word)
    }

    fn test(&mut self, instr: Instr, [left, right]: [Wire; 2]) -> Result<Wire, &'static str> {
        let zero = self.constant(0);
        let (relation, right) = match instr.choice(Field::Test) {
            Some(TestOp::Zero) => (Relation::Eq, zero),
            Some(TestOp::AboveZero) => (Relation::Gt, zero),
            Some(TestOp::NotBelowZero) => (Relation::Ge, zero),
            Some(TestOp::Eq) => (Relation::Eq, right),
            Some(TestOp::Ne) => (Relation::Ne, right),
            Some(TestOp::Gt) => (Relation::Gt, right),
            Some(TestOp::Ge) => (Relation::Ge, right),
            Some(TestOp::Lt) => (Relation::Lt, right),
            Some(TestOp::Le) => (Relation::Le, right),
            Some(TestOp::Carry) | None => return Err("tst.c"),
        };
        let ty = instr.choice(Field::Type).unwrap_or(TestType::F32);
        let element = instr.get(Field::Element);
        if element * ty.bits() >= 32 {
            return Err("tst of an element past the word");
        }
        let ftt = self.op(Op::Compare(Compare { relation, ty, element: element as u8 }), &[left, right]);
        self.circuit.p0 = instr.has(Field::WritesP0).then_some(ftt);
        Ok(ftt)
    }

    /// Connects the backend ops that take values, and not the names of registers.
    fn backend(&mut self, instr: Instr, outputs: [Wire; 2]) -> [Wire; 2] {
        let from = outputs[instr.get(Field::From) as usize];
        let operands: SmallVec<[Wire; 3]> = match instr.op {
            Opcode::Savmsk => return [0, 1].map(|output| self.gate(Gate::Coverage(instr, output), &[])),
            Opcode::UvswWrite | Opcode::UvswWriteEnd | Opcode::Setl | Opcode::Depthf => [from][..].into(),
            Opcode::UvswWriteAt | Opcode::UvswWriteAtEnd => {
                [from, self.source_at(instr.get(Field::AddressSlot) as usize, 0)][..].into()
            }
            Opcode::Alpha => (0..3).map(|slot| self.source(slot)).collect(),
            Opcode::Emitpix => [0, 2].into_iter().map(|slot| self.source(slot)).collect(),
            _ => SmallVec::new(),
        };
        self.circuit.operands.extend(operands);
        outputs
    }

    fn bitwise(&mut self) -> [Wire; 2] {
        let [s0, s1, s2, s3, s4] = [0, 1, 2, 3, 4].map(|slot| self.source(slot));
        let [ft0, ft1, ft2, ft3] = match self.group.op(Phase::Mask) {
            Some(instr) => self.mask_phase(instr, [s0, s1, s2]),
            None => [self.undriven(); 4],
        };
        let logic = self.group.op(Phase::Logic);
        let ft4 = match logic.and_then(|instr| Some((instr, instr.choice::<Logic>(Field::Logic)?))) {
            Some((instr, logic)) => {
                let a = if instr.has(Field::MaskA) { self.op(Op::AND, &[ft2, ft1]) } else { ft2 };
                let zero = self.constant(0);
                let b = if instr.has(Field::MaskB) { self.op(Op::Merge, &[ft1, zero, s3]) } else { s3 };
                self.op(Op::Logic(logic), &[a, b])
            }
            None => ft1,
        };
        let Some(instr) = self.group.op(Phase::Shift) else { return [ft4, ft3] };
        let ft5 = match instr.choice(Field::Shift2).unwrap_or(Shift2::Left) {
            Shift2::Left => self.op(Op::Shl, &[ft4, s4]),
            Shift2::Right => self.op(Op::Shr, &[ft4, s4]),
            Shift2::Rotate => self.op(Op::Rol, &[ft4, s4]),
            Shift2::SignAt31 => self.op(Op::Sar, &[ft4, s4]),
            Shift2::SignAt15 => {
                let sign_bit = self.constant(15);
                self.shift_signed(ft4, s4, sign_bit)
            }
            Shift2::SignAtMask => self.shift_signed(ft4, s4, ft0),
            Shift2::SignAtCount => self.shift_signed(ft4, s4, ft3),
            Shift2::CopyP0 => {
                let (p0, ones, zero) = (self.gate(Gate::P0, &[]), self.constant(u32::MAX), self.constant(0));
                let fill = self.op(Op::Select, &[p0, ones, zero]);
                self.op(Op::Merge, &[ft4, fill, s4])
            }
        };
        if instr.has(Field::WritesP0) {
            let relation = if instr.has(Field::TestNonZero) { Relation::Ne } else { Relation::Eq };
            let operands = [if instr.has(Field::TestCount) { ft3 } else { ft5 }, self.constant(0)];
            self.circuit.p0 = Some(self.op(Op::compare(relation, TestType::U32), &operands));
        }
        [ft5, ft3]
    }

    /// Gives ft0 to ft3.
    fn mask_phase(&mut self, instr: Instr, [s0, s1, s2]: [Wire; 3]) -> [Wire; 4] {
        let [ft0, ft1] = if instr.op == Opcode::BitsImmediate {
            [s0, self.constant(instr.get(Field::Immediate))]
        } else if instr.has(Field::MakeMask) {
            let (six_bits, minus_one) = (self.constant(63), self.constant(u32::MAX));
            let fields = [s0, s1].map(|source| self.op(Op::AND, &[source, six_bits]));
            let end = self.op(Op::IAdd, &fields);
            [self.op(Op::IAdd, &[end, minus_one]), self.op(Op::Mask, &[s0, s1])]
        } else {
            [s0, s1]
        };
        let ft2 = match instr.choice(Field::Shift1) {
            Some(Shift1::Left) => self.op(Op::Shl, &[s2, s1]),
            Some(Shift1::Interleave) => self.op(Op::Interleave, &[s2, s1]),
            Some(Shift1::Reverse) => self.op(Op::Reverse, &[s2]),
            Some(Shift1::Bypass) | None => s2,
        };
        let counted = if instr.has(Field::CountShifted) { ft2 } else { s2 };
        let ft3 = match instr.choice(Field::CountOp) {
            Some(CountOp::Population) => self.op(Op::PopCount, &[counted]),
            Some(CountOp::TopBit) => self.op(Op::TopBit, &[counted]),
            Some(CountOp::Bypass) | None => counted,
        };
        [ft0, ft1, ft2, ft3]
    }

    /// An arithmetic shift that takes the sign from `sign_bit`, or from bit 31 if that lies outside the word.
    fn shift_signed(&mut self, word: Wire, count: Wire, sign_bit: Wire) -> Wire {
        let top = self.constant(31);
        let sign_bit = self.op(Op::Min(TestType::U32), &[sign_bit, top]);
        let above = self.op(Op::XOR, &[sign_bit, top]);
        let raised = self.op(Op::Shl, &[word, above]);
        let extended = self.op(Op::Sar, &[raised, above]);
        self.op(Op::Sar, &[extended, count])
    }
}

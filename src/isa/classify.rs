//! Finds the rows of the table of forms that some code uses.
//!
//! It looks for each row, and takes what has none for Mesa's. So a new shape of group needs a new test here.

use smallvec::SmallVec;

use super::{
    Alu, Bank, Bus, CountOp, Field, Form, Forms, Group, Instr, LogicOp, Opcode, Phase, Reg, Shift1, Shift2,
};

/// The ops of phases 0 and 1 that Mesa puts beside a test, apart from moves: those of its fence, its sign
/// and carry ops, its sine, and its ceiling.
const MESA_BESIDE_TEST: [[Option<Opcode>; 2]; 6] = [
    [Some(Opcode::Imadd32), None],
    [Some(Opcode::Fmul), Some(Opcode::Mbyp)],
    [Some(Opcode::Imadd64), Some(Opcode::Mbyp)],
    [Some(Opcode::Add64_32), Some(Opcode::Mbyp)],
    [Some(Opcode::Imadd64), Some(Opcode::Fmul)],
    [Some(Opcode::Fadd), Some(Opcode::Fadd)],
];

fn those<const N: usize>(rows: [(Form, bool); N]) -> Forms {
    rows.into_iter().filter_map(|(form, is_used)| is_used.then_some(form)).collect()
}

/// How many different registers of these banks are among those read.
fn count_in(read: &[Reg], banks: &[Bank]) -> usize {
    let is_first = |&(at, reg): &(usize, &Reg)| banks.contains(&reg.bank) && !read[..at].contains(reg);
    read.iter().enumerate().filter(is_first).count()
}

const PER_LANE: &[Bank] = &[Bank::Temp, Bank::VertexIn];

/// For each group of a binary, its own forms and those that it owes to the groups before it.
pub fn forms_by_group(groups: &[Group]) -> Vec<Forms> {
    let mut pending = [false; 2];
    let forms = |group: &Group| {
        let request = group.ops().map(|(_, instr)| instr).find(|instr| instr.op.is_request());
        let is_pending = pending.contains(&true);
        // Mesa's fence stands between a `ditr` and its wait, and writes no register.
        let works = group.alu != Alu::Control && group.dests != [None; 2];
        for (instr, state) in [(group.find(Opcode::Wdf), false), (request, true)] {
            instr.into_iter().for_each(|instr| pending[instr.get(Field::Counter) as usize] = state);
        }
        group.forms()
            | those([
                (Form::BatchedRequests, is_pending && request.is_some()),
                (Form::WorkBeforeWait, is_pending && works),
            ])
    };
    groups.iter().map(forms).collect()
}

impl Group {
    /// The forms that the group uses, whatever stands around it.
    pub fn forms(&self) -> Forms {
        let of_unit = match self.alu {
            Alu::Main => self.main_forms(),
            Alu::Bitwise => self.bitwise_forms(),
            Alu::Control => Forms::NONE,
        };
        of_unit
            | those([
                (Form::FarRegister, self.names_far_register()),
                (Form::ComputedIndex, (0..2).any(|output| self.computes_index(output))),
            ])
    }

    fn computes_index(&self, output: usize) -> bool {
        if self.dests[output].is_none_or(|reg| reg.bank != Bank::Index) {
            return false;
        }
        if let Some(first) = self.op(Phase::Mask) {
            let is_immediate = first.op == Opcode::BitsImmediate && self.ops().count() == 1;
            let is_copy = first.is(Field::CountOp, CountOp::Bypass) && !first.has(Field::Shift1);
            return ![is_immediate, is_copy][output];
        }
        let [zero, one] = [Phase::Zero, Phase::One].map(|phase| Some(self.op(phase)?.op));
        let buses = [Bus::Ft0, Bus::Ft1, Bus::Ft2, Bus::Fte].map(|bus| self.output_reads(output, bus));
        match buses {
            [true, false, false, false] => !matches!(zero, Some(Opcode::Mbyp | Opcode::Imadd32)),
            [false, true, false, false] => one != Some(Opcode::Mbyp),
            [false, false, false, true] => zero.is_some_and(Opcode::is_integer),
            _ => true,
        }
    }

    /// Takes the longer encoding wherever the shorter is not allowed.
    pub fn lengthen_for(&mut self, allowed: Forms) {
        self.encoding.long_header = !allowed.contains(Form::ShortHeader) && self.allows_short_header();
        if !allowed.contains(Form::ShortImmediate) && self.has_short_immediate() {
            self.encoding.ops[Phase::Mask.index()] = Some(1);
        }
    }

    fn has_short_immediate(&self) -> bool {
        let chosen = self.encoding.ops[Phase::Mask.index()].map(usize::from);
        self.find(Opcode::BitsImmediate).is_some_and(|instr| chosen.unwrap_or(instr.shortest_form()) == 0)
    }

    fn main_forms(&self) -> Forms {
        let phases @ [zero, one] = [Phase::Zero, Phase::One].map(|phase| Some(self.op(phase)?.op));
        let (pack, test) = (self.op(Phase::Pack), self.op(Phase::Test));
        let backend = self.op(Phase::Backend).map(|instr| instr.op);
        let any_phase = |wanted: fn(Opcode) -> bool| phases.into_iter().flatten().any(wanted);
        let computes = any_phase(|op| op != Opcode::Mbyp);
        let is_mesas_test = test.is_some() && MESA_BESIDE_TEST.contains(&phases);
        let has_two_outputs = self.uses_output(0) && self.uses_output(1);
        let is_shared = one.is_some() || test.is_some() || has_two_outputs;
        let packs_beside_work = |pack: Instr| {
            if pack.reads_bus() { computes || is_shared } else { test.is_none() && (computes || is_shared) }
        };

        let read = self.alu_reads();
        let is_one_op = zero.is_some_and(Opcode::is_integer) && one.is_none();
        let mixes_banks = count_in(&read, &[Bank::Shared]) > 0 && count_in(&read, &[Bank::Coeff]) > 0;
        let writes_beside_backend =
            zero.is_some() || self.dests != [None; 2] && backend != Some(Opcode::Savmsk);
        those([
            (Form::ShortHeader, self.allows_short_header() && !self.encoding.long_header),
            (Form::Phase1Arithmetic, matches!(one, Some(Opcode::Fadd | Opcode::Fmul)) && !is_mesas_test),
            (Form::Phase1Move, one == Some(Opcode::Mbyp) && computes && test.is_none() && !self.atomic),
            (Form::FreeMove, self.moves_through_fte() && (has_two_outputs || test.is_some())),
            (Form::ArithmeticWithTest, test.is_some() && computes && !is_mesas_test),
            (Form::StoreBesideAlu, backend.is_some_and(Opcode::is_store) && writes_beside_backend),
            (Form::Phase1Fmad, one == Some(Opcode::Fmad)),
            (Form::ManyReads, count_in(&read, PER_LANE) > 3 && !is_one_op),
            (Form::SharedWithCoefficient, one.is_some() && mixes_banks),
            (
                Form::DerivativeBesideWork,
                any_phase(Opcode::is_derivative) && (self.ops().count() > 1 || has_two_outputs),
            ),
            (Form::Phase1Derivative, one.is_some_and(Opcode::is_derivative)),
            (Form::PackBesideWork, pack.is_some_and(packs_beside_work)),
            (Form::AluBesideOutput, backend.is_some_and(|op| !op.is_store()) && writes_beside_backend),
            (Form::Phase1BesideBackend, one.is_some() && backend.is_some()),
            (Form::UpperElementTest, test.is_some_and(|test| test.has(Field::Element))),
            (Form::ComplexBesidePhase1, zero.is_some_and(Opcode::is_complex) && one.is_some()),
        ])
    }

    /// The registers that phases 0 and 1 and `is0` read.
    fn alu_reads(&self) -> SmallVec<[Reg; 7]> {
        let slots = |phase, first| first..first + self.op(phase).map_or(0, |instr| instr.op.info().sources);
        let selects = match self.op(Phase::Zero).map(|instr| instr.op) {
            Some(op) if op.is_integer() => matches!(op, Opcode::Add64 | Opcode::Imadd64),
            _ => self.reads_bus(Bus::Fte),
        };
        let selected = selects.then_some(usize::from(self.route.free_slot));
        let slots = slots(Phase::Zero, 0).chain(slots(Phase::One, 3)).chain(selected);
        slots.filter_map(|slot| *self.sources.get(slot)?).collect()
    }

    /// Whether an output is a plain copy of the source that `is0` selects.
    fn moves_through_fte(&self) -> bool {
        let holds_source = !self.op(Phase::Zero).is_some_and(|instr| instr.op.is_integer());
        let is_copy = |output: usize| {
            let mut others = [Bus::Ft0, Bus::Ft1, Bus::Ft2].into_iter();
            self.uses_output(output) && !others.any(|bus| self.output_reads(output, bus))
        };
        holds_source && (is_copy(0) || is_copy(1))
    }

    fn bitwise_forms(&self) -> Forms {
        let Some(first) = self.op(Phase::Mask) else { return Forms::NONE };
        let (has_logic, shift) = (self.op(Phase::Logic).is_some(), self.op(Phase::Shift));
        let shifts = |kinds: &[Shift2]| {
            shift.is_some_and(|shift| kinds.iter().any(|&kind| shift.is(Field::Shift2, kind)))
        };
        let shift_has = |field| shift.is_some_and(|shift| shift.has(field));
        let is_chain = has_logic || shift.is_some();
        let (makes_mask, shifts_first) = (first.has(Field::MakeMask), first.is(Field::Shift1, Shift1::Left));
        let extracts_field = makes_mask && !shifts_first && shifts(&[Shift2::Right, Shift2::SignAtMask]);
        let logic_has = |field| self.op(Phase::Logic).is_some_and(|logic| logic.has(field));
        let masks =
            makes_mask || first.op == Opcode::Bits && (logic_has(Field::MaskA) || logic_has(Field::MaskB));
        // Mesa's `copysign` and its bit-field ops all come to this.
        let merges_field = makes_mask
            && logic_has(Field::MaskA)
            && logic_has(Field::MaskB)
            && self.op(Phase::Logic).is_some_and(|logic| logic.is(Field::Logic, LogicOp::Or));
        let permutes = first.has(Field::Shift1) && !shifts_first;
        let counts = self.dests[1].is_some() && !first.is(Field::CountOp, CountOp::Bypass);
        let copies = self.dests[1].is_some() && !counts && !first.has(Field::Shift1);
        let read: SmallVec<[Reg; 6]> = self.sources.iter().flatten().copied().collect();
        those([
            (Form::ShortImmediate, self.has_short_immediate()),
            (Form::ImmediateOperand, first.op == Opcode::BitsImmediate && is_chain),
            (Form::LogicThenShift, has_logic && shift.is_some() && !extracts_field),
            (Form::BitwiseTest, shift_has(Field::WritesP0)),
            (Form::ShiftThenLogic, shifts_first && !makes_mask),
            (Form::ManyReads, count_in(&read, PER_LANE) > 4),
            (Form::BitwiseChain, (counts || permutes) && is_chain || counts && first.has(Field::Shift1)),
            (Form::BitwiseMove, copies && (is_chain || self.dests[0].is_some()) && !self.atomic),
            (Form::GeneralMask, masks && !merges_field),
            (Form::Rotate, shifts(&[Shift2::Rotate])),
            (
                Form::RareShift,
                shifts(&[Shift2::CopyP0, Shift2::SignAt15, Shift2::SignAtCount])
                    || shift_has(Field::TestCount),
            ),
        ])
    }
}

//! Runs a binary, one task of lanes in step.

use super::binary::{Binary, Slot};
use super::circuit::{Circuit, Gate, Wire};
use super::environment::{Cause, Environment};
use super::lanes::{Lanes, Team, each, those};
use super::registers::Registers;
use super::requests::{Pending, Request, Uses};
use super::schedule::{Meter, Pause, Task};
use super::units;
use super::word::Word;
use super::{Fault, Faulty};
use crate::isa::{Bank, BranchKind, Condition, Field, Instr, MaskCondition, Opcode, Reg};
use crate::numerics::Op;

pub struct Machine<'a> {
    binary: &'a Binary,
    team: Team,
    registers: Registers,
    /// By counter.
    pending: [Pending; 2],
    /// Empty between requests, and kept to reuse its allocation.
    uses: Uses,
    /// By lane. It is true where the word is not zero.
    p0: Vec<Option<Word>>,
    link: Option<Word>,
    enabled: Lanes,
    next: usize,
    /// The outputs of the running circuit, by gate and then by lane.
    wires: Vec<Word>,
    /// By group, whether it ran in some lane.
    pub reached: Vec<bool>,
    /// For each group that was issued, the lanes that took part.
    pub lane_groups: u64,
}

impl<E: Environment> Task<E> for Machine<'_> {
    fn resume(&mut self, world: &mut E, meter: &mut Meter) -> Faulty<Pause> {
        loop {
            let at = self.next;
            let slot = &self.binary.slots[at];
            self.next += 1;
            meter.work += 2 + 3 * u64::from(self.enabled.count_ones());
            let lanes = world.begin_group(at as u32).and_then(|()| self.group(slot, world));
            let lanes = lanes.map_err(|fault| fault.in_group(at as u32))?;
            self.reached[at] |= lanes != 0;
            self.lane_groups += u64::from(lanes.count_ones());
            match slot.action {
                Some(instr) if instr.op == Opcode::Mutex && lanes != 0 => return Ok(Pause::Mutex(instr)),
                _ if self.next <= at && !meter.allows_iteration(world) => return Ok(Pause::Exhausted),
                _ if self.next < self.binary.slots.len() => {}
                _ if self.pending.iter().any(|pending| pending.requests > 0) => {
                    return Err(Fault::new("a request is still pending at the end").in_group(at as u32));
                }
                _ => return Ok(Pause::End),
            }
        }
    }
}

impl<'a> Machine<'a> {
    pub fn new(binary: &'a Binary, team: Team) -> Self {
        Self {
            binary,
            team,
            registers: Registers::new(team, binary.temps, binary.vertex_inputs),
            pending: Default::default(),
            uses: Uses::default(),
            p0: vec![None; team.width()],
            link: None,
            enabled: team.lanes(),
            next: 0,
            wires: Vec::new(),
            reached: vec![false; binary.slots.len()],
            lane_groups: 0,
        }
    }

    fn wire(&self, wire: Wire, lane: usize) -> Word {
        self.wires[usize::from(wire) * self.team.width() + lane]
    }

    fn check_p0_is_free(&self) -> Faulty<()> {
        if self.pending.iter().any(|pending| pending.writes_p0) {
            return Err(Fault::new("p0 is used before the wdf of the alpha test that writes it"));
        }
        Ok(())
    }

    fn read_p0(&self, lane: usize, world: &mut impl Environment) -> Faulty<Word> {
        self.check_p0_is_free()?;
        Ok(self.p0[lane].unwrap_or_else(|| world.garbage(Cause::UnwrittenP0)))
    }

    /// Those of the lanes in which p0 is as wanted. It must be determined, since `what` depends on it.
    fn where_p0(
        &self,
        wanted: bool,
        lanes: Lanes,
        what: &str,
        world: &mut impl Environment,
    ) -> Faulty<Lanes> {
        each(lanes).try_fold(0, |set, lane| {
            let p0 = self.read_p0(lane, world)?;
            let holds = p0
                .truth()
                .map_or_else(|| world.require(p0, what, self.team.first + lane).map(|_| false), Ok)?;
            Ok(set | Lanes::from(holds == wanted) << lane)
        })
    }

    /// Runs a group, and gives the lanes that took part.
    fn group(&mut self, slot: &Slot, world: &mut impl Environment) -> Faulty<Lanes> {
        let condition = slot.group.condition;
        let candidates = if condition == Condition::All { self.team.lanes() } else { self.enabled };
        let is_predicated = matches!(condition, Condition::P0 | Condition::NotP0);
        let op = slot.action.map(|instr| instr.op);
        // A fence's branches lead to the next group whatever p0 holds.
        if op == Some(Opcode::Br) && slot.target == self.next {
            return Ok(candidates);
        }
        let mut lanes = candidates;
        if is_predicated {
            let unsure = if op.is_none() { self.blur_unsure_lanes(slot, world)? } else { 0 };
            lanes = self.where_p0(condition == Condition::P0, lanes & !unsure, "its condition", world)?;
        }
        if let Some(request) = slot.action.filter(|instr| instr.op.is_request() && lanes != 0) {
            self.pending[request.get(Field::Counter) as usize].add_request()?;
        }
        match slot.action {
            Some(instr) if instr.op == Opcode::Br => {
                self.branch(instr, slot.target, is_predicated.then_some(lanes))?;
                return Ok(self.team.lanes());
            }
            Some(instr) if instr.op == Opcode::Wdf => {
                let counter = instr.get(Field::Counter) as usize;
                self.pending[counter].clear();
                self.registers.release(counter);
                world.wait(counter);
            }
            Some(instr) if instr.op.is_mask_op() => self.mask_op(instr, slot, lanes, world)?,
            _ if lanes == 0 => {}
            _ if slot.group.atomic => each(lanes).try_for_each(|lane| self.issue(slot, 1 << lane, world))?,
            _ => self.issue(slot, lanes, world)?,
        }
        Ok(lanes)
    }

    /// Where p0 is garbage a predicated group may or may not run, so only what both ways agree on stays
    /// determined. Gives those lanes.
    fn blur_unsure_lanes(&mut self, slot: &Slot, world: &mut impl Environment) -> Faulty<Lanes> {
        let unsure = those(self.enabled, |lane| self.p0[lane].and_then(Word::truth).is_none());
        if unsure != 0 {
            self.evaluate(&slot.circuit, unsure, world)?;
            self.reached[self.next - 1] = true;
        }
        for lane in each(unsure) {
            let p0 = self.read_p0(lane, world)?;
            for &(reg, wire) in &slot.circuit.writes {
                let reg = self.registers.resolve(reg, lane, world)?;
                let word = if matches!(reg.0, Bank::Temp | Bank::VertexIn) {
                    let old = self.registers.read(reg, lane, world)?;
                    Word::apply(Op::Select, &[p0, old, self.wire(wire, lane)], world.model())
                } else {
                    p0.opened(p0.origin)
                };
                self.registers.write(reg, lane, word, world, false)?;
            }
            let if_skipped = slot.group.condition == Condition::NotP0;
            if slot.circuit.p0.is_some_and(|wire| self.wire(wire, lane).truth() == Some(if_skipped)) {
                self.p0[lane] = Some(u32::from(if_skipped).into());
            }
        }
        Ok(unsure)
    }

    /// `passing` are the enabled lanes that meet the group's predicate, if it has one.
    fn branch(&mut self, instr: Instr, target: usize, passing: Option<Lanes>) -> Faulty<()> {
        let lanes = passing.unwrap_or(self.enabled);
        let is_taken = match instr.choice(Field::Branch) {
            Some(BranchKind::NoneEnabled) if passing.is_none() => lanes == 0,
            Some(BranchKind::AnyEnabled) if passing.is_none() => lanes != 0,
            Some(BranchKind::Plain) if passing.is_none() => true,
            Some(BranchKind::Plain) if lanes == 0 || lanes == self.enabled => lanes != 0,
            Some(BranchKind::Plain) => {
                return Err(Fault::new("it branches on a p0 that differs between enabled lanes"));
            }
            _ => {
                return Err(Fault::new("what a branch on both p0 and the execution mask does is not public"));
            }
        };
        if is_taken {
            self.next = target;
        }
        Ok(())
    }

    fn mask_op<E: Environment>(
        &mut self,
        instr: Instr,
        slot: &Slot,
        lanes: Lanes,
        world: &mut E,
    ) -> Faulty<()> {
        let number = |machine: &Self, source: usize, lane: usize, world: &mut E| {
            let reg = slot.group.sources[source].unwrap_or(Reg::ZERO);
            let word = machine.registers.read_operand(reg, lane, world)?;
            world.require(word, "the execution mask", machine.team.first + lane).map(|bits| bits as u32)
        };
        let mut counters = [0; super::lanes::TASK_SIZE];
        for lane in each(lanes) {
            counters[lane] = number(self, 0, lane, world)?;
        }
        let adjust = instr.get(Field::Adjust);
        let asked = match instr.op {
            Opcode::Cndend => 0,
            op => those(lanes, |lane| counters[lane] == u32::from(op == Opcode::Cndef)),
        };
        let met = match instr.choice(Field::When) {
            Some(MaskCondition::Always) => asked,
            Some(MaskCondition::P0) => self.where_p0(true, asked, "the execution mask", world)?,
            Some(MaskCondition::NotP0) => self.where_p0(false, asked, "the execution mask", world)?,
            Some(MaskCondition::Never) | None => 0,
        };
        for lane in each(lanes) {
            let (old, is_met) = (counters[lane], met >> lane & 1 == 1);
            let new = match instr.op {
                Opcode::Cndst | Opcode::Cndef | Opcode::Cndlt if is_met => 0,
                Opcode::Cndst => old.wrapping_add(adjust),
                Opcode::Cndsm if is_met => number(self, 2, lane, world)?,
                Opcode::Cndend => old.saturating_sub(adjust),
                Opcode::Cndlt if met == 0 => old.saturating_sub(adjust),
                Opcode::Cndef | Opcode::Cndlt if old == 0 => adjust,
                _ => old,
            };
            self.enabled = self.enabled & !(1 << lane) | Lanes::from(new == 0) << lane;
            if instr.op == Opcode::Cndlt {
                self.p0[lane] = Some(u32::from(met != 0).into());
            }
            if let Some(dest) = slot.group.dests[0] {
                let dest = self.registers.resolve(dest, lane, world)?;
                self.registers.write(dest, lane, new.into(), world, false)?;
            }
        }
        Ok(())
    }

    fn issue(&mut self, slot: &Slot, lanes: Lanes, world: &mut impl Environment) -> Faulty<()> {
        self.evaluate(&slot.circuit, lanes, world)?;
        self.write_back(&slot.circuit, lanes, slot.group.atomic, world)?;
        match slot.action {
            Some(instr) if instr.op.is_request() => self.request(instr, slot, lanes, world),
            Some(instr) => self.backend(instr, slot, lanes, world),
            None => Ok(()),
        }
    }

    fn request(
        &mut self,
        instr: Instr,
        slot: &Slot,
        lanes: Lanes,
        world: &mut impl Environment,
    ) -> Faulty<()> {
        for at in each(lanes) {
            let values = self.operands(&slot.circuit, at);
            let Self { team, registers, p0, pending, uses, .. } = self;
            let (group, lane, p0) = (&slot.group, team.first + at, &mut p0[at]);
            Request { group, instr, at, lane, registers, p0, pending, uses, world }.perform(&values)?;
        }
        // Only now, since a lane's results must not land before its neighbours have read its coordinates.
        self.uses.commit(&mut self.registers, instr.get(Field::Counter) as usize, world)
    }

    fn evaluate(&mut self, circuit: &Circuit, lanes: Lanes, world: &mut impl Environment) -> Faulty<()> {
        let width = self.team.width();
        // A derivative looks at the other lanes of the quad, whether or not they are enabled.
        let lanes = if circuit.has_derivative { Team { count: width, ..self.team }.lanes() } else { lanes };
        let mut wires = std::mem::take(&mut self.wires);
        wires.resize(wires.len().max(circuit.nodes.len() * width), Word::default());
        let model = world.model();
        for (at, node) in circuit.nodes.iter().enumerate().filter(|(_, node)| node.is_live) {
            let input = |wires: &[Word], operand: usize, lane: usize| {
                wires[usize::from(node.inputs[operand]) * width + lane]
            };
            let output = at * width..(at + 1) * width;
            let mut fill = |word: &mut dyn FnMut(&[Word], usize) -> Word| {
                each(lanes).for_each(|lane| wires[at * width + lane] = word(&wires, lane))
            };
            match node.gate {
                Gate::Apply(op) => {
                    let start =
                        |operand| node.inputs.get(operand).map_or(0, |&wire| usize::from(wire) * width);
                    let inputs: [usize; 3] = std::array::from_fn(start);
                    Word::apply_in(lanes, op, &mut wires, &inputs[..node.inputs.len()], output.start, model);
                    for lane in each(if op.is_low_precision() { lanes } else { 0 }) {
                        wires[output.start + lane] = world.low_precision(op, wires[output.start + lane]);
                    }
                }
                Gate::Const(bits) => wires[output].fill(bits.into()),
                Gate::Read(reg) => self.read(reg, lanes, &mut wires[output], world)?,
                Gate::P0 => {
                    for lane in each(lanes) {
                        wires[output.start + lane] = self.read_p0(lane, world)?;
                    }
                }
                Gate::Link => wires[output].fill(self.link.unwrap_or_else(|| world.garbage(Cause::Undriven))),
                Gate::Undriven => wires[output].fill(world.garbage(Cause::Undriven)),
                Gate::Coverage(instr, word) => {
                    fill(&mut |_, lane| world.coverage(instr, word, self.team.first + lane))
                }
                Gate::Derivative(op) => fill(&mut |wires, lane| {
                    units::derivative(
                        units::derivative_lanes(op, lane).map(|end| input(wires, 0, end)),
                        model,
                    )
                }),
                Gate::PackElement(conversion, element) => fill(&mut |wires, lane| {
                    units::pack_element(conversion, element, input(wires, 0, lane), model)
                }),
                Gate::PackProgrammed(instr, element) => fill(&mut |wires, lane| {
                    units::pack_programmed(instr, element, input(wires, 0, lane), input(wires, 1, lane))
                }),
            }
        }
        world.inspect(circuit, &mut wires, width, lanes);
        self.wires = wires;
        Ok(())
    }

    fn read(&self, reg: Reg, lanes: Lanes, output: &mut [Word], world: &mut impl Environment) -> Faulty<()> {
        if let Some(words) = self.registers.plain(reg, lanes) {
            output.copy_from_slice(words);
        } else if reg.index.is_none() && world.is_uniform((reg.bank, reg.number.into())) {
            output.fill(self.registers.read_operand(reg, lanes.trailing_zeros() as usize, world)?);
        } else {
            for lane in each(lanes) {
                output[lane] = self.registers.read_operand(reg, lane, world)?;
            }
        }
        Ok(())
    }

    fn write_back(
        &mut self,
        circuit: &Circuit,
        lanes: Lanes,
        atomic: bool,
        world: &mut impl Environment,
    ) -> Faulty<()> {
        let writes_pixels = circuit.writes.iter().any(|(reg, _)| reg.bank == Bank::PixelOut);
        if writes_pixels && self.pending.iter().any(|pending| pending.has_feedback) {
            return Err(Fault::new("a pixel output is written before the wdf of an alpha or depth feedback"));
        }
        for &(reg, wire) in &circuit.writes {
            let words = &self.wires[usize::from(wire) * self.team.width()..];
            self.registers.write_lanes(reg, lanes, words, world, atomic)?;
        }
        if let Some(wire) = circuit.p0 {
            self.check_p0_is_free()?;
            each(lanes).for_each(|lane| self.p0[lane] = Some(self.wire(wire, lane)));
        }
        Ok(())
    }

    /// The backend and control ops that are done at once.
    fn backend(
        &mut self,
        instr: Instr,
        slot: &Slot,
        lanes: Lanes,
        world: &mut impl Environment,
    ) -> Faulty<()> {
        use Opcode::{
            UvswEmit, UvswEmitEnd, UvswEndTask, UvswWrite, UvswWriteAt, UvswWriteAtEnd, UvswWriteEnd,
        };
        if instr.op == Opcode::Mutex && self.pending.iter().any(|pending| pending.requests > 0) {
            return Err(Fault::new("a mutex op comes before the wdf of a request"));
        }
        if instr.op == Opcode::Setl {
            self.link = Some(self.wire(slot.circuit.operands[0], lanes.trailing_zeros() as usize));
        }
        for at in each(lanes) {
            let lane = self.team.first + at;
            let operands = self.operands(&slot.circuit, at);
            if matches!(instr.op, UvswWrite | UvswWriteEnd | UvswWriteAt | UvswWriteAtEnd) {
                for (repeat, operands) in
                    (0..).zip(operands.chunks(operands.len() / usize::from(slot.group.repeat)))
                {
                    let address = operands.get(1).copied().unwrap_or(instr.get(Field::Address).into());
                    let address = world.require(address, "the output's address", lane)? as u32;
                    world.graphics()?.write_vertex_output(address.wrapping_add(repeat), operands[0], lane);
                }
            }
            match instr.op {
                UvswWriteEnd | UvswWriteAtEnd | UvswEmitEnd => {
                    [UvswEmit, UvswEndTask]
                        .into_iter()
                        .for_each(|op| world.signal(Instr::new(op), &[], lane));
                }
                UvswWrite | UvswWriteAt | Opcode::Setl | Opcode::Savl | Opcode::Savmsk | Opcode::Nop => {}
                _ => world.signal(instr, &operands, lane),
            }
        }
        Ok(())
    }

    fn operands(&self, circuit: &Circuit, lane: usize) -> smallvec::SmallVec<[Word; 4]> {
        circuit.operands.iter().map(|&wire| self.wire(wire, lane)).collect()
    }
}

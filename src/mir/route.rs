//! Routes ops through the main ALU: which bus carries each value, and which slot reads each register.

use smallvec::SmallVec;

use super::demand::{Demand, Driver, Signal, Test, Value};
use super::op::Sign;
use crate::isa::{
    Alu, Bus, Condition, Field, Forms, Group, Instr, Opcode, Output, Phase, Reg, Unit, constant_value,
};
use crate::numerics::{Format, float};

type Buses = [Option<Signal>; 4];

const ANY: &[Bus] = Unit::Output.info().reads;
const PACKED: &[Bus] = Unit::Pack.info().reads;
const LEFT: &[Bus] = Unit::TEST_SIDES[0];
const RIGHT: &[Bus] = Unit::TEST_SIDES[1];

/// The group in an encoding that is allowed, if its other forms are allowed too.
pub(super) fn if_allowed(allowed: Forms, mut group: Group) -> Option<Group> {
    // No group is ever built in a form that is known to be wrong, so the default has nothing to refuse.
    if allowed == Forms::documented() {
        return Some(group);
    }
    group.lengthen_for(allowed);
    (group.forms() - allowed).is_empty().then_some(group)
}

fn is_wide(instr: Instr) -> bool {
    instr.op.is_integer() && instr.op != Opcode::Imadd32
}

/// The format with which the pack unit makes this register's value from nothing.
fn packed_constant(reg: Reg) -> Option<Format> {
    match constant_value(reg.number).filter(|_| reg.bank == Reg::ZERO.bank)? {
        0 => Some(Format::Zero),
        float::ONE => Some(Format::One),
        _ => None,
    }
}

/// The op with its first two operands exchanged, if its modifiers can follow them.
pub fn commuted(instr: Instr) -> Option<Instr> {
    let swap = |instr: Instr, a, b| instr.try_with(a, instr.get(b))?.try_with(b, instr.get(a));
    match instr.op {
        Opcode::Fmul | Opcode::Fmad | Opcode::Fadd if instr == Instr::new(instr.op) => Some(instr),
        _ if instr.has(Field::FloorA) => None,
        // A product's sign may sit on either factor.
        Opcode::Fmul | Opcode::Fmad => swap(instr, Field::AbsA, Field::AbsB),
        Opcode::Fadd | Opcode::Imadd32 | Opcode::Imadd64 => {
            swap(swap(instr, Field::AbsA, Field::AbsB)?, Field::NegA, Field::NegB)
        }
        _ => None,
    }
}

impl Demand {
    pub(super) fn route(&self, condition: Condition, forms: Forms) -> Option<Group> {
        let mut router =
            Router { demand: self, test: None, uses: SmallVec::new(), condition, forms, best: None };
        let mut buses: Buses = [None; 4];
        buses[Bus::Ft2 as usize] = self.pack.map(|_| Signal::Packed);
        // After an integer op fte holds a high word, or nothing known.
        buses[Bus::Fte as usize] =
            self.alus.iter().any(|(instr, _)| instr.op.is_integer()).then_some(Signal::High);
        for test in self.tests() {
            router.test = test;
            router.uses.clear();
            router.uses.extend((0..self.alus.len()).map(|alu| (Signal::Alu(alu), ANY)));
            router.uses.extend(self.pack.map(|(_, signal)| (signal, PACKED)));
            router.uses.extend(test.map(|test| (test.left, LEFT)));
            router.uses.extend(test.and_then(|test| Some((test.right?, RIGHT))));
            for port in &self.ports {
                match port.value {
                    Value::Plain(signal) => router.uses.push((signal, ANY)),
                    Value::Choice(a, b) | Value::Bytes(_, a, b) => router.uses.extend([(a, ANY), (b, ANY)]),
                }
            }
            router.assign(0, buses);
        }
        router.best.map(|(group, _)| group)
    }
}

struct Router<'a> {
    demand: &'a Demand,
    test: Option<Test>,
    /// Each signal that some unit reads, with the buses that it can read.
    uses: SmallVec<[(Signal, &'static [Bus]); 10]>,
    condition: Condition,
    forms: Forms,
    /// With its [`Group::routed_size`].
    best: Option<(Group, usize)>,
}

fn find(buses: &Buses, signal: Signal, among: &[Bus]) -> Option<Bus> {
    among.iter().copied().find(|&bus| buses[bus as usize] == Some(signal))
}

impl Router<'_> {
    /// The group's size, unless it has no encoding or does not beat the best.
    fn winning_size(&self, group: &Group) -> Option<usize> {
        group.routed_size().filter(|size| self.best.as_ref().is_none_or(|(_, best)| size < best))
    }

    fn can_carry(&self, bus: Bus, signal: Signal) -> bool {
        match (signal, bus) {
            (Signal::Alu(alu), _) => Unit::of(self.demand.alus[alu].0.op).info().drives.contains(&bus),
            (Signal::Source(reg, _), Bus::Ft0 | Bus::Ft1) => reg.fits_slot(0),
            (Signal::Source(_, sign), Bus::Fte) => sign == Sign::default(),
            (Signal::Source(reg, sign), Bus::Ft2) => {
                sign == Sign::default() && packed_constant(reg).is_some()
            }
            _ => false,
        }
    }

    fn assign(&mut self, next: usize, buses: Buses) {
        let Some(&(signal, among)) = self.uses.get(next) else { return self.build(&buses) };
        if find(&buses, signal, among).is_some() {
            return self.assign(next + 1, buses);
        }
        // A source can go on a second bus, but an op runs once.
        if matches!(signal, Signal::Alu(_)) && buses.contains(&Some(signal)) {
            return;
        }
        for &bus in among {
            if buses[bus as usize].is_none() && self.can_carry(bus, signal) {
                let mut buses = buses;
                buses[bus as usize] = Some(signal);
                self.assign(next + 1, buses);
            }
        }
    }

    /// The ways to run the op that drives ft0 or ft1 from the slots that start at `first`.
    fn drivers(&self, signal: Option<Signal>, first: usize) -> SmallVec<[Option<Driver>; 2]> {
        let (instr, regs) = match signal {
            Some(Signal::Alu(alu)) => self.demand.alus[alu],
            Some(Signal::Source(reg, sign)) => {
                let bypass = Instr::new(Opcode::Mbyp).with(Field::AbsA, sign.abs).with(Field::NegA, sign.neg);
                (bypass, [Some(reg), None, None, None])
            }
            _ => return SmallVec::from_slice(&[None]),
        };
        let readable =
            |(_, regs): &Driver| (0..3).all(|at| regs[at].is_none_or(|reg| reg.fits_slot(first + at)));
        let exchanged = commuted(instr).map(|instr| (instr, [regs[1], regs[0], regs[2], regs[3]]));
        let mut ways = SmallVec::new();
        [Some((instr, regs)), exchanged]
            .iter()
            .filter(|way| way.as_ref().is_some_and(readable))
            .for_each(|&way| ways.push(way));
        ways
    }

    fn build(&mut self, buses: &Buses) {
        let Some(frame) = self.late_phases(buses) else { return };
        let ones = self.drivers(buses[Bus::Ft1 as usize], 3);
        for &zero in &self.drivers(buses[Bus::Ft0 as usize], 0) {
            for &one in &ones {
                let mut group = frame;
                for (phase, first, driver) in [(Phase::Zero, 0, zero), (Phase::One, 3, one)] {
                    if let Some((instr, regs)) = driver {
                        group.set(phase, instr);
                        group.sources[first..first + 3].copy_from_slice(&regs[..3]);
                    }
                }
                let selected = match (zero, buses[Bus::Fte as usize]) {
                    (Some((instr, regs)), _) if is_wide(instr) => regs[3],
                    (_, Some(Signal::Source(reg, _))) => Some(reg),
                    _ => None,
                };
                // One source more makes no group shorter.
                let Some(least) = self.winning_size(&group) else { continue };
                let Some(reg) = selected else {
                    self.accept(group, least);
                    continue;
                };
                for slot in (0..6).filter(|&slot| reg.fits_slot(slot)) {
                    if self.best.as_ref().is_some_and(|&(_, best)| best <= least) {
                        break;
                    }
                    let mut group = group;
                    group.route.free_slot = slot as u8;
                    if *group.sources[slot].get_or_insert(reg) == reg
                        && let Some(size) = self.winning_size(&group)
                    {
                        self.accept(group, size);
                    }
                }
            }
        }
    }

    /// A group with all but the ops of phases 0 and 1, and the sources.
    fn late_phases(&self, buses: &Buses) -> Option<Group> {
        let mut group = Group::new(Alu::Main);
        group.condition = self.condition;
        if let Some((instr, signal)) = self.demand.pack {
            group.set(Phase::Pack, instr);
            group.route.pack = find(buses, signal, PACKED)?;
        } else if let Some(Signal::Source(reg, _)) = buses[Bus::Ft2 as usize] {
            group.set(Phase::Pack, Instr::new(Opcode::Pck).with(Field::Format, packed_constant(reg)?));
        }
        if let Some(test) = self.test {
            group.set(Phase::Test, test.instr.with(Field::EndsPhase2, group.op(Phase::Pack).is_none()));
            group.route.test_left = find(buses, test.left, LEFT)?;
            group.route.test_right = test.right.map_or(Some(Bus::Ft1), |right| find(buses, right, RIGHT))?;
        }
        let (mut mov, mut moves) = (Instr::new(Opcode::Movc), false);
        for (at, port) in self.demand.ports.iter().enumerate() {
            let (moved, kept) = match port.value {
                Value::Plain(signal) => (signal, signal),
                Value::Choice(a, b) if self.test?.inverted => (b, a),
                Value::Choice(a, b) => (a, b),
                Value::Bytes(bytes, a, b) => {
                    mov = mov.with(Field::ByteMask, bytes).with(Field::Unconditional, true);
                    (a, b)
                }
            };
            moves |= moved != kept;
            mov = mov.with([Field::MoveW0, Field::MoveW1][at], find(buses, moved, ANY)?);
            group.route.outputs[at] = find(buses, kept, ANY)?;
            group.dests[at] = port.dest;
        }
        if let Some((address, value)) = self.demand.output {
            let from = if self.demand.ports[0].value == value { Output::W0 } else { Output::W1 };
            let write = Instr::new(Opcode::UvswWrite).with(Field::Address, address);
            group.set(Phase::Backend, write.with(Field::From, from));
        }
        self.fill_idle_phases(&mut group, buses, mov, moves);
        Some(group)
    }

    /// Adds the move if it `moves` anything. The header knows only some sets of phases, so idle ones may
    /// need an op that changes nothing.
    fn fill_idle_phases(&self, group: &mut Group, buses: &Buses, mov: Instr, moves: bool) {
        let [zero, one] = [Bus::Ft0, Bus::Ft1].map(|bus| buses[bus as usize].is_some());
        let (backend, second) =
            (self.demand.output.is_some(), self.test.is_some() || group.op(Phase::Pack).is_some());
        let backend_alone = backend && !(zero || one || second || moves) && self.demand.ports.len() == 1;
        let needs_second = if backend { !backend_alone } else { !zero && !one };
        if moves || needs_second && !second {
            let unconditional = !moves || mov.has(Field::Unconditional);
            group.set(
                Phase::Move,
                mov.with(Field::Unconditional, unconditional).with(Field::EndsPhase2, !second),
            );
        }
        if one || backend && !backend_alone {
            group.set(Phase::Zero, Instr::new(Opcode::Mbyp));
        }
    }

    fn accept(&mut self, mut group: Group, size: usize) {
        if group.op(Phase::Zero).is_some() {
            group.sources[0].get_or_insert(Reg::ZERO);
        }
        // Small numbers always fit some form.
        let is_near = |reg: Reg| reg.index.is_none() && reg.number < 128;
        if let Some(group) = if_allowed(self.forms, group)
            && (group.registers().all(is_near) || group.size().is_ok())
        {
            self.best = Some((group, size));
        }
    }
}

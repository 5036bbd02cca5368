//! Lists the covers of a region: the sets of ops that compute its results from its inputs.
//!
//! A cover starts with the pinned ops, and an open node for each result. The search picks an open node, and tries
//! each of its candidates. An operand comes from any register that holds its value; if none does, it becomes a new
//! open node, which later readers share. A branch ends when its dependences form a cycle, or when the lower bound
//! shows that it cannot beat the best code so far.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use super::problem::{Definition, Dependence, Problem, Required};
use super::prune::{CoverOp, LowerBound};
use super::{Fuel, GaveUp, Set};
use crate::mir::{Link, Op, Operand, VReg, ValueNumber};

/// The fuel for one partial cover, whose lower bound takes this many times as long as a step of packing.
const FUEL_FOR_A_BOUND: u32 = 8;

/// Takes a cover, in an order in which its ops could run one by one. Gives the groups to beat from then on.
pub type Visit<'a> = dyn FnMut(Vec<Op>) -> Result<usize, GaveUp> + 'a;

/// A place for one op in the cover.
enum Slot<'a> {
    Open { value: ValueNumber, candidates: &'a [Op], register: VReg, line: u32 },
    Chosen(Op),
}

struct CoverSearch<'a, 'v> {
    problem: &'a Problem<'a>,
    fuel: &'a Fuel,
    visit: &'a mut Visit<'v>,
    groups_to_beat: usize,
    /// Each value that came up. Its place here numbers its register, which keeps that the same in all covers.
    values: IndexSet<ValueNumber, FxBuildHasher>,
    first_free_register: usize,
    live_out: Set,
    /// These three grow along a branch of the search, and shrink on the way back.
    slots: Vec<Slot<'a>>,
    dependences: Vec<Dependence>,
    available: Vec<(VReg, Definition)>,
}

/// Visits each cover that might fit in fewer than `groups_to_beat` groups.
pub fn for_each_cover(
    problem: &Problem,
    groups_to_beat: usize,
    first_free_register: usize,
    fuel: &Fuel,
    visit: &mut Visit,
) -> Result<(), GaveUp> {
    let mut search = CoverSearch {
        problem,
        fuel,
        visit,
        groups_to_beat,
        values: IndexSet::default(),
        first_free_register,
        live_out: 0,
        slots: Vec::new(),
        dependences: problem.dependences.clone(),
        available: problem.available.clone(),
    };
    problem.required.iter().try_for_each(|required| search.require(required))?;
    search.choose()
}

impl<'a> CoverSearch<'a, '_> {
    fn require(&mut self, required: &Required) -> Result<(), GaveUp> {
        let at = self.slots.len();
        let registers: SmallVec<[VReg; 2]> = match *required {
            Required::Pinned { ref op, ref reads } => {
                reads.iter().for_each(|&definition| self.read(at, definition));
                self.push(Slot::Chosen(op.clone()))?;
                self.live_out |= Set::from(op.results.iter().any(|result| result.fixed().is_some())) << at;
                op.defs().collect()
            }
            Required::Result { value, register, line } => {
                let (_, candidates) = self.candidates(value);
                self.push(Slot::Open { value, candidates, register, line })?;
                smallvec![register]
            }
        };
        for register in registers {
            match self.problem.overwriter(Definition { register, writer: Some(at) }) {
                Some(later) => {
                    self.dependences.push(Dependence { earlier: at, later, link: Link::Overwrites })
                }
                None => self.live_out |= Set::from(self.problem.live_out.contains(&register)) << at,
            }
        }
        Ok(())
    }

    /// A [`Set`] must be able to hold all ops, so a larger cover leaves the region unproved.
    fn push(&mut self, slot: Slot<'a>) -> Result<(), GaveUp> {
        self.slots.push(slot);
        if self.slots.len() < Set::BITS as usize { Ok(()) } else { Err(GaveUp) }
    }

    /// A new register for a value, and its candidates.
    fn candidates(&mut self, value: ValueNumber) -> (VReg, &'a [Op]) {
        let (number, _) = self.values.insert_full(value);
        (VReg((self.first_free_register + number) as u32), self.problem.alternatives.of(value))
    }

    /// Puts a reader after the definition's writer, and not after the next one.
    fn read(&mut self, reader: usize, definition: Definition) {
        let write = definition.writer.map(|earlier| Dependence { earlier, later: reader, link: Link::Reads });
        let overwriter = self.problem.overwriter(definition).filter(|&later| later != reader);
        let overwrite = overwriter.map(|later| Dependence { earlier: reader, later, link: Link::Overwrites });
        self.dependences.extend(write.into_iter().chain(overwrite));
    }

    fn lower_bound(&self) -> Option<LowerBound> {
        let nodes = self.slots.iter().enumerate().map(|(at, slot)| {
            let (alternatives, is_chosen) = match slot {
                Slot::Open { candidates, .. } => (*candidates, false),
                Slot::Chosen(op) => (std::slice::from_ref(op), true),
            };
            CoverOp { alternatives, is_chosen, is_live_out: self.live_out >> at & 1 == 1 }
        });
        LowerBound::new(&nodes.collect::<SmallVec<[CoverOp; 32]>>(), &self.dependences)
    }

    /// Completes the cover in every way.
    fn choose(&mut self) -> Result<(), GaveUp> {
        // A node with no choice goes first, and then the newest, so that a dead end shows before it is multiplied.
        let open = self.slots.iter().enumerate().rev().filter_map(|(at, slot)| match slot {
            Slot::Open { candidates, .. } => Some((at, candidates.len())),
            Slot::Chosen(_) => None,
        });
        let next = open.min_by_key(|&(_, candidates)| candidates.min(2));
        // The bound waits for the results that have no choice, since they are in every cover.
        if let Some((at, candidates)) = next
            && (candidates == 0 || candidates == 1 && at < self.problem.required.len())
        {
            self.fuel.burn(1)?;
            return self.try_candidates(at);
        }
        self.fuel.burn(FUEL_FOR_A_BOUND)?;
        let all = (1 << self.slots.len()) - 1;
        let may_win = |bound: &LowerBound| {
            self.groups_to_beat.checked_sub(1).is_some_and(|most| !bound.exceeds(all, most))
        };
        let Some(bound) = self.lower_bound().filter(may_win) else {
            return Ok(());
        };
        if let Some((at, _)) = next {
            return self.try_candidates(at);
        }
        let chosen =
            |&at: &usize| if let Slot::Chosen(op) = &self.slots[at] { Some(op.clone()) } else { None };
        self.groups_to_beat = (self.visit)(bound.sorted.iter().filter_map(chosen).collect())?;
        Ok(())
    }

    fn try_candidates(&mut self, at: usize) -> Result<(), GaveUp> {
        let Slot::Open { value, candidates, register, line } = self.slots[at] else { return Ok(()) };
        for candidate in candidates {
            let op = Op {
                results: smallvec![Operand::Virtual(register)],
                value: Some(value),
                line,
                ..candidate.clone()
            };
            self.try_operands(at, op, 0)?;
        }
        self.slots[at] = Slot::Open { value, candidates, register, line };
        Ok(())
    }

    /// The operands from `first` on still name values. Gives them registers in every way.
    fn try_operands(&mut self, at: usize, op: Op, first: usize) -> Result<(), GaveUp> {
        let Some((arg, name)) = (first..op.args.len()).find_map(|arg| Some((arg, op.args[arg].vreg()?)))
        else {
            self.slots[at] = Slot::Chosen(op);
            return self.choose();
        };
        let (slots, available, dependences) =
            (self.slots.len(), self.available.len(), self.dependences.len());
        if self.available.iter().all(|value| value.0 != name) {
            let (value, _) = ValueNumber::named_by(name);
            let (register, candidates) = self.candidates(value);
            let line =
                self.problem.lines.iter().find(|known| known.0 == value).map_or(op.line, |known| known.1);
            self.push(Slot::Open { value, candidates, register, line })?;
            self.available.push((name, Definition { register, writer: Some(slots) }));
        }
        for source in 0..self.available.len() {
            let (held, definition) = self.available[source];
            if held == name {
                let mut op = op.clone();
                op.args[arg] = Operand::Virtual(definition.register);
                self.read(at, definition);
                self.try_operands(at, op, arg + 1)?;
                self.dependences.truncate(dependences);
            }
        }
        self.slots.truncate(slots);
        self.available.truncate(available);
        Ok(())
    }
}

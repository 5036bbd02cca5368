//! Takes each comparison to the operands on which it differs from its near relatives.
//!
//! `a < b` is `a <= b` but for a tie, `!(a >= b)` but for a NaN, and its unsigned twin but for the signs. Chance
//! seldom brings those about, and a run that is full of NaNs shows nothing. So a probe changes only the inputs
//! behind one comparison, and in one lane if it can. Probes share a run as far as the budget makes them.

use rustc_hash::FxHashMap;

use super::campaign::Campaign;
use super::witness::Witness;
use crate::ir::{Inst, Kind, Value};
use crate::numerics::float::{self, INFINITY, NAN, SIGN};
use crate::numerics::{Op, TestType};
use crate::sim::Faulty;
use crate::sim::inputs::Pin;
use crate::sim::interpret::outcome;
use crate::sim::lanes::{Lanes, QUAD};
use crate::sim::paths::compared_type;
use crate::sim::program::Step;
use crate::sim::steer::TRUE;

const TRIES: u8 = 2;
/// A run of both sides takes about this many times the work of the IR's.
const BOTH_SIDES: u64 = 3;

/// What a probe wants of the operand that it moves. Probes run in this order, the likeliest fault first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Edge {
    Holds,
    Fails,
    Nan,
    /// The other operand with its top bit flipped.
    OtherSign,
    Tie,
    /// Against a plus zero.
    MinusZero,
    /// Against a constant, the words next to it.
    Below,
    Above,
    /// Against a zero.
    Denormal,
    /// Against an infinity: the two are equal, but their difference is a NaN.
    Infinity,
}

impl Edge {
    /// Past the budget, each comparison still gets one try at these.
    fn is_essential(self) -> bool {
        matches!(self, Self::Holds | Self::Fails | Self::Nan | Self::OtherSign)
    }
}

#[derive(Clone, Copy)]
struct Probe<'a> {
    fork: usize,
    step: usize,
    inst: &'a Inst,
    ty: TestType,
    edge: Edge,
    /// The operand that is moved, and the other one.
    operands: [Value; 2],
    tries: u8,
}

impl Probe<'_> {
    /// The wanted operands, given the other one as it is. A probe for an outcome leaves them open.
    fn wanted(&self, other: u32) -> Option<[u32; 2]> {
        let element = if let Kind::Pure(Op::Compare(compare)) = self.inst.kind { compare.element } else { 0 };
        let unit = 1_u32.wrapping_shl(self.ty.bits() * u32::from(element));
        Some(match self.edge {
            Edge::Holds | Edge::Fails => return None,
            Edge::Nan => [NAN, other],
            Edge::OtherSign => [other ^ unit << (self.ty.bits() - 1), other],
            Edge::Tie => [other, other],
            Edge::MinusZero => [SIGN, 0],
            Edge::Below => [other.wrapping_sub(unit), other],
            Edge::Above => [other.wrapping_add(unit), other],
            Edge::Denormal => [1, 0],
            Edge::Infinity => [INFINITY; 2],
        })
    }

    fn is_left(&self) -> bool {
        self.operands[0] == self.inst.args[0]
    }

    /// The outcome that settles the probe in whatever run it comes about.
    fn outcome(&self) -> u8 {
        match self.edge {
            Edge::Holds => outcome::TRUE,
            Edge::Fails => outcome::FALSE,
            Edge::Tie => outcome::TIE,
            _ => 0,
        }
    }

    fn is_met_in(&self, run: &Witness) -> bool {
        run.visitors(self.step).any(|(task, lane)| {
            let [moved, other] = self.operands.map(|operand| task.get(operand, lane).low());
            let moved = if self.edge == Edge::Nan && float::is_nan(moved) { NAN } else { moved };
            self.wanted(other) == Some([moved, other])
        })
    }
}

impl<'a> Campaign<'a> {
    fn probes_of(&self, fork: usize) -> Vec<Probe<'a>> {
        use Edge::{Above, Below, Denormal, Fails, Holds, Infinity, MinusZero, Nan, OtherSign, Tie};
        let (step, mut probes) = (self.forks[fork].step, Vec::new());
        let (Step::Inst(inst), Some(witness)) = (self.program.steps[step], &self.forks[fork].plainest) else {
            return probes;
        };
        let Some(ty) = compared_type(inst) else { return probes };
        // Some edges are worth a probe for each operand, and the rest for one.
        let (for_each, for_one): (&[Edge], &[Edge]) = match (inst.kind, ty) {
            (Kind::Pure(Op::Compare(_)), TestType::F32) => {
                (&[Nan], &[Holds, Fails, Tie, MinusZero, Below, Above, Denormal, Infinity])
            }
            (Kind::Pure(Op::Compare(_)), _) => (&[], &[Holds, Fails, OtherSign, Tie, Below, Above]),
            (_, TestType::F32) => (&[Nan, MinusZero], &[]),
            _ => (&[], &[OtherSign]),
        };
        let orders = [[inst.args[0], inst.args[1]], [inst.args[1], inst.args[0]]];
        for (at, operands) in orders.into_iter().filter(|&[moved, _]| self.paths.varies(moved)).enumerate() {
            let edges = for_each.iter().chain(if at == 0 { for_one } else { &[] });
            let is_possible = |probe: &Probe| match self.program.constant(operands[1]) {
                Some(limit) => probe.wanted(limit).is_none_or(|[_, other]| other == limit),
                None => !matches!(probe.edge, Below | Above),
            };
            let all = edges.map(|&edge| Probe { fork, step, inst, ty, edge, operands, tries: 0 });
            probes.extend(all.filter(is_possible).filter(|probe| !probe.is_met_in(witness)));
        }
        probes
    }

    pub fn run_comparisons(&mut self, budget: u64) -> Faulty<()> {
        let end = self.work + budget;
        let mut probes: Vec<Probe> = (0..self.forks.len()).flat_map(|fork| self.probes_of(fork)).collect();
        loop {
            probes.retain(|probe| probe.tries < TRIES && self.seen[probe.step] & probe.outcome() == 0);
            probes.sort_by_key(|probe| (probe.tries, probe.edge, probe.is_left()));
            let is_due = |probe: &&Probe| self.work < end || probe.tries == 0 && probe.edge.is_essential();
            let first = probes.first().filter(is_due).filter(|_| self.work < end + budget);
            let Some(witness) = first.and_then(|probe| self.forks[probe.fork].plainest.clone()) else {
                return Ok(());
            };
            let runs_left = (end.saturating_sub(self.work) / (BOTH_SIDES * witness.work).max(1)).max(1);
            let together = probes.len().div_ceil(runs_left as usize).max(QUAD);
            self.run_probes(&mut probes, together, &witness)?;
        }
    }

    /// Makes one run for the first probes whose steps the witness reached, and whose pins do not conflict.
    fn run_probes(&mut self, probes: &mut [Probe], together: usize, witness: &Witness<'a>) -> Faulty<()> {
        let mut case = witness.case.clone();
        let (mut pinned, mut probed) =
            (FxHashMap::<Value, Pin>::default(), FxHashMap::<usize, Lanes>::default());
        let mut taken: Vec<&mut Probe> = Vec::new();
        for probe in probes.iter_mut().filter(|probe| witness.visits(probe.step)).take(4 * together) {
            // Comparisons share operands, and would end up with a NaN on both sides.
            let is_opposite =
                |other: &&mut Probe| other.edge == Edge::Nan && other.is_left() != probe.is_left();
            if probe.edge == Edge::Nan && taken.last().is_some_and(is_opposite) {
                break;
            }
            let pins = self.pins_for(probe, witness, taken.len());
            let lanes = pins.iter().fold(0, |lanes, (_, pin)| lanes | pin.lanes);
            let conflicts = |(asker, pin): &(Value, Pin)| {
                pinned.get(asker).is_some_and(|earlier| earlier.conflicts_with(*pin))
            };
            if pins.is_empty() {
                probe.tries += 1;
            } else if !pins.iter().any(conflicts)
                && probed.get(&probe.step).is_none_or(|used| used & lanes == 0)
            {
                for (asker, pin) in pins {
                    pinned.entry(asker).or_insert(pin).add(pin);
                    case.pin(asker, pin);
                }
                *probed.entry(probe.step).or_default() |= lanes;
                probe.tries += 1;
                taken.push(probe);
                if taken.len() == together {
                    break;
                }
            }
        }
        if taken.is_empty() {
            return Ok(());
        }
        // An edge value may well make a loop endless.
        let work_limit = self.work_limit.min(8 * witness.work);
        let is_worth = |campaign: &Self, run: &Witness| {
            campaign.adds_coverage(run) || taken.iter().any(|probe| probe.is_met_in(run))
        };
        let run = self.run_if(case, QUAD, work_limit, is_worth)?;
        if run.ended {
            taken.into_iter().filter(|probe| probe.is_met_in(&run)).for_each(|probe| probe.tries = TRIES);
        }
        Ok(())
    }

    /// The probes of a run take the lanes in turn.
    fn pins_for(&mut self, probe: &Probe, witness: &Witness, turn: usize) -> Vec<(Value, Pin)> {
        /// What steering costs, as work.
        const WORK: u64 = 60;
        self.work += WORK;
        let visitors: Vec<_> = witness.visitors(probe.step).collect();
        let (task, lane) = visitors[(turn + usize::from(probe.tries)) % visitors.len()];
        let mut steering = self.steering(witness, task, lane);
        let [moved, other] = probe.operands;
        let now = steering.current(other);
        let goals = match probe.wanted(now) {
            Some([first, second]) if second == now => vec![(moved, first)],
            Some([first, second]) => vec![(moved, first), (other, second)],
            None => vec![(probe.inst.results[0], if probe.edge == Edge::Holds { TRUE } else { 0 })],
        };
        steering.pins(goals)
    }
}

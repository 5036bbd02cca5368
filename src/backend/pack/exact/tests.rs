//! The search against plain enumeration: every cover, and every order of its ops, cut into groups in every way.
//!
//! The two share the [`Problem`], and what makes a group legal. The enumeration has no bound, and goes on adding
//! ops to a group that is already illegal.

use quickcheck::Gen;
use rustc_hash::FxHashMap;

use super::problem::{Definition, Problem, Required};
use super::{Exact, Window};
use crate::backend::pack::Packing;
use crate::backend::pack::join::Draft;
use crate::backend::{Coalescing, Placement, Placer, Repeats, alternatives, elaborate};
use crate::egraph::check::Draw;
use crate::egraph::{
    Budget, Candidates, Extraction, Grammar, Price, Reach, RuleSet, Selector, Target, saturate,
};
use crate::isa::{Core, Forms};
use crate::mir::{
    self, Alternatives, Dependences, Fitter, Kind, Link, LiveSet, Op, Operand, Program, VReg, ValueNumber,
    live_out,
};
use crate::pass::Passes;
use crate::testing;

/// The enumeration leaves out larger covers.
const MOST_OPS: usize = 6;
const PRICE: Price = Price { group: 8, predicate: Price::PREDICATE_USUAL };

/// An op, and the definitions that it reads.
type PackedGroup = (Op, Vec<Definition>);

/// A cover whose first ops are chosen.
#[derive(Clone)]
struct Partial {
    chosen: Vec<PackedGroup>,
    /// The values after the required ones, which candidates have asked for.
    wanted: Vec<VReg>,
}

fn covers(problem: &Problem, first_free: u32, partial: Partial, found: &mut Vec<Vec<PackedGroup>>) {
    let (at, required) = (partial.chosen.len(), problem.required.len());
    if required + partial.wanted.len() > MOST_OPS {
        return;
    }
    let new_register = |number: usize| VReg(first_free + number as u32);
    let (value, register) = match problem.required.get(at) {
        Some(Required::Pinned { op, reads }) => {
            let chosen = [&partial.chosen[..], &[(op.clone(), reads.to_vec())]].concat();
            return covers(problem, first_free, Partial { chosen, ..partial }, found);
        }
        Some(&Required::Result { value, register, .. }) => (value, register),
        None if at < required + partial.wanted.len() => {
            (ValueNumber::named_by(partial.wanted[at - required]).0, new_register(at))
        }
        None => return found.push(partial.chosen),
    };
    for candidate in problem.alternatives.of(value) {
        let mut wanted = partial.wanted.clone();
        let mut ways =
            vec![(Op { results: [Operand::Virtual(register)][..].into(), ..candidate.clone() }, vec![])];
        for (arg, name) in
            candidate.args.iter().enumerate().filter_map(|(arg, name)| Some((arg, name.vreg()?)))
        {
            let mut sources: Vec<Definition> =
                problem.available.iter().filter(|value| value.0 == name).map(|value| value.1).collect();
            if sources.is_empty() {
                wanted.extend(Some(name).filter(|name| !wanted.contains(name)));
                let writer = required + wanted.iter().position(|&other| other == name).unwrap();
                sources.push(Definition { register: new_register(writer), writer: Some(writer) });
            }
            let reading = |(mut op, mut reads): PackedGroup, source: Definition| {
                op.args[arg] = Operand::Virtual(source.register);
                reads.push(source);
                (op, reads)
            };
            ways = ways
                .iter()
                .flat_map(|way| sources.iter().map(|&source| reading(way.clone(), source)))
                .collect();
        }
        for way in ways {
            let chosen = [&partial.chosen[..], &[way]].concat();
            covers(problem, first_free, Partial { chosen, wanted: wanted.clone() }, found);
        }
    }
}

/// The first order in which each op finds its operands in their registers, if there is one.
fn sequence(problem: &Problem, cover: &[PackedGroup], done: Vec<usize>) -> Option<Vec<Op>> {
    if done.len() == cover.len() {
        return Some(done.iter().map(|&at| cover[at].0.clone()).collect());
    }
    let writes = |at: usize, register: VReg| cover[at].0.defs().any(|def| def == register);
    let is_held =
        |read: &Definition| done.iter().copied().rfind(|&at| writes(at, read.register)) == read.writer;
    let must_precede = |earlier: usize, later: usize| {
        cover[later].0.defs().any(|register| writes(earlier, register))
            || problem.dependences.iter().any(|link| (link.earlier, link.later) == (earlier, later))
    };
    let may_run = |&at: &usize| {
        !done.contains(&at)
            && cover[at].1.iter().all(is_held)
            && (0..at).all(|earlier| done.contains(&earlier) || !must_precede(earlier, at))
    };
    (0..cover.len()).filter(may_run).find_map(|at| sequence(problem, cover, [&done[..], &[at]].concat()))
}

struct Enumeration<'a> {
    ops: &'a [Op],
    links: Vec<(usize, usize, Link)>,
    live_out: &'a [VReg],
    packing: &'a Packing<'a>,
    /// By set of first ops.
    fewest: FxHashMap<Vec<usize>, usize>,
}

impl Enumeration<'_> {
    fn fewest_groups(&mut self, remaining: &[usize]) -> usize {
        if let Some(&known) = self.fewest.get(remaining) {
            return known;
        }
        let fewest = self.extend(remaining, &[], None);
        self.fewest.insert(remaining.to_vec(), fewest);
        fewest
    }

    /// The fewest groups if the last one has `group`, and any more of the remaining ops.
    fn extend(&mut self, remaining: &[usize], group: &[usize], draft: Option<&Draft>) -> usize {
        let is_legal = draft.is_some_and(|draft| mir::fit(&draft.ops, self.packing.fitter.forms).is_some());
        let mut fewest = if is_legal { 1 + self.fewest_groups(remaining) } else { MOST_OPS + 1 };
        for &at in remaining {
            let links = || self.links.iter().filter(|link| link.0 == at);
            if links()
                .any(|link| remaining.contains(&link.1) || link.2 == Link::Follows && group.contains(&link.1))
            {
                continue;
            }
            let feeds = links().any(|link| link.2 == Link::Reads && group.contains(&link.1));
            let grown = match draft {
                None => Some(Draft::of(&self.ops[at])),
                Some(_) if !feeds && !self.packing.co_issue => None,
                Some(draft) => draft.with(&self.ops[at], feeds, |vreg| self.ends_in(group, at, vreg)),
            };
            if grown.is_some() {
                let rest: Vec<usize> = remaining.iter().copied().filter(|&other| other != at).collect();
                fewest = fewest.min(self.extend(&rest, &[group, &[at]].concat(), grown.as_ref()));
            }
        }
        fewest
    }

    fn ends_in(&self, group: &[usize], writer: usize, vreg: VReg) -> bool {
        for (at, op) in self.ops.iter().enumerate().skip(writer + 1) {
            if op.uses().any(|read| read == vreg) && !group.contains(&at) {
                return false;
            } else if op.defs().any(|written| written == vreg) {
                return true;
            }
        }
        !self.live_out.contains(&vreg)
    }
}

fn fewest_groups(ops: &[Op], live_out: &[VReg], packing: &Packing) -> usize {
    let (links, fewest) = (Dependences::of(ops).iter().collect(), FxHashMap::from_iter([(Vec::new(), 0)]));
    Enumeration { ops, links, live_out, packing, fewest }.fewest_groups(&Vec::from_iter(0..ops.len()))
}

/// The candidates of a random shader, and its ops as the packer gets them.
fn selected(seed: u64, forms: Forms, price: Price) -> (Alternatives, Program) {
    let (shader, rounding) = (testing::small_shader(seed), Core::default().rounding());
    let rules = RuleSet::shipped();
    let terms = saturate(&shader, &rules.rules, rounding, Budget { rounds: 8, growth: 4 }).unwrap();
    let (grammar, target) = (&Grammar::new(&rules.selection).unwrap(), &Target::new(forms, rounding));
    let candidates = Candidates::new(
        &shader,
        Selector { terms: &terms, grammar, target, reach: Reach::Folds, passes: Passes::ALL },
    );
    let extraction = Extraction::new(&candidates, price).unwrap();
    let placement = Placement {
        reorders: false,
        rematerialization: None,
        spilling: None,
        cse: Some(if seed.is_multiple_of(2) { 24 } else { 0 }),
        hoists: false,
        coalescing: Some(Coalescing::Overlapping),
        repeats: Repeats::Never,
    };
    let program = Placer::default().place(&elaborate(&shader, &terms, &extraction), &placement).program;
    (alternatives(&candidates, &extraction.into_choices()), Program::clone(&program))
}

fn exact<'a>(alternatives: &'a Alternatives, program: &Program, fuel: u32) -> Exact<'a> {
    Exact { alternatives, fuel, vreg_count: program.vreg_count, regions: Vec::new() }
}

/// Each block, cut into runs of a few ops, with the registers that are live after each.
fn regions(program: &Program, length: usize) -> Vec<(&[Op], Vec<VReg>)> {
    let (mut regions, mut live) = (Vec::new(), LiveSet::new(program));
    for (block, out) in program.blocks.iter().zip(live_out(program).iter()) {
        live.reset(out);
        for ops in block.code.rchunks(length) {
            regions.push((ops, live.members().to_vec()));
            super::step_back(&mut live, ops);
        }
    }
    let is_plain = |op: &Op| !op.is_request() && !op.is_repeated() && op.kind != Kind::Keep;
    regions.retain(|(ops, _)| ops.len() > 1 && ops.iter().all(is_plain));
    regions
}

#[test]
fn a_search_that_ends_agrees_with_enumeration() {
    let (mut compared, mut reselected) = (0, 0);
    for seed in testing::fuzz_seeds(200) {
        let mut random = Gen::from_size_and_seed(0, !seed);
        let forms = random.pick(&[Forms::documented(), Forms::documented(), Forms::attested()]);
        let price =
            Price { predicate: random.pick(&[Price::PREDICATE_CHEAP, Price::PREDICATE_DEAR]), ..PRICE };
        let packing = Packing {
            fitter: &Fitter::new(forms),
            temps: 24,
            co_issue: !random.one_in(8),
            tactics: &[],
            group_price: price.group,
        };
        let (alternatives, program) = selected(seed, forms, price);
        let exact = exact(&alternatives, &program, 1_000_000);
        for (ops, live_out) in regions(&program, 3 + random.below(MOST_OPS - 2)) {
            let (problem, mut all) = (Problem::new(&alternatives, ops, &live_out), Vec::new());
            covers(&problem, program.vreg_count as u32, Partial { chosen: vec![], wanted: vec![] }, &mut all);
            let sequences = all.iter().filter_map(|cover| sequence(&problem, cover, Vec::new()));
            let own = fewest_groups(ops, &live_out, &packing);
            let expected =
                sequences.map(|ops| fewest_groups(&ops, &live_out, &packing)).fold(own, usize::min);

            // With one group to spare from the start, the bound cuts as much as it ever does.
            let mut window =
                Window { ops: ops.to_vec(), groups: expected + 1, live_out, registers: usize::MAX };
            let findings = exact.search(&window, &packing);
            let Some(fewest) = findings.fewest_groups else { continue };
            let context = || format!("seed {seed}: {ops:#?}\n{}", testing::small_shader(seed));
            assert!(fewest <= expected, "{expected} groups will do for {}", context());
            let (cover, steps) = findings.best.unwrap();
            assert!(steps.len() == expected || cover.len() > MOST_OPS, "{fewest} groups for {}", context());

            // Too few registers may keep the search from code, but not from knowing of it.
            window.registers = 0;
            let without_registers = exact.search(&window, &packing).fewest_groups;
            assert!(without_registers.is_none_or(|groups| groups <= expected), "{}", context());
            (compared, reselected) = (compared + 1, reselected + usize::from(expected < own));
        }
    }
    println!("{compared} regions, of which other candidates shorten {reselected}");
    assert!(compared > 400 && reselected > 8, "{compared} regions, {reselected} shortened");
}

#[test]
fn a_search_that_runs_out_of_fuel_proves_nothing() {
    let (alternatives, program) = selected(0, Forms::documented(), PRICE);
    let packing = Packing {
        fitter: &Fitter::new(Forms::documented()),
        temps: 24,
        co_issue: true,
        tactics: &[],
        group_price: PRICE.group,
    };
    let (ops, live_out) = regions(&program, MOST_OPS).remove(0);
    let window = Window { ops: ops.to_vec(), groups: ops.len() + 1, live_out, registers: usize::MAX };
    let fewest = |fuel| exact(&alternatives, &program, fuel).search(&window, &packing);
    assert!(fewest(10).fewest_groups.is_none() && fewest(1_000_000).fewest_groups.is_some());
}

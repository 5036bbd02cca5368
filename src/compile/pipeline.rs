//! The stages from IR to code.

use std::cell::RefCell;
use std::fmt::Display;
use std::rc::Rc;

use super::options::{Level, Options};
use super::plan::{PACKER_RESERVE, Plan};
use crate::backend::{
    self, Assignment, Bound, Code, Layout, Packing, Placed, Placement, Placer, SearchedRegion, Tactic,
};
use crate::egraph::{self, Budget, Candidates, Extraction, Grammar, Price, Reach, Selector, Target, Terms};
use crate::error::{Error, Result};
use crate::ir::Shader;
use crate::isa::Form;
use crate::mir::{Fitter, Liveness, Packed, Program};
use crate::pass::{Pass, Passes};
use crate::prepare;

/// The program's text after each stage, if anyone wants it.
#[derive(Clone)]
pub struct Stages {
    pub texts: Option<Vec<(&'static str, String)>>,
}

impl Stages {
    fn after(&mut self, stage: &'static str, program: &impl Display) {
        self.texts.iter_mut().for_each(|texts| texts.push((stage, program.to_string())));
    }
}

pub struct Exploration {
    pub shader: Shader,
    pub terms: Terms,
    pub candidates: Candidates,
}

pub struct Selection {
    pub exploration: Rc<Exploration>,
    /// By node of the candidates, the number of its tile.
    pub choices: Vec<Option<usize>>,
    /// Machine ops on virtual registers, one after another.
    pub program: Program,
    placer: RefCell<Placer>,
}

impl Selection {
    fn place(&self, placement: &Placement) -> Placed {
        self.placer.borrow_mut().place(&self.program, placement)
    }
}

pub struct Outcome {
    pub selection: Rc<Selection>,
    /// The result's ops, one after another.
    pub unpacked: Rc<Program>,
    pub packed: Packed,
    pub layout: Layout,
    pub assignment: Assignment,
    pub spill_bytes: u32,
    pub code: Code,
    pub regions: Vec<SearchedRegion>,
    pub is_naive: bool,
    pub stages: Stages,
}

impl Outcome {
    pub fn bound(&self) -> Bound {
        backend::bound(&self.unpacked, &self.layout)
    }

    pub fn check_registers(&self) -> Result<()> {
        let (register, counter) = (|vreg| self.assignment.of(vreg), |number| self.assignment.counter(number));
        backend::check_assignment(&self.packed, &self.layout, &register, &counter)
            .map_err(|flaw| Error::new(flaw.to_string()))
    }
}

/// Twice the temps of any core.
const HOPELESS: u32 = 496;
pub const SATURATION: Budget = Budget { rounds: 8, growth: 4 };

/// Changes the skeleton. Loads merge for as long as the IR needs at most `burst_room` registers.
pub fn prepare(input: &Shader, passes: Passes, burst_room: u32) -> Shader {
    let mut shader = input.clone();
    prepare::drop_dead_code(&mut shader);
    let mut run = |pass, change: &dyn Fn(&mut Shader)| {
        if passes.has(pass) {
            change(&mut shader);
        }
    };
    run(Pass::FlattenIfs, &prepare::flatten_ifs);
    // A second round joins the bursts that the first has made neighbours.
    for _ in 0..2 {
        run(Pass::MergeLoads, &|shader| prepare::merge_bursts(shader, burst_room));
        run(Pass::TrimResults, &prepare::trim_results);
    }
    run(Pass::MergeStores, &|shader| prepare::merge_stores(shader, burst_room));
    run(Pass::FoldIndices, &prepare::fold_index_constants);
    if passes != Passes::NONE {
        prepare::drop_dead_code(&mut shader);
    }
    prepare::reach_far_registers(&mut shader);
    shader
}

/// Finds the ways to compute each value.
pub fn explore(mut shader: Shader, options: &Options) -> Result<Exploration> {
    if !options.forms.contains(Form::UpperElementTest) {
        prepare::lower_upper_element_tests(&mut shader);
    }
    let (rules, rounding) = (&options.rules.rules, options.core.rounding());
    let budget = if options.optional_rules { SATURATION } else { Budget { rounds: 0, growth: 0 } };
    let mut terms = if options.runs(Pass::EGraph) {
        egraph::saturate(&shader, rules, rounding, budget)?
    } else {
        egraph::lower_naively(&shader, rules, options.forms)
    };
    let (reach, passes) =
        (if options.level == Level::O0 { Reach::PlainForms } else { Reach::Folds }, options.running());
    terms.place_literals(&options.literals);
    let (grammar, target) = (&Grammar::new(&options.rules.selection)?, &Target::new(options.forms, rounding));
    let candidates = Candidates::new(&shader, Selector { terms: &terms, grammar, target, reach, passes });
    Ok(Exploration { shader, terms, candidates })
}

/// Picks one way for each value.
pub fn select(exploration: &Rc<Exploration>, price: Price) -> Result<Selection> {
    let Exploration { shader, terms, candidates } = &**exploration;
    let extraction = Extraction::new(candidates, price).map_err(|node| terms.uncovered(node))?;
    let program = backend::elaborate(shader, terms, &extraction);
    Ok(Selection {
        exploration: Rc::clone(exploration),
        choices: extraction.into_choices(),
        program,
        placer: RefCell::default(),
    })
}

/// What came of a plan.
pub enum Attempt {
    Fits(Box<Outcome>),
    /// It takes this many temps, and the shader may not have them.
    Needs(u32),
}

/// Places, packs, allocates and emits.
pub fn finish(selection: &Rc<Selection>, options: &Options, plan: &Plan, fitter: &Fitter) -> Result<Attempt> {
    let Exploration { shader, candidates, .. } = &*selection.exploration;
    let limit = options.temp_limit(shader);
    let mut stages = Stages { texts: options.print_stages.then(Vec::new) };
    stages.after("preparation", shader);
    stages.after("selection", &selection.program);

    let Placed { program, spill_bytes, pressure } = selection.place(&placement(options, plan, limit));
    stages.after("placement", &program);
    // Packing and allocation are slow with thousands of live values, and could not succeed.
    if pressure > HOPELESS {
        let live = Liveness::of(&program).pressure.peak();
        if live > HOPELESS {
            return Ok(Attempt::Needs(live));
        }
    }

    let tactics: Vec<Tactic> = Tactic::all().take(plan.tactics).collect();
    let (co_issue, group_price) = (options.runs(Pass::CoIssue), options.objective.price().group);
    let packing = Packing { fitter, temps: plan.room, co_issue, tactics: &tactics, group_price };
    let (packed, unpacked, regions) = if !options.runs(Pass::Pack) {
        (backend::pack_singly(&program, fitter), program, Vec::new())
    } else if plan.exact_fuel == 0 {
        (backend::pack(&program, &packing), program, Vec::new())
    } else {
        let alternatives = backend::alternatives(candidates, &selection.choices);
        let searched = backend::pack_exactly(&program, &packing, &alternatives, plan.exact_fuel);
        (searched.packed, Rc::new(searched.unpacked), searched.regions)
    };
    stages.after("packing", &packed);

    let layout =
        backend::lay_out(&packed, options.runs(Pass::LightBranches).then_some(options.objective.branching()));
    let assignment = backend::allocate(&packed, &layout, plan.budget, allocation_rounds(options.level));
    if assignment.temps > limit {
        return Ok(Attempt::Needs(assignment.temps));
    }
    let code = backend::emit(shader, &packed, &layout, &assignment, fitter, options.running())?;
    let selection = Rc::clone(selection);
    let outcome = Outcome {
        selection,
        unpacked,
        packed,
        layout,
        assignment,
        spill_bytes,
        code,
        regions,
        is_naive: options.level == Level::O0,
        stages,
    };
    Ok(Attempt::Fits(Box::new(outcome)))
}

/// The temps that a plan needs by the pressure model, which is far quicker to learn than what it really takes.
pub fn pressure(selection: &Selection, options: &Options, plan: &Plan) -> u32 {
    Liveness::of(&selection.place(&placement(options, plan, plan.budget)).program).pressure.peak()
}

fn placement(options: &Options, plan: &Plan, limit: u32) -> Placement {
    // What the plan leaves of the budget for gaps must be left of the limit too.
    let gaps = plan.budget.saturating_sub(plan.room);
    let hard_room = if plan.budget_is_hard { plan.room } else { limit.saturating_sub(gaps) };
    Placement {
        reorders: plan.reorders,
        rematerialization: options.runs(Pass::Rematerialize).then_some([plan.room, hard_room]),
        spilling: options.spill_info.filter(|_| plan.spills).map(|info| (plan.room, info)),
        cse: options.runs(Pass::Cse).then_some(plan.room.saturating_sub(PACKER_RESERVE)),
        hoists: plan.hoists_from_loops,
        // The naive lowering does this too.
        coalescing: options.passes.has(Pass::FewerMoves).then_some(plan.coalescing),
        repeats: plan.repeats,
    }
}

fn allocation_rounds(level: Level) -> usize {
    if level > Level::O1 { 24 } else { 6 }
}

/// Allocates the same groups again, if that saves a temp.
pub fn with_fewer_temps(
    outcome: &Outcome,
    options: &Options,
    fitter: &Fitter,
) -> Result<Option<(Assignment, Code)>> {
    let Outcome { selection, packed, layout, .. } = outcome;
    let (shader, temps) = (&selection.exploration.shader, outcome.assignment.temps);
    let assignment =
        backend::allocate(packed, layout, temps.saturating_sub(1), allocation_rounds(options.level));
    if assignment.temps >= temps {
        return Ok(None);
    }
    let code = backend::emit(shader, packed, layout, &assignment, fitter, options.running())?;
    Ok(Some((assignment, code)))
}

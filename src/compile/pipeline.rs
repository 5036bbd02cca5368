//! The stages from IR to code.

use std::fmt::Display;
use std::rc::Rc;

use super::strategy::Strategy;
use super::{Level, Options};
use crate::backend::{
    self, Assignment, Bound, Code, Exact, Layout, Packing, Ranges, Region, Repeats, Tactic, prepare,
};
use crate::egraph::{self, Budget, Candidates, Extraction, Grammar, Price, Reach, Selector, Target, Terms};
use crate::error::{Error, Result};
use crate::ir::Shader;
use crate::isa::Form;
use crate::mir::Program;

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
}

pub struct Outcome {
    pub selection: Rc<Selection>,
    /// The result's ops, unpacked and packed.
    pub programs: [Program; 2],
    pub layout: Layout,
    pub assignment: Assignment,
    pub spill_bytes: u32,
    pub code: Code,
    pub regions: Vec<Region>,
    pub stages: Stages,
}

impl Outcome {
    pub fn bound(&self) -> Bound {
        backend::bound(&self.programs[0], &self.layout)
    }

    pub fn check_registers(&self) -> Result<()> {
        let (register, counter) = (|vreg| self.assignment.of(vreg), |number| self.assignment.counter(number));
        backend::check_assignment(&self.programs[1], &self.layout, &register, &counter)
            .map_err(|flaw| Error::new(flaw.to_string()))
    }
}

pub const SATURATION: Budget = Budget { rounds: 8, growth: 4 };

/// Changes the skeleton. Loads merge for as long as the IR needs at most `burst_limit` registers.
pub fn prepare(input: &Shader, level: Level, burst_limit: u32) -> Shader {
    let mut shader = input.clone();
    prepare::drop_dead_code(&mut shader);
    if level > Level::O0 {
        prepare::flatten_ifs(&mut shader);
        // A second round joins the bursts that the first has made neighbours.
        for _ in 0..2 {
            prepare::merge_bursts(&mut shader, burst_limit);
            prepare::trim_results(&mut shader);
        }
        prepare::merge_stores(&mut shader, burst_limit);
        prepare::fold_index_constants(&mut shader);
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
    let (terms, reach) = match options.level {
        Level::O0 => (backend::lower_naively(&shader, rules, options.forms), Reach::PlainForms),
        _ => (egraph::saturate(&shader, rules, rounding, budget)?, Reach::Folds),
    };
    let (grammar, target) = (&Grammar::new(&options.rules.selection)?, &Target::new(options.forms, rounding));
    let candidates = Candidates::new(&shader, Selector { terms: &terms, grammar, target, reach });
    Ok(Exploration { shader, terms, candidates })
}

/// Picks one way for each value.
pub fn select(exploration: &Rc<Exploration>, price: Price) -> Result<Selection> {
    let Exploration { shader, terms, candidates } = &**exploration;
    let extraction = Extraction::new(candidates, price).map_err(|node| terms.uncovered(node))?;
    let mut program = backend::elaborate(shader, terms, &extraction);
    backend::drop_dead_ops(&mut program);
    Ok(Selection { exploration: Rc::clone(exploration), choices: extraction.into_choices(), program })
}

/// The most registers that are live at once, in the most thrifty order known.
pub fn least_registers(selection: &Selection) -> u32 {
    let mut program = selection.program.clone();
    backend::reorder(&mut program);
    Ranges::new(&program).profile(&program).peak()
}

/// Orders, packs and allocates.
pub fn schedule(selection: &Rc<Selection>, options: &Options, strategy: &Strategy) -> Result<Outcome> {
    let (shader, mut program) = (&selection.exploration.shader, selection.program.clone());
    let mut stages = Stages { texts: options.print_stages.then(Vec::new) };
    stages.after("preparation", shader);
    stages.after("selection", &program);

    let naive = options.level == Level::O0;
    backend::repeat_outputs(&mut program, strategy.repeats);
    if strategy.repeats != Repeats::Never {
        backend::spread_fills(&mut program);
    }
    if strategy.reorders {
        backend::reorder(&mut program);
    }
    let spill_info = options.spill_info.filter(|_| strategy.spills);
    let spill_bytes = spill_info.map_or(0, |info| backend::spill(&mut program, strategy.limit, info));
    if !naive {
        backend::share(&mut program, strategy.limit.saturating_sub(strategy.share_reserve), strategy.hoists);
    }
    stages.after("placement", &program);

    backend::coalesce(&mut program, strategy.coalescing);
    if strategy.repeats != Repeats::Never {
        backend::repeat_copies(&mut program);
    }
    stages.after("coalescing", &program);

    let (candidates, choices) = (&selection.exploration.candidates, &selection.choices);
    let (mut unpacked, mut exact) = (program.clone(), Exact::new(candidates, choices, strategy.exact_budget));
    if naive {
        backend::issue_singly(&mut program, options.forms);
    } else {
        let tactics: Vec<Tactic> = Tactic::all().take(strategy.tactics).collect();
        let (forms, co_issue, price) = (options.forms, options.co_issue, options.objective.price());
        let packing = Packing { forms, limit: strategy.limit, co_issue, tactics: &tactics, price };
        backend::pack(&mut program, &packing, (strategy.exact_budget > 0).then_some(&mut exact));
        unpacked.blocks.iter_mut().zip(exact.blocks).for_each(|(block, ops)| block.ops = ops);
    }
    stages.after("packing", &program);

    let layout = backend::lay_out(&program, (!naive).then_some(options.objective.patience()));
    let assignment =
        backend::assign(&program, &layout, shader.vertex_inputs, strategy.budget, strategy.assignment_orders);
    let code = (assignment.temps <= options.temp_limit(shader))
        .then(|| backend::emit(shader, &program, &layout, &assignment, options.forms, naive));
    let (selection, code) = (Rc::clone(selection), code.transpose()?.unwrap_or_default());
    Ok(Outcome {
        selection,
        programs: [unpacked, program],
        layout,
        assignment,
        spill_bytes,
        code,
        regions: exact.regions,
        stages,
    })
}

/// Allocates the same groups again, if one of this many `orders` of assignment saves a temp.
pub fn with_fewer_temps(
    outcome: &Outcome,
    options: &Options,
    orders: usize,
) -> Result<Option<(Assignment, Code)>> {
    let Outcome { selection, programs: [_, program], layout, .. } = outcome;
    let (shader, temps) = (&selection.exploration.shader, outcome.assignment.temps);
    let assignment = backend::assign(program, layout, shader.vertex_inputs, temps.saturating_sub(1), orders);
    if assignment.temps >= temps {
        return Ok(None);
    }
    let code = backend::emit(shader, program, layout, &assignment, options.forms, false)?;
    Ok(Some((assignment, code)))
}

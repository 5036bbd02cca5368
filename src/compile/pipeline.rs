//! The stages from IR to code.

use std::fmt::Display;

use super::strategy::Strategy;
use super::{Level, Options};
use crate::backend::{self, Assignment, Bound, Code, Layout, Packing, Ranges, Tactic, prepare};
use crate::egraph::{self, Budget, Candidates, Extraction, Target};
use crate::error::{Error, Result};
use crate::ir::Shader;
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

/// Machine ops on virtual registers, one after another.
#[derive(Clone)]
pub struct Selection {
    pub program: Program,
    pub stages: Stages,
}

pub struct Outcome {
    /// Before and after packing.
    pub programs: [Program; 2],
    pub layout: Layout,
    pub assignment: Assignment,
    pub spill_bytes: u32,
    pub code: Code,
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

const SATURATION: Budget = Budget { rounds: 8, growth: 4 };

/// Chooses the machine ops. Loads merge for as long as the IR needs at most `burst_limit` registers.
pub fn select(input: &Shader, options: &Options, burst_limit: u32) -> Result<Selection> {
    let (mut shader, mut stages) = (input.clone(), Stages { texts: options.print_stages.then(Vec::new) });
    let (rules, rounding) = (&options.rules.rules, options.core.rounding());
    prepare::drop_dead_code(&mut shader);
    if options.level > Level::O0 {
        // A second round joins the bursts that the first has made neighbours.
        for _ in 0..2 {
            prepare::merge_bursts(&mut shader, burst_limit);
            prepare::trim_results(&mut shader);
        }
        prepare::drop_dead_code(&mut shader);
    }
    prepare::reach_far_registers(&mut shader);
    stages.after("preparing", &shader);

    let budget = if options.optional_rules { SATURATION } else { Budget { rounds: 0, growth: 0 } };
    let terms = match options.level {
        Level::O0 => backend::lower_naively(&shader, rules),
        _ => egraph::saturate(&shader, rules, rounding, budget)?,
    };
    let candidates = Candidates::new(&shader, &terms, &Target::new(options.forms, rounding));
    let extraction =
        Extraction::new(&candidates, options.objective.price()).map_err(|node| terms.uncovered(node))?;
    let mut program = backend::elaborate(&shader, &terms, &extraction);
    backend::drop_dead_ops(&mut program);
    stages.after("selection", &program);
    Ok(Selection { program, stages })
}

/// Orders, packs and allocates. With `spill_target`, first spills until that many registers stay live.
pub fn schedule(
    shader: &Shader,
    selection: &Selection,
    options: &Options,
    strategy: &Strategy,
    spill_target: Option<u32>,
) -> Result<Outcome> {
    let Selection { mut program, mut stages } = selection.clone();
    let naive = options.level == Level::O0;
    backend::repeat_outputs(&mut program, strategy.repeats);
    if strategy.reorders {
        backend::reorder(&mut program);
    }
    let spill = spill_target.zip(options.spill_info);
    let spill_bytes = spill.map_or(0, |(target, info)| backend::spill(&mut program, target, info));
    let limit = Ranges::new(&program).profile(&program).peak().max(strategy.limit);
    if !naive {
        backend::share(&mut program, limit.saturating_sub(strategy.share_reserve), strategy.hoists);
    }
    stages.after("placement", &program);

    let unpacked = program.clone();
    backend::coalesce(&mut program, strategy.longest_vector);
    if strategy.repeats != backend::Repeats::Never {
        backend::repeat_copies(&mut program);
    }
    stages.after("coalescing", &program);

    if naive {
        backend::issue_singly(&mut program);
    } else {
        let tactics: Vec<Tactic> = Tactic::all().take(strategy.tactics).collect();
        let (forms, co_issue, price) = (options.forms, options.co_issue, options.objective.price());
        backend::pack(
            &mut program,
            &Packing { forms, limit: strategy.limit, co_issue, tactics: &tactics, price },
        );
    }
    stages.after("packing", &program);

    let layout = backend::lay_out(&program, (!naive).then_some(options.objective.patience()));
    let assignment =
        backend::assign(&program, &layout, shader.vertex_inputs, strategy.budget, strategy.assign_rounds);
    let fits = assignment.temps <= options.temp_limit();
    let code = if fits {
        backend::emit(shader, &program, &layout, &assignment, options.forms, naive)?
    } else {
        Code::default()
    };
    Ok(Outcome { programs: [unpacked, program], layout, assignment, spill_bytes, code, stages })
}

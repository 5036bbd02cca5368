//! The compiler: which ways of compiling a shader are tried, and which result is kept.

mod context;
mod hoisting;
mod insight;
mod options;
mod pipeline;
mod plan;
mod search;
mod shortage;
#[cfg(test)]
mod tests;

use std::mem::take;
use std::time::{Duration, Instant};

pub use hoisting::{Hoisted, Preamble};
pub use insight::Insight;
pub use options::{Level, Objective, Options};
pub use pipeline::SATURATION;

use crate::backend::SearchedRegion;
use crate::error::{Error, Result};
use crate::hoist::Hoist;
use crate::ir::{Shader, Upload};
use crate::isa::{self, Forms, Group};
use crate::pass::Passes;
use crate::sim::{self, Verdict};

/// A binary, and what is known of it.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The shader, and then its preamble if it has one.
    pub binary: Vec<u8>,
    /// Those of the shader alone.
    pub groups: Vec<Group>,
    /// For each group, the input lines that it comes from.
    pub lines: Vec<Vec<u32>>,
    pub temps: u32,
    /// How many tasks with those temps the core holds at once.
    pub resident_tasks: u32,
    pub vertex_inputs: u16,
    /// For each lane.
    pub spill_bytes: u32,
    /// Absent if hoisting was off.
    pub hoisted: Option<Hoisted>,
    /// No packing of the result's own ops takes fewer cycles.
    pub bound: u32,
    /// What the exact search tried, in the order of the code.
    pub regions: Vec<SearchedRegion>,
    /// A higher level was asked for, but only the naive lowering fits the temps.
    pub fell_back: bool,
    pub time: Duration,
    pub verdict: Option<Verdict>,
    /// The program after each stage, if that was asked for.
    pub stages: Vec<(&'static str, String)>,
}

impl Compiled {
    pub fn preamble(&self) -> Option<&Preamble> {
        self.hoisted.as_ref()?.preamble.as_ref()
    }

    pub fn uploads(&self) -> &[Upload] {
        self.hoisted.as_ref().map_or(&[], |hoisted| &hoisted.uploads)
    }

    /// All that the binary holds: the shader's groups, and then the preamble's.
    pub fn all_groups(&self) -> Vec<Group> {
        [&self.groups[..], self.preamble().map_or(&[], |preamble| &preamble.groups)].concat()
    }
}

pub fn compile(shader: &Shader, options: &Options) -> Result<Compiled> {
    explain(shader, options).map(|(compiled, _)| compiled)
}

/// The naive lowering, unchecked, to set beside a result with these options.
pub fn naive(shader: &Shader, options: &Options) -> Result<(Compiled, Insight)> {
    let (level, hoist, passes) = (Level::O0, Hoist::None, Passes::ALL);
    explain(shader, &Options { level, hoist, passes, verify: false, print_stages: false, ..options.clone() })
}

const FAILED_CHECK: &str = "the result fails its check: ";

fn failed_check(fault: Error) -> Error {
    Error { message: format!("{FAILED_CHECK}{}", fault.message), ..fault }
}

/// Whether an error of [`compile`] is a fault in the result, and not a refusal of the shader.
pub fn is_failed_check(error: &Error) -> bool {
    error.message.starts_with(FAILED_CHECK)
}

/// Runs even where the simulation is turned off, since no run would show a form that a board lacks.
fn check_forms(groups: &[Group], allowed: Forms) -> Result<()> {
    let mut forms = isa::forms_by_group(groups).into_iter().enumerate();
    let refused = forms.find_map(|(at, used)| Some((at, (used - allowed).iter().next()?)));
    refused.map_or(Ok(()), |(at, form)| {
        Err(failed_check(Error::new(format!("group {at} (`{}`): {}", groups[at], form.objection()))))
    })
}

/// Compiles, and keeps what led to the result.
pub fn explain(shader: &Shader, options: &Options) -> Result<(Compiled, Insight)> {
    let start = Instant::now();
    shader.validate()?;
    shader.check_registers(options.core)?;
    options.spill_info.map_or(Ok(()), |info| sim::check_spill_info(shader, info))?;
    let (mut outcome, hoisted) = hoisting::search_with_hoisting(shader, options)?;
    check_forms(&outcome.code.groups, options.forms)?;
    let mut binary = isa::encode(&outcome.code.groups)?;
    if let Some(preamble) = hoisted.as_ref().and_then(|hoisted| hoisted.preamble.as_ref()) {
        check_forms(&preamble.groups, options.forms)?;
        binary.extend(isa::encode(&preamble.groups)?);
    }
    let spill = options.spill_info.map(|info| sim::Spill { info, bytes: outcome.spill_bytes });
    if let Some(op) = sim::unknown_op(&outcome.code.groups).filter(|_| options.verify) {
        let error = Error::new(format!("the result cannot be checked, since what `{op}` does is not public"));
        return Err(error.help("--no-verify gives it unchecked"));
    }
    let temps = Some(outcome.assignment.temps);
    let check = || {
        outcome.check_registers()?;
        sim::verify_hoisted(
            shader,
            &binary,
            &hoisted.as_ref().map(Hoisted::for_check).unwrap_or_default(),
            &sim::Options { core: options.core, spill, temps, ..sim::Options::default() },
        )
    };
    let verdict = options.verify.then(check).transpose().map_err(failed_check)?;
    let (bound, code) = (outcome.bound().cycles(), take(&mut outcome.code));
    let compiled = Compiled {
        binary,
        groups: code.groups,
        lines: code.lines,
        temps: outcome.assignment.temps,
        resident_tasks: options.core.resident_tasks(outcome.assignment.temps),
        vertex_inputs: shader.vertex_inputs,
        spill_bytes: outcome.spill_bytes,
        hoisted,
        bound,
        regions: take(&mut outcome.regions),
        fell_back: outcome.is_naive && options.level > Level::O0,
        time: start.elapsed(),
        verdict,
        stages: outcome.stages.texts.take().unwrap_or_default(),
    };
    Ok((compiled, Insight(outcome)))
}

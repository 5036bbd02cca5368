//! The figures of one shader.

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::{Figures, Hoisting, Identity, View};
use crate::backend::SearchedRegion;
use crate::choice::{Choice, choice};
use crate::compile::Compiled;
use crate::explain::Compiler;
use crate::ir::Shader;
use crate::isa;
use crate::read::Reference;
use crate::sim::Verdict;

choice! {
    /// What simulating a result against its input showed. A mismatch is an error instead.
    #[derive(Serialize)]
    #[serde(rename_all = "lowercase")]
    pub enum Verification { Passed = 0 "passed", Inconclusive = 1 "inconclusive", Skipped = 2 "skipped" }
}

/// How much of a result its check has run.
#[derive(Clone, Debug, Serialize)]
pub struct Reach {
    groups: usize,
    groups_reached: usize,
    pub percent: usize,
    effects: usize,
    effects_reached: usize,
    runs: usize,
    pub warning: Option<String>,
    #[serde(skip)]
    pub verdict: Verdict,
}

impl From<Verdict> for Reach {
    fn from(verdict: Verdict) -> Self {
        let Verdict { groups, reached, effects, effects_reached, runs, .. } = verdict;
        let (percent, warning) =
            (verdict.reach_percent(), verdict.warning().map(|warning| format!("the check {warning}")));
        Self { groups, groups_reached: reached, percent, effects, effects_reached, runs, warning, verdict }
    }
}

/// What a driver needs to know of a binary, and how it came to be.
#[derive(Clone, Debug, Serialize)]
pub struct Facts {
    pub name: String,
    pub stage: &'static str,
    pub vertex_inputs: u32,
    pub spill_bytes: u32,
    pub resident_tasks: u32,
    /// Absent if hoisting was off.
    pub hoisting: Option<Hoisting>,
    pub cycle_bound: u32,
    pub regions: Vec<SearchedRegion>,
    pub compile_ms: f64,
    pub verification: Verification,
    /// Absent if the check was skipped.
    pub reach: Option<Reach>,
    /// How Mesa's own binary differs from the IR, if it was run and does.
    pub mesa_disagreement: Option<String>,
}

impl Facts {
    pub fn new(name: &str, shader: &Shader, compiled: &Compiled) -> Self {
        Self {
            name: name.to_owned(),
            stage: shader.stage.name(),
            vertex_inputs: compiled.vertex_inputs.into(),
            spill_bytes: compiled.spill_bytes,
            resident_tasks: compiled.resident_tasks,
            hoisting: Hoisting::of(compiled),
            cycle_bound: compiled.bound,
            regions: compiled.regions.clone(),
            compile_ms: compiled.time.as_micros() as f64 / 1000.0,
            verification: match compiled.verdict {
                Some(verdict) if verdict.conclusive => Verification::Passed,
                Some(_) => Verification::Inconclusive,
                None => Verification::Skipped,
            },
            reach: compiled.verdict.map(Reach::from),
            mesa_disagreement: None,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub facts: Facts,
    /// Absent if the input has no hash of the source.
    pub identity: Option<Identity>,
    /// The names of the same shader further on in its file.
    pub duplicates: Vec<String>,
    /// Absent if the naive lowering does not fit the temps that it may use.
    pub naive: Option<Figures>,
    pub mesa: Option<Figures>,
    pub optimized: Figures,
    /// Only if a page is wanted.
    #[serde(skip)]
    pub view: Option<View>,
}

impl Row {
    /// Sets a result beside Mesa's, and beside the naive lowering.
    pub fn new(
        name: &str,
        shader: &Shader,
        mesa: Option<&Reference>,
        naive: Option<&Compiled>,
        compiled: &Compiled,
    ) -> Self {
        let figures = |compiled: &Compiled| Figures::new(&compiled.groups, Some(compiled.temps));
        Self {
            facts: Facts::new(name, shader, compiled),
            identity: None,
            duplicates: Vec::new(),
            naive: naive.map(figures),
            mesa: mesa.and_then(|mesa| Some(Figures::new(&isa::decode(&mesa.binary).ok()?, mesa.temps))),
            optimized: figures(compiled),
            view: None,
        }
    }

    pub fn figures_of(&self, compiler: Compiler) -> Option<Figures> {
        if compiler == Compiler::Mesa { self.mesa } else { Some(self.optimized) }
    }

    /// For each row, whether it counts toward a total. A shader that an earlier file has too does not.
    pub fn are_first(rows: &[Self]) -> impl Iterator<Item = bool> {
        let mut seen = FxHashSet::default();
        rows.iter().map(move |row| row.identity.as_ref().is_none_or(|identity| seen.insert(identity)))
    }

    pub fn distinct(rows: &[Self]) -> Vec<&Self> {
        rows.iter().zip(Self::are_first(rows)).filter_map(|(row, is_first)| is_first.then_some(row)).collect()
    }
}

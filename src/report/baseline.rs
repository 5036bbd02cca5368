//! What has changed since an earlier comparison.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::identity::{self, Identity, Label};
use super::summary::Total;
use super::{Comparison, Figures, JSON_VERSION, Metric, Row, Settings};
use crate::choice::Choice;
use crate::error::{Error, Result, Span};
use crate::explain::Compiler;

/// As much of an earlier comparison's JSON as is needed.
#[derive(Debug, Deserialize)]
pub struct Baseline {
    settings: Settings,
    shaders: Vec<Earlier>,
}

#[derive(Debug, Deserialize)]
struct Earlier {
    name: String,
    #[serde(default)]
    stage: String,
    identity: Option<Identity>,
    mesa: Option<Figures>,
    optimized: Figures,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub name: String,
    pub baseline_name: String,
    pub metric: Metric,
    pub before: u32,
    pub after: u32,
    pub past_threshold: bool,
}

#[derive(Debug, Serialize)]
pub struct Changes {
    /// Whose code is judged.
    pub compiler: Compiler,
    pub threshold_percent: f64,
    /// The settings that are not the baseline's.
    pub other_settings: Vec<String>,
    pub helped: Vec<Change>,
    pub hurt: Vec<Change>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub totals: Vec<Total>,
    /// How many of Mesa's figures grew past the threshold, whether or not they are judged.
    pub mesa_regressions: usize,
}

impl Changes {
    /// How many figures grew by more than the threshold.
    pub fn regressions(&self) -> usize {
        self.hurt.iter().filter(|change| change.past_threshold).count()
    }
}

fn from_json<T: for<'de> Deserialize<'de>>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        let span = Span { line: error.line() as u32, column: error.column() as u32, length: 1 };
        Error::new(format!("this is no baseline: {error}"))
            .at(span)
            .help("`rogueopt compare --json` prints one")
    })
}

impl Baseline {
    pub fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let text = text.trim_start_matches('\u{feff}');
        match from_json::<Versioned>(text)?.version {
            JSON_VERSION => from_json(text),
            other => Err(Error::new(format!("the baseline has version {other}, not {JSON_VERSION}"))
                .help("make it again with this rogueopt's `compare --json`")),
        }
    }

    /// What has changed in one compiler's code. A shader that failed to compile is a failure, not removed.
    pub fn changes(&self, now: &Comparison, compiler: Compiler, threshold_percent: f64) -> Changes {
        let earlier: Vec<Label<'_>> = self.shaders.iter().map(Earlier::label).collect();
        let partners = identity::pair(&earlier, &now.shaders.iter().map(label).collect::<Vec<_>>());
        let paired =
            || now.shaders.iter().zip(&partners).map(|(row, at)| (row, at.map(|at| &self.shaders[at])));
        let changes_in = |compiler| -> Vec<Change> {
            let both = paired().filter_map(|(row, old)| Some((row, old?)));
            both.flat_map(|(row, old)| old.changes(row, compiler, threshold_percent)).collect()
        };
        let figures =
            |(row, old): (&Row, Option<&Earlier>)| old?.figures_of(compiler).zip(row.figures_of(compiler));
        let counted = paired().zip(Row::are_first(&now.shaders)).filter(|&(_, is_first)| is_first);
        let counted: Vec<(Figures, Figures)> = counted.filter_map(|(pair, _)| figures(pair)).collect();

        let duplicates = now.shaders.iter().flat_map(|row| &row.duplicates);
        let excused: BTreeSet<&String> =
            duplicates.chain(now.failures.iter().map(|failure| &failure.name)).collect();
        let taken: BTreeSet<&usize> = partners.iter().flatten().collect();
        let removed = self
            .shaders
            .iter()
            .enumerate()
            .filter(|(at, old)| !taken.contains(at) && !excused.contains(&old.name));
        let (helped, hurt) =
            changes_in(compiler).into_iter().partition(|change| change.after < change.before);
        let settings: BTreeSet<&String> = self.settings.keys().chain(now.settings.keys()).collect();
        let differs = |name: &&String| self.settings.get(*name) != now.settings.get(*name);
        Changes {
            compiler,
            threshold_percent,
            other_settings: settings.into_iter().filter(differs).cloned().collect(),
            helped,
            hurt,
            added: paired()
                .filter(|&pair| figures(pair).is_none())
                .map(|(row, _)| row.facts.name.clone())
                .collect(),
            removed: removed.map(|(_, old)| old.name.clone()).collect(),
            totals: Total::all(counted.into_iter()),
            mesa_regressions: changes_in(Compiler::Mesa)
                .iter()
                .filter(|change| change.past_threshold)
                .count(),
        }
    }
}

fn label(row: &Row) -> Label<'_> {
    Label { name: &row.facts.name, stage: row.facts.stage, identity: row.identity.as_ref() }
}

impl Earlier {
    fn label(&self) -> Label<'_> {
        Label { name: &self.name, stage: &self.stage, identity: self.identity.as_ref() }
    }

    fn figures_of(&self, compiler: Compiler) -> Option<Figures> {
        if compiler == Compiler::Mesa { self.mesa } else { Some(self.optimized) }
    }

    fn changes(&self, now: &Row, compiler: Compiler, threshold_percent: f64) -> impl Iterator<Item = Change> {
        Metric::ALL.iter().filter_map(move |&metric| {
            let (before, after) =
                (self.figures_of(compiler)?.get(metric)?, now.figures_of(compiler)?.get(metric)?);
            let growth = f64::from(after) - f64::from(before);
            let past_threshold = 100.0 * growth > threshold_percent * f64::from(before.max(1));
            let (name, baseline_name) = (now.facts.name.clone(), self.name.clone());
            (before != after).then_some(Change { name, baseline_name, metric, before, after, past_threshold })
        })
    }
}

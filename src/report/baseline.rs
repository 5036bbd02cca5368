//! What has changed since an earlier comparison.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::identity::{self, Evidence, Identity, Label};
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
    #[serde(default)]
    duplicates: Vec<String>,
    mesa: Option<Figures>,
    optimized: Figures,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub name: String,
    pub baseline_name: String,
    pub matched_by: Evidence,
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
    /// The figures that one side lacks, each as `NAME: METRIC`.
    pub unchecked: Vec<String>,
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
        let pairs = self.pairs(&now.shaders);
        let changes_in =
            |compiler| pairs.iter().flat_map(move |pair| pair.changes(compiler, threshold_percent));
        let (helped, hurt) = changes_in(compiler).partition(|change| change.after < change.before);

        let mut counted = FxHashSet::default();
        let distinct = pairs
            .iter()
            .filter(|pair| pair.now.identity.as_ref().is_none_or(|identity| counted.insert(identity)));
        let figures: Vec<(Figures, Figures)> = distinct.filter_map(|pair| pair.figures(compiler)).collect();

        let paired: BTreeSet<&String> = pairs.iter().map(|pair| &pair.now.facts.name).collect();
        let failed = now.failures.iter().map(|failure| &failure.name);
        let kept: BTreeSet<&String> = pairs.iter().map(|pair| &pair.old.name).chain(failed).collect();
        let settings: BTreeSet<&String> = self.settings.keys().chain(now.settings.keys()).collect();
        let differs = |name: &&String| self.settings.get(*name) != now.settings.get(*name);
        Changes {
            compiler,
            threshold_percent,
            other_settings: settings.into_iter().filter(differs).cloned().collect(),
            helped,
            hurt,
            added: now
                .shaders
                .iter()
                .map(|row| &row.facts.name)
                .filter(|name| !paired.contains(name))
                .cloned()
                .collect(),
            removed: self
                .shaders
                .iter()
                .map(|old| &old.name)
                .filter(|name| !kept.contains(name))
                .cloned()
                .collect(),
            unchecked: pairs.iter().flat_map(|pair| pair.unchecked(compiler)).collect(),
            totals: Total::all(figures.into_iter()),
            mesa_regressions: changes_in(Compiler::Mesa).filter(|change| change.past_threshold).count(),
        }
    }

    /// Duplicates are paired too, since one of them may have become another shader.
    fn pairs<'a>(&'a self, rows: &'a [Row]) -> Vec<Pair<'a>> {
        let old_labels = self.shaders.iter().flat_map(|old| {
            let label = Label { name: &old.name, stage: &old.stage, identity: old.identity.as_ref() };
            label.with_duplicates(&old.duplicates).map(move |label| (label, old))
        });
        let new_labels = rows.iter().flat_map(|row| {
            let label =
                Label { name: &row.facts.name, stage: row.facts.stage, identity: row.identity.as_ref() };
            label.with_duplicates(&row.duplicates).map(move |label| (label, row))
        });
        let (old_labels, earlier): (Vec<_>, Vec<&Earlier>) = old_labels.unzip();
        let (new_labels, rows): (Vec<_>, Vec<&Row>) = new_labels.unzip();
        let partners = rows.into_iter().zip(identity::pair(&old_labels, &new_labels));
        let pairs = partners.filter_map(|(now, partner)| {
            partner.map(|(at, evidence)| Pair { old: earlier[at], now, evidence })
        });
        let mut seen = BTreeSet::new();
        pairs.filter(|pair| seen.insert((&pair.old.name, &pair.now.facts.name))).collect()
    }
}

/// A shader in the baseline, and now.
struct Pair<'a> {
    old: &'a Earlier,
    now: &'a Row,
    evidence: Evidence,
}

impl Pair<'_> {
    fn figures(&self, compiler: Compiler) -> Option<(Figures, Figures)> {
        if compiler == Compiler::Mesa {
            self.old.mesa.zip(self.now.mesa)
        } else {
            Some((self.old.optimized, self.now.optimized))
        }
    }

    fn values(&self, compiler: Compiler, metric: Metric) -> Option<(u32, u32)> {
        self.figures(compiler).and_then(|(old, now)| old.get(metric).zip(now.get(metric)))
    }

    fn unchecked(&self, compiler: Compiler) -> impl Iterator<Item = String> {
        let missing = Metric::ALL.iter().filter(move |&&metric| self.values(compiler, metric).is_none());
        missing.map(|metric| format!("{}: {metric}", self.now.facts.name))
    }

    fn changes(&self, compiler: Compiler, threshold_percent: f64) -> impl Iterator<Item = Change> {
        Metric::ALL.iter().filter_map(move |&metric| {
            let (before, after) = self.values(compiler, metric).filter(|(before, after)| before != after)?;
            let growth = f64::from(after) - f64::from(before);
            let past_threshold = 100.0 * growth > threshold_percent * f64::from(before.max(1));
            let (name, baseline_name) = (self.now.facts.name.clone(), self.old.name.clone());
            Some(Change {
                name,
                baseline_name,
                matched_by: self.evidence,
                metric,
                before,
                after,
                past_threshold,
            })
        })
    }
}

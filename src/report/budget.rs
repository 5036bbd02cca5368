//! Absolute limits on each shader's figures.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use super::{Metric, Row};
use crate::choice::Choice;
use crate::explain::Compiler;
use crate::ir::Stage;

/// Written as `cycles=120`, or for one stage as `fragment.cycles=120`.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    stage: Option<Stage>,
    metric: Metric,
    most: u32,
}

fn named<C: Choice>(name: &str) -> Result<C, String> {
    let names: Vec<&str> = C::ALL.iter().map(|choice| choice.name()).collect();
    C::from_name(name).ok_or_else(|| format!("`{name}` is not one of {}", names.join(", ")))
}

impl Limit {
    pub fn applies_to(&self, row: &Row) -> bool {
        self.stage.is_none_or(|stage| stage.name() == row.facts.stage)
    }
}

impl FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, most) = text.split_once('=').ok_or("expected a figure and its limit, as in cycles=120")?;
        let (name, most) = (name.trim(), most.trim());
        let (stage, metric) =
            name.split_once('.').map_or((None, name), |(stage, metric)| (Some(stage), metric));
        Ok(Self {
            stage: stage.map(named).transpose()?,
            metric: named(metric)?,
            most: most.parse().map_err(|_| format!("`{most}` is no whole number"))?,
        })
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stage.iter().try_for_each(|stage| write!(f, "{stage}."))?;
        write!(f, "{}={}", self.metric, self.most)
    }
}

#[derive(Debug, Serialize)]
pub struct Excess {
    pub name: String,
    pub metric: Metric,
    pub limit: u32,
    /// A figure that the log does not give is not within its limit either.
    pub figure: Option<u32>,
}

#[derive(Debug, Serialize)]
pub struct Budget {
    pub compiler: Compiler,
    pub limits: Vec<String>,
    pub over: Vec<Excess>,
}

impl Budget {
    /// A limit for a shader's own stage replaces one for all stages, and a later limit an earlier one.
    pub fn check(limits: &[Limit], rows: &[Row], compiler: Compiler) -> Self {
        let excess = |row: &Row, metric: Metric| {
            let applies = |limit: &&Limit| limit.metric == metric && limit.applies_to(row);
            let limit = limits.iter().filter(applies).max_by_key(|limit| limit.stage.is_some())?.most;
            let figure = row.figures_of(compiler).and_then(|figures| figures.get(metric));
            figure.is_none_or(|figure| figure > limit).then(|| Excess {
                name: row.facts.name.clone(),
                metric,
                limit,
                figure,
            })
        };
        let over = rows.iter().flat_map(|row| Metric::ALL.iter().filter_map(|&metric| excess(row, metric)));
        Self { compiler, limits: limits.iter().map(Limit::to_string).collect(), over: over.collect() }
    }
}

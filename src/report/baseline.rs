//! What has changed since an earlier comparison.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::summary::Total;
use super::{Comparison, Figures, JSON_VERSION, Metric, Settings};
use crate::choice::Choice;
use crate::error::{Error, Result, Span};

/// As much of an earlier comparison's JSON as is needed.
#[derive(Debug, Deserialize)]
pub struct Baseline {
    settings: Settings,
    shaders: Vec<Earlier>,
}

#[derive(Debug, Deserialize)]
struct Earlier {
    name: String,
    optimized: Figures,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub name: String,
    pub metric: Metric,
    pub before: u32,
    pub after: u32,
    pub past_threshold: bool,
}

#[derive(Debug, Serialize)]
pub struct Changes {
    pub threshold_percent: f64,
    /// The settings that are not the baseline's.
    pub other_settings: Vec<String>,
    pub helped: Vec<Change>,
    pub hurt: Vec<Change>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub totals: Vec<Total>,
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

    /// Shaders are matched by name. One that failed to compile is a failure, not removed.
    pub fn changes(&self, now: &Comparison, threshold_percent: f64) -> Changes {
        let earlier: BTreeMap<&str, Figures> =
            self.shaders.iter().map(|shader| (&*shader.name, shader.optimized)).collect();
        let names = now.shaders.iter().map(|row| &*row.facts.name);
        let present: BTreeSet<&str> =
            names.clone().chain(now.failures.iter().map(|failure| &*failure.name)).collect();
        let both = now
            .shaders
            .iter()
            .filter_map(|row| Some((&row.facts.name, *earlier.get(&*row.facts.name)?, row.optimized)));
        let changes = both.clone().flat_map(|(name, old, new)| {
            Metric::ALL.iter().filter_map(move |&metric| {
                let (before, after) = old.get(metric).zip(new.get(metric)).filter(|(old, new)| old != new)?;
                let growth = f64::from(after) - f64::from(before);
                let past_threshold = 100.0 * growth > threshold_percent * f64::from(before.max(1));
                Some(Change { name: name.clone(), metric, before, after, past_threshold })
            })
        });
        let (helped, hurt) = changes.partition(|change| change.after < change.before);
        let settings: BTreeSet<&String> = self.settings.keys().chain(now.settings.keys()).collect();
        let differs = |name: &&String| self.settings.get(*name) != now.settings.get(*name);
        Changes {
            threshold_percent,
            other_settings: settings.into_iter().filter(differs).cloned().collect(),
            helped,
            hurt,
            added: names.filter(|name| !earlier.contains_key(name)).map(str::to_owned).collect(),
            removed: earlier
                .keys()
                .filter(|name| !present.contains(*name))
                .map(|&name| name.to_owned())
                .collect(),
            totals: Total::all(both.map(|(_, old, new)| (old, new))),
        }
    }
}

//! What became of each shader of a run: as JSON, and as a few lines.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::answer::{Answer, Cause, mesa_figures};
use crate::choice::Choice;
use crate::gpu::Tally;
use crate::isa::{self, Census, Form, Forms};
use crate::read::Request;
use crate::report::{Figures, Hoisting, JSON_VERSION, Settings, inert};

/// The summary names at most this many fallbacks.
const LISTED: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Author {
    Rogueopt,
    Mesa,
}

/// docs/applications.md describes the fields.
#[derive(Clone, Debug, Serialize)]
pub struct Record {
    pub name: String,
    stage: Option<&'static str>,
    core: Option<&'static str>,
    source: Option<String>,
    compiler: Author,
    cause: Option<Cause>,
    reason: Option<String>,
    mesa: Option<Figures>,
    optimized: Option<Figures>,
    forms: Option<Vec<&'static str>>,
    spill_bytes: Option<u32>,
    hoisting: Option<Hoisting>,
    mesa_loads: Option<u32>,
    reach_percent: Option<usize>,
    max_temps: Option<u32>,
    uses: u32,
    cached: bool,
    wait_ms: f64,
}

impl Record {
    pub(super) fn new(
        name: String,
        request: Option<&Request>,
        answer: &Answer,
        cached: bool,
        wait: Duration,
    ) -> Self {
        let (code, fallback) = (answer.code.as_ref(), answer.fallback.as_ref());
        Self {
            name,
            stage: request.map(|request| request.stage.name()),
            core: request.map(|request| request.context.core.name()),
            source: request.and_then(|request| request.context.source.clone()),
            compiler: Author::Mesa,
            cause: fallback.map(|fallback| fallback.cause),
            reason: fallback.map(|fallback| fallback.reason.clone()),
            mesa: request.and_then(mesa_figures),
            optimized: code.map(|code| code.figures),
            forms: code.and_then(|code| forms_in(&code.binary)),
            spill_bytes: code.map(|code| code.spill_bytes),
            hoisting: code.and_then(|code| code.hoisting.clone()),
            mesa_loads: request
                .and_then(|request| Some(isa::loads(&isa::decode(&request.mesa.as_ref()?.binary).ok()?))),
            reach_percent: code.and_then(|code| code.reach_percent),
            max_temps: code.and_then(|code| code.max_temps),
            uses: 0,
            cached,
            wait_ms: wait.as_micros() as f64 / 1000.0,
        }
    }

    /// Only the driver's word that it has taken the code makes a shader ours.
    pub(super) fn used(mut self, offered: u32, taken: u32) -> Self {
        if taken > 0 {
            self.compiler = Author::Rogueopt;
        } else if self.cause.is_none() {
            self.cause = Some(Cause::NotTaken);
            self.reason = Some("the driver did not take the code".to_owned());
        }
        Self { uses: offered, ..self }
    }

    pub fn is_replaced(&self) -> bool {
        self.compiler == Author::Rogueopt
    }
}

/// Read from the very bytes that the driver gets, since `selftest` rests on it.
fn forms_in(binary: &[u8]) -> Option<Vec<&'static str>> {
    let forms: Forms = isa::forms_by_group(&isa::decode(binary).ok()?).into_iter().collect();
    Some(forms.iter().map(Form::name).collect())
}

#[derive(Debug, Serialize)]
pub struct Report {
    version: u32,
    settings: Settings,
    pub shaders: Vec<Record>,
    pub virtual_gpu: Option<Tally>,
}

impl Report {
    pub fn new(settings: Settings, shaders: Vec<Record>, virtual_gpu: Option<Tally>) -> Self {
        Self { version: JSON_VERSION, settings, shaders, virtual_gpu }
    }
}

/// Says what is left in the lanes, and what has gone to preambles, unless hoisting was off.
fn write_hoisting(f: &mut fmt::Formatter<'_>, replaced: &[&Record]) -> fmt::Result {
    let hoistings: Vec<&Hoisting> = replaced.iter().filter_map(|record| record.hoisting.as_ref()).collect();
    if hoistings.is_empty() {
        return Ok(());
    }
    let before: u32 = replaced.iter().filter_map(|record| record.mesa_loads).sum();
    write!(f, ", {before} -> {} loads", hoistings.iter().map(|hoisting| hoisting.loads_left).sum::<u32>())?;
    match hoistings.iter().filter_map(|hoisting| Some(hoisting.preamble?.figures.census.groups)).sum::<u32>()
    {
        0 => Ok(()),
        groups => write!(f, "; {groups} groups in preambles"),
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = self.shaders.len();
        if all == 0 {
            return write!(f, "rogueopt: no shader reached the PowerVR driver");
        }
        let (replaced, kept): (Vec<&Record>, Vec<&Record>) =
            self.shaders.iter().partition(|shader| shader.is_replaced());
        write!(
            f,
            "rogueopt: replaced {} of {all} shader{}",
            replaced.len(),
            if all == 1 { "" } else { "s" }
        )?;
        if let cached @ 1.. = replaced.iter().filter(|record| record.cached).count() {
            write!(f, " ({cached} from the cache)")?;
        }
        if !replaced.is_empty() {
            let totals = |figure: fn(Census) -> u32| {
                let total = |side: fn(&Record) -> Option<Figures>| -> u64 {
                    replaced
                        .iter()
                        .filter_map(|shader| side(shader))
                        .map(|figures| u64::from(figure(figures.census)))
                        .sum()
                };
                format!("{} -> {}", total(|record| record.mesa), total(|record| record.optimized))
            };
            write!(
                f,
                ": {} groups, {} bytes",
                totals(|census| census.groups),
                totals(|census| census.bytes)
            )?;
            write_hoisting(f, &replaced)?;
        }
        let (left_out, failed): (Vec<&Record>, Vec<&Record>) =
            kept.iter().partition(|record| record.cause == Some(Cause::NotSelected));
        if !left_out.is_empty() {
            write!(f, "\n  Mesa's code for {}, as asked", left_out.len())?;
        }
        for record in failed.iter().take(LISTED) {
            let reason =
                record.reason.as_deref().and_then(|reason| reason.lines().next()).unwrap_or_default();
            write!(f, "\n  Mesa's code for {}: {}", record.name, inert(reason))?;
        }
        if failed.len() > LISTED {
            write!(f, "\n  and for {} more, which --report lists", failed.len() - LISTED)?;
        }
        Ok(())
    }
}

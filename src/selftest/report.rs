//! What a self-test has found: as JSON, which docs/selftest.md describes, and as a table.

use std::fmt;

use serde::{Serialize, Serializer};

use super::Subject;
use super::child::Binary;
use super::probes::Finding;
use crate::choice::{Choice, choice};
use crate::hoist::Hoist;
use crate::isa::{Core, Form, Forms};
use crate::report::{JSON_VERSION, inert};
use crate::vulkan::Outcome;

choice! {
    /// From the best to the worst.
    pub enum Verdict {
        Passed = 0 "passed",
        NotRun = 1 "not run",
        /// It ran, and shows nothing about the form.
        Inconclusive = 2 "inconclusive",
        Failed = 3 "failed",
    }
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Measure {
    pub groups: u32,
    pub ms: Option<f64>,
}

impl Measure {
    /// The time is the best of the large jobs, or else that of the only one.
    pub fn of(binary: Binary, outcomes: &[Outcome]) -> Self {
        let timed = outcomes.iter().skip(usize::from(outcomes.len() > 1));
        Self { groups: binary.groups, ms: timed.map(|outcome| outcome.seconds * 1e3).reduce(f64::min) }
    }
}

/// One shader, with PCO's code and with ours.
#[derive(Clone, Debug, Serialize)]
pub struct Trial {
    pub shader: &'static str,
    pub result: Verdict,
    pub reason: Option<String>,
    /// Those of our binary.
    #[serde(serialize_with = "names")]
    pub forms: Forms,
    pub mesa: Option<Measure>,
    pub optimized: Option<Measure>,
}

fn names<S: Serializer>(forms: &Forms, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(forms.iter().map(Form::name))
}

impl Trial {
    pub fn new(shader: &'static str) -> Self {
        Self {
            shader,
            result: Verdict::Passed,
            reason: None,
            forms: Forms::NONE,
            mesa: None,
            optimized: None,
        }
    }

    pub fn judged(self, result: Verdict, reason: impl Into<String>) -> Self {
        Self { result, reason: Some(reason.into()), ..self }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub name: &'static str,
    /// That of the worst trial.
    pub result: Verdict,
    pub reason: Option<String>,
    pub trials: Vec<Trial>,
}

impl Row {
    pub const TOGETHER: &str = "together";

    pub fn name_of(level: Hoist) -> &'static str {
        ["hoist-none", "hoist-loads", "hoist-all"][level as usize]
    }

    pub fn not_run(name: &'static str, reason: impl Into<String>) -> Self {
        Self { name, result: Verdict::NotRun, reason: Some(reason.into()), trials: Vec::new() }
    }

    pub fn of(name: &'static str, trials: Vec<Trial>) -> Self {
        let mut row = Self::not_run(name, "there is no shader to run");
        trials.into_iter().for_each(|trial| row.add(trial));
        row
    }

    pub fn add(&mut self, trial: Trial) {
        if self.trials.is_empty() || trial.result > self.result {
            self.result = trial.result;
            self.reason = trial.reason.as_ref().map(|reason| format!("{}: {reason}", trial.shader));
        }
        self.trials.push(trial);
    }

    /// The groups and the milliseconds of all trials, on one side.
    fn total(&self, side: fn(&Trial) -> Option<Measure>) -> Option<(u32, f64)> {
        let add = |(groups, ms), trial| side(trial).and_then(|run| Some((groups + run.groups, ms + run.ms?)));
        self.trials.iter().try_fold((0, 0.0), add)
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:25}{:14}", self.name, self.result.name())?;
        match (&self.reason, self.total(|trial| trial.mesa).zip(self.total(|trial| trial.optimized))) {
            (Some(reason), _) => f.write_str(&inert(reason.lines().next().unwrap_or_default())),
            (None, Some((mesa, ours))) => {
                write!(f, "{:4} -> {:<4} {:8.2} -> {:.2}", mesa.0, ours.0, mesa.1, ours.1)
            }
            (None, None) => Ok(()),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Report {
    version: u32,
    rogueopt: &'static str,
    #[serde(flatten)]
    subject: Subject,
    vulkan_device: String,
    core: &'static str,
    pub forms: Vec<Row>,
    pub together: Row,
    /// From the lowest level.
    pub hoisting: Vec<Row>,
    pub probes: Vec<Finding>,
}

impl Report {
    pub fn new(
        subject: &Subject,
        vulkan_device: String,
        core: Core,
        forms: Vec<Row>,
        together: Row,
        probes: Vec<Finding>,
    ) -> Self {
        let (subject, rogueopt) = (subject.clone(), env!("CARGO_PKG_VERSION"));
        Self {
            version: JSON_VERSION,
            rogueopt,
            subject,
            vulkan_device,
            core: core.name(),
            forms,
            together,
            hoisting: Vec::new(),
            probes,
        }
    }

    pub fn passed(&self) -> Forms {
        let passed = self.forms.iter().filter(|row| row.result == Verdict::Passed);
        passed.filter_map(|row| Form::from_name(row.name)).collect()
    }

    /// The forms for `run`. One that is not attested needs `together` to have passed too.
    pub fn unlocked(&self) -> Forms {
        let is_unlocked = |&form: &Form| self.passes_together() || Forms::attested().contains(form);
        self.passed().iter().filter(is_unlocked).collect()
    }

    pub fn passes_together(&self) -> bool {
        self.together.result == Verdict::Passed
    }

    /// The highest level that has passed, with all below it.
    pub fn passed_hoist(&self) -> Hoist {
        Hoist::ALL[self.hoisting.iter().take_while(|row| row.result == Verdict::Passed).count()]
    }

    fn rows(&self) -> impl Iterator<Item = &Row> {
        self.forms.iter().chain([&self.together]).chain(&self.hoisting)
    }

    /// Whether all that ran has passed.
    pub fn is_clean(&self) -> bool {
        self.rows().all(|row| matches!(row.result, Verdict::Passed | Verdict::NotRun))
    }

    pub fn fails_without_forms(&self) -> bool {
        self.together.result == Verdict::Failed
    }

    /// Whether anything has passed or failed.
    pub fn has_verdict(&self) -> bool {
        self.rows().any(|row| matches!(row.result, Verdict::Passed | Verdict::Failed))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "device  {} ({})", inert(&self.vulkan_device), inert(&self.subject.device))?;
        writeln!(f, "driver  {}\n", inert(&self.subject.driver))?;
        writeln!(f, "{:25}{:14}{:15}milliseconds, from Mesa's code to ours", "form", "result", "   groups")?;
        self.rows().try_for_each(|row| writeln!(f, "{row}"))?;
        writeln!(f, "\n{:25}found", "probe")?;
        for probe in &self.probes {
            write!(f, "{:25}{}", probe.name, probe.mesa)?;
            if let Some(ours) = probe.optimized.as_ref().filter(|&ours| *ours != probe.mesa) {
                write!(f, "; with our code: {ours}")?;
            }
            if let Some(assumed) = probe.assumed.as_ref().filter(|_| probe.contradicts_assumption()) {
                write!(f, "; rogueopt assumes: {assumed}")?;
            }
            writeln!(f)?;
        }
        let count = |&verdict: &Verdict| {
            let rows = self.forms.iter().filter(|row| row.result == verdict).count();
            (rows > 0).then(|| format!("{rows} {verdict}"))
        };
        let counts: Vec<_> = Verdict::ALL.iter().filter_map(count).collect();
        writeln!(f, "\nOf {} forms: {}.", self.forms.len(), counts.join(", "))?;
        if self.subject.is_virtual {
            writeln!(f, "These are the simulator's results and times, and say nothing about a real GPU.")?;
        }
        Ok(())
    }
}

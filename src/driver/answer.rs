//! Compiles one request, and decides whether the application is to get the result.

use serde::{Deserialize, Serialize};

use crate::compile::{self, Compiled, Options};
use crate::error::{Error, Result};
use crate::isa;
use crate::read::{self, Request};
use crate::report::{Figures, Hoisting};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    /// Our result, if there is one. It may be there and still not be used.
    pub code: Option<Code>,
    pub fallback: Option<Fallback>,
}

/// A binary, and all that the driver needs to run it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    pub binary: Vec<u8>,
    pub figures: Figures,
    pub vertex_inputs: u32,
    pub spill_bytes: u32,
    pub hoisting: Option<Hoisting>,
    /// The share of the groups that the check ran, unless it was skipped.
    pub reach_percent: Option<usize>,
    /// The limit of the second try, if that made it.
    pub max_temps: Option<u32>,
}

/// Why a shader keeps PCO's code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fallback {
    pub cause: Cause,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    NotSelected,
    Missing,
    Refused,
    Crashed,
    Timeout,
    FailedCheck,
    BarelyChecked,
    Worse,
    NotTaken,
}

impl Answer {
    pub fn without_code(cause: Cause, reason: impl Into<String>) -> Self {
        Self { code: None, fallback: Some(Fallback { cause, reason: reason.into() }) }
    }

    /// The code for the application.
    pub fn accepted(&self) -> Option<&Code> {
        self.code.as_ref().filter(|_| self.fallback.is_none())
    }

    /// Whether the same request would get it again, so that it is worth keeping.
    pub fn is_repeatable(&self) -> bool {
        !matches!(self.cause(), Some(Cause::Missing | Cause::Crashed | Cause::Timeout))
    }

    pub fn cause(&self) -> Option<Cause> {
        self.fallback.as_ref().map(|fallback| fallback.cause)
    }
}

/// How requests are answered.
pub struct Policy {
    pub options: Options,
    /// Whether to accept code that is worse than PCO's.
    pub keeps_worse: bool,
}

impl Policy {
    pub fn answer(&self, text: &str) -> Answer {
        self.try_answer(text).unwrap_or_else(|error| {
            let cause = if compile::is_failed_check(&error) { Cause::FailedCheck } else { Cause::Refused };
            Answer::without_code(cause, error.to_string())
        })
    }

    fn try_answer(&self, text: &str) -> Result<Answer> {
        let request = Request::read(text)?;
        let entry = read::read(text, read::Options::default())?.into_iter().next();
        let shader = entry.ok_or_else(|| Error::new("the request is empty"))?.shader?;
        let options = self.options.within(Some(&request.context));
        let mut compiled = compile::compile(&shader, &options)?;

        let mesa = mesa_figures(&request).ok_or_else(|| Error::new("Mesa's code does not decode"))?;
        // Temps are free for as long as the core holds as many tasks as with PCO's.
        let (temps, mut max_temps) = (options.core.top_of_step(mesa.temps.unwrap_or(0)), None);
        if compiled.temps > temps
            && !self.keeps_worse
            && let Ok(tighter) = compile::compile(&shader, &Options { max_temps: Some(temps), ..options })
        {
            (compiled, max_temps) = (tighter, Some(temps));
        }
        let code = Code::of(&compiled, max_temps);
        let barely_checked = compiled.verdict.filter(|verdict| verdict.barely_reached()).map(|verdict| {
            let reason = format!("the check {}", verdict.warning().unwrap_or_default());
            Fallback { cause: Cause::BarelyChecked, reason }
        });
        let (ours, theirs) = (code.figures.census, mesa.census);
        let mesa_spills = request.mesa.as_ref().and_then(|mesa| mesa.spill_bytes).unwrap_or(0);
        let costs = [
            ("bytes", ours.bytes, theirs.bytes, theirs.bytes),
            ("groups", ours.groups, theirs.groups, theirs.groups),
            ("cycles", ours.cycles, theirs.cycles, theirs.cycles),
            ("temps", compiled.temps, mesa.temps.unwrap_or(0), temps),
            ("spilled bytes", code.spill_bytes, mesa_spills, mesa_spills),
        ];
        let excess = costs.into_iter().find(|&(_, ours, _, allowed)| ours > allowed && !self.keeps_worse);
        let worse = excess.map(|(what, ours, theirs, _)| Fallback {
            cause: Cause::Worse,
            reason: format!("the result is worse than Mesa's, with {ours} {what} against {theirs}"),
        });
        Ok(Answer { code: Some(code), fallback: barely_checked.or(worse) })
    }
}

impl Code {
    /// The shader's bytes, and the preamble's.
    pub fn parts(&self) -> (&[u8], &[u8]) {
        self.binary.split_at((self.figures.census.bytes as usize).min(self.binary.len()))
    }

    fn of(compiled: &Compiled, max_temps: Option<u32>) -> Self {
        Self {
            binary: compiled.binary.clone(),
            figures: Figures::new(&compiled.groups, Some(compiled.temps)),
            vertex_inputs: compiled.vertex_inputs.into(),
            spill_bytes: compiled.spill_bytes,
            hoisting: Hoisting::of(compiled),
            reach_percent: compiled.verdict.map(|verdict| verdict.reach_percent()),
            max_temps,
        }
    }
}

pub fn mesa_figures(request: &Request) -> Option<Figures> {
    let mesa = request.mesa.as_ref()?;
    Some(Figures::new(&isa::decode(&mesa.binary).ok()?, mesa.temps))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::Level;

    const HEADER: &str = "rogueopt-request 1\ncore: 36.53.104.796\ntemp-limit: 248\noptimal-temps: 24\n\
        vertex-inputs: 0\nfree-shared: sh103\nspill-info: sh100\n\n";
    const LOG: &str = include_str!("../../bench/shaders/shadows.frag.log");

    /// As if PCO had made do with fewer and fewer temps.
    #[test]
    fn no_result_has_fewer_tasks_than_mesas_and_a_second_try_can_be_replayed() {
        let policy =
            Policy { options: Options { level: Level::O1, ..Options::default() }, keeps_worse: false };
        let tasks = |temps| policy.options.core.resident_tasks(temps);
        let mut second_tries = 0;
        for theirs in [25, 16, 1] {
            let text = format!("{HEADER}{}", LOG.replace("25 temp count", &format!("{theirs} temp count")));
            let answer = policy.answer(&text);
            let code = answer.code.as_ref().unwrap();
            let keeps_tasks = tasks(code.figures.temps.unwrap()) >= tasks(theirs);
            assert!(keeps_tasks || answer.cause() == Some(Cause::Worse), "{theirs}: {:?}", code.figures);

            let entry = read::read(&text, read::Options::default()).unwrap().remove(0);
            let options = Options { max_temps: code.max_temps, ..policy.options.clone() };
            let replayed = compile::compile(&entry.shader.unwrap(), &options.within(entry.context.as_ref()));
            assert!(replayed.unwrap().binary == code.binary, "{theirs}");
            second_tries += usize::from(code.max_temps.is_some());
        }
        assert_ne!(second_tries, 0);
    }
}

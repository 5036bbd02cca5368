//! A binary of either compiler, with the input lines of its groups.

use super::{Compiler, align, control};
use crate::compile::Compiled;
use crate::error::{Error, Result};
use crate::isa::{self, Group};
use crate::read::{Origins, Reference};

/// A binary of either compiler.
#[derive(Clone, Debug)]
pub struct Code {
    pub(super) compiler: Compiler,
    pub groups: Vec<Group>,
    /// For each group, the input lines that it comes from.
    pub lines: Vec<Vec<u32>>,
    /// Whether those were found by [`Code::aligned_with`].
    pub lines_are_estimated: bool,
    pub(super) temps: Option<u32>,
    pub(super) spill_bytes: u32,
}

impl Code {
    pub fn ours(compiled: &Compiled) -> Self {
        let (groups, lines) = (compiled.groups.clone(), compiled.lines.clone());
        Self {
            compiler: Compiler::Rogueopt,
            groups,
            lines,
            lines_are_estimated: false,
            temps: Some(compiled.temps),
            spill_bytes: compiled.spill_bytes,
        }
    }

    pub fn of_mesa(mesa: Option<&Reference>, origins: Option<&Origins>) -> Result<Self> {
        let absent =
            || Error::new("the input has no binary of Mesa's").help("GLSL, SPIR-V and a whole log have one");
        let mesa = mesa.ok_or_else(absent)?;
        let groups = isa::decode(&mesa.binary)?;
        let lines = match origins.map(|origins| &origins.mesa_lines) {
            Some(lines) if lines.len() == groups.len() => {
                lines.iter().map(|line| Vec::from_iter(*line)).collect()
            }
            _ => vec![Vec::new(); groups.len()],
        };
        Ok(Self {
            compiler: Compiler::Mesa,
            groups,
            lines,
            lines_are_estimated: false,
            temps: mesa.temps,
            spill_bytes: mesa.spill_bytes.unwrap_or(0),
        })
    }

    /// A stock driver's log does not say where Mesa's groups come from. This estimates it from the naive lowering.
    pub fn aligned_with(self, naive: &Compiled) -> Self {
        if self.lines.iter().any(|lines| !lines.is_empty()) {
            return self;
        }
        Self { lines: align::lines_of(&self.groups, naive), lines_are_estimated: true, ..self }
    }

    /// [`Code::lines`], where each branch and mask op has those of its test.
    pub fn lines_with_control(&self) -> Vec<Vec<u32>> {
        let mut lines = self.lines.clone();
        control::fill_lines(&self.groups, &mut lines);
        lines
    }
}

//! What the compiler knew when it chose its result.

use std::collections::BTreeSet;

use egg::Id;

use super::pipeline::Outcome;
use crate::backend::Bound;
use crate::egraph::{Terms, Tile};
use crate::ir::Shader;
use crate::mir::{Op, Ranges, VReg};
use crate::pressure::{LiveWords, Pressure};

pub struct Insight(pub(super) Outcome);

/// Where the most registers are in use.
pub struct Peak {
    pub registers: usize,
    /// The input lines of the group there, and those that computed what the registers hold.
    pub lines: BTreeSet<u32>,
    pub sources: BTreeSet<u32>,
}

impl Insight {
    /// The IR that went into the e-graph.
    pub fn shader(&self) -> &Shader {
        &self.0.selection.exploration.shader
    }

    pub fn terms(&self) -> &Terms {
        &self.0.selection.exploration.terms
    }

    pub fn bound(&self) -> Bound {
        self.0.bound()
    }

    /// The tile that extraction chose, for a class that the code computes.
    pub fn tile(&self, class: Id) -> Option<&Tile> {
        let (selection, class) = (&self.0.selection, usize::from(class));
        Some(&selection.exploration.candidates.tiles[class][selection.choices[class]?])
    }

    /// All that extraction chose: each tile with its class, and whether it is to set p0.
    pub fn tiles(&self) -> impl Iterator<Item = (Id, bool, &Tile)> {
        let (selection, candidates) = (&self.0.selection, &self.0.selection.exploration.candidates);
        selection.choices.iter().enumerate().filter_map(|(node, choice)| {
            let tested = candidates.tested_class(node);
            Some((tested.unwrap_or(Id::from(node)), tested.is_some(), &candidates.tiles[node][(*choice)?]))
        })
    }

    /// By selection rule, for how many values and conditions it had a part in some tile.
    pub fn selection_matches(&self) -> &[u32] {
        &self.0.selection.exploration.candidates.matched
    }

    pub fn peak(&self) -> Option<Peak> {
        let program = &self.0.packed;
        let ranges = Ranges::new(program);
        let values = ranges.of[program.vertex_inputs.into()..]
            .iter()
            .flatten()
            .map(|life| (life.clone(), LiveWords::one(false)));
        let (pressure, blocks) =
            (Pressure::new(ranges.points(), values, 0), program.blocks.iter().enumerate());
        let steps = blocks
            .flat_map(|(number, block)| block.steps().enumerate().map(move |(at, step)| (number, at, step)));
        let steps: Vec<(u32, &[Op])> =
            steps.map(|(block, at, step)| (ranges.written(block, at), step)).collect();
        let &(point, step) =
            steps.iter().rev().max_by_key(|(point, _)| pressure.peak_in(&(*point..point + 1)))?;

        let is_live = |vreg: VReg| ranges.of[vreg.index()].iter().any(|range| range.contains(&point));
        let mut last_writes = std::collections::BTreeMap::new();
        for op in steps.iter().take_while(|step| step.0 <= point).flat_map(|step| step.1) {
            last_writes.extend(op.defs().filter(|&vreg| is_live(vreg)).map(|vreg| (vreg, op.line)));
        }
        let (lines, sources) =
            (step.iter().map(|op| op.line).collect(), last_writes.values().copied().collect());
        Some(Peak { registers: last_writes.len(), lines, sources }).filter(|peak| peak.registers > 0)
    }
}

//! Hands on what extraction passed over, so that no later stage needs the e-graph.

use crate::egraph::{Candidates, Tile};
use crate::mir::{Alternatives, Op};

/// `choices` has, by class, the number of the tile that extraction took.
pub fn alternatives(candidates: &Candidates, choices: &[Option<usize>]) -> Alternatives {
    let of_class = |(tiles, &choice): (&Vec<Tile>, &Option<usize>)| {
        let others = (0..tiles.len()).filter(|&number| Some(number) != choice);
        choice.into_iter().chain(others).filter_map(|number| single_op(&tiles[number])).cloned().collect()
    };
    Alternatives(candidates.tiles.iter().zip(choices).map(of_class).collect())
}

fn single_op(tile: &Tile) -> Option<&Op> {
    let [op] = &tile.ops[..] else { return None };
    let is_plain = op.results.len() == 1 && !op.writes_p0() && op.as_virtual_copy().is_none();
    (is_plain && tile.base.is_none()).then_some(op)
}

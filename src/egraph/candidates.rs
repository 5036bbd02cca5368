//! All the tiles that the skeleton may come to need, as a graph.

use egg::Id;
use rustc_hash::FxHashMap;

use super::terms::Terms;
use super::tiles::{Target, Tile, condition_tiles, value_tiles};
use crate::ir::Shader;

/// Its nodes are the classes, and after them one for each class that is tested into p0.
pub struct Candidates {
    pub tiles: Vec<Vec<Tile>>,
    /// The nodes that the skeleton reads.
    pub roots: Vec<usize>,
    pub(super) conditions: FxHashMap<Id, usize>,
    /// The nodes that have a tile that needs each.
    pub(super) users: Vec<Vec<usize>>,
    /// Nodes that can need each other have the same rank. Apart from that, a node ranks above all it can need.
    pub(super) ranks: Vec<usize>,
}

impl Candidates {
    pub fn new(shader: &Shader, terms: &Terms, target: Target) -> Self {
        let mut tiles = vec![Vec::new(); terms.classes.len()];
        let mut roots = Vec::new();
        shader.body.for_each_skeleton_use(&mut |value| {
            let class = terms.of(value);
            roots.extend(terms[class].register().is_none().then_some(usize::from(class)));
        });
        let mut conditions = FxHashMap::default();
        for class in shader.body.conditions().into_iter().map(|value| terms.condition(value)) {
            roots.push(*conditions.entry(class).or_insert_with(|| {
                tiles.push(condition_tiles(terms, target, class));
                tiles.len() - 1
            }));
        }

        let mut users: Vec<Vec<usize>> = vec![Vec::new(); tiles.len()];
        let mut seen = vec![false; tiles.len()];
        let mut pending = roots.clone();
        while let Some(node) = pending.pop() {
            if std::mem::replace(&mut seen[node], true) {
                continue;
            }
            if node < terms.classes.len() {
                tiles[node] = value_tiles(terms, target, Id::from(node));
            }
            for need in tiles[node].iter().flat_map(|tile| &tile.needs).map(|&need| usize::from(need)) {
                if users[need].last() != Some(&node) {
                    users[need].push(node);
                    pending.push(need);
                }
            }
        }
        let ranks = ranks(&users);
        Self { tiles, roots, conditions, users, ranks }
    }
}

/// Tarjan's strongly connected components, numbered so that edges never lead to a lower number.
fn ranks(edges: &[Vec<usize>]) -> Vec<usize> {
    const UNSEEN: usize = usize::MAX;
    let mut ranks = vec![UNSEEN; edges.len()];
    // For a node that has no rank yet, the lowest place in `open` that it reaches.
    let mut reach = vec![UNSEEN; edges.len()];
    let (mut open, mut next_rank) = (Vec::new(), edges.len());
    let mut path: Vec<(usize, usize, usize)> = Vec::new();
    for start in 0..edges.len() {
        let mut entering = (reach[start] == UNSEEN).then_some(start);
        loop {
            if let Some(node) = entering.take() {
                reach[node] = open.len();
                path.push((node, open.len(), 0));
                open.push(node);
            }
            let Some((node, place, edge)) = path.last_mut() else { break };
            match edges[*node].get(*edge) {
                Some(&next) if reach[next] == UNSEEN => entering = Some(next),
                Some(&next) => {
                    if ranks[next] == UNSEEN {
                        reach[*node] = reach[*node].min(reach[next]);
                    }
                    *edge += 1;
                }
                None => {
                    if reach[*node] == *place {
                        next_rank -= 1;
                        open.drain(*place..).for_each(|member| ranks[member] = next_rank);
                    }
                    path.pop();
                }
            }
        }
    }
    ranks
}

#[cfg(test)]
mod tests {
    use super::ranks;

    #[test]
    fn a_cycle_shares_a_rank_between_its_neighbours() {
        let ranks = ranks(&[vec![1], vec![2], vec![3, 1], vec![]]);
        assert!(ranks[0] < ranks[1] && ranks[1] == ranks[2] && ranks[2] < ranks[3], "{ranks:?}");
    }
}

//! All the tiles that the skeleton may come to need, as a graph.

use egg::Id;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::components::ranks;
use super::terms::Terms;
use super::tiles::{Found, Labels, Selector, Tests, Tile, Truth};
use crate::ir::{Region, Shader, Statement};

/// An arm of at most this many statements is likely to run under a predicate, if it leaves p0 alone.
const SHORT_ARM: usize = 48;

/// A node is something to compute: first come the e-classes, each in a register, and then each [`Truth`] in p0.
pub struct Candidates {
    pub tiles: Vec<Vec<Tile>>,
    /// The nodes that the skeleton reads.
    pub roots: Vec<usize>,
    /// By selection rule, the number of nodes with a tile that uses it.
    pub matched: Vec<u32>,
    pub(super) truths: IndexSet<Truth, FxBuildHasher>,
    /// By node, the nodes with a tile that needs it.
    pub(super) users: Vec<Vec<usize>>,
    /// By node, the number of its strongly connected component. No node ranks below one that it may need.
    pub(super) ranks: Vec<usize>,
}

impl Candidates {
    pub fn new(shader: &Shader, selector: Selector) -> Self {
        let (terms, mut matched) = (selector.terms, vec![0; selector.grammar.rules.len()]);
        let (classes, mut truths, mut roots) = (terms.classes.len(), IndexSet::default(), Vec::new());
        shader.body.for_each_skeleton_use(&mut |value| {
            let class = terms.of(value);
            roots.extend(terms[class].register().is_none().then_some(usize::from(class)));
        });
        let conditions = shader.body.conditions().into_iter().map(|value| Truth::of(terms.condition(value)));
        roots.extend(conditions.map(|truth| classes + truths.insert_full(truth).0));

        let spares_p0 = in_short_arms(shader, terms);
        let (mut tiles, mut users, mut seen) = (Vec::new(), Vec::<Vec<usize>>::new(), Vec::new());
        let (mut pending, labels, mut tests) = (roots.clone(), Labels::new(selector), Tests::default());
        while let Some(node) = pending.pop() {
            seen.resize(classes + truths.len(), false);
            if std::mem::replace(&mut seen[node], true) {
                continue;
            }
            let Found { tiles: mut found, matched: rules } = match node.checked_sub(classes) {
                Some(truth) => selector.truth_tiles(truths[truth], &labels, &mut tests),
                None => selector.value_tiles(Id::from(node), !spares_p0[node], &labels),
            };
            rules.into_iter().for_each(|rule| matched[usize::from(rule)] += 1);
            for tile in &mut found {
                tile.needs.extend(tile.base.map(|base| Id::from(classes + truths.insert_full(base).0)));
            }
            users.resize(classes + truths.len(), Vec::new());
            for need in found.iter().flat_map(|tile| &tile.needs).map(|&need| usize::from(need)) {
                if users[need].last() != Some(&node) {
                    users[need].push(node);
                    pending.push(need);
                }
            }
            tiles.resize(users.len(), Vec::new());
            found.shrink_to_fit();
            tiles[node] = found;
        }
        tiles.resize(classes + truths.len(), Vec::new());
        users.resize(tiles.len(), Vec::new());
        let ranks = ranks(&users);
        Self { tiles, roots, matched, truths, users, ranks }
    }

    /// A graph of classes alone, with these tiles for each.
    #[cfg(test)]
    pub(super) fn of_tiles(tiles: Vec<Vec<Tile>>, roots: &[usize]) -> Self {
        let needs =
            |user: usize, node: usize| tiles[user].iter().any(|tile| tile.needs.contains(&node.into()));
        let users_of = |node| (0..tiles.len()).filter(|&user| needs(user, node)).collect();
        let users: Vec<_> = (0..tiles.len()).map(users_of).collect();
        let (matched, truths) = Default::default();
        Self { ranks: ranks(&users), tiles, roots: roots.into(), matched, truths, users }
    }

    /// The class whose truth a node puts in p0, unless the node is a class itself.
    pub fn tested_class(&self, node: usize) -> Option<Id> {
        Some(self.truths[node.checked_sub(self.tiles.len() - self.truths.len())?].class)
    }

    pub(super) fn node_of(&self, truth: Truth) -> Option<usize> {
        Some(self.tiles.len() - self.truths.len() + self.truths.get_index_of(&truth)?)
    }
}

/// By class, whether a short arm of an `if` computes it.
fn in_short_arms(shader: &Shader, terms: &Terms) -> Vec<bool> {
    let mut marks = vec![false; terms.classes.len()];
    let is_short = |arm: &&Region| {
        arm.statements.len() <= SHORT_ARM
            && arm.statements.iter().all(|statement| statement.regions().is_empty())
    };
    shader.body.for_each_region(&mut |region| {
        let branches = region.statements.iter().filter(|statement| matches!(statement, Statement::If(_)));
        for arm in branches.flat_map(Statement::regions).filter(is_short) {
            arm.for_each_definition(&mut |value, _| marks[usize::from(terms.of(value))] = true);
        }
    });
    marks
}

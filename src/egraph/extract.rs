//! Picks a tile for each value, by the cost of the whole DAG and with no cycle.
//!
//! Say that two values read one shift, and that each can either read it from a register or fold it in:
//!
//! ```text
//! t = a << n    tile: shl a, n          cost 10
//! u = t | b     tiles: or t, b          cost 10     or (a << n), b     cost 17
//! v = t ^ c     tiles: xor t, c         cost 10     xor (a << n), c    cost 17
//! ```
//!
//! Costed as a tree, `u` folds the shift, since 17 is less than 10 + 10. So does `v`, and the sum is 34. Computing `t`
//! once costs 30. Finding the best choice for a DAG is NP-hard, so this takes two steps, as technology mappers do.
//!
//! 1. *Area flow* goes from the leaves up, and charges each user only its share of an operand's cost. Here `t` has
//!    two possible users, so `or t, b` comes to 10 + 5 and wins. A tile is chosen only once all that it needs has been,
//!    so no choice closes a cycle.
//! 2. *Local search* keeps a count of each value's uses, and so knows exactly what a change adds and frees. It tries
//!    each other tile of a value. It also moves all users of a value at once: from the tree's choice, neither `u` nor
//!    `v` would pay for `t` alone.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use egg::Id;
use smallvec::SmallVec;

use super::candidates::Candidates;
use super::cost::Price;
use super::tiles::{Tile, Truth};

/// Moves of all of a value's users at once are tried only up to this many.
const GROUP_MOVE_LIMIT: usize = 24;
/// The most ops that one move may bring into use.
const MOST_NEW_OPS: usize = 4;
/// The most nodes that are visited in looking for a cycle.
const MOST_VISITED: usize = 48;

#[derive(Clone)]
pub struct Extraction<'a> {
    candidates: &'a Candidates,
    price: Price,
    /// The number of each node's tile. Following these never leads into a cycle, even from unused nodes.
    choices: Vec<Option<usize>>,
    /// By node, how many roots and chosen tiles of used nodes read it.
    uses: Vec<u32>,
    /// The stack of [`Self::add_uses`], which is empty between calls.
    pending: Vec<Id>,
}

impl<'a> Extraction<'a> {
    /// Fails with a node that the skeleton needs and that no tile computes.
    pub fn new(candidates: &'a Candidates, price: Price) -> Result<Self, usize> {
        let mut order: Vec<usize> =
            (0..candidates.tiles.len()).filter(|&node| !candidates.tiles[node].is_empty()).collect();
        order.sort_by_key(|&node| candidates.ranks[node]);
        // Area flow needs each value's number of users before they are chosen. The first pass counts every possible
        // user, and the second those that the first has chosen.
        let possible: Vec<u32> = candidates.users.iter().map(|users| users.len() as u32).collect();
        let (first, first_cost) = Self::with_fanouts(candidates, price, &order, &possible)?;
        let (second, second_cost) = Self::with_fanouts(candidates, price, &order, &first.uses)?;
        let mut best = if second_cost <= first_cost { second } else { first };
        best.improve_all(&order);
        Ok(best)
    }

    fn empty(candidates: &'a Candidates, price: Price) -> Self {
        let nodes = candidates.tiles.len();
        Self { candidates, price, choices: vec![None; nodes], uses: vec![0; nodes], pending: Vec::new() }
    }

    /// One pass of both steps, and the cost of its result.
    fn with_fanouts(
        candidates: &'a Candidates,
        price: Price,
        order: &[usize],
        fanouts: &[u32],
    ) -> Result<(Self, i64), usize> {
        let mut extraction = Self::empty(candidates, price);
        extraction.choose_by_flow(order, fanouts);
        let mut cost = 0;
        for &root in &candidates.roots {
            extraction.choices[root].ok_or(root)?;
            cost += extraction.add_use(root, 1);
        }
        cost += extraction.improve_all(order);
        Ok((extraction, cost))
    }

    fn improve_all(&mut self, order: &[usize]) -> i64 {
        order.iter().rev().map(|&node| self.improve(node, |_| true, 0) + self.move_users(node)).sum()
    }

    /// The tile of a class that the skeleton needs.
    pub fn value(&self, class: Id) -> Option<&'a Tile> {
        self.tile(class.into()).filter(|_| self.uses[usize::from(class)] > 0)
    }

    pub fn truth(&self, truth: Truth) -> Option<&'a Tile> {
        self.tile(self.candidates.node_of(truth)?)
    }

    /// How many of the chosen tiles, and of the skeleton's operands, read the class.
    pub fn uses(&self, class: Id) -> u32 {
        self.uses[usize::from(class)]
    }

    /// By node, the number of its tile, if it is used.
    pub fn into_choices(self) -> Vec<Option<usize>> {
        self.choices.into_iter().zip(self.uses).map(|(choice, uses)| choice.filter(|_| uses > 0)).collect()
    }

    fn tile(&self, node: usize) -> Option<&'a Tile> {
        Some(&self.candidates.tiles[node][self.choices[node]?])
    }

    /// Gives each node the tile of least area flow. Within a strongly connected component the cheapest node goes first,
    /// as in Dijkstra's algorithm.
    fn choose_by_flow(&mut self, order: &[usize], fanouts: &[u32]) {
        let Candidates { tiles, users, ranks, .. } = self.candidates;
        let mut shares = vec![0_u64; tiles.len()];
        let price = self.price;
        let cheapest = |node: usize, shares: &[u64], choices: &[Option<usize>]| {
            let flow = |(number, tile): (usize, &Tile)| {
                let share = |&need: &Id| choices[usize::from(need)].map(|_| shares[usize::from(need)]);
                Some((
                    u64::from(tile.cost.at(price)) + tile.needs.iter().map(share).sum::<Option<u64>>()?,
                    number,
                ))
            };
            tiles[node].iter().enumerate().filter_map(flow).min()
        };
        for component in order.chunk_by(|&a, &b| ranks[a] == ranks[b]) {
            let offer = |node: usize, shares: &[u64], choices: &[Option<usize>]| {
                cheapest(node, shares, choices).map(|(flow, number)| Reverse((flow, node, number)))
            };
            let mut offers: BinaryHeap<_> =
                component.iter().filter_map(|&node| offer(node, &shares, &self.choices)).collect();
            while let Some(Reverse((flow, node, number))) = offers.pop() {
                if self.choices[node].is_none() {
                    self.choices[node] = Some(number);
                    shares[node] = flow / u64::from(fanouts[node].max(1));
                    let peers = users[node].iter().filter(|&&user| ranks[user] == ranks[node]);
                    offers.extend(peers.filter_map(|&user| offer(user, &shares, &self.choices)));
                }
            }
        }
    }

    /// Adds a use of a node, or with -1 takes one away, and returns the change in cost.
    fn add_use(&mut self, node: usize, step: i32) -> i64 {
        self.add_uses(&[node.into()], step)
    }

    fn add_uses<'n>(&mut self, mut nodes: &'n [Id], step: i32) -> i64
    where
        'a: 'n,
    {
        let mut cost = 0;
        loop {
            for &node in nodes {
                let uses = &mut self.uses[usize::from(node)];
                let before = std::mem::replace(uses, uses.wrapping_add_signed(step));
                if before == 0 || *uses == 0 {
                    self.pending.push(node);
                }
            }
            let Some(node) = self.pending.pop() else { return i64::from(step) * cost };
            let tile = self.tile(node.into());
            cost += tile.map_or(0, |tile| i64::from(tile.cost.at(self.price)));
            nodes = tile.map_or(&[], |tile| &tile.needs);
        }
    }

    /// Gives a used node another tile, and returns the change in cost.
    fn switch(&mut self, node: usize, number: usize) -> i64 {
        let (old, new) = (self.tile(node), &self.candidates.tiles[node][number]);
        self.choices[node] = Some(number);
        let mut change = 0;
        for (tile, step) in [(Some(new), 1), (old, -1)] {
            let Some(tile) = tile.filter(|_| self.uses[node] > 0) else { continue };
            change += i64::from(step) * i64::from(tile.cost.at(self.price));
            change += self.add_uses(&tile.needs, step);
        }
        change
    }

    /// Whether `node` may take a tile with these needs: that must close no cycle, and bring few new ops into use.
    fn is_viable(&self, node: usize, needs: &[Id]) -> bool {
        let ranks = &self.candidates.ranks;
        let (mut seen, mut unused) = (SmallVec::<[usize; 16]>::new(), 0);
        let mut pending = SmallVec::<[Id; 16]>::from_slice(needs);
        while let Some(need) = pending.pop().map(usize::from) {
            let Some(tile) = self
                .tile(need)
                .filter(|_| need != node && seen.len() < MOST_VISITED && unused <= MOST_NEW_OPS)
            else {
                return false;
            };
            if (ranks[need] == ranks[node] || self.uses[need] == 0) && !seen.contains(&need) {
                unused += usize::from(self.uses[need] == 0 && !tile.ops.is_empty());
                seen.push(need);
                tile.needs.iter().for_each(|&need| pending.push(need));
            }
        }
        true
    }

    /// Takes the best of the wanted tiles, if it changes the cost by less than `allowed`.
    fn improve(&mut self, node: usize, is_wanted: impl Fn(&Tile) -> bool, allowed: i64) -> i64 {
        let Some(current) = self.choices[node].filter(|_| self.uses[node] > 0) else { return 0 };
        let mut best = (allowed, current);
        for (number, tile) in self.candidates.tiles[node].iter().enumerate() {
            if number != current && is_wanted(tile) && self.is_viable(node, &tile.needs) {
                let change = self.switch(node, number);
                self.switch(node, current);
                if change < best.0 {
                    best = (change, number);
                }
            }
        }
        if best.1 == current { 0 } else { self.switch(node, best.1) }
    }

    /// Moves all users onto an unused node, or off a shared one. No single move would do that: the first user to come
    /// pays for the whole node, and only the last to leave frees it.
    fn move_users(&mut self, node: usize) -> i64 {
        let is_out_of_reach = || self.tile(node).is_none_or(|tile| !self.is_viable(node, &tile.needs));
        if self.candidates.users[node].len() < 2
            || self.uses[node] == 1
            || self.uses[node] == 0 && is_out_of_reach()
        {
            return 0;
        }
        let users = self.candidates.users[node].iter().copied().filter(|&user| self.uses[user] > 0);
        let users: Vec<usize> = users.take(GROUP_MOVE_LIMIT + 1).collect();
        let needs_node = |tile: &Tile| tile.needs.contains(&Id::from(node));
        let has_no_choice = |&user: &usize| self.candidates.tiles[user].iter().all(needs_node);
        if !(2..=GROUP_MOVE_LIMIT).contains(&users.len()) || users.iter().any(has_no_choice) {
            return 0;
        }
        let mut undo = Vec::new();
        let adopting = self.uses[node] == 0;
        let mut change = if adopting { self.add_use(node, 1) } else { 0 };
        for user in users {
            undo.extend(self.choices[user].map(|number| (user, number)));
            if adopting {
                change += self.improve(user, needs_node, 0);
            } else if self.tile(user).is_some_and(needs_node) {
                change += self.improve(user, |tile| !needs_node(tile), i64::MAX);
            }
        }
        change += if adopting { self.add_use(node, -1) } else { 0 };
        if change >= 0 {
            change += undo.into_iter().rev().map(|(user, number)| self.switch(user, number)).sum::<i64>();
        }
        change
    }
}

#[cfg(test)]
mod tests {
    use quickcheck::Gen;

    use super::*;
    use crate::egraph::check::Draw;
    use crate::egraph::cost::Cost;

    const BYTES_ALONE: Price = Price { group: 0, predicate: 0 };

    fn tile(bytes: u32, needs: &[usize]) -> Tile {
        let needs = needs.iter().map(|&need| Id::from(need)).collect();
        Tile { needs, cost: Cost { bytes, ..Cost::default() }, ..Tile::default() }
    }

    fn choices(tiles: Vec<Vec<Tile>>, roots: &[usize]) -> Result<Vec<Option<usize>>, usize> {
        Extraction::new(&Candidates::of_tiles(tiles, roots), BYTES_ALONE).map(Extraction::into_choices)
    }

    /// The example at the top, with this cost for a folded shift.
    fn shared_shift(folded: u32) -> Vec<Vec<Tile>> {
        let user = vec![tile(10, &[0]), tile(folded, &[])];
        vec![vec![tile(10, &[])], user.clone(), user]
    }

    #[test]
    fn a_value_is_shared_only_where_that_costs_less() {
        assert_eq!(choices(shared_shift(17), &[1, 2]), Ok(vec![Some(0), Some(0), Some(0)]));
        assert_eq!(choices(shared_shift(14), &[1, 2]), Ok(vec![None, Some(1), Some(1)]));
        assert_eq!(choices(shared_shift(17), &[1]), Ok(vec![None, Some(1), None]));
    }

    #[test]
    fn a_value_that_is_needed_anyway_is_free() {
        assert_eq!(choices(shared_shift(11), &[0, 1]), Ok(vec![Some(0), Some(0), None]));
    }

    #[test]
    fn users_move_together_where_none_would_alone() {
        for (folded, fanout, change) in [(17, 1, 30 - 34), (14, 10, 28 - 30)] {
            let candidates = Candidates::of_tiles(shared_shift(folded), &[1, 2]);
            let mut extraction = Extraction::empty(&candidates, BYTES_ALONE);
            extraction.choose_by_flow(&[0, 1, 2], &[fanout, 1, 1]);
            [1, 2].into_iter().for_each(|root| _ = extraction.add_use(root, 1));
            assert_eq!([1, 2].map(|user| extraction.improve(user, |_| true, 0)), [0, 0]);
            assert_eq!(extraction.move_users(0), change);
        }
    }

    #[test]
    fn of_two_values_that_give_each_other_one_is_computed_afresh() {
        let tiles = vec![vec![tile(1, &[1]), tile(50, &[])], vec![tile(1, &[0]), tile(20, &[])]];
        assert_eq!(choices(tiles, &[0, 1]), Ok(vec![Some(0), Some(1)]));
    }

    #[test]
    fn a_root_that_only_a_cycle_gives_is_named() {
        let tiles = vec![vec![tile(1, &[])], vec![tile(1, &[2])], vec![tile(1, &[0, 1])]];
        assert_eq!(choices(tiles, &[0, 2]), Err(2));
    }

    /// Counts the uses below a node afresh, and fails on a cycle.
    fn recount(extraction: &Extraction, node: usize, path: &[usize], uses: &mut [u32]) {
        assert!(!path.contains(&node), "{path:?} leads back to {node}");
        uses[node] += 1;
        if uses[node] == 1 {
            for &need in &extraction.tile(node).unwrap().needs {
                recount(extraction, need.into(), &[path, &[node]].concat(), uses);
            }
        }
    }

    #[test]
    fn random_graphs_get_no_cycle_and_exact_counts() {
        const NODES: usize = 8;
        for seed in 0..500 {
            let random = &mut Gen::from_size_and_seed(0, seed);
            let mut tiles = vec![vec![tile(40, &[])]; NODES];
            for _ in 0..3 * NODES {
                let mut needs = vec![random.below(NODES), random.below(NODES)];
                needs.dedup();
                tiles[random.below(NODES)].push(tile(random.below(20) as u32, &needs));
            }
            let candidates = Candidates::of_tiles(tiles, &[0, 1, 2]);
            let (extraction, mut uses) = (Extraction::new(&candidates, BYTES_ALONE).unwrap(), [0; NODES]);
            candidates.roots.iter().for_each(|&root| recount(&extraction, root, &[], &mut uses));
            assert_eq!(extraction.uses, uses, "seed {seed}");
        }
    }
}

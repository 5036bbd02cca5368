//! Picks a tile for each value, by the cost of the whole DAG and with no cycle.
//!
//! A first choice spreads each value's cost over its likely users. Local moves then improve it, judged by
//! exactly what they add and free.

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
const REACH: usize = 4;

#[derive(Clone)]
pub struct Extraction<'a> {
    candidates: &'a Candidates,
    price: Price,
    /// The number of each node's tile. Following these never leads in a circle, even from unused nodes.
    choices: Vec<Option<usize>>,
    uses: Vec<u32>,
}

impl<'a> Extraction<'a> {
    /// Fails with a node that the skeleton needs and that no tile computes.
    pub fn new(candidates: &'a Candidates, price: Price) -> Result<Self, usize> {
        let mut order: Vec<usize> =
            (0..candidates.tiles.len()).filter(|&it| !candidates.tiles[it].is_empty()).collect();
        order.sort_by_key(|&node| candidates.ranks[node]);
        // At first, all who could use a value are taken to share it. Then those who did.
        let hopeful: Vec<u32> = candidates.users.iter().map(|users| users.len() as u32).collect();
        let (first, first_cost) = Self::with_sharers(candidates, price, &order, &hopeful)?;
        let (second, second_cost) = Self::with_sharers(candidates, price, &order, &first.uses)?;
        let mut best = if second_cost <= first_cost { second } else { first };
        best.improve_all(&order);
        Ok(best)
    }

    fn with_sharers(
        candidates: &'a Candidates,
        price: Price,
        order: &[usize],
        sharers: &[u32],
    ) -> Result<(Self, i64), usize> {
        let nodes = candidates.tiles.len();
        let mut extraction = Self { candidates, price, choices: vec![None; nodes], uses: vec![0; nodes] };
        extraction.choose_by_flow(order, sharers);
        let mut cost = 0;
        for &root in &candidates.roots {
            extraction.choices[root].ok_or(root)?;
            cost += extraction.count(root, 1);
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

    /// Settles the nodes from the leaves up, each on tiles whose needs are settled.
    fn choose_by_flow(&mut self, order: &[usize], sharers: &[u32]) {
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
                component.iter().filter_map(|&it| offer(it, &shares, &self.choices)).collect();
            while let Some(Reverse((flow, node, number))) = offers.pop() {
                if self.choices[node].is_none() {
                    self.choices[node] = Some(number);
                    shares[node] = flow / u64::from(sharers[node].max(1));
                    let peers = users[node].iter().filter(|&&user| ranks[user] == ranks[node]);
                    offers.extend(peers.filter_map(|&user| offer(user, &shares, &self.choices)));
                }
            }
        }
    }

    /// Adds a use of a node, or with -1 takes one away, and returns the change in cost.
    fn count(&mut self, node: usize, step: i32) -> i64 {
        let (mut change, mut pending) = (0, SmallVec::<[usize; 16]>::from_elem(node, 1));
        while let Some(node) = pending.pop() {
            let before = self.uses[node];
            self.uses[node] = before.wrapping_add_signed(step);
            if let Some(tile) = self.tile(node).filter(|_| before == 0 || self.uses[node] == 0) {
                change += i64::from(step) * i64::from(tile.cost.at(self.price));
                pending.extend(tile.needs.iter().map(|&need| usize::from(need)));
            }
        }
        change
    }

    /// Gives a used node another tile, and returns the change in cost.
    fn switch(&mut self, node: usize, number: usize) -> i64 {
        let (old, new) = (self.tile(node), &self.candidates.tiles[node][number]);
        self.choices[node] = Some(number);
        let mut change = 0;
        for (tile, step) in [(Some(new), 1), (old, -1)] {
            let Some(tile) = tile.filter(|_| self.uses[node] > 0) else { continue };
            change += i64::from(step) * i64::from(tile.cost.at(self.price));
            change += tile.needs.iter().map(|&need| self.count(need.into(), step)).sum::<i64>();
        }
        change
    }

    /// Whether the needs can be computed without `node`, and with few values that nothing uses yet.
    fn is_in_reach(&self, node: usize, needs: &[Id]) -> bool {
        let ranks = &self.candidates.ranks;
        let (mut seen, mut unused) = (SmallVec::<[usize; 16]>::new(), 0);
        let mut pending = SmallVec::<[Id; 16]>::from_slice(needs);
        while let Some(need) = pending.pop().map(usize::from) {
            let Some(tile) = self.tile(need).filter(|_| need != node && seen.len() < 48 && unused <= REACH)
            else {
                return false;
            };
            if (ranks[need] == ranks[node] || self.uses[need] == 0) && !seen.contains(&need) {
                unused += usize::from(self.uses[need] == 0 && !tile.ops.is_empty());
                seen.push(need);
                pending.extend_from_slice(&tile.needs);
            }
        }
        true
    }

    /// Takes the best of the wanted tiles, if it changes the cost by less than `allowed`.
    fn improve(&mut self, node: usize, is_wanted: impl Fn(&Tile) -> bool, allowed: i64) -> i64 {
        let Some(current) = self.choices[node].filter(|_| self.uses[node] > 0) else { return 0 };
        let mut best = (allowed, current);
        for (number, tile) in self.candidates.tiles[node].iter().enumerate() {
            if number != current && is_wanted(tile) && self.is_in_reach(node, &tile.needs) {
                let change = self.switch(node, number);
                self.switch(node, current);
                if change < best.0 {
                    best = (change, number);
                }
            }
        }
        if best.1 == current { 0 } else { self.switch(node, best.1) }
    }

    /// Moves all users to a node that none would pay for alone, or away from one that none would free alone.
    fn move_users(&mut self, node: usize) -> i64 {
        let is_far = || self.tile(node).is_none_or(|tile| !self.is_in_reach(node, &tile.needs));
        if self.candidates.users[node].len() < 2 || self.uses[node] == 1 || self.uses[node] == 0 && is_far() {
            return 0;
        }
        let users = self.candidates.users[node].iter().copied().filter(|&user| self.uses[user] > 0);
        let users: Vec<usize> = users.take(GROUP_MOVE_LIMIT + 1).collect();
        let needs_node = |tile: &Tile| tile.needs.contains(&Id::from(node));
        let is_bound = |&user: &usize| self.candidates.tiles[user].iter().all(needs_node);
        if !(2..=GROUP_MOVE_LIMIT).contains(&users.len()) || users.iter().any(is_bound) {
            return 0;
        }
        let mut undo = Vec::new();
        let adopting = self.uses[node] == 0;
        let mut change = if adopting { self.count(node, 1) } else { 0 };
        for user in users {
            undo.extend(self.choices[user].map(|number| (user, number)));
            if adopting {
                change += self.improve(user, needs_node, 0);
            } else if self.tile(user).is_some_and(needs_node) {
                change += self.improve(user, |tile| !needs_node(tile), i64::MAX);
            }
        }
        change += if adopting { self.count(node, -1) } else { 0 };
        if change >= 0 {
            change += undo.into_iter().rev().map(|(user, number)| self.switch(user, number)).sum::<i64>();
        }
        change
    }
}

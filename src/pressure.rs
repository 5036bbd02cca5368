//! The model of register pressure: how many temps are in use at each point of a program.
//!
//! A pass that trades registers for code asks it first. Each live word counts one, and so does the counter of an
//! execution mask. A vertex input that has had its last read can hold any word but a request's result, so there are two
//! counts, and the temps in use are the larger: all words less the vertex inputs, and the words that need a temp.
//!
//! [`Pressure`] keeps these counts for a whole program. The packer moves ops, and so keeps them itself for its block.
//! Neither sees the gaps that vectors leave: where the allocator needs more, the passes run again with that much less.

use std::ops::{Add, Neg, Range, Sub};

/// A number of live words, or a change in it.
#[derive(Clone, Copy, Default)]
pub struct LiveWords {
    pub all: i32,
    /// Those that cannot be in a dead vertex input.
    pub in_temps: i32,
}

impl LiveWords {
    pub fn temps(count: u32) -> Self {
        Self { all: count as i32, in_temps: count as i32 }
    }

    /// Words that may be in either kind of register.
    pub fn anywhere(count: u32) -> Self {
        Self { all: count as i32, in_temps: 0 }
    }

    pub const fn one(needs_temp: bool) -> Self {
        Self { all: 1, in_temps: needs_temp as i32 }
    }

    pub fn fit(self, limit: Self) -> bool {
        self.all <= limit.all && self.in_temps <= limit.in_temps
    }

    pub fn max(self, other: Self) -> Self {
        Self { all: self.all.max(other.all), in_temps: self.in_temps.max(other.in_temps) }
    }
}

impl Add for LiveWords {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { all: self.all + other.all, in_temps: self.in_temps + other.in_temps }
    }
}

impl Sub for LiveWords {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { all: self.all - other.all, in_temps: self.in_temps - other.in_temps }
    }
}

impl Neg for LiveWords {
    type Output = Self;

    fn neg(self) -> Self {
        Self::default() - self
    }
}

/// A segment tree over the changes from each point to the next.
pub struct Pressure {
    nodes: Vec<Changes>,
    vertex_inputs: u16,
}

/// What happens to the live words over a run of points.
#[derive(Clone, Copy, Default)]
struct Changes {
    total: LiveWords,
    /// The most that they rise on the way.
    rise: LiveWords,
}

impl Changes {
    fn of(total: LiveWords) -> Self {
        Self { total, rise: total.max(LiveWords::default()) }
    }

    fn then(self, later: Self) -> Self {
        Self { total: self.total + later.total, rise: self.rise.max(self.total + later.rise) }
    }
}

impl Pressure {
    /// The `lives` include those of the vertex inputs.
    pub fn new(
        points: u32,
        lives: impl Iterator<Item = (Range<u32>, LiveWords)>,
        vertex_inputs: u16,
    ) -> Self {
        let first_leaf = (points as usize + 1).next_power_of_two();
        let mut nodes = vec![Changes::default(); 2 * first_leaf];
        let leaves = &mut nodes[first_leaf..];
        lives.for_each(|(life, words)| {
            for (point, change) in [(life.start as usize, words), (life.end as usize, -words)] {
                leaves[point] = Changes::of(leaves[point].total + change);
            }
        });
        (1..first_leaf).rev().for_each(|node| nodes[node] = nodes[2 * node].then(nodes[2 * node + 1]));
        Self { nodes, vertex_inputs }
    }

    fn temps(&self, LiveWords { all, in_temps }: LiveWords) -> u32 {
        (all - i32::from(self.vertex_inputs)).max(in_temps).max(0) as u32
    }

    /// The leaves for the points of a range that the tree has.
    fn leaves(&self, range: &Range<u32>) -> Range<usize> {
        let first = self.nodes.len() / 2;
        first + range.start as usize..self.nodes.len().min(first + range.end as usize)
    }

    pub fn peak(&self) -> u32 {
        self.temps(self.nodes[1].rise)
    }

    /// The most temps in use at any of these points.
    pub fn peak_in(&self, range: &Range<u32>) -> u32 {
        let leaves = self.leaves(range);
        if leaves.is_empty() {
            return 0;
        }
        self.temps(self.words_at(leaves.start) + self.changes(leaves.start + 1..leaves.end).rise)
    }

    pub fn add(&mut self, range: &Range<u32>, words: LiveWords) {
        let leaves = self.leaves(range);
        if !leaves.is_empty() {
            self.change(leaves.start, words);
            self.change(leaves.end, -words);
        }
    }

    /// Takes more registers over each range, if the limit then still holds in all of them.
    pub fn reserve(&mut self, wanted: &[(Range<u32>, u32)], limit: u32) -> bool {
        wanted.iter().for_each(|(range, count)| self.add(range, LiveWords::anywhere(*count)));
        let fits = self.peak() <= limit
            || wanted.iter().all(|(range, count)| *count == 0 || self.peak_in(range) <= limit);
        if !fits {
            wanted.iter().for_each(|(range, count)| self.add(range, -LiveWords::anywhere(*count)));
        }
        fits
    }

    fn words_at(&self, mut node: usize) -> LiveWords {
        let mut words = self.nodes[node].total;
        while node > 1 {
            // The lowest ancestor that is a right child has the points before it in its sibling.
            node >>= node.trailing_zeros();
            node -= 1;
            words = words + self.nodes[node].total;
        }
        words
    }

    fn changes(&self, Range { mut start, mut end }: Range<usize>) -> Changes {
        let (mut early, mut late) = (Changes::default(), Changes::default());
        while start < end {
            if start % 2 == 1 {
                early = early.then(self.nodes[start]);
            }
            if end % 2 == 1 {
                late = self.nodes[end - 1].then(late);
            }
            (start, end) = (start.div_ceil(2), end / 2);
        }
        early.then(late)
    }

    fn change(&mut self, mut node: usize, words: LiveWords) {
        let Some(leaf) = self.nodes.get_mut(node) else { return };
        *leaf = Changes::of(leaf.total + words);
        while node > 1 {
            node /= 2;
            self.nodes[node] = self.nodes[2 * node].then(self.nodes[2 * node + 1]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{LiveWords, Pressure};

    #[test]
    fn a_refused_reservation_leaves_no_trace() {
        let mut pressure =
            Pressure::new(10, [0..4, 2..10, 3..4].map(|life| (life, LiveWords::one(false))).into_iter(), 0);
        assert!(pressure.reserve(&[(4..9, 2)], 3));
        assert!(!pressure.reserve(&[(0..2, 1), (8..10, 1)], 3));
        let counts: Vec<u32> = (0..10).map(|at| pressure.peak_in(&(at..at + 1))).collect();
        assert_eq!(counts, [1, 1, 2, 3, 3, 3, 3, 3, 3, 1]);
    }

    #[test]
    fn dead_vertex_inputs_hold_no_result_of_a_request() {
        let peak = |words| Pressure::new(4, [(1..3, words)].into_iter(), 4).peak();
        assert_eq!([LiveWords::anywhere(6), LiveWords::temps(6)].map(peak), [2, 6]);
    }
}

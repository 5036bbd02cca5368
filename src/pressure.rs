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

/// A segment tree over the points.
pub struct Pressure {
    nodes: Vec<Node>,
    vertex_inputs: u16,
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// The most at any point below the node.
    peak: LiveWords,
    /// What was added to all of those points.
    added: LiveWords,
}

impl Pressure {
    /// The `lives` include those of the vertex inputs.
    pub fn new(
        points: u32,
        lives: impl Iterator<Item = (Range<u32>, LiveWords)>,
        vertex_inputs: u16,
    ) -> Self {
        let leaves = (points as usize + 1).next_power_of_two();
        let mut nodes = vec![Node::default(); 2 * leaves];
        for (life, words) in lives {
            for (point, change) in [(life.start, words), (life.end, -words)] {
                let leaf = &mut nodes[leaves + point as usize].peak;
                *leaf = *leaf + change;
            }
        }
        (leaves + 1..2 * leaves).for_each(|leaf| nodes[leaf].peak = nodes[leaf].peak + nodes[leaf - 1].peak);
        (1..leaves)
            .rev()
            .for_each(|node| nodes[node].peak = nodes[2 * node].peak.max(nodes[2 * node + 1].peak));
        Self { nodes, vertex_inputs }
    }

    fn whole(&self) -> Range<u32> {
        0..self.nodes.len() as u32 / 2
    }

    pub fn peak(&self) -> u32 {
        self.peak_in(&self.whole())
    }

    /// The most temps in use at any of these points.
    pub fn peak_in(&self, range: &Range<u32>) -> u32 {
        let LiveWords { all, in_temps } = self.query(1, self.whole(), range).unwrap_or_default();
        (all - i32::from(self.vertex_inputs)).max(in_temps).max(0) as u32
    }

    pub fn add(&mut self, range: &Range<u32>, words: LiveWords) {
        self.update(1, self.whole(), range, words);
    }

    /// Takes more registers over each range, if the limit then still holds in all of them.
    pub fn reserve(&mut self, wanted: &[(Range<u32>, u32)], limit: u32) -> bool {
        wanted.iter().for_each(|(range, count)| self.add(range, LiveWords::anywhere(*count)));
        let fits = wanted.iter().all(|(range, count)| *count == 0 || self.peak_in(range) <= limit);
        if !fits {
            wanted.iter().for_each(|(range, count)| self.add(range, -LiveWords::anywhere(*count)));
        }
        fits
    }

    fn query(&self, node: usize, span: Range<u32>, range: &Range<u32>) -> Option<LiveWords> {
        let Node { peak, added } = self.nodes[node];
        if range.start.max(span.start) >= range.end.min(span.end) {
            None
        } else if range.start <= span.start && span.end <= range.end {
            Some(peak)
        } else {
            let middle = span.start.midpoint(span.end);
            let halves = [(2 * node, span.start..middle), (2 * node + 1, middle..span.end)];
            let peaks = halves.into_iter().filter_map(|(child, span)| self.query(child, span, range));
            Some(peaks.reduce(LiveWords::max)? + added)
        }
    }

    fn update(&mut self, node: usize, span: Range<u32>, range: &Range<u32>, change: LiveWords) {
        let Node { peak, added } = self.nodes[node];
        if range.start <= span.start && span.end <= range.end {
            self.nodes[node] = Node { peak: peak + change, added: added + change };
        } else if range.start.max(span.start) < range.end.min(span.end) {
            let middle = span.start.midpoint(span.end);
            self.update(2 * node, span.start..middle, range, change);
            self.update(2 * node + 1, middle..span.end, range, change);
            self.nodes[node].peak = self.nodes[2 * node].peak.max(self.nodes[2 * node + 1].peak) + added;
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

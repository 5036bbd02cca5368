//! The one model of register pressure: how many temps are in use at each point of a program.
//!
//! A pass that trades registers for code asks it first. Each live word counts one, and so does the counter of an
//! execution mask. A vertex input that has had its last read counts minus one, since the allocator uses it as a temp.
//! The model cannot see the gaps that vectors leave, so where the allocator needs more, the passes run again with as
//! many temps fewer.

use std::ops::Range;

/// A segment tree. Each node has the peak below it, and what was added to all of its range.
pub struct Pressure {
    nodes: Vec<(i32, i32)>,
}

impl Pressure {
    /// `ranges` are the lives of all words, and `spare` of those are in registers other than temps.
    pub fn new(points: u32, ranges: impl Iterator<Item = Range<u32>>, spare: u16) -> Self {
        let leaves = (points as usize + 1).next_power_of_two();
        let mut nodes = vec![(0, 0); 2 * leaves];
        nodes[leaves].0 = -i32::from(spare);
        for range in ranges {
            nodes[leaves + range.start as usize].0 += 1;
            nodes[leaves + range.end as usize].0 -= 1;
        }
        (leaves + 1..2 * leaves).for_each(|leaf| nodes[leaf].0 += nodes[leaf - 1].0);
        (1..leaves).rev().for_each(|node| nodes[node].0 = nodes[2 * node].0.max(nodes[2 * node + 1].0));
        Self { nodes }
    }

    fn whole(&self) -> Range<u32> {
        0..self.nodes.len() as u32 / 2
    }

    pub fn peak(&self) -> u32 {
        self.peak_in(&self.whole())
    }

    pub fn peak_in(&self, range: &Range<u32>) -> u32 {
        self.query(1, self.whole(), range).unwrap_or(0).max(0) as u32
    }

    pub fn add(&mut self, range: &Range<u32>, registers: i32) {
        self.update(1, self.whole(), range, registers);
    }

    /// Takes more registers over each range, if the limit then still holds in all of them.
    pub fn reserve(&mut self, wanted: &[(Range<u32>, u32)], limit: u32) -> bool {
        wanted.iter().for_each(|(range, count)| self.add(range, *count as i32));
        let fits = wanted.iter().all(|(range, count)| *count == 0 || self.peak_in(range) <= limit);
        if !fits {
            wanted.iter().for_each(|(range, count)| self.add(range, -(*count as i32)));
        }
        fits
    }

    fn query(&self, node: usize, span: Range<u32>, range: &Range<u32>) -> Option<i32> {
        let (peak, added) = self.nodes[node];
        if range.start.max(span.start) >= range.end.min(span.end) {
            None
        } else if range.start <= span.start && span.end <= range.end {
            Some(peak)
        } else {
            let middle = span.start.midpoint(span.end);
            let left = self.query(2 * node, span.start..middle, range);
            Some(left.max(self.query(2 * node + 1, middle..span.end, range))? + added)
        }
    }

    fn update(&mut self, node: usize, span: Range<u32>, range: &Range<u32>, step: i32) {
        if range.start <= span.start && span.end <= range.end {
            self.nodes[node] = (self.nodes[node].0 + step, self.nodes[node].1 + step);
        } else if range.start.max(span.start) < range.end.min(span.end) {
            let middle = span.start.midpoint(span.end);
            self.update(2 * node, span.start..middle, range, step);
            self.update(2 * node + 1, middle..span.end, range, step);
            self.nodes[node].0 = self.nodes[2 * node].0.max(self.nodes[2 * node + 1].0) + self.nodes[node].1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Pressure;

    #[test]
    fn a_refused_reservation_leaves_no_trace() {
        let mut pressure = Pressure::new(10, [0..4, 2..10, 3..4].into_iter(), 0);
        assert!(pressure.reserve(&[(4..9, 2)], 3));
        assert!(!pressure.reserve(&[(0..2, 1), (8..10, 1)], 3));
        let counts: Vec<u32> = (0..10).map(|at| pressure.peak_in(&(at..at + 1))).collect();
        assert_eq!(counts, [1, 1, 2, 3, 3, 3, 3, 3, 3, 1]);
    }
}

//! Which registers are taken at which points, as a matrix of bits.

use std::ops::Range;

use smallvec::SmallVec;

const WORD: u32 = u64::BITS;

/// Some points of one word of the matrix, in the register that lies `offset` past the first.
struct Patch {
    offset: u32,
    word: u32,
    bits: u64,
}

/// The points at which each of some consecutive registers is needed.
pub struct Footprint(SmallVec<[Patch; 2]>);

impl Footprint {
    pub fn of<'a>(lives: impl Iterator<Item = &'a [Range<u32>]>) -> Self {
        let below = |end: u32, word: u32| {
            1_u64.checked_shl(end.saturating_sub(WORD * word)).map_or(u64::MAX, |bit| bit - 1)
        };
        let mut patches = SmallVec::<[Patch; 2]>::new();
        for (offset, ranges) in (0..).zip(lives) {
            for range in ranges {
                for word in range.start / WORD..range.end.div_ceil(WORD) {
                    let bits = below(range.end, word) & !below(range.start, word);
                    match patches.last_mut() {
                        Some(last) if (last.offset, last.word) == (offset, word) => last.bits |= bits,
                        _ => patches.push(Patch { offset, word, bits }),
                    }
                }
            }
        }
        Self(patches)
    }
}

/// A row for each register that has been taken, with a bit for each point.
pub struct Occupancy {
    words: Vec<u64>,
    row_length: usize,
}

impl Occupancy {
    pub fn new(points: u32) -> Self {
        Self { words: Vec::new(), row_length: points.div_ceil(WORD) as usize }
    }

    fn index(&self, first: usize, patch: &Patch) -> usize {
        (first + patch.offset as usize) * self.row_length + patch.word as usize
    }

    /// The lowest of these registers at which the footprint can start.
    pub fn first_free(&self, mut registers: Range<usize>, footprint: &Footprint) -> Option<usize> {
        let is_free = |first, patch| {
            self.words.get(self.index(first, patch)).is_none_or(|taken| taken & patch.bits == 0)
        };
        // What kept it from one register is likely to keep it from the next.
        let Some(mut obstacle) = footprint.0.first() else { return registers.next() };
        loop {
            let first = registers.find(|&first| is_free(first, obstacle))?;
            match footprint.0.iter().find(|patch| !is_free(first, patch)) {
                Some(patch) => obstacle = patch,
                None => return Some(first),
            }
        }
    }

    pub fn take(&mut self, first: usize, footprint: &Footprint) {
        let rows = footprint.0.last().map_or(0, |last| first + last.offset as usize + 1);
        self.words.resize(self.words.len().max(rows * self.row_length), 0);
        for patch in &footprint.0 {
            let index = self.index(first, patch);
            self.words[index] |= patch.bits;
        }
    }
}

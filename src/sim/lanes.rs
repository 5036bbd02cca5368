//! Lanes, and the tasks that run them in step.

/// A task has room for this many lanes.
pub const TASK_SIZE: usize = 32;
pub const QUAD: usize = 4;

/// A set of the lanes of one task.
pub type Lanes = u32;

#[inline]
pub fn each(mut lanes: Lanes) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize)?;
        lanes &= lanes - 1;
        Some(lane)
    })
}

pub fn those(lanes: Lanes, mut holds: impl FnMut(usize) -> bool) -> Lanes {
    each(lanes).fold(0, |set, lane| set | Lanes::from(holds(lane)) << lane)
}

pub fn quad_of(lane: usize) -> [usize; QUAD] {
    std::array::from_fn(|at| lane - lane % QUAD + at)
}

/// The lanes that exist in one task.
#[derive(Clone, Copy, Debug)]
pub struct Team {
    /// The number of the task's first lane in its workgroup.
    pub first: usize,
    pub count: usize,
}

impl Team {
    /// The tasks of a workgroup, with at most `width` lanes of each.
    pub fn split(size: usize, width: usize) -> Vec<Self> {
        (0..size).step_by(TASK_SIZE).map(|first| Self { first, count: (size - first).min(width) }).collect()
    }

    pub fn lanes(self) -> Lanes {
        Lanes::MAX >> (TASK_SIZE - self.count)
    }

    /// How many words a register takes: whole quads, since derivatives look at lanes that do not exist too.
    #[inline]
    pub fn width(self) -> usize {
        self.count.next_multiple_of(QUAD)
    }
}

//! What a term must compute in each lane, and what that asks of an operand once the outer op is chosen.

use super::vectors::{LANES, Lanes, Words, lanes_where};
use crate::numerics::{Logic, Op};

/// In each lane, the bits under `care` must equal those of `want`; or, in the lanes of `differs`, must not.
#[derive(Clone, PartialEq)]
pub struct Goal {
    want: Words,
    care: Words,
    differs: Lanes,
}

impl Goal {
    /// These very words, in the lanes that count.
    pub fn exactly(want: Words, counts: Lanes) -> Self {
        Self { want, care: spread(counts), differs: 0 }
    }

    /// A word that is not zero in the lanes of `yes`, and zero in those of `no`.
    pub fn truth(yes: Lanes, no: Lanes) -> Self {
        Self { want: [0; LANES], care: spread(yes | no), differs: yes }
    }

    pub fn accepts(&self, lane: usize, word: u32) -> bool {
        ((word ^ self.want[lane]) & self.care[lane] != 0) == (self.differs >> lane & 1 == 1)
    }

    /// Stops at the first lane that fails, which is how nearly all terms are rejected.
    pub fn is_met(&self, word: impl Fn(usize) -> u32) -> bool {
        let mut lane = 0;
        while lane < LANES && self.accepts(lane, word(lane)) {
            lane += 1;
        }
        lane == LANES
    }

    pub fn lanes_met(&self, words: &Words) -> Lanes {
        lanes_where(|lane| self.accepts(lane, words[lane]))
    }

    /// The goal for `x` in `(OP x other)`, where the op is a logical one or a shift. `None` if no `x` will do, or if
    /// the op would be idle.
    pub fn through(&self, op: Op, other: &Words) -> Option<Self> {
        let mut inner = self.clone();
        for (lane, &other) in other.iter().enumerate() {
            // The result for an `x` of zero, and the bits of it that `x` can change.
            let (base, open) = match op {
                Op::Logic(logic) => {
                    (Logic::apply(logic, 0, other), logic.apply(0, other) ^ logic.apply(!0, other))
                }
                Op::Shl => (0, u32::MAX.wrapping_shl(other)),
                _ => (0, u32::MAX.wrapping_shr(other)),
            };
            let (want, care) = (self.want[lane] ^ base, self.care[lane]);
            let (must_differ, differs_anyway) = (self.differs >> lane & 1 == 1, want & care & !open != 0);
            if must_differ && differs_anyway {
                inner.differs &= !(1 << lane);
                (inner.want[lane], inner.care[lane]) = (0, 0);
                continue;
            }
            if differs_anyway || must_differ && care & open == 0 {
                return None;
            }
            let back = |bits: u32| match op {
                Op::Logic(_) => bits & open,
                Op::Shl => bits.wrapping_shr(other),
                _ => bits.wrapping_shl(other),
            };
            (inner.want[lane], inner.care[lane]) = (back(want & care), back(care));
        }
        (inner != *self).then_some(inner)
    }
}

fn spread(lanes: Lanes) -> Words {
    std::array::from_fn(|lane| (lanes >> lane & 1).wrapping_neg())
}

#[cfg(test)]
mod tests {
    use quickcheck::Gen;

    use super::*;
    use crate::discover::vectors::apply;
    use crate::egraph::check::Draw;

    #[test]
    fn an_operand_meets_the_inner_goal_just_where_the_result_meets_the_outer() {
        let mut random = Gen::from_size_and_seed(0, 1);
        let mut words = || -> Words { std::array::from_fn(|_| random.integer()) };
        for op in [Op::AND, Op::OR, Op::Logic(Logic::Nand), Op::Shl, Op::Shr].repeat(20) {
            let (solution, other, guess) = (words(), words(), words());
            let result = |x: &Words| -> Words { std::array::from_fn(|lane| apply(op, &[x, &other], lane)) };
            let set = lanes_where(|lane| result(&solution)[lane] != 0);
            for goal in [Goal::exactly(result(&solution), !0), Goal::truth(set, !set)] {
                let inner = goal.through(op, &other).expect("there is a solution");
                assert_eq!(inner.lanes_met(&solution), !0, "{op}");
                assert_eq!(inner.lanes_met(&guess), goal.lanes_met(&result(&guess)), "{op}");
            }
        }
    }
}

//! Tiles for the test unit and the conditional move.

use egg::Id;
use smallvec::{SmallVec, smallvec};

use super::{Source, Sources, Tiler};
use crate::mir::Kind;
use crate::numerics::{Compare, Op, Relation, TestType};

type Comparison = (Compare, Source, Source);

impl Tiler<'_> {
    /// What phase 2 can read: a register, or one that a bypass has given a sign.
    fn bypassed(&self, class: Id) -> Sources {
        self.floats(class).into_iter().filter(|source| !source.floor).collect()
    }

    fn comparisons(&self, compare: Compare, args: &[Id]) -> SmallVec<[Comparison; 2]> {
        let sources =
            |class| self.agreeing(class, compare.bits_read()).into_iter().flat_map(|it| self.bypassed(it));
        let rights: Sources = sources(args[1]).collect();
        sources(args[0]).flat_map(|left| rights.iter().map(move |&right| (compare, left, right))).collect()
    }

    /// The comparisons that hold just where the class is not zero.
    pub(super) fn truths(&self, class: Id) -> SmallVec<[Comparison; 4]> {
        let mut truths =
            smallvec![(Compare::new(Relation::Ne, TestType::U32), self.plain(class), Source::small(0))];
        for (op, args) in self.nodes(class) {
            if let Op::Compare(compare) = op {
                truths.extend(self.comparisons(compare, args));
            }
        }
        truths
    }

    fn choose(&mut self, (compare, left, right): Comparison, yes: Source, no: Source) {
        let sources = [left, right, yes, no];
        self.offer(Kind::Select(compare, sources.map(|source| source.sign)), &sources);
    }

    pub(super) fn select(&mut self, op: Op, args: &[Id]) {
        match op {
            Op::Compare(compare) => {
                for comparison in self.comparisons(compare, args) {
                    self.choose(comparison, Source::small(u32::MAX), Source::small(0));
                }
            }
            Op::Select => {
                if self.may_write_p0 {
                    self.overwrite(args);
                }
                let (yeses, noes) = (self.bypassed(args[1]), self.bypassed(args[2]));
                for comparison in self.truths(args[0]) {
                    for (&yes, &no) in yeses.iter().flat_map(|yes| noes.iter().map(move |no| (yes, no))) {
                        self.choose(comparison, yes, no);
                    }
                }
            }
            Op::SelectBytes(bytes) => {
                for taken in self.agreeing(args[0], Op::byte_mask(bytes)) {
                    for kept in self.agreeing(args[1], !Op::byte_mask(bytes)) {
                        self.offer(Kind::Bytes(bytes), &[self.plain(taken), self.plain(kept)]);
                    }
                }
            }
            _ => {}
        }
    }
}

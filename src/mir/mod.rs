//! Machine ops on virtual registers, in structured control flow.

mod demand;
mod fit;
mod op;
mod print;
mod route;
mod whole;

pub use fit::{fit, fits};
pub use op::{Access, Extent, Kind, Op, Operand, Sign, VReg};
pub use route::commuted;
pub use whole::Whole;

use crate::isa::Condition;

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// In the order of the code.
    pub blocks: Vec<Block>,
    /// Starts and ends with a block, and has one between any two other parts.
    pub flow: Vec<Flow>,
    /// Runs of virtual registers that must get consecutive registers. None is in two runs.
    pub vectors: Vec<Vec<VReg>>,
    pub vreg_count: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub ops: Vec<Op>,
    /// Where a single lane may go next. Writes spare sleeping lanes, so liveness follows these edges.
    pub successors: Vec<usize>,
    /// The nearest block whose values this one can see.
    pub dominator: Option<usize>,
    /// The first and the last block of each loop around this one, outermost first.
    pub loops: Vec<(usize, usize)>,
    /// Some lanes may be asleep here, so a register may be needed for the mask's counter.
    pub divergent: bool,
}

#[derive(Clone, Debug)]
pub enum Flow {
    Block(usize),
    /// The block before sets p0, and the first arm runs under `condition`.
    If {
        condition: Condition,
        arms: [Vec<Flow>; 2],
        split: Split,
    },
    /// The body ends with a break or a continue. In a uniform loop, all lanes leave together.
    Loop {
        body: Vec<Flow>,
        uniform: bool,
    },
    Break,
    Continue,
}

/// How an `if` divides the lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    /// All lanes of the task arrive, and go the same way.
    Uniform,
    Divergent,
    /// The second arm runs only if no lane takes the first.
    Vote,
}

impl Block {
    /// The ops, a group at a time.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &[Op]> {
        self.ops.chunk_by(|_, next| next.joined)
    }
}

impl Program {
    pub fn new_vreg(&mut self) -> VReg {
        self.vreg_count += 1;
        VReg(self.vreg_count as u32 - 1)
    }

    pub fn new_vector(&mut self, length: usize) -> Vec<Operand> {
        let vregs: Vec<VReg> = (0..length).map(|_| self.new_vreg()).collect();
        let operands = vregs.iter().copied().map(Operand::Virtual).collect();
        if length > 1 {
            self.vectors.push(vregs);
        }
        operands
    }

    pub fn ops(&self) -> impl Iterator<Item = &Op> {
        self.blocks.iter().flat_map(|block| &block.ops)
    }

    pub fn ops_mut(&mut self) -> impl Iterator<Item = &mut Op> {
        self.blocks.iter_mut().flat_map(|block| &mut block.ops)
    }

    /// How often each virtual register is among those that `of` lists for an op.
    pub fn count<'a, I: Iterator<Item = VReg>>(&'a self, of: impl Fn(&'a Op) -> I) -> Vec<u32> {
        let mut counts = vec![0; self.vreg_count];
        self.ops().flat_map(of).for_each(|vreg| counts[vreg.index()] += 1);
        counts
    }

    /// Whether each virtual register is part of a vector.
    pub fn in_vector(&self) -> Vec<bool> {
        let mut marks = vec![false; self.vreg_count];
        self.vectors.iter().flatten().for_each(|vreg| marks[vreg.index()] = true);
        marks
    }

    /// The nearest block that dominates both.
    pub fn common_dominator(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            (a, b) = (a.min(b), self.blocks[a.max(b)].dominator.unwrap_or(0));
        }
        a
    }
}

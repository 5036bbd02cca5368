//! Blocks of machine ops in structured control flow, before and after packing.

use super::op::{Op, Operand, VReg};
use crate::isa::Condition;

/// What issues at once. All of its ops read before any writes.
pub trait Step {
    fn ops(&self) -> &[Op];
}

/// The ops that share one group.
#[derive(Clone, Debug)]
pub struct Bundle(pub Vec<Op>);

impl Step for Op {
    fn ops(&self) -> &[Op] {
        std::slice::from_ref(self)
    }
}

impl Step for Bundle {
    fn ops(&self) -> &[Op] {
        &self.0
    }
}

impl From<Op> for Bundle {
    fn from(op: Op) -> Self {
        Self(vec![op])
    }
}

/// Until it is [`Packed`], a program runs one op at a time.
#[derive(Clone, Debug)]
pub struct Program<S = Op> {
    /// In the order of the code.
    pub blocks: Vec<Block<S>>,
    /// Starts and ends with a block, and has one between any two other parts.
    pub flow: Vec<Flow>,
    /// Runs of virtual registers that must get consecutive registers. None is in two runs.
    pub vectors: Vec<Vec<VReg>>,
    pub vreg_count: usize,
    /// How many the driver gives the shader. Each can serve as a temp after its last read.
    pub vertex_inputs: u16,
    /// Some op writes the vertex inputs or reads them by an index, so all of them stay live throughout.
    pub pins_inputs: bool,
}

pub type Packed = Program<Bundle>;

#[derive(Clone, Debug)]
pub struct Block<S = Op> {
    pub code: Vec<S>,
    /// Where a single lane may go next. Writes spare inactive lanes, so liveness follows these edges.
    pub successors: Vec<usize>,
    /// The nearest block whose values this one can see.
    pub dominator: Option<usize>,
    /// The first and the last block of each loop around this one, outermost first.
    pub loops: Vec<(usize, usize)>,
    /// Some lanes may be inactive here, so a register may be needed for the mask's counter.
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

impl<S: Step> Block<S> {
    pub fn new(code: Vec<S>) -> Self {
        Self { code, successors: Vec::new(), dominator: None, loops: Vec::new(), divergent: false }
    }

    /// The ops, a step at a time.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &[Op]> {
        self.code.iter().map(Step::ops)
    }
}

impl<S: Step> Program<S> {
    pub fn new(vertex_inputs: u16) -> Self {
        let (blocks, flow, vectors) = (Vec::new(), Vec::new(), Vec::new());
        Self { blocks, flow, vectors, vreg_count: vertex_inputs.into(), vertex_inputs, pins_inputs: false }
    }

    /// The same control flow and registers, around other code for each block.
    pub fn with_code<T>(&self, code: impl IntoIterator<Item = Vec<T>>) -> Program<T> {
        let block = |(old, code): (&Block<S>, Vec<T>)| Block {
            code,
            successors: old.successors.clone(),
            dominator: old.dominator,
            loops: old.loops.clone(),
            divergent: old.divergent,
        };
        Program {
            blocks: self.blocks.iter().zip(code).map(block).collect(),
            flow: self.flow.clone(),
            vectors: self.vectors.clone(),
            vreg_count: self.vreg_count,
            vertex_inputs: self.vertex_inputs,
            pins_inputs: self.pins_inputs,
        }
    }

    pub fn ops(&self) -> impl Iterator<Item = &Op> {
        self.blocks.iter().flat_map(Block::steps).flatten()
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

    /// Whether each virtual register must be a temp. No request can write a vertex input, and a vector is in one bank.
    pub fn needs_temp(&self) -> Vec<bool> {
        let mut marks = vec![false; self.vreg_count];
        self.ops()
            .filter(|op| op.is_request())
            .flat_map(Op::defs)
            .for_each(|vreg| marks[vreg.index()] = true);
        for vector in &self.vectors {
            let any = vector.iter().any(|vreg| marks[vreg.index()]);
            vector.iter().for_each(|vreg| marks[vreg.index()] = any);
        }
        marks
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

    pub fn ops_mut(&mut self) -> impl Iterator<Item = &mut Op> {
        self.blocks.iter_mut().flat_map(|block| &mut block.code)
    }

    /// The nearest block that dominates both.
    pub fn common_dominator(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            (a, b) = (a.min(b), self.blocks[a.max(b)].dominator.unwrap_or(0));
        }
        a
    }

    /// For each block, whether some lane can get there.
    pub fn reachable(&self) -> Vec<bool> {
        let mut reached: Vec<bool> = (0..self.blocks.len()).map(|block| block == 0).collect();
        for (number, block) in self.blocks.iter().enumerate() {
            block.successors.iter().for_each(|&next| reached[next] |= reached[number]);
        }
        reached
    }
}

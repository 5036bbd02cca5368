//! The flow graph: blocks, the branches between them, and its loops.

use rustc_hash::FxHashMap;

use super::syntax::{Instruction, Place};
use crate::error::Result;
use crate::read::source::{Line, quoted};

/// Finding and nesting the loops is quadratic in this.
pub const MAX_BLOCKS: usize = 4096;

/// Which lanes a branch with a condition on p0 takes along.
#[derive(Clone, Copy, PartialEq)]
pub enum Lanes {
    /// Those in which it holds.
    Each,
    /// All, if it holds in any.
    IfAny,
}

/// A block's number is its place in [`Graph::blocks`]. The one past the last is the shader's end.
#[derive(Clone, Copy)]
pub enum Onward {
    To(usize),
    /// To the first block or the second, by the condition of the block's last instruction.
    Either(Lanes, [usize; 2]),
}

pub struct Block<'r, 'a> {
    /// At least one.
    pub instructions: &'r [Instruction<'a>],
    pub onward: Onward,
}

pub struct Graph<'r, 'a> {
    pub blocks: Vec<Block<'r, 'a>>,
    /// For each block, how many edges reach it, apart from back edges.
    pub entries: Vec<usize>,
    /// For each block that heads a loop, which blocks are in that loop.
    pub loops: FxHashMap<usize, Vec<bool>>,
    predecessors: Vec<Vec<usize>>,
}

/// A label, and the number of the instruction that follows it.
pub struct Label<'a> {
    pub line: Line<'a>,
    pub name: &'a str,
    pub position: usize,
}

impl Onward {
    fn targets(&self) -> &[usize] {
        match self {
            Self::To(target) => std::slice::from_ref(target),
            Self::Either(_, targets) => targets,
        }
    }
}

impl Instruction<'_> {
    fn branches(&self) -> bool {
        matches!(self.row.name, "br" | "ba")
    }
}

impl<'a> Block<'_, 'a> {
    pub fn last(&self) -> &Instruction<'a> {
        &self.instructions[self.instructions.len() - 1]
    }
}

impl<'r, 'a> Graph<'r, 'a> {
    /// There is at least one instruction.
    pub fn new(instructions: &'r [Instruction<'a>], labels: &[Label<'a>]) -> Result<Self> {
        let after_exits =
            (1..instructions.len()).filter(|at| instructions[at - 1].ends || instructions[at - 1].branches());
        let mut starts: Vec<usize> =
            after_exits.chain(labels.iter().map(|label| label.position)).chain([0]).collect();
        starts.sort_unstable();
        starts.dedup();
        let mut numbers = FxHashMap::default();
        for label in labels {
            if label.position == instructions.len() {
                return Err(label
                    .line
                    .error(label.name, "the text is cut off: this block has no instruction"));
            }
            if numbers.insert(label.name, starts.partition_point(|&start| start < label.position)).is_some() {
                return Err(label
                    .line
                    .error(label.name, format!("there are two blocks named {}", quoted(label.name))));
            }
        }
        if let Some(&start) = starts.get(MAX_BLOCKS) {
            return Err(instructions[start]
                .line
                .refuse(format!("the shader has more than {MAX_BLOCKS} blocks")));
        }
        let end = starts.len();
        starts.push(instructions.len());
        let block = |number: usize| {
            let instructions = &instructions[starts[number]..starts[number + 1]];
            let onward = onward(&instructions[instructions.len() - 1], number + 1, end, &numbers)?;
            Ok(Block { instructions, onward })
        };
        let blocks = (0..end).map(block).collect::<Result<_>>()?;
        let mut graph = Self {
            blocks,
            entries: vec![0; end + 1],
            loops: FxHashMap::default(),
            predecessors: vec![Vec::new(); end + 1],
        };
        for (latch, header) in graph.find_back_edges() {
            graph.add_to_loop(latch, header)?;
        }
        Ok(graph)
    }

    /// A depth-first search, which fills in `predecessors` and `entries` and gives the back edges.
    fn find_back_edges(&mut self) -> Vec<(usize, usize)> {
        let (mut seen, mut on_path) = (vec![false; self.entries.len()], vec![false; self.entries.len()]);
        let (mut path, mut backward) = (vec![(0, 0)], Vec::new());
        self.entries[0] = 1;
        while let Some((block, taken)) = path.pop() {
            let next = self.blocks.get(block).and_then(|block| block.onward.targets().get(taken));
            (seen[block], on_path[block]) = (true, next.is_some());
            let Some(&next) = next else { continue };
            path.push((block, taken + 1));
            self.predecessors[next].push(block);
            if on_path[next] {
                backward.push((block, next));
                continue;
            }
            self.entries[next] += 1;
            if !seen[next] {
                path.push((next, 0));
            }
        }
        backward
    }

    fn add_to_loop(&mut self, latch: usize, header: usize) -> Result<()> {
        let inside = self.loops.entry(header).or_insert_with(|| vec![false; self.entries.len()]);
        inside[header] = true;
        mark_backward(&self.predecessors, inside, vec![latch]);
        if header != 0 && inside[0] {
            let message = "the flow graph is irreducible: the loop that this closes has more than one entry";
            return Err(self.blocks[latch]
                .last()
                .line
                .refuse(message)
                .help("let every path into the loop pass one block"));
        }
        Ok(())
    }

    /// For each block, whether a path from its end leads to an instruction that `wanted` picks.
    pub fn leads_to(&self, wanted: impl Fn(&Instruction<'a>) -> bool) -> Vec<bool> {
        let holders =
            (0..self.blocks.len()).filter(|&block| self.blocks[block].instructions.iter().any(&wanted));
        let mut leads = vec![false; self.entries.len()];
        mark_backward(
            &self.predecessors,
            &mut leads,
            holders.flat_map(|block| self.predecessors[block].clone()).collect(),
        );
        leads
    }
}

/// Marks these blocks and all that lead to them, stopping at those that are marked already.
fn mark_backward(predecessors: &[Vec<usize>], marked: &mut [bool], mut waiting: Vec<usize>) {
    while let Some(block) = waiting.pop() {
        if !std::mem::replace(&mut marked[block], true) {
            waiting.extend(&predecessors[block]);
        }
    }
}

fn target(branch: &Instruction<'_>, numbers: &FxHashMap<&str, usize>) -> Result<usize> {
    let (line, text) = (branch.line, branch.operands[0].text);
    match branch.operands[0].place {
        Place::Number(0) => Ok(0),
        Place::Number(_) => {
            let message =
                "`ba` to a byte address other than 0 cannot be compiled, since compiling moves the code";
            Err(line.error(text, message).help("name a block instead"))
        }
        _ => numbers
            .get(text)
            .copied()
            .ok_or_else(|| line.error(text, format!("there is no block {}", quoted(text)))),
    }
}

/// Where a block goes after its last instruction.
fn onward(
    last: &Instruction<'_>,
    next: usize,
    end: usize,
    numbers: &FxHashMap<&str, usize>,
) -> Result<Onward> {
    if last.ends && last.branches() {
        return Err(last.line.refuse("a branch cannot also end the shader"));
    }
    let taken = if last.branches() {
        target(last, numbers)?
    } else if last.ends {
        end
    } else {
        next
    };
    // `allinst` is taken when no lane runs the branch, and `anyinst` when one does.
    let (when_none, when_any) = (last.has("allinst"), last.has("anyinst"));
    let (onward, goes_on) = match last.condition.filter(|_| last.ends || last.branches()) {
        None if when_none => (Onward::To(next), true),
        None => (Onward::To(taken), !last.ends && !last.branches()),
        Some(_) if when_none => (Onward::Either(Lanes::IfAny, [next, taken]), true),
        Some(_) => (Onward::Either(if when_any { Lanes::IfAny } else { Lanes::Each }, [taken, next]), true),
    };
    if goes_on && next == end {
        return Err(last
            .line
            .refuse("the shader is cut off, or lacks its `end`: nothing follows this instruction"));
    }
    Ok(onward)
}

//! The e-graph's nodes, and what it knows about each class.

use egg::{Analysis, DidMerge, Id, Language};
use tinyvec::ArrayVec;

use super::facts::Facts;
use crate::ir::Value;
use crate::isa::Reg;
use crate::numerics::{Op, Rounding};

pub type Graph = egg::EGraph<Node, Knowledge>;

/// Something for each operand of an op.
pub type Args<T> = ArrayVec<[T; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Node {
    Const(u32),
    Input(Reg),
    /// A value that the skeleton of effects and control flow defines, and its rank in program order.
    Leaf(Value, u32),
    Apply(Op, Args<Id>),
}

impl Node {
    /// The node with its first two operands exchanged, if that gives the same value.
    pub fn mirrored(&self) -> Option<Self> {
        let Self::Apply(op, args) = self else { return None };
        let mut args = op.commutes().then_some(*args)?;
        args.swap(0, 1);
        Some(Self::Apply(*op, args))
    }
}

impl Language for Node {
    type Discriminant = Option<Op>;

    fn discriminant(&self) -> Option<Op> {
        if let Self::Apply(op, _) = self { Some(*op) } else { None }
    }

    fn matches(&self, other: &Self) -> bool {
        self.discriminant().map_or(self == other, |op| other.discriminant() == Some(op))
    }

    fn children(&self) -> &[Id] {
        if let Self::Apply(_, args) = self { args } else { &[] }
    }

    fn children_mut(&mut self) -> &mut [Id] {
        if let Self::Apply(_, args) = self { args } else { &mut [] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Data {
    pub facts: Facts,
    /// The rank of the last leaf that the value cannot do without.
    pub available: u32,
    /// The first input line that computes the value, or from which a rule made it.
    pub line: u32,
    /// The input computes the value, and not only a rule.
    pub is_written: bool,
}

/// The analysis. It also folds constants.
pub struct Knowledge {
    pub rounding: Rounding,
    /// The line of the nodes that are being added.
    pub line: u32,
    /// They are the input's own.
    pub is_lifting: bool,
    /// Two different constants were found equal, which only an unsound rule can cause.
    pub contradiction: bool,
}

impl Analysis<Node> for Knowledge {
    type Data = Data;

    fn make(graph: &mut Graph, node: &Node, _: Id) -> Data {
        let (facts, available) = match node {
            Node::Const(bits) => (Facts::constant(*bits), 0),
            Node::Input(reg) => (Facts::of_input(*reg), 0),
            Node::Leaf(_, rank) => (Facts::default(), *rank),
            Node::Apply(op, args) => {
                let (mut facts, mut available) = (Args::new(), 0);
                for data in args.iter().map(|&arg| &graph[arg].data) {
                    facts.push(data.facts);
                    available = data.available.max(available);
                }
                let rounding = graph.analysis.rounding;
                (
                    if op.is_on_words() { Facts::of(*op, &facts, rounding) } else { Facts::default() },
                    available,
                )
            }
        };
        Data { facts, available, line: graph.analysis.line, is_written: graph.analysis.is_lifting }
    }

    fn remake(graph: &mut Graph, node: &Node, id: Id) -> Data {
        let Data { line, is_written, .. } = graph[id].data;
        Data { line, is_written, ..Self::make(graph, node, id) }
    }

    fn merge(&mut self, a: &mut Data, b: Data) -> DidMerge {
        let facts = a.facts.and(b.facts);
        self.contradiction |= facts.is_none();
        let merged = Data {
            facts: facts.unwrap_or(a.facts),
            available: a.available.min(b.available),
            line: a.line.min(b.line),
            is_written: a.is_written || b.is_written,
        };
        // A new line alone tells the parents nothing.
        let changed = |old: &Data| (old.facts, old.available) != (merged.facts, merged.available);
        let outcome = DidMerge(changed(a), changed(&b));
        *a = merged;
        outcome
    }

    fn modify(graph: &mut Graph, id: Id) {
        if let Some(bits) = graph[id].data.facts.value() {
            let constant = graph.add(Node::Const(bits));
            graph.union(id, constant);
        }
    }
}

//! Classes of equal terms, frozen for extraction.

use egg::{Id, Language};
use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::language::{Data, Graph, Node};
use crate::error::{Error, Span};
use crate::ir::Value;
use crate::isa::{Reg, constant_register};
use crate::numerics::Op;

#[derive(Clone, Debug)]
pub struct Class {
    pub nodes: Vec<Node>,
    pub facts: Facts,
    /// The rank of the last leaf that the value cannot do without.
    pub available: u32,
    pub line: u32,
    /// The shared register into which the driver uploads this constant.
    pub literal: Option<Reg>,
}

#[derive(Clone, Debug, Default)]
pub struct Terms {
    pub classes: Vec<Class>,
    /// By value.
    pub values: Vec<Id>,
    /// For the values that are used as conditions, a class that is zero in the same lanes.
    pub conditions: FxHashMap<Value, Id>,
    pub constants: FxHashMap<u32, Id>,
    /// For each op of a class that a rule put there, the class that the rule matched and the rule's number.
    pub origins: FxHashMap<(Id, Op), (Id, usize)>,
    pub shortcuts: Vec<Shortcut>,
    /// Each class that a rule matched and the rule's number, once for each way and in no order.
    pub matches: Vec<(Id, usize)>,
}

/// That a rule showed a value to be a constant, or one that was there already.
#[derive(Clone, Copy, Debug)]
pub struct Shortcut {
    pub class: Id,
    pub rule: usize,
    /// The line of the value before the two became one class, and whether the input computes it there.
    pub line: u32,
    pub is_written: bool,
}

impl std::ops::Index<Id> for Terms {
    type Output = Class;

    fn index(&self, id: Id) -> &Class {
        &self.classes[usize::from(id)]
    }
}

impl Class {
    pub fn constant(&self) -> Option<u32> {
        if let [Node::Const(bits)] = self.nodes[..] { Some(bits) } else { None }
    }

    /// The register that holds the value from the start.
    pub fn register(&self) -> Option<Reg> {
        match self.nodes[..] {
            [Node::Const(bits)] => constant_register(bits).or(self.literal),
            [Node::Input(reg)] => Some(reg),
            _ => None,
        }
    }
}

impl Terms {
    /// Numbers the classes densely. The map takes the graph's ids, canonical or not, to those numbers.
    pub(super) fn freeze(graph: &Graph) -> (Self, impl Fn(Id) -> Id) {
        let mut ids: Vec<Id> = graph.classes().map(|class| class.id).collect();
        ids.sort_unstable();
        let mut numbers = vec![Id::default(); graph.nodes().len()];
        ids.iter().enumerate().for_each(|(number, &id)| numbers[usize::from(id)] = Id::from(number));
        let renumber = move |id| numbers[usize::from(graph.find(id))];

        let mut terms = Self { classes: Vec::with_capacity(ids.len()), ..Self::default() };
        for id in ids {
            let class = &graph[id];
            // A value that is there for the taking is never worth computing.
            let nodes = match class.nodes.iter().find(|node| node.is_leaf()) {
                Some(leaf) => vec![*leaf],
                None => class.nodes.iter().map(|node| node.map_children(&renumber)).collect(),
            };
            terms.constants.extend(class.data.facts.value().map(|bits| (bits, renumber(id))));
            let Data { facts, available, line, .. } = class.data;
            terms.classes.push(Class { nodes, facts, available, line, literal: None });
        }
        (terms, renumber)
    }

    /// Notes that these constants are in these registers from the start.
    pub fn place_literals(&mut self, literals: &[(u32, Reg)]) {
        for class in &mut self.classes {
            let bits = class.constant();
            class.literal = literals.iter().find(|literal| Some(literal.0) == bits).map(|&(_, reg)| reg);
        }
    }

    /// The error for a node of the candidates that no tile computes.
    pub fn uncovered(&self, node: usize) -> Error {
        let error = Error::new("the rules give no machine code for this value");
        let line = self.classes.get(node).map(|class| class.line).filter(|&line| line > 0);
        Error { span: line.map(|line| Span { line, column: 1, length: 0 }), ..error }
    }

    pub fn of(&self, value: Value) -> Id {
        self.values[value.index()]
    }

    pub fn condition(&self, value: Value) -> Id {
        self.conditions.get(&value).copied().unwrap_or_else(|| self.of(value))
    }

    /// The two consecutive registers that hold a wide value from the start.
    pub fn register_pair(&self, wide: Id) -> Option<Reg> {
        self[wide].nodes.iter().find_map(|node| match node {
            Node::Apply(Op::Pair, halves) => {
                let low = self[halves[0]].register()?;
                (self[halves[1]].register()? == low.plus(1)).then_some(low)
            }
            _ => None,
        })
    }
}

//! The e-graph as a round of matching sees it, and where it differs from the round before.
//!
//! A pattern of depth n reads only the classes up to n levels below its root. If none of those has changed, it has
//! the matches that it had, and they were applied or else dropped for the budget. After the first rounds, that is so
//! nearly everywhere.

use egg::Id;
use smallvec::SmallVec;

use super::facts::Facts;
use super::language::{Graph, Node};
use super::search::Classes;
use super::sketch::Sketch;
use crate::numerics::Rounding;

pub struct Snapshot {
    /// By id. Only those of canonical ids are kept up to date.
    classes: Vec<Class>,
    rounding: Rounding,
}

#[derive(Clone, Default)]
struct Class {
    /// None for a constant, since no pattern looks into one.
    nodes: SmallVec<[Node; 1]>,
    facts: Facts,
    sketch: Sketch,
    change_depth: Option<u8>,
}

impl Snapshot {
    pub fn new(rounding: Rounding) -> Self {
        Self { classes: Vec::new(), rounding }
    }

    /// Catches up with a graph that has been rebuilt. No pattern is deeper than `depth`.
    pub fn update(&mut self, graph: &Graph, depth: u8) {
        self.classes.resize(graph.nodes().len(), Class::default());
        let mut changed = Vec::new();
        for class in graph.classes() {
            let (old, facts) = (&mut self.classes[usize::from(class.id)], class.data.facts);
            let nodes = if facts.value().is_some() { &[] } else { &class.nodes[..] };
            old.change_depth = None;
            if old.facts != facts || old.nodes[..] != *nodes {
                let sketch = Sketch::of_class(nodes, facts);
                *old = Class { nodes: SmallVec::from_slice(nodes), facts, sketch, change_depth: Some(0) };
                changed.push(class.id);
            }
        }
        for level in 1..=depth {
            for parent in std::mem::take(&mut changed).into_iter().flat_map(|class| graph[class].parents()) {
                let parent = graph.find(parent);
                let known = &mut self.classes[usize::from(parent)].change_depth;
                if known.is_none() {
                    *known = Some(level);
                    changed.push(parent);
                }
            }
        }
    }

    pub fn sketch(&self, class: Id) -> Sketch {
        self.classes[usize::from(class)].sketch
    }

    /// How many levels below the class the nearest change lies, if a pattern can reach one.
    pub fn change_depth(&self, class: Id) -> Option<u8> {
        self.classes[usize::from(class)].change_depth
    }
}

impl Classes for Snapshot {
    fn nodes(&self, class: Id) -> &[Node] {
        &self.classes[usize::from(class)].nodes
    }

    fn facts(&self, class: Id) -> Facts {
        self.classes[usize::from(class)].facts
    }

    fn rounding(&self) -> Rounding {
        self.rounding
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::egraph::language::Knowledge;
    use crate::ir::Value;
    use crate::numerics::Op;

    #[test]
    fn a_change_is_seen_from_as_far_above_as_a_pattern_reaches() {
        let rounding = Rounding::NearestEven;
        let mut graph = Graph::new(Knowledge { rounding, line: 0, is_lifting: true, contradiction: false });
        let mut chain = vec![graph.add(Node::Leaf(Value(0), 1))];
        for at in 0..4 {
            chain.push(graph.add(Node::Apply(Op::Not, [chain[at]].into_iter().collect())));
        }
        let mut snapshot = Snapshot::new(rounding);
        let mut depths = |graph: &mut Graph| {
            graph.rebuild();
            snapshot.update(graph, 2);
            chain.iter().map(|&class| snapshot.change_depth(graph.find(class))).collect::<Vec<_>>()
        };
        assert_eq!(depths(&mut graph), [Some(0); 5]);
        assert_eq!(depths(&mut graph), [None; 5]);
        let spelling = graph.add(Node::Apply(Op::Reverse, [chain[0]].into_iter().collect()));
        graph.union(chain[1], spelling);
        assert_eq!(depths(&mut graph), [None, Some(0), Some(1), Some(2), None]);
    }
}

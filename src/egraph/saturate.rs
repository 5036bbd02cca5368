//! Lifts a shader's pure values into one e-graph, and applies the rules until nothing is new.

use egg::Id;
use rustc_hash::FxHashMap;

use super::language::{Graph, Knowledge, Node};
use super::search::{Bindings, matches};
use super::terms::Terms;
use super::{Rule, Term};
use crate::error::{Error, Result};
use crate::ir::{Kind, Shader, Value};
use crate::numerics::{Op, Relation, Rounding, TestType};

/// How far the optional rules may go. Counts, not clocks, so that the result is the same on every run.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub rounds: usize,
    /// Nodes that rules may add, for each lifted one.
    pub growth: usize,
}

/// A class this large gains little from another spelling, and makes every match above it slower.
const CLASS_LIMIT: usize = 24;
/// Lowerings that go on for this long are lowering each other.
const LOWERING_ROUNDS: usize = 32;

struct Saturation<'a> {
    graph: Graph,
    rules: &'a [Rule],
    by_op: FxHashMap<Op, Vec<usize>>,
    /// As those of [`Terms`], oldest first.
    origins: Vec<((Id, Op), (Id, usize))>,
    shortcuts: Vec<(Id, usize)>,
}

pub fn saturate(shader: &Shader, rules: &[Rule], rounding: Rounding, budget: Budget) -> Result<Terms> {
    let mut graph = Graph::new(Knowledge { rounding, line: 0, contradiction: false });
    let (values, conditions) = lift(shader, &mut graph);
    rebuild(&mut graph);
    let mut by_op: FxHashMap<Op, Vec<usize>> = FxHashMap::default();
    for (number, rule) in rules.iter().enumerate() {
        if let Term::Apply(op, _) = rule.left {
            by_op.entry(op).or_default().push(number);
        }
    }
    let limit = (graph.total_size() + 64) * (1 + budget.growth);
    let mut saturation = Saturation { graph, rules, by_op, origins: Vec::new(), shortcuts: Vec::new() };
    let mut progress = true;
    for round in 0..budget.rounds + LOWERING_ROUNDS {
        let optional = round < budget.rounds && saturation.graph.total_size() < limit;
        progress = progress && saturation.round(optional);
    }
    let Saturation { graph, origins, shortcuts, .. } = saturation;
    if graph.analysis.contradiction {
        return Err(Error::new("the rules make two different values equal")
            .help("run `rogueopt check-rules --prove`"));
    }

    let (mut terms, renumber) = Terms::freeze(&graph);
    terms.values = values.into_iter().map(|(value, id)| (value, renumber(id))).collect();
    terms.conditions = conditions.into_iter().map(|(value, id)| (value, renumber(id))).collect();
    let origin = |((made, op), (matched, rule))| ((renumber(made), op), (renumber(matched), rule));
    terms.origins = origins.into_iter().rev().map(origin).collect();
    terms.shortcuts = shortcuts.into_iter().map(|(class, rule)| (renumber(class), rule)).collect();
    Ok(terms)
}

/// egg times each rebuild for its log, and calibrating its real clock takes longer than a small shader does.
fn rebuild(graph: &mut Graph) {
    quanta::with_clock(&quanta::Clock::mock().0, || graph.rebuild());
}

fn lift(shader: &Shader, graph: &mut Graph) -> (FxHashMap<Value, Id>, Vec<(Value, Id)>) {
    let mut values: FxHashMap<Value, Id> = FxHashMap::default();
    let mut rank = 0;
    shader.body.for_each_definition(&mut |value, inst| {
        rank += 1;
        graph.analysis.line = inst.map_or(0, |inst| inst.line);
        let node = match inst.map(|inst| (inst.kind, &inst.args)) {
            Some((Kind::Const(bits), _)) => Node::Const(bits),
            Some((Kind::Input(reg), _)) => Node::Input(reg),
            Some((Kind::Pure(op), args)) => Node::Apply(op, args.iter().map(|arg| values[arg]).collect()),
            _ => Node::Leaf(value, rank),
        };
        values.insert(value, graph.add(node));
    });
    // Only a condition's truth matters, and rules can say so of a comparison with zero.
    let zero = graph.add(Node::Const(0));
    let truth = |value: Value| {
        graph.analysis.line = graph[values[&value]].data.line;
        let test = Node::Apply(Op::compare(Relation::Ne, TestType::U32), [values[&value], zero][..].into());
        (value, graph.add(test))
    };
    let conditions = shader.body.conditions().into_iter().map(truth).collect();
    (values, conditions)
}

impl Saturation<'_> {
    /// Applies each match once, and says whether that taught the graph anything.
    fn round(&mut self, optional: bool) -> bool {
        let mut found: Vec<(Id, usize, Bindings)> = Vec::new();
        for class in self.graph.classes().filter(|class| class.data.facts.value().is_none()) {
            let optional = optional && class.len() < CLASS_LIMIT;
            for node in &class.nodes {
                let Node::Apply(op, args) = node else { continue };
                for &number in self.by_op.get(op).into_iter().flatten() {
                    let rule = &self.rules[number];
                    if optional || rule.required {
                        matches(&self.graph, rule, args, &mut |bindings| {
                            found.push((class.id, number, bindings.clone()))
                        });
                    }
                }
            }
        }
        // The hash-consing knows nothing of commuting, so mirror images meet here.
        let nodes =
            self.graph.classes().flat_map(|class| class.nodes.iter().map(move |node| (class.id, node)));
        let twins: Vec<(Id, Id)> =
            nodes.filter_map(|(id, node)| Some((id, self.graph.lookup(node.mirrored()?)?))).collect();
        let mut progress =
            twins.into_iter().fold(false, |progress, (a, b)| self.graph.union(a, b) | progress);
        for (class, number, bindings) in found {
            self.graph.analysis.line = self.graph[class].data.line;
            let right = &self.rules[number].right;
            let made = self.build(right, &bindings, (class, number));
            let is_new = self.graph.union(class, made);
            self.shortcuts.extend((is_new && matches!(right, Term::Variable(_))).then_some((class, number)));
            progress |= is_new;
        }
        rebuild(&mut self.graph);
        progress
    }

    fn build(&mut self, term: &Term, bindings: &Bindings, origin: (Id, usize)) -> Id {
        match term {
            Term::Variable(number) => bindings[*number],
            Term::Const(bits) => self.graph.add(Node::Const(*bits)),
            Term::Apply(op, args) => {
                let args = args.iter().map(|arg| self.build(arg, bindings, origin)).collect();
                let (node, size) = (Node::Apply(*op, args), self.graph.nodes().len());
                let id = node
                    .mirrored()
                    .and_then(|it| self.graph.lookup(it))
                    .unwrap_or_else(|| self.graph.add(node));
                if self.graph.nodes().len() > size {
                    self.origins.push(((id, *op), origin));
                }
                id
            }
        }
    }
}

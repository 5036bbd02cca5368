//! Lifts a shader's pure values into one e-graph, and applies the rules until nothing is new.

use egg::Id;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::language::{Data, Graph, Knowledge, Node};
use super::search::{Bindings, Classes, matches};
use super::sketch::Sketch;
use super::snapshot::Snapshot;
use super::terms::{Shortcut, Terms};
use super::{Facts, Rule, Term};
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
/// The matches of one round may take a class past that, but no further than this.
const CLASS_CEILING: usize = 8 * CLASS_LIMIT;
/// The steps that matching may take in a round, for each node that the graph may have. A rule has a share of its
/// own, so that a costly one does not starve the others.
const STEPS_FOR_ALL_RULES: usize = 256;
const STEPS_FOR_ONE_RULE: usize = 16;
/// Lowerings that go on for this long are lowering each other.
const LOWERING_ROUNDS: usize = 32;

/// A rule, and what it takes for a match to be worth looking for.
struct Trigger {
    rule: usize,
    /// What it needs of the operands of its root.
    operands: Sketch,
    depth: u8,
}

/// A class, the number of a rule that matches it, and the rule's bindings.
type Match = (Id, usize, SmallVec<[Id; 6]>);

struct Saturation<'a> {
    graph: Graph,
    snapshot: Snapshot,
    rules: &'a [Rule],
    /// By the op at the root of the left side.
    triggers: FxHashMap<Op, Vec<Trigger>>,
    /// That of the deepest left side.
    depth: u8,
    /// The size of the graph at which the optional rules stop.
    node_limit: usize,
    /// As those of [`Terms`], oldest first.
    origins: Vec<((Id, Op), (Id, usize))>,
    shortcuts: Vec<Shortcut>,
    /// The matches that have been applied. A change nearby brings one up again.
    applied: FxHashSet<Match>,
}

pub fn saturate(shader: &Shader, rules: &[Rule], rounding: Rounding, budget: Budget) -> Result<Terms> {
    saturate_given(shader, &[], rules, rounding, budget)
}

/// As [`saturate`], where these facts hold of the shader's first values.
pub fn saturate_given(
    shader: &Shader,
    given: &[Facts],
    rules: &[Rule],
    rounding: Rounding,
    budget: Budget,
) -> Result<Terms> {
    let mut graph = Graph::new(Knowledge { rounding, line: 0, is_lifting: true, contradiction: false });
    let (values, conditions) = lift(shader, given, &mut graph);
    rebuild(&mut graph);
    let mut triggers: FxHashMap<Op, Vec<_>> = FxHashMap::default();
    for (rule, Rule { left, guards, .. }) in rules.iter().enumerate() {
        if let Term::Apply(op, operands) = left {
            let (operands, depth) = (Sketch::of_terms(operands, guards), left.depth() as u8);
            triggers.entry(*op).or_default().push(Trigger { rule, operands, depth });
        }
    }
    let node_limit = (graph.total_size() + 64) * (1 + budget.growth);
    let mut saturation = Saturation {
        graph,
        snapshot: Snapshot::new(rounding),
        rules,
        depth: triggers.values().flatten().map(|trigger| trigger.depth).max().unwrap_or(0),
        triggers,
        node_limit,
        origins: Vec::new(),
        shortcuts: Vec::new(),
        applied: FxHashSet::default(),
    };
    let mut progress = true;
    for round in 0..budget.rounds + LOWERING_ROUNDS {
        let optional = round < budget.rounds && saturation.graph.total_size() < node_limit;
        progress = progress && saturation.round(optional);
    }
    let Saturation { graph, origins, shortcuts, applied, .. } = saturation;
    if graph.analysis.contradiction {
        return Err(Error::new("the rules make two different values equal")
            .help("run `rogueopt check-rules --prove`"));
    }

    let (mut terms, renumber) = Terms::freeze(&graph);
    terms.values = values.into_iter().map(&renumber).collect();
    terms.conditions = conditions.into_iter().map(|(value, id)| (value, renumber(id))).collect();
    let origin = |((made, op), (matched, rule))| ((renumber(made), op), (renumber(matched), rule));
    terms.origins = origins.into_iter().rev().map(origin).collect();
    terms.shortcuts =
        shortcuts.into_iter().map(|cut| Shortcut { class: renumber(cut.class), ..cut }).collect();
    terms.matches = applied.into_iter().map(|(class, rule, _)| (renumber(class), rule)).collect();
    Ok(terms)
}

/// egg times each rebuild for its log, and calibrating its real clock takes longer than a small shader does.
fn rebuild(graph: &mut Graph) {
    quanta::with_clock(&quanta::Clock::mock().0, || graph.rebuild());
}

fn lift(shader: &Shader, given: &[Facts], graph: &mut Graph) -> (Vec<Id>, Vec<(Value, Id)>) {
    let mut values = vec![Id::default(); shader.widths.len()];
    let mut rank = 0;
    shader.body.for_each_definition(&mut |value, inst| {
        rank += 1;
        graph.analysis.line = inst.map_or(0, |inst| inst.line);
        let node = match inst.map(|inst| (inst.kind, &inst.args)) {
            Some((Kind::Const(bits), _)) => Node::Const(bits),
            Some((Kind::Input(reg), _)) => Node::Input(reg),
            Some((Kind::Pure(op), args)) => {
                Node::Apply(op, args.iter().map(|arg| values[arg.index()]).collect())
            }
            _ => Node::Leaf(value, rank),
        };
        let id = graph.add(node);
        if let Some(&facts) = given.get(value.index()) {
            graph[id].data.facts = facts;
        }
        values[value.index()] = id;
    });
    graph.analysis.is_lifting = false;
    // Only a condition's truth matters, and rules can say so of a comparison with zero.
    let zero = graph.add(Node::Const(0));
    let truth = |value: Value| {
        let class = values[value.index()];
        graph.analysis.line = graph[class].data.line;
        let test = Node::Apply(Op::compare(Relation::Ne, TestType::U32), [class, zero].into_iter().collect());
        (value, graph.add(test))
    };
    let conditions = shader.body.conditions().into_iter().map(truth).collect();
    (values, conditions)
}

impl Saturation<'_> {
    /// The matches that may be new: those of the required rules, and of the optional ones as far as their steps go.
    fn find(&self, optional: bool) -> Vec<(Match, Data)> {
        let (snapshot, mut found) = (&self.snapshot, Vec::new());
        let mut shared_steps = if optional { STEPS_FOR_ALL_RULES * self.node_limit } else { 0 };
        let mut own_steps = vec![STEPS_FOR_ONE_RULE * self.node_limit; self.rules.len()];
        for class in self.graph.classes() {
            let Some(change_depth) = snapshot.change_depth(class.id) else { continue };
            for node in snapshot.nodes(class.id) {
                let Node::Apply(op, args) = node else { continue };
                let operands: Sketch = args.iter().map(|&arg| snapshot.sketch(arg)).collect();
                let is_met =
                    |trigger: &&Trigger| trigger.depth >= change_depth && operands.may_have(trigger.operands);
                for &Trigger { rule: number, .. } in
                    self.triggers.get(op).into_iter().flatten().filter(is_met)
                {
                    let rule = &self.rules[number];
                    let mut keep = |bindings: &Bindings| {
                        found.push(((class.id, number, SmallVec::from_slice(bindings)), class.data))
                    };
                    let allowed = shared_steps.min(own_steps[number]);
                    if rule.required {
                        matches(snapshot, rule.pattern(), args, usize::MAX, &mut keep);
                    } else if allowed > 0 && class.len() < CLASS_LIMIT {
                        let steps = matches(snapshot, rule.pattern(), args, allowed, &mut keep);
                        shared_steps -= steps;
                        own_steps[number] -= steps;
                    }
                }
            }
        }
        found
    }

    /// The pairs of classes that have come to hold mirror images. The hash-consing knows nothing of commuting.
    fn twins(&self) -> Vec<(Id, Id)> {
        let mut twins = Vec::new();
        for class in self.graph.classes().filter(|class| self.snapshot.change_depth(class.id) == Some(0)) {
            let mirrors = class.nodes.iter().filter_map(|node| self.graph.lookup(node.mirrored()?));
            twins.extend(mirrors.map(|twin| (class.id, twin)));
        }
        twins
    }

    /// Applies each match once, and says whether that taught the graph anything.
    fn round(&mut self, optional: bool) -> bool {
        self.snapshot.update(&self.graph, self.depth);
        let found = self.find(optional);
        let mut progress =
            self.twins().into_iter().fold(false, |progress, (a, b)| self.graph.union(a, b) | progress);
        for ((class, number, bindings), Data { line, is_written, .. }) in found {
            let is_full =
                self.graph.total_size() >= self.node_limit || self.graph[class].len() >= CLASS_CEILING;
            if is_full && !self.rules[number].required {
                continue;
            }
            if !self.applied.insert((class, number, SmallVec::from_slice(&bindings))) {
                continue;
            }
            self.graph.analysis.line = self.graph[class].data.line;
            let right = &self.rules[number].right;
            let nodes = self.origins.len();
            let made = self.build(right, &bindings, (class, number));
            let is_new = self.graph.union(class, made);
            if is_new && (self.origins.len() == nodes || self.graph[made].data.facts.value().is_some()) {
                self.shortcuts.push(Shortcut { class, rule: number, line, is_written });
            }
            progress |= is_new;
        }
        if progress {
            rebuild(&mut self.graph);
        }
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
                    .and_then(|node| self.graph.lookup(node))
                    .unwrap_or_else(|| self.graph.add(node));
                if self.graph.nodes().len() > size {
                    self.origins.push(((id, *op), origin));
                }
                id
            }
        }
    }
}

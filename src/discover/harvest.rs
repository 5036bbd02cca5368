//! Cuts shaders into small expressions, and ranks those by how widely they recur.
//!
//! The cuts are taken from the saturated e-graph, each value in its shortest spelling. So constants are folded
//! already, and the analysis says what is known of each input.

use std::cmp::Reverse;

use egg::{Id, Language};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::compile::{self, Options};
use crate::egraph::{Fact, Facts, Guard, Node, Rule, Term, Terms};
use crate::error::{Result, Span};
use crate::ir::Shader;
use crate::isa::Census;
use crate::numerics::{Op, Relation, Role, TestType, Width};

const MOST_OPS: usize = 4;
const VARIABLES: [&str; 4] = ["?a", "?b", "?c", "?d"];
/// The facts that can hold of a value that is no constant.
const FACTS: [Fact; 6] = [Fact::Flushed, Fact::NotMinusZero, Fact::Number, Fact::Unit, Fact::Bit, Fact::Mask];

type Counts = IndexMap<Expression, usize, FxBuildHasher>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expression {
    pub term: Term,
    /// By variable.
    pub inputs: Vec<Known>,
    /// The shader wants the result in p0, and not in a register.
    pub is_condition: bool,
}

/// As much of the analysis as a guard can ask for in a few words.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Known {
    facts: Vec<Fact>,
    /// The value is below 2 to the power of this.
    bits: u32,
    /// How many of its lowest bits are zero.
    alignment: u32,
}

/// The expressions of one shader, with how often each occurs, and the size of its code.
pub struct Harvest {
    expressions: Counts,
    pub size: Census,
}

impl Known {
    fn of(facts: Facts) -> Self {
        Self {
            facts: FACTS.into_iter().filter(|&fact| facts.shows(fact)).collect(),
            bits: u64::BITS - facts.limit().leading_zeros(),
            alignment: facts.alignment(),
        }
    }

    pub fn facts(&self) -> Facts {
        let range = Facts::bounded((1 << self.bits) - 1, self.alignment);
        self.facts.iter().fold(range, |facts, &fact| facts.with(fact))
    }

    fn guards(&self, variable: usize) -> impl Iterator<Item = Guard> {
        let value = move || Term::Variable(variable);
        let low_bits = || Term::Apply(Op::AND, vec![value(), Term::Const((1 << self.alignment) - 1)]);
        let range = (self.bits < 32).then(|| compared(Relation::Lt, value(), Term::Const(1 << self.bits)));
        let alignment = (self.alignment > 0).then(|| compared(Relation::Eq, low_bits(), Term::Const(0)));
        alignment.into_iter().chain(range).chain(self.facts.iter().map(move |&fact| Guard::Is(fact, value())))
    }
}

/// The guard that two words stand in this relation, as unsigned numbers.
pub fn compared(relation: Relation, a: Term, b: Term) -> Guard {
    Guard::If(Term::Apply(Op::compare(relation, TestType::U32), vec![a, b]))
}

/// The ops of a term, outermost first.
pub fn ops(term: &Term) -> impl Iterator<Item = Op> {
    term.subterms()
        .into_iter()
        .filter_map(|part| if let Term::Apply(op, _) = part { Some(*op) } else { None })
}

/// The constants of a term, each once.
pub fn constants(term: &Term) -> IndexSet<u32> {
    let terms = term.subterms().into_iter();
    terms.filter_map(|term| if let Term::Const(bits) = term { Some(*bits) } else { None }).collect()
}

/// The term with each constant or variable replaced.
pub fn map_leaves(term: &Term, change: &mut impl FnMut(&Term) -> Term) -> Term {
    match term {
        Term::Apply(op, operands) => {
            Term::Apply(*op, operands.iter().map(|operand| map_leaves(operand, change)).collect())
        }
        leaf => change(leaf),
    }
}

impl Expression {
    pub fn ops(&self) -> usize {
        ops(&self.term).count()
    }

    /// The nameless rule that the expression equals this term, given all that is known of the inputs.
    pub fn rule(&self, right: Term) -> Rule {
        Rule {
            name: String::new(),
            file: "discover".into(),
            span: Span { line: 1, column: 1, length: 0 },
            required: false,
            variables: VARIABLES[..self.inputs.len()]
                .iter()
                .map(|&name| (name.into(), Width::Word))
                .collect(),
            left: self.term.clone(),
            right,
            guards: self.inputs.iter().enumerate().flat_map(|(at, known)| known.guards(at)).collect(),
        }
    }

    /// What is left without the constants' values and the inputs' facts.
    fn shape(&self) -> Term {
        let erase = |leaf: &Term| if let Term::Const(_) = leaf { Term::Const(0) } else { leaf.clone() };
        map_leaves(&self.term, &mut { erase })
    }
}

impl Harvest {
    pub fn of(shader: &Shader, options: &Options) -> Result<Self> {
        let (compiled, insight) = compile::explain(shader, options)?;
        let (terms, body) = (insight.terms(), &insight.shader().body);
        let conditions: FxHashSet<Id> =
            body.conditions().into_iter().map(|value| terms.condition(value)).collect();
        let mut roots: Vec<Id> = conditions.iter().copied().collect();
        roots.sort_unstable();
        body.for_each_skeleton_use(&mut |value| roots.push(terms.of(value)));

        let graph = Spelling::new(terms, roots);
        let mut expressions = Counts::default();
        for &class in graph.users.keys() {
            for (cut, _) in graph.cuts_below(class, MOST_OPS) {
                if let Some(expression) = expression(&cut, terms, conditions.contains(&class)) {
                    *expressions.entry(expression).or_default() += 1;
                }
            }
        }
        Ok(Self { expressions, size: Census::of(&compiled.groups) })
    }
}

/// Numbers the inputs of a cut, whose variables are classes.
fn expression(cut: &Term, terms: &Terms, is_condition: bool) -> Option<Expression> {
    let mut classes = IndexSet::<usize, FxBuildHasher>::default();
    let term = map_leaves(cut, &mut |leaf| match leaf {
        Term::Variable(class) => Term::Variable(classes.insert_full(*class).0),
        constant => constant.clone(),
    });
    let inputs = classes.iter().map(|&class| Known::of(terms.classes[class].facts));
    (1..=VARIABLES.len()).contains(&classes.len()).then(|| Expression {
        term,
        inputs: inputs.collect(),
        is_condition,
    })
}

/// A shader's values, each in its shortest spelling.
struct Spelling<'a> {
    terms: &'a Terms,
    /// By class.
    nodes: Vec<Option<&'a Node>>,
    /// For each class that is needed, how often it is read.
    users: IndexMap<Id, usize, FxBuildHasher>,
}

impl<'a> Spelling<'a> {
    fn new(terms: &'a Terms, mut pending: Vec<Id>) -> Self {
        let mut best: Vec<Option<(u64, &Node)>> = vec![None; terms.classes.len()];
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (at, class) in terms.classes.iter().enumerate() {
                for node in &class.nodes {
                    let add = |sum: u64, &child: &Id| Some(sum.saturating_add(best[usize::from(child)]?.0));
                    let length = node.children().iter().try_fold(length(node), add);
                    if length.is_some_and(|length| best[at].is_none_or(|(least, _)| length < least)) {
                        (best[at], has_changed) = (length.zip(Some(node)), true);
                    }
                }
            }
        }
        let nodes: Vec<_> = best.into_iter().map(|best| best.map(|(_, node)| node)).collect();
        let mut users = IndexMap::default();
        while let Some(class) = pending.pop() {
            let count = users.entry(class).or_insert(0);
            *count += 1;
            if *count == 1 {
                pending.extend(nodes[usize::from(class)].iter().flat_map(|node| node.children()));
            }
        }
        Self { terms, nodes, users }
    }

    /// The terms that start with the class's op, each with what it leaves of the allowance of ops.
    fn cuts_below(&self, class: Id, allowance: usize) -> Vec<(Term, usize)> {
        let Some(Node::Apply(op, children)) = self.nodes[usize::from(class)] else { return Vec::new() };
        if allowance == 0 || !is_searchable(*op) {
            return Vec::new();
        }
        let mut partial = vec![(Vec::new(), allowance - 1)];
        for &child in children {
            let leaf = self.terms[child].constant().map_or(Term::Variable(child.into()), Term::Const);
            // A value that others read too stays in the code, so less is to be won from looking into it.
            let toll = usize::from(self.users[&child] > 1);
            let extend = |(operands, left): (Vec<Term>, usize)| {
                let cuts = self.cuts_below(child, left.saturating_sub(toll));
                let cuts = std::iter::once((leaf.clone(), left)).chain(cuts);
                cuts.map(move |(operand, left)| ([&operands[..], &[operand]].concat(), left))
            };
            partial = partial.into_iter().flat_map(extend).collect();
        }
        partial.into_iter().map(|(operands, left)| (Term::Apply(*op, operands), left)).collect()
    }
}

/// Rules are best written on machine ops and modifiers, so those win a tie.
fn length(node: &Node) -> u64 {
    match node {
        Node::Apply(op, _) => 8 + u64::from(op.role() == Role::Pseudo),
        _ => 2,
    }
}

/// No proof can use the value of an approximation, and the test vectors hold words.
fn is_searchable(op: Op) -> bool {
    use Op::*;
    let is_approximate =
        matches!(op, FRcp | FRsq | FLog | FLogCn | FExp | ReduceA(_) | ReduceB(_) | Sinc | SincScales | Sine);
    let is_low_precision = matches!(op, FAddLp | FMulLp | FMadLp);
    !is_approximate
        && !is_low_precision
        && op.result() == Width::Word
        && !op.operands().contains(&Width::Wide)
}

/// All expressions with how often each occurs, those most worth a search first.
///
/// One rule often serves all expressions of a shape. So a shape counts by the shaders that have it, and each further
/// expression of it for less than the last.
pub fn rank<'a>(harvests: impl Iterator<Item = &'a Harvest>) -> Vec<(Expression, usize)> {
    let mut counts = IndexMap::<&Expression, [usize; 2], FxBuildHasher>::default();
    let mut spread = FxHashMap::<Term, usize>::default();
    for harvest in harvests {
        for (expression, count) in &harvest.expressions {
            let [shaders, places] = counts.entry(expression).or_default();
            (*shaders, *places) = (*shaders + 1, *places + count);
        }
        let shapes: FxHashSet<Term> = harvest.expressions.keys().map(Expression::shape).collect();
        shapes.into_iter().for_each(|shape| *spread.entry(shape).or_default() += 1);
    }
    counts.sort_by_cached_key(|_, counts| Reverse(*counts));
    let mut earlier = FxHashMap::<Term, usize>::default();
    let weigh = |(expression, [shaders, places]): (&'a Expression, [usize; 2])| {
        let shape = expression.shape();
        let turn = earlier.entry(shape.clone()).and_modify(|turn| *turn += 1).or_insert(1);
        let weight = 16 * shaders + 16 * spread[&shape] / (*turn * *turn);
        (Reverse(weight * promise(expression) / expression.ops()), expression, places)
    };
    let mut ranked: Vec<_> = counts.into_iter().map(weigh).collect();
    ranked.sort_by_key(|&(weight, _, places)| (weight, Reverse(places)));
    ranked.into_iter().map(|(_, expression, places)| (expression.clone(), places)).collect()
}

/// Rounding leaves sums and products next to no exact identities, though most expressions are made of them.
fn promise(expression: &Expression) -> usize {
    let rounded = ops(&expression.term).filter(|op| matches!(op, Op::FAdd | Op::FMul | Op::FMad)).count();
    64 >> (2 * rounded.saturating_sub(1))
}

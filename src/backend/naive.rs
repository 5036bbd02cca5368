//! The naive lowering: each pseudo-op is expanded by its own rule, and nothing is shared or folded.

use egg::Id;

use crate::egraph::{Class, Node, Rule, Term, Terms};
use crate::ir::{Kind, Shader};
use crate::numerics::{Op, Role};

/// One term for each value, in the form that extraction reads.
pub fn lower_naively(shader: &Shader, rules: &[Rule]) -> Terms {
    let rules = rules.iter().filter(|rule| rule.required && rule.guards.is_empty()).collect();
    let mut lowering = Lowering { terms: Terms { line_by_line: true, ..Terms::default() }, rules, line: 0 };
    shader.body.for_each_definition(&mut |value, inst| {
        lowering.line = inst.map_or(0, |inst| inst.line);
        let class = match inst.map(|inst| (inst.kind, &inst.args)) {
            Some((Kind::Const(bits), _)) => lowering.add(Node::Const(bits)),
            Some((Kind::Input(reg), _)) => lowering.add(Node::Input(reg)),
            Some((Kind::Pure(op), args)) => {
                let args: Vec<Id> = args.iter().map(|&arg| lowering.terms.of(arg)).collect();
                lowering.apply(op, &args)
            }
            _ => lowering.add(Node::Leaf(value, 0)),
        };
        lowering.terms.values.insert(value, class);
    });
    lowering.terms
}

struct Lowering<'a> {
    terms: Terms,
    rules: Vec<&'a Rule>,
    line: u32,
}

/// Whether the rule takes this op with any operands. Variables are numbered in the order of their first use.
fn lowers(rule: &Rule, op: Op) -> bool {
    let are_variables =
        |terms: &[Term]| terms.iter().enumerate().all(|(at, term)| *term == Term::Variable(at));
    matches!(&rule.left, Term::Apply(it, terms) if *it == op && are_variables(terms))
}

impl Lowering<'_> {
    fn add(&mut self, node: Node) -> Id {
        self.terms.classes.push(Class { nodes: vec![node], available: 0, line: self.line });
        Id::from(self.terms.classes.len() - 1)
    }

    fn apply(&mut self, op: Op, args: &[Id]) -> Id {
        let is_lowered = op.role() == Role::Pseudo || op == Op::Rol;
        match self.rules.iter().copied().find(|rule| is_lowered && lowers(rule, op)) {
            Some(rule) => self.expand(&rule.right, args),
            None => self.add(Node::Apply(op, args.into())),
        }
    }

    fn expand(&mut self, term: &Term, variables: &[Id]) -> Id {
        match term {
            Term::Variable(number) => variables[*number],
            Term::Const(bits) => self.add(Node::Const(*bits)),
            Term::Apply(op, terms) => {
                let args: Vec<Id> = terms.iter().map(|term| self.expand(term, variables)).collect();
                self.apply(*op, &args)
            }
        }
    }
}

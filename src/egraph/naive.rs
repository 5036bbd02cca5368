//! The naive lowering: each pseudo-op is expanded by its own rule, and no two values are found equal.

use egg::Id;

use super::facts::Facts;
use super::language::Node;
use super::rule::{Rule, Term};
use super::terms::{Class, Terms};
use crate::ir::{Kind, Shader};
use crate::isa::{Form, Forms};
use crate::numerics::{Op, Role};

/// One term for each value, in the form that extraction reads.
pub fn lower_naively(shader: &Shader, rules: &[Rule], forms: Forms) -> Terms {
    let rules = rules.iter().filter(|rule| rule.required && rule.guards.is_empty()).collect();
    let terms = Terms { values: vec![Id::default(); shader.widths.len()], ..Terms::default() };
    let mut lowering = Lowering { terms, rules, forms, line: 0 };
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
        lowering.terms.values[value.index()] = class;
    });
    lowering.terms
}

struct Lowering<'a> {
    terms: Terms,
    rules: Vec<&'a Rule>,
    forms: Forms,
    line: u32,
}

/// Whether the rule takes this op with any operands. Variables are numbered in the order of their first use.
fn lowers(rule: &Rule, op: Op) -> bool {
    let are_variables =
        |terms: &[Term]| terms.iter().enumerate().all(|(at, term)| *term == Term::Variable(at));
    matches!(&rule.left, Term::Apply(root, terms) if *root == op && are_variables(terms))
}

impl Lowering<'_> {
    fn add(&mut self, node: Node) -> Id {
        let facts = if let Node::Const(bits) = node { Facts::constant(bits) } else { Facts::default() };
        self.terms.classes.push(Class {
            nodes: vec![node],
            facts,
            available: 0,
            line: self.line,
            literal: None,
        });
        Id::from(self.terms.classes.len() - 1)
    }

    fn apply(&mut self, op: Op, args: &[Id]) -> Id {
        let is_lowered = op.role() == Role::Pseudo
            || op == Op::Rol
            || op == Op::Merge && !self.forms.contains(Form::GeneralMask);
        match self.rules.iter().copied().find(|rule| is_lowered && lowers(rule, op)) {
            Some(rule) => self.expand(&rule.right, args),
            None => self.add(Node::Apply(op, args.iter().copied().collect())),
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

//! Tells which term of the e-graph a tile stands for, and which rules led to it.

use egg::{Id, Language};
use indexmap::IndexSet;

use super::{Node, RuleSet, Term, Terms, Tile};
use crate::numerics::{Op, Role};

/// No tile covers a deeper term.
const DEPTH: usize = 6;

/// The nodes that a tile covers, each with its class, outermost first.
pub struct Cover<'a>(pub Vec<(Id, &'a Node)>);

impl Terms {
    /// The shallowest term of machine ops and modifiers that leads from the class to the tile's inputs.
    pub fn cover(&self, class: Id, tile: &Tile, rules: &RuleSet) -> Option<Cover<'_>> {
        let root = tile.rules.iter().find_map(|&rule| rules.selection.rules[usize::from(rule)].root());
        // Of the tiles that cover an op, only a select under a predicate comes from no rule.
        let root = root.or(tile.base.map(|_| Op::Select))?;
        (1..=DEPTH).find_map(|depth| self.cover_within(class, tile, Some(root), depth)).map(Cover)
    }

    fn cover_within(
        &self,
        class: Id,
        tile: &Tile,
        root: Option<Op>,
        depth: usize,
    ) -> Option<Vec<(Id, &Node)>> {
        let is_given = |class: Id| {
            let is_base = tile.base.is_some_and(|base| base.class == class);
            is_base
                || tile.inputs().contains(&class)
                || matches!(self[class].nodes[..], [Node::Const(_) | Node::Input(_)])
        };
        let is_usable = |op: Op| root.map_or(op.role() != Role::Pseudo, |root| root == op);
        self[class]
            .nodes
            .iter()
            .filter(|node| depth > 0 && node.discriminant().is_some_and(is_usable))
            .find_map(|node| {
                let inner = node.children().iter().filter(|&&child| !is_given(child));
                let inner: Option<Vec<_>> =
                    inner.map(|&child| self.cover_within(child, tile, None, depth - 1)).collect();
                Some([vec![(class, node)], inner?.concat()].concat())
            })
    }

    /// The numbers of the rewrites that made the nodes of a cover out of the input's, and that found their operands.
    pub fn derivation(&self, cover: &Cover, rules: &RuleSet) -> Vec<usize> {
        let mut numbers: IndexSet<usize> = IndexSet::new();
        for &(class, node) in cover.0.iter().rev() {
            let before = |&(class, rule): &(Id, usize)| match rules.rules[rule].left {
                Term::Apply(op, _) => self.origins.get(&(class, op)).copied(),
                _ => None,
            };
            let last = node.discriminant().and_then(|op| self.origins.get(&(class, op)).copied());
            let steps: Vec<_> = std::iter::successors(last, before).take(2 * DEPTH).collect();
            // Credit the shortcuts that simplified an operand on the way from this line. One that simplified a value
            // of the input is reported under that value's own line.
            let shortcuts = self.shortcuts.iter().filter(|cut| {
                last.is_some()
                    && !cut.is_written
                    && cut.line == self[class].line
                    && node.children().contains(&cut.class)
            });
            numbers
                .extend(steps.into_iter().rev().map(|(_, rule)| rule).chain(shortcuts.map(|cut| cut.rule)));
        }
        numbers.into_iter().collect()
    }

    /// A constant, a register, or the input line that computes the class.
    pub fn name(&self, class: Id) -> String {
        match self[class].nodes[..] {
            [Node::Const(bits)] => Term::Const(bits).text(&[]),
            [Node::Input(reg)] => reg.to_string(),
            _ if self[class].line == 0 => "@join".into(),
            _ => format!("@{}", self[class].line),
        }
    }

    /// The cover as a rule would write it.
    pub fn text(&self, cover: &Cover) -> String {
        self.write(&mut cover.0.iter().copied().peekable())
    }

    fn write<'a>(&self, nodes: &mut std::iter::Peekable<impl Iterator<Item = (Id, &'a Node)>>) -> String {
        let Some((_, Node::Apply(op, args))) = nodes.next() else { return String::new() };
        let operand = |&arg: &Id| {
            if nodes.peek().is_some_and(|&(class, _)| class == arg) {
                self.write(nodes)
            } else {
                self.name(arg)
            }
        };
        format!("({op} {})", args.iter().map(operand).collect::<Vec<_>>().join(" "))
    }
}

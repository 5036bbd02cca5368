//! Draws a value's part of the e-graph for Graphviz.

use std::fmt::Write;

use egg::{Id, Language};
use indexmap::IndexMap;

use super::rules::uses;
use crate::compile::Insight;
use crate::egraph::{Node, RuleSet, Terms};
use crate::error::{Error, Result};

/// How many ops below the value the picture goes.
const DEPTH: usize = 3;

/// Each class is a box of equal nodes, and those that the code uses are filled. A node names the rewrite that first
/// gave its class that op, and a box the cost of its tile and the rules behind that.
pub fn dot(insight: &Insight, rules: &RuleSet, line: u32) -> Result<String> {
    let (terms, mut depths, mut lines) = (insight.terms(), IndexMap::<Id, usize>::new(), Vec::new());
    insight.shader().body.for_each_inst(&mut |inst| {
        lines.extend((!inst.results.is_empty()).then_some(inst.line));
        depths.extend(inst.results.iter().filter(|_| inst.line == line).map(|&value| (terms.of(value), 0)));
    });
    if depths.is_empty() {
        let error = Error::new(format!("line {line} computes no value that the shader needs"));
        let nearest = lines.into_iter().min_by_key(|other| other.abs_diff(line));
        return Err(Error {
            help: nearest.map(|line| format!("the nearest that does is line {line}")),
            ..error
        });
    }
    let mut next = 0;
    while let Some((&class, &depth)) = depths.get_index(next).filter(|&(_, &depth)| depth < DEPTH) {
        terms[class]
            .nodes
            .iter()
            .flat_map(Node::children)
            .for_each(|&child| _ = depths.entry(child).or_insert(depth + 1));
        next += 1;
    }
    let covers = depths.keys().filter_map(|&class| terms.cover(class, insight.tile(class)?, rules));
    let chosen: Vec<(Id, &Node)> = covers.flat_map(|cover| cover.0).collect();

    let (mut boxes, mut edges) = (String::new(), String::new());
    let (names, labels, used) = (rules.names(), labels(terms, depths.keys().copied()), uses(insight, rules));
    for (&class, &depth) in &depths {
        let mut title = labels[&class].clone();
        if let Some(tile) = insight.tile(class).filter(|tile| !tile.ops.is_empty()) {
            let [groups, bytes] = [tile.cost.groups, tile.cost.bytes].map(|tenths| f64::from(tenths) / 10.0);
            _ = write!(title, "\\n{groups:.1} groups, {bytes:.1} bytes");
        }
        for step in used.iter().filter(|step| step.class == class) {
            let own: Vec<String> = step.rules.iter().map(|&rule| quoted(&names[rule].text)).collect();
            _ = write!(title, "\\n{}", own.join(", "));
        }
        _ = writeln!(boxes, "  subgraph cluster_{class} {{\n    style=dashed; label=\"{title}\"");
        let shown = if depth < DEPTH { &terms[class].nodes[..] } else { &terms[class].nodes[..1] };
        for (at, node) in shown.iter().enumerate() {
            let op = node.discriminant().filter(|_| depth < DEPTH);
            let is_chosen = op.is_some() && chosen.contains(&(class, node));
            let style = if is_chosen { " style=filled fillcolor=gold" } else { "" };
            let mut label = op.map_or_else(|| labels[&class].clone(), |op| op.to_string());
            if let Some(&(_, rule)) = op.and_then(|op| terms.origins.get(&(class, op))) {
                _ = write!(label, "\\nby {}", quoted(&names[rule].text));
            }
            _ = writeln!(boxes, "    n{class}_{at} [label=\"{label}\"{style}]");
            for (operand, &child) in node.children().iter().enumerate().filter(|_| op.is_some()) {
                let head = if child == class { String::new() } else { format!(" lhead=cluster_{child}") };
                let color = if is_chosen { "black penwidth=2" } else { "gray" };
                _ = writeln!(
                    edges,
                    "  n{class}_{at} -> n{child}_0 [taillabel={operand} color={color}{head}]"
                );
            }
        }
        boxes += "  }\n";
    }
    Ok(format!("digraph value {{\n  compound=true\n{boxes}{edges}}}\n"))
}

/// A name for each class. A line may make several, and then each but the first gets a number.
fn labels(terms: &Terms, classes: impl Iterator<Item = Id>) -> IndexMap<Id, String> {
    let mut seen = IndexMap::<String, usize>::new();
    let label = |class: Id| {
        let name = terms.name(class);
        let count = *seen.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        (class, if count == 1 { name } else { format!("{name}.{count}") })
    };
    classes.map(label).collect()
}

/// A rule's name inside a Graphviz string, where only `&` and `\` can mean something, since no name holds a quote.
fn quoted(name: &str) -> String {
    name.replace('\\', "\\\\").replace('&', "&amp;")
}

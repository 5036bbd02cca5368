//! Draws a value's part of the e-graph for Graphviz.

use std::fmt::Write;

use egg::{Id, Language};
use indexmap::IndexMap;

use crate::compile::Insight;
use crate::egraph::Node;
use crate::error::{Error, Result};

/// How many ops below the value the picture goes.
const DEPTH: usize = 3;

/// Each class is a box of equal nodes, and those that the code uses are filled.
pub fn dot(insight: &Insight, line: u32) -> Result<String> {
    let (terms, mut depths, mut lines) = (insight.terms(), IndexMap::<Id, usize>::new(), Vec::new());
    insight.shader().body.for_each_inst(&mut |inst| {
        lines.extend((!inst.results.is_empty()).then_some(inst.line));
        depths.extend(inst.results.iter().filter(|_| inst.line == line).map(|&value| (terms.of(value), 0)));
    });
    if depths.is_empty() {
        let error = Error::new(format!("line {line} computes no value that the shader needs"));
        let nearest = lines.into_iter().min_by_key(|it| it.abs_diff(line));
        return Err(Error { help: nearest.map(|it| format!("the nearest that does is line {it}")), ..error });
    }
    let mut next = 0;
    while let Some((&class, &depth)) = depths.get_index(next).filter(|it| *it.1 < DEPTH) {
        terms[class]
            .nodes
            .iter()
            .flat_map(Node::children)
            .for_each(|&child| _ = depths.entry(child).or_insert(depth + 1));
        next += 1;
    }
    let covers = depths.keys().filter_map(|&class| terms.cover(class, insight.tile(class)?));
    let chosen: Vec<(Id, &Node)> = covers.flat_map(|cover| cover.0).collect();

    let (mut boxes, mut edges) = (String::new(), String::new());
    for (&class, &depth) in &depths {
        _ = writeln!(
            boxes,
            "  subgraph cluster_{class} {{\n    style=dashed; label=\"{}\"",
            terms.name(class)
        );
        let shown = if depth < DEPTH { &terms[class].nodes[..] } else { &terms[class].nodes[..1] };
        for (at, node) in shown.iter().enumerate() {
            let op = node.discriminant().filter(|_| depth < DEPTH);
            let is_chosen = op.is_some() && chosen.contains(&(class, node));
            let style = if is_chosen { " style=filled fillcolor=gold" } else { "" };
            let label = op.map_or_else(|| terms.name(class), |op| op.to_string());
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

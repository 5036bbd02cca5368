//! What the rules did to a shader.

use std::fmt::Write;

use egg::{Id, Language};
use rustc_hash::FxHashSet;

use super::table::inert;
use crate::compile::Insight;
use crate::egraph::RuleSet;

/// A value of the code, and the rules that it owes its form to.
pub struct Use {
    pub class: Id,
    line: u32,
    /// What it has become, as a term.
    text: String,
    /// By their places in [`RuleSet::names`]: first the rewrites, then the selection rules.
    pub rules: Vec<usize>,
}

/// In the order of the input's lines.
pub fn uses(insight: &Insight, rules: &RuleSet) -> Vec<Use> {
    let (terms, mut uses, mut needed) = (insight.terms(), Vec::new(), FxHashSet::default());
    for (class, sets_p0, tile) in insight.tiles() {
        let cover = terms.cover(class, tile, rules);
        let nodes = cover.iter().flat_map(|cover| &cover.0);
        needed.extend(nodes.flat_map(|(_, node)| node.children()).copied().chain([class]));
        let mut numbers = cover.as_ref().map_or(Vec::new(), |cover| terms.derivation(cover, rules));
        for number in tile.rules.iter().map(|&rule| rules.rules.len() + usize::from(rule)) {
            numbers.extend((!numbers.contains(&number)).then_some(number));
        }
        let text = cover.map_or_else(|| terms.name(class), |cover| terms.text(&cover));
        if !(numbers.is_empty() || sets_p0 && tile.ops.is_empty()) {
            let text = if sets_p0 { format!("p0 from {text}") } else { text };
            uses.push(Use { class, line: terms[class].line, text, rules: numbers });
        }
    }
    // A value that has turned out to be another has no tile, and its class may have the other's line.
    for cut in terms.shortcuts.iter().filter(|cut| cut.is_written) {
        let is_elsewhere = cut.line != terms[cut.class].line || terms[cut.class].nodes[0].is_leaf();
        if is_elsewhere && (needed.contains(&cut.class) || terms[cut.class].register().is_some()) {
            uses.push(Use {
                class: cut.class,
                line: cut.line,
                text: terms.name(cut.class),
                rules: vec![cut.rule],
            });
        }
    }
    uses.sort_by_key(|step| step.line);
    uses
}

/// For each input line: what its values have become, and by which rules. Where all those rules are built in, a value
/// is left out if an earlier one has the same, or if it has only been selected.
pub fn derivations(insight: &Insight, rules: &RuleSet, source: &str) -> String {
    let (names, source): (_, Vec<&str>) = (rules.names(), source.lines().collect());
    let mut text = String::new();
    let (shipped, mut seen) = (RuleSet::shipped().names(), FxHashSet::default());
    let is_added: Vec<bool> = names.iter().map(|name| !shipped.contains(name)).collect();
    let mut uses = uses(insight, rules);
    uses.retain(|step| {
        let is_only_selected = matches!(step.rules[..], [only] if only >= rules.rules.len());
        step.rules.iter().any(|&rule| is_added[rule]) || !is_only_selected && seen.insert(step.rules.clone())
    });
    for of_line in uses.chunk_by(|a, b| a.line == b.line) {
        let line = of_line[0].line;
        let code = source.get((line as usize).wrapping_sub(1)).map_or("", |code| code.trim());
        _ = writeln!(text, "  {line:>5}  {}", inert(code));
        for step in of_line {
            let used: Vec<&str> = step.rules.iter().map(|&rule| &*names[rule].text).collect();
            _ = writeln!(text, "         {}  by {}", step.text, inert(&used.join(", ")));
        }
    }
    if text.is_empty() { "  none\n".into() } else { text }
}

/// For each rule, how many values it matched, and how many of the code's values it has a part in.
#[derive(Default)]
pub struct Counts(Vec<[u64; 2]>);

impl Counts {
    pub fn of(insight: &Insight, rules: &RuleSet) -> Self {
        let mut counts = vec![[0; 2]; rules.rules.len()];
        counts.extend(insight.selection_matches().iter().map(|&matched| [matched.into(), 0]));
        let matches: FxHashSet<_> = insight.terms().matches.iter().collect();
        matches.into_iter().for_each(|&(_, rule)| counts[rule][0] += 1);
        let uses = uses(insight, rules);
        let chosen: FxHashSet<_> =
            uses.iter().flat_map(|step| step.rules.iter().map(|&rule| (step.class, rule))).collect();
        chosen.into_iter().for_each(|(_, rule)| counts[rule][1] += 1);
        Self(counts)
    }

    pub fn plus(mut self, other: Self) -> Self {
        self.0.resize(self.0.len().max(other.0.len()), [0; 2]);
        for (sum, [matched, chosen]) in self.0.iter_mut().zip(other.0) {
            *sum = [sum[0] + matched, sum[1] + chosen];
        }
        self
    }

    /// The most chosen first. A built-in rule that matched nothing is left out, unless `all` are wanted.
    pub fn table(&self, rules: &RuleSet, all: bool) -> String {
        let (names, shipped) = (rules.names(), RuleSet::shipped().names());
        let mut rows: Vec<_> = self.0.iter().zip(&names).collect();
        rows.retain(|(counts, name)| all || counts[0] > 0 || !shipped.contains(name));
        rows.sort_by_key(|(counts, _)| std::cmp::Reverse((counts[1], counts[0])));
        let width = rows.iter().map(|(_, name)| name.text.chars().count()).max().unwrap_or(0);
        let mut text = format!("  {:>8}{:>8}  rule\n", "matched", "chosen");
        for ([matched, chosen], name) in rows {
            let (rule, file) = (inert(&name.text), inert(&name.file));
            _ = writeln!(text, "  {matched:8}{chosen:8}  {rule:width$}  {file}:{}", name.span.line);
        }
        text
    }
}

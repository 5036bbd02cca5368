//! Comparisons as plain text.

use std::fmt;

use super::baseline::Change;
use super::budget::Excess;
use super::identity::Evidence;
use super::summary::Total;
use super::{Budget, Changes, Comparison, Facts, Figures, Metric, Row};
use crate::choice::Choice;
use crate::explain::Compiler;
use crate::isa::Census;

/// Lines of cells, with the first column aligned left and the others right.
pub(super) fn aligned(rows: &[Vec<String>]) -> String {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width = |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max();
    let widths: Vec<usize> = (0..columns).filter_map(width).collect();
    let cell = |(column, (text, width)): (usize, (&String, &usize))| match column {
        0 => format!("{text}{}", " ".repeat(width - text.chars().count())),
        _ => format!("  {text:>width$}"),
    };
    let line = |row: &Vec<String>| row.iter().zip(&widths).enumerate().map(cell).collect::<String>();
    rows.iter().map(|row| line(row).trim_end().to_owned() + "\n").collect()
}

pub(super) fn cells<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(str::to_owned).to_vec()
}

/// A name from the input, which must not steer the terminal or start a line of its own.
pub fn inert(name: &str) -> String {
    name.replace(char::is_control, "\u{fffd}")
}

fn figure(figures: Option<Figures>, metric: Metric) -> String {
    figures.and_then(|figures| figures.get(metric)).map_or("-".to_owned(), |value| value.to_string())
}

fn percent_change(before: f64, after: f64) -> String {
    if before == 0.0 { "-".to_owned() } else { format!("{:+.1}%", 100.0 * (after - before) / before) }
}

impl Row {
    fn results(&self) -> [(&'static str, Option<Figures>); 3] {
        [("naive", self.naive), ("Mesa", self.mesa), ("optimized", Some(self.optimized))]
    }
}

/// One shader, with a line for each compiler.
impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |title: &str, cell: &dyn Fn(Metric) -> String| {
            std::iter::once(format!("  {title}"))
                .chain(Metric::ALL.iter().map(|&metric| cell(metric)))
                .collect()
        };
        let results = self.results().into_iter().filter_map(|(name, figures)| Some((name, figures?)));
        let mut rows = vec![line("", &|metric| metric.to_string())];
        rows.extend(
            results.clone().map(|(name, figures)| line(name, &|metric| figure(Some(figures), metric))),
        );
        rows.extend(results.rev().skip(1).take(1).map(|(name, before)| {
            let change = |metric| match before.get(metric).zip(self.optimized.get(metric)) {
                Some((before, after)) => percent_change(before.into(), after.into()),
                None => "-".to_owned(),
            };
            line(&format!("against {name}"), &change)
        }));
        let Facts { name, stage, verification, reach, hoisting, .. } = &self.facts;
        let preamble = hoisting.as_ref().and_then(|hoisting| hoisting.preamble);
        rows.extend(
            preamble.map(|preamble| line("preamble, once", &|metric| figure(Some(preamble.figures), metric))),
        );
        let name = if name == stage { String::new() } else { format!(" `{}`", inert(name)) };
        let reach = reach.as_ref().map(|reach| format!(", {}", reach.verdict)).unwrap_or_default();
        writeln!(f, "{stage} shader{name}, verification {verification}{reach}")?;
        f.write_str(&aligned(&rows))?;
        let Census { main_groups, bitwise_groups, control_groups, shortest_path, longest_path, .. } =
            self.optimized.census;
        write!(f, "  groups: {main_groups} main, {bitwise_groups} bitwise, {control_groups} control")?;
        if shortest_path != longest_path {
            write!(f, "; {shortest_path} to {longest_path} cycles on a path")?;
        }
        writeln!(f)?;
        hoisting.iter().try_for_each(|hoisting| writeln!(f, "  {hoisting}"))?;
        f.write_str(
            &exact_search(std::slice::from_ref(self)).map_or(String::new(), |line| format!("  {line}\n")),
        )
    }
}

/// What the exact search came to, if it ran.
fn exact_search(rows: &[Row]) -> Option<String> {
    let regions = || rows.iter().flat_map(|row| &row.facts.regions);
    let (tried, proved) = (regions().count(), regions().filter(|region| region.proved).count());
    let improved = regions().filter(|region| region.groups < region.groups_before);
    let (improved, open) = (improved.clone().count(), improved.filter(|region| !region.proved).count());
    let neither = tried - proved - open;
    (tried > 0).then(|| {
        format!(
            "exact search: {tried} regions, {improved} improved, {proved} proved optimal for the rules' ops, {neither} neither"
        )
    })
}

fn shaders(rows: &[Row]) -> String {
    let mut heading = [vec![String::new()], vec!["shader".to_owned()]];
    for metric in Metric::ALL {
        heading[0].extend(cells([metric.name(), "", ""]));
        heading[1].extend(cells(["  naive", "Mesa", "opt"]));
    }
    heading[1].extend(cells(["  bound", "reach", "ms"]));
    let line = |row: &Row| {
        let figures =
            Metric::ALL.iter().flat_map(|&metric| row.results().map(|(_, figures)| figure(figures, metric)));
        let reach = row.facts.reach.as_ref().map_or("-".to_owned(), |reach| format!("{}%", reach.percent));
        let last = [row.facts.cycle_bound.to_string(), reach, format!("{:.1}", row.facts.compile_ms)];
        std::iter::once(inert(&row.facts.name)).chain(figures).chain(last).collect()
    };
    aligned(&heading.into_iter().chain(rows.iter().map(line)).collect::<Vec<_>>())
}

fn totals(f: &mut fmt::Formatter<'_>, against: &str, totals: &[Total]) -> fmt::Result {
    let Some(shaders) = totals.iter().map(|total| total.shaders).max() else { return Ok(()) };
    let title = format!("against {against} ({shaders})");
    let heading = cells([&title, "before", "after", "change", "geomean", "helped", "hurt"]);
    let line = |total: &Total| {
        vec![
            format!("  {}", total.metric),
            total.before.to_string(),
            total.after.to_string(),
            percent_change(total.before as f64, total.after as f64),
            format!("{:.3}", total.ratio),
            total.helped.to_string(),
            total.hurt.to_string(),
        ]
    };
    write!(f, "\n{}", aligned(&std::iter::once(heading).chain(totals.iter().map(line)).collect::<Vec<_>>()))
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summary = &self.summary;
        if !self.shaders.is_empty() {
            f.write_str(&shaders(&self.shaders))?;
            totals(f, "naive", &summary.against_naive)?;
            totals(f, "Mesa", &summary.against_mesa)?;
            totals(f, "Mesa, with preambles and literals", &summary.total_against_mesa)?;
            writeln!(f)?;
        }
        let in_files: usize = self.shaders.iter().map(|row| row.duplicates.len()).sum();
        if let duplicates @ 1.. = in_files + self.shaders.len() - Row::distinct(&self.shaders).len() {
            writeln!(f, "duplicates, which the totals count once: {duplicates}")?;
        }
        let hoistings = self.shaders.iter().filter_map(|row| row.facts.hoisting.as_ref());
        if let estimates @ 1.. = hoistings.filter(|hoisting| hoisting.free_shared_is_estimate).count() {
            writeln!(f, "the free shared registers are an estimate for {estimates} of the shaders")?;
        }
        if let Some(ratio) = summary.cycles_over_bound {
            writeln!(f, "cycles over their lower bound: {ratio:.3} (geomean)")?;
        }
        exact_search(&self.shaders).map_or(Ok(()), |line| writeln!(f, "{line}"))?;
        write!(f, "{} compiled in {:.2} s, ", self.shaders.len(), summary.compile_ms / 1000.0)?;
        write!(f, "{} verified, {} inconclusive, ", summary.verified, summary.inconclusive)?;
        writeln!(f, "{} failed", self.failures.len())?;
        if let Some(least) = summary.least_reach_percent {
            let warned = summary.low_reach;
            writeln!(f, "each check reached {least}% of the groups or more; {warned} passed with a warning")?;
        }
        self.failures.iter().try_for_each(|failure| writeln!(f, "failed: {}", inert(&failure.name)))?;
        self.attribution.iter().try_for_each(|attribution| attribution.fmt(f))?;
        self.baseline.iter().try_for_each(|changes| changes.fmt(f))?;
        self.budget.iter().try_for_each(|budget| budget.fmt(f))
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, baseline_name, matched_by, metric, before, after, past_threshold } = self;
        let change = percent_change((*before).into(), (*after).into());
        let verdict = if *past_threshold { ", past the threshold" } else { "" };
        let was = match matched_by {
            Evidence::Guess => format!(" (taken for an edit of {})", inert(baseline_name)),
            _ if name != baseline_name => format!(" (was {})", inert(baseline_name)),
            _ => String::new(),
        };
        write!(f, "{}{was}: {metric} {before} -> {after} ({change}){verdict}", inert(name))
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let of_mesa = self.compiler == Compiler::Mesa;
        totals(f, if of_mesa { "the baseline, for Mesa's code" } else { "the baseline" }, &self.totals)?;
        writeln!(f)?;
        self.helped.iter().try_for_each(|change| writeln!(f, "helped: {change}"))?;
        self.hurt.iter().try_for_each(|change| writeln!(f, "hurt: {change}"))?;
        self.added.iter().try_for_each(|name| writeln!(f, "added: {}", inert(name)))?;
        self.removed.iter().try_for_each(|name| writeln!(f, "removed: {}", inert(name)))?;
        self.unchecked
            .iter()
            .try_for_each(|figure| writeln!(f, "not checked, for want of a figure: {}", inert(figure)))?;
        if !self.other_settings.is_empty() {
            writeln!(f, "the baseline has other settings: {}", inert(&self.other_settings.join(", ")))?;
        }
        writeln!(f, "figures that grew by more than {}%: {}", self.threshold_percent, self.regressions())?;
        if !of_mesa && self.mesa_regressions > 0 {
            writeln!(f, "in Mesa's code, which only --mesa judges: {}", self.mesa_regressions)?;
        }
        Ok(())
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f)?;
        for Excess { name, metric, limit, figure } in &self.over {
            let figure = figure.map_or("not in the log".to_owned(), |figure| figure.to_string());
            writeln!(f, "over budget: {}: {metric} {figure}, limit {limit}", inert(name))?;
        }
        let whose = if self.compiler == Compiler::Mesa { " of Mesa's" } else { "" };
        writeln!(f, "figures{whose} over the budget {}: {}", self.limits.join(","), self.over.len())
    }
}

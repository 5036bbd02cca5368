//! Holds rules/README.md against the loader and the checker.

use super::refutations;
use crate::choice::Choice;
use crate::egraph::{Fact, RuleSet};

const PAGE: &str = include_str!("../../../../rules/README.md");

#[test]
fn examples_pass_or_fail_as_shown() {
    let blocks: Vec<_> = PAGE.split("```").skip(1).step_by(2).collect();
    let mut all = RuleSet::clone(&RuleSet::shipped());
    for (at, block) in blocks.iter().enumerate() {
        let Some(text) = block.strip_prefix("lisp") else { continue };
        if let Some((file, quoted)) = text.strip_prefix("\n; ").and_then(|text| text.split_once(".rules\n")) {
            let shipped = std::fs::read_to_string(format!("rules/{file}.rules")).unwrap();
            quoted.lines().for_each(|line| assert!(shipped.contains(line), "{file} lacks {line}"));
            continue;
        }
        let examples = RuleSet::parse("README.md", text).unwrap();
        let shown = blocks.get(at + 1).and_then(|next| next.strip_prefix("text")).unwrap_or_default();
        let report = refutations(&examples).concat();
        assert!(report.split_whitespace().eq(shown.split_whitespace()), "{text} gives {report}");
        if shown.is_empty() {
            all.extend(examples).expect("a reader can add the examples to the built-in rules");
        }
    }
    assert!(all.rules.len() > RuleSet::shipped().rules.len());
}

#[test]
fn every_fact_is_listed() {
    for fact in Fact::ALL {
        assert!(PAGE.contains(&format!("`(is {fact} TERM)`")), "{fact}");
    }
}

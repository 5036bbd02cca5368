//! A comparison as one page that needs no other file. Its script builds it from embedded JSON, as text nodes.

use serde_json::{Value, json};

use super::Comparison;
use crate::isa::{self, Group};

/// For each group: its label, its text, its bytes and the phases that it fills.
fn listing(groups: &[Group]) -> Vec<Value> {
    let line = |(line, group): (isa::ListingLine, &Group)| {
        let phases: Vec<String> = group.ops().map(|(phase, _)| phase.to_string()).collect();
        json!([line.label, line.text, group.size().ok(), phases.join(" ")])
    };
    isa::listing_lines(groups).into_iter().zip(groups).map(line).collect()
}

impl Comparison {
    pub fn html(&self) -> String {
        let listings: Vec<_> =
            self.shaders.iter().map(|row| row.code.each_ref().map(|groups| listing(groups))).collect();
        // Only `<` can end a script element or open a comment in it, and JSON has it only in strings.
        // DEL is the one terminal control that JSON leaves bare.
        let data = json!({ "comparison": self, "listings": listings }).to_string();
        let data = data.replace('<', "\\u003c").replace('\x7f', "\\u007f");
        format!(
            include_str!("page.html"),
            style = include_str!("page.css"),
            script = include_str!("page.js"),
            data = data
        )
    }
}

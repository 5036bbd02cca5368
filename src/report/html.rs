//! A comparison as one page that needs no other file. Its script builds it from embedded JSON, as text nodes.

use serde_json::json;

use super::Comparison;

const SCRIPTS: [&str; 5] = [
    include_str!("page/common.js"),
    include_str!("page/shader.js"),
    include_str!("page/gates.js"),
    include_str!("page/attribution.js"),
    include_str!("page/overview.js"),
];

impl Comparison {
    pub fn html(&self) -> String {
        let views: Vec<_> = self.shaders.iter().map(|row| &row.view).collect();
        // Only `<` can end a script element or open a comment in it, and JSON has it only in strings.
        // DEL is the one terminal control that JSON leaves bare.
        let data = json!({ "comparison": self, "objections": self.objections(), "views": views }).to_string();
        let data = data.replace('<', "\\u003c").replace('\x7f', "\\u007f");
        format!(
            include_str!("page/page.html"),
            style = include_str!("page/page.css"),
            script = SCRIPTS.join("\n"),
            data = data
        )
    }
}

//! Holds `docs/commands.md` and `docs/json.md` against the command.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::{Sandbox, bundled, two_shaders};
use crate::usage::commands;
use crate::verify::SUM;

fn page(name: &str) -> String {
    fs::read_to_string(bundled(&format!("docs/{name}.md"))).unwrap().replace("\r\n", "\n")
}

fn options(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    words.filter(|word| word.starts_with("--") && !word.ends_with('-')).map(str::to_owned).collect()
}

#[test]
fn the_page_of_commands_has_every_command_and_option() {
    let (sandbox, page) = (Sandbox::new(), page("commands"));
    let mut real = options(&sandbox.succeed(&["--help"]));
    for command in commands(&sandbox) {
        assert!(page.contains(&format!("\n## {command}\n")), "docs/commands.md lacks `{command}`");
        real.extend(options(&sandbox.succeed(&[&command, "--help"])));
    }
    let documented = options(&page);
    let missing: Vec<_> = real.difference(&documented).collect();
    assert!(missing.is_empty(), "docs/commands.md lacks {missing:?}");
}

/// The tables of `docs/json.md`, and which of them have met a value.
struct Schema {
    page: String,
    met: BTreeSet<String>,
}

impl Schema {
    /// The name and type of each field in the table under a heading.
    fn fields(&mut self, title: &str) -> Vec<(String, String)> {
        self.met.insert(title.to_owned());
        let (_, rest) =
            self.page.split_once(&format!("\n### {title}\n")).unwrap_or_else(|| panic!("{title}"));
        let table = rest.split("\n#").next().unwrap().to_owned();
        let rows = table.lines().filter(|line| line.starts_with("| ")).skip(1);
        let fields = |row: &str| match row.split('|').map(str::trim).collect::<Vec<_>>()[1..3] {
            ["all of", other] => self.fields(link_text(other)),
            [name, kind] => vec![(name.trim_matches('`').to_owned(), kind.to_owned())],
            _ => unreachable!(),
        };
        rows.flat_map(fields).collect()
    }

    fn check(&mut self, value: &Value, kind: &str) {
        if let Some(kind) = kind.strip_suffix(" or null") {
            return if !value.is_null() {
                self.check(value, kind);
            };
        }
        if let Some(kind) = kind.strip_prefix("list of ") {
            return value.as_array().unwrap().iter().for_each(|item| self.check(item, kind));
        }
        if kind.contains(" or ") {
            let is_meant = |link: &&str| value["kind"] == link_text(link).to_lowercase();
            return self.check(value, kind.split(" or ").find(is_meant).unwrap());
        }
        match kind {
            "integer" => assert!(value.is_u64(), "{value}"),
            "signed integer" => assert!(value.is_i64(), "{value}"),
            "number" => assert!(value.is_number(), "{value}"),
            "string" => assert!(value.is_string(), "{value}"),
            "boolean" => assert!(value.is_boolean(), "{value}"),
            "map to strings" => assert!(value.as_object().unwrap().values().all(Value::is_string), "{value}"),
            link => {
                let fields = self.fields(link_text(link));
                let documented: BTreeSet<&String> = fields.iter().map(|(name, _)| name).collect();
                assert_eq!(value.as_object().unwrap().keys().collect::<BTreeSet<_>>(), documented, "{link}");
                fields.iter().for_each(|(name, kind)| self.check(&value[name], kind));
            }
        }
    }
}

fn link_text(link: &str) -> &str {
    link.trim_start_matches('[').split(']').next().unwrap()
}

#[test]
fn json_has_the_documented_fields_and_types() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/app.log", two_shaders()).write("logs/sum.pco", SUM).write("logs/bad.pco", "fadd %0");
    let json = |args: &[&str]| serde_json::from_str::<Value>(&sandbox.run(1, args).0).unwrap();
    let old = json(&["compare", "logs", "-O0", "--json"]);
    sandbox.write("old.json", old.to_string()).write("cut.log", two_shaders().replace("uvsw.write", "?"));

    let mut schema = Schema { page: page("json"), met: BTreeSet::new() };
    assert!(schema.page.contains(&format!("This page describes version {}.", old["version"])));
    schema.check(&old, "Comparison");
    schema.check(&json(&["compare", "logs", "--baseline", "old.json", "--json"]), "Comparison");
    schema
        .check(&json(&["compare", "logs", "-O1", "--attribute", "--budget=temps=1", "--json"]), "Comparison");
    schema.check(&json(&["compile", "cut.log", "-O3", "--json"]), "Compilation");
    schema.check(
        &sandbox.json(&[
            "compile",
            &bundled("bench/shaders/shadows.frag.log"),
            "-O1",
            "--hoist=all",
            "--json",
        ]),
        "Compilation",
    );
    sandbox.write("glow.log", fs::read(bundled("tests/requests/glow.frag.log")).unwrap());
    schema.check(&sandbox.json(&["explain", "glow.log", "-O1", "--listing", "--json"]), "Analysis");
    let titles = schema.page.lines().filter_map(|line| line.strip_prefix("### ")).map(str::to_owned);
    assert_eq!(schema.met, titles.collect());
}

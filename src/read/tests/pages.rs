//! The reference pages: their tables are the code's own, and their examples read.

use indexmap::{IndexMap, IndexSet};

use super::{first, pco, printed};
use crate::ir::Kind;
use crate::numerics::{Op, Width};
use crate::read::rogue::table::{self as rogue, Size, Slot};
use crate::testing::assert_page_ends_with;

fn code<T: std::fmt::Display>(words: impl IntoIterator<Item = T>, separator: &str) -> String {
    let words: Vec<String> = words.into_iter().map(|word| word.to_string()).collect();
    if words.is_empty() { String::new() } else { format!("`{}`", words.join(separator)) }
}

fn dotted<'a>(names: impl IntoIterator<Item = &'a &'a str>) -> String {
    code(names.into_iter().map(|name| format!(".{name}")), " ")
}

#[test]
fn the_examples_read() {
    for (page, language) in [
        (include_str!("../../../docs/ir.md"), "ir"),
        (include_str!("../../../docs/pco-ir.md"), "pco"),
        (include_str!("../../../docs/rogue-ir.md"), "rogue"),
    ] {
        let examples: Vec<&str> =
            page.split("```").filter_map(|block| block.strip_prefix(language)).collect();
        assert!(!examples.is_empty());
        for example in examples {
            first(example).unwrap_or_else(|error| panic!("{example}{error}"));
        }
    }
}

/// The name of an op's family, with a capital for each parameter, and the comment on its variant.
fn describe(op: Op) -> (Option<&'static str>, &'static str) {
    use Op::*;
    let family = match op {
        Min(_) | Max(_) => Some("min.T`, `max.T"),
        ReduceA(_) => Some("fred.sin.a`, `fred.cos.a"),
        ReduceB(_) => Some("fred.sin.b`, `fred.cos.b"),
        Compare(_) => Some("R.T`, `R.T.eN"),
        SelectBytes(_) => Some("bytes.eN…"),
        Pack(_) => Some("pck.F"),
        Unpack(..) => Some("unpck.F`, `unpck.F.eN"),
        _ => None,
    };
    let name: String = format!("{op:?}").chars().take_while(char::is_ascii_alphanumeric).collect();
    let (_, variants) = include_str!("../../numerics/op.rs").split_once("pub enum Op {").unwrap();
    let lines: Vec<&str> = variants.lines().map(str::trim).collect();
    let variant = lines.iter().position(|line| line.split([',', '(', ' ']).next() == Some(&name)).unwrap();
    let meaning = lines[variant - 1].strip_prefix("/// ").unwrap_or_else(|| panic!("{name} has no comment"));
    (family, meaning)
}

#[test]
fn the_tables_of_the_printed_ir_are_current() {
    let widths = |op: Op| {
        let name = |width: &Width| if *width == Width::Wide { "wide" } else { "word" };
        format!("{} → {}", op.operands().iter().map(name).collect::<Vec<_>>().join(", "), name(&op.result()))
    };
    let mut rows = IndexMap::<_, IndexSet<String>>::new();
    for op in Op::all() {
        let (family, meaning) = describe(op);
        rows.entry((widths(op), meaning)).or_default().insert(family.map_or(op.to_string(), str::to_owned));
    }
    let pure = rows
        .iter()
        .map(|((widths, meaning), names)| format!("| {} | {widths} | {meaning} |\n", code(names, "`, `")));
    let effects = printed::EXAMPLES.iter().map(|(example, meaning)| format!("| `{example}` | {meaning} |\n"));
    let tables = format!(
        "{}\n| Effect | Meaning |\n|---|---|\n{}",
        pure.collect::<String>(),
        effects.collect::<String>()
    );
    assert_page_ends_with("docs/ir.md", "| Pure op | Widths | Result |\n|---|---|---|\n", &tables);
}

#[test]
fn the_table_of_pco_ops_is_current() {
    let row = |row| {
        let example = pco::plainest(row);
        let mut kinds = IndexSet::new();
        pco::read_example(example).unwrap().body.for_each_inst(&mut |inst| {
            if inst.line == pco::LINE && !matches!(inst.kind, Kind::Const(_) | Kind::Input(_)) {
                kinds.insert(inst.kind.to_string());
            }
        });
        let mnemonic = example.split(' ').find(|word| word.starts_with(row.name)).unwrap();
        let from =
            if mnemonic == row.name || kinds.is_empty() { String::new() } else { format!("`{mnemonic}`: ") };
        format!(
            "| `{}` | {} | {from}{} |\n",
            row.usage(),
            code(pco::modifiers(row), " "),
            code(kinds, "`, `")
        )
    };
    let table: String = crate::read::pco::table::ROWS.iter().map(row).collect();
    assert_page_ends_with("docs/pco-ir.md", "| Op | Modifiers | Reads as |\n|---|---|---|\n", &table);
}

fn operand(slot: &Slot) -> String {
    let form = |form: &rogue::Form| match (form, slot.size) {
        (rogue::Form::Register, _) => "reg".to_owned(),
        (rogue::Form::Array, Size::Exactly(size)) => format!("[{size}]"),
        (rogue::Form::Array, Size::Repeated) => "[rpt]".to_owned(),
        (rogue::Form::Array, Size::Open) => "[…]".to_owned(),
        (other, _) => format!("{other:?}").to_lowercase(),
    };
    let forms: Vec<String> = slot.forms.iter().map(form).collect();
    format!("`{}` {} {}", slot.name, forms.join("/"), dotted(slot.modifiers)).trim_end().to_owned()
}

#[test]
fn the_tables_of_the_rogue_ir_are_current() {
    let operands = |slots: &[Slot]| slots.iter().map(operand).collect::<Vec<_>>().join("; ");
    let op = |row: &rogue::Row| {
        let modifiers = dotted(row.modifiers.iter().copied().flatten());
        let (results, sources) = (operands(row.destinations), operands(row.sources));
        format!("| `{}` | {} | {modifiers} | {results} | {sources} |\n", row.name, row.unit)
    };
    let mut page: String = rogue::ROWS.iter().map(op).collect();
    page += "\nAn op takes at most one modifier of each list:\n\n";
    page.extend(rogue::EXCLUSIVE.iter().map(|family| format!("- {}\n", dotted(*family))));
    for (name, needed) in rogue::REQUIRED {
        page += &format!("\n`.{name}` needs one of {}.\n", dotted(*needed));
    }
    let classes = rogue::CLASSES.iter().map(|(prefix, _, size)| format!("{prefix}{}", size - 1));
    page += &format!("\nThe last register of each class: {}.\n", code(classes, "`, `"));
    page += &format!("\nThe ios: `_`, `p0`, and the buses {}.\n", code(rogue::BUSES, " "));
    let heading = "| Op | Tag | Modifiers | Destinations | Sources |\n|---|---|---|---|---|\n";
    assert_page_ends_with("docs/rogue-ir.md", heading, &page);
}

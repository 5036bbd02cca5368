//! Holds the source to its layers: a module imports only from those before it in `lib.rs`, and the files of a folder
//! do not import each other in a circle. It reads paths in the text, so it misses calls of methods from other files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use walkdir::WalkDir;

/// The folders that are held free of circles.
const UNTANGLED: &[&str] =
    &["numerics", "isa", "ir", "read", "sim", "gpu", "mir", "egraph", "attribute", "fuzz", "report"];

/// The paths that a file names.
struct File {
    exported: Vec<String>,
    imported: Vec<String>,
}

/// By the module's path, such as `crate::sim::world`.
type Files = BTreeMap<String, File>;

fn files() -> Files {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let entries = WalkDir::new(&root)
        .into_iter()
        .filter_entry(|entry| !entry.path().with_extension("").ends_with("tests"));
    let mut files = Files::new();
    for path in entries.map(|entry| entry.unwrap().into_path()) {
        let name = path.strip_prefix(&root).unwrap().to_string_lossy().replace(['/', '\\'], "::");
        let Some(name) = name.strip_suffix(".rs").filter(|&name| name != "lib") else { continue };
        let text = std::fs::read_to_string(&path).unwrap();
        let lines = text.lines().take_while(|&line| line != "mod tests {");
        let code: Vec<&str> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
        let code = code.join("\n");
        let (exports, rest): (Vec<_>, Vec<_>) = code.split(';').partition(|item| item.contains("pub use "));
        let file = File { exported: paths(exports.join(";")), imported: paths(rest.join(";")) };
        files.insert(format!("crate::{}", name.trim_end_matches("::mod")), file);
    }
    files
}

/// The paths in some code, with `a::{b, c}` spelled out.
fn paths(mut code: String) -> Vec<String> {
    let ends_path = |c: char| !c.is_ascii_alphanumeric() && c != '_' && c != ':';
    while let Some(open) = code.rfind("::{") {
        let prefix = code[..open].rsplit(ends_path).next().unwrap();
        let close = open + code[open..].find('}').unwrap();
        let items = code[open + 3..close].split(',').map(str::trim).filter(|item| !item.is_empty());
        let items: Vec<String> = items.map(|item| format!("{prefix}::{item}")).collect();
        code.replace_range(open - prefix.len()..=close, &items.join(","));
    }
    code.split(ends_path).filter(|word| word.contains("::")).map(str::to_owned).collect()
}

/// The module that defines what a path in `module` names, behind any re-exports.
fn resolve<'a>(files: &'a Files, module: &'a str, path: &str) -> &'a str {
    let (name, rest) = path.split_once("::").unwrap_or((path, ""));
    let child = files.get_key_value(&format!("{module}::{name}"));
    let export = || files.get(module)?.exported.iter().find(|export| export.ends_with(&format!("::{name}")));
    match (name, child) {
        ("crate", _) => resolve(files, "crate", rest),
        ("self", _) => resolve(files, module, rest),
        ("super", _) => resolve(files, module.rsplit_once("::").unwrap().0, rest),
        (_, Some((child, _))) => resolve(files, child, rest),
        _ => export().map_or(module, |export| resolve(files, module, export)),
    }
}

/// Each module with each other one that it imports from.
fn imports(files: &Files) -> BTreeSet<(&str, &str)> {
    let all = files.iter().flat_map(|(from, file)| {
        file.imported.iter().map(|path| (from.as_str(), resolve(files, from, path)))
    });
    let imports: BTreeSet<_> = all.filter(|&(from, to)| from != to && to != "crate").collect();
    assert!(imports.contains(&("crate::sim::world", "crate::isa::reg")), "re-exports are followed");
    imports
}

fn layer(module: &str) -> &str {
    module.split("::").nth(1).unwrap()
}

#[test]
fn a_module_imports_only_from_those_before_it() {
    let place = |module| include_str!("../src/lib.rs").find(&format!("\nmod {};", layer(module)));
    let files = files();
    let mut upward = imports(&files);
    upward.retain(|&(from, to)| layer(to) != "testing" && place(from) < place(to));
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let files = files();
    let mut imports = imports(&files);
    let is_held = |module: &str| {
        UNTANGLED.iter().any(|folder| format!("{module}::").starts_with(&format!("crate::{folder}::")))
    };
    imports.retain(|&(from, to)| is_held(from) && is_held(to));
    // An import is on no circle if nothing leads to it, or nothing leads on from it.
    loop {
        let (importers, imported): (BTreeSet<&str>, BTreeSet<&str>) = imports.iter().copied().unzip();
        let before = imports.len();
        imports.retain(|(from, to)| imported.contains(from) && importers.contains(to));
        if imports.len() == before {
            break;
        }
    }
    assert!(imports.is_empty(), "{imports:#?}");
}

//! Runs the cases under `tests/text`.
//!
//! A case is an input file. It ends with comments: each `#> OPTIONS` is a compilation, and its listing follows.
//! `ROGUEOPT_BLESS=1 cargo test` rewrites the listings.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use crate::support::{Sandbox, bundled};

const RUN: &str = "\n#> ";

fn verified_listing(case: &Path, options: &str) -> String {
    let sandbox = Sandbox::new();
    let mut args = vec!["compile", case.to_str().unwrap(), "--emit", "asm", "-o", "out.asm", "--json"];
    args.extend(options.split_whitespace());
    assert_eq!(sandbox.json(&args)["shaders"][0]["verification"], "passed", "{args:?}");
    String::from_utf8(sandbox.read("out.asm")).unwrap()
}

/// The case's text, with the listings that the compiler gives now.
fn refreshed(case: &Path, text: &str) -> String {
    let (source, runs) = text.split_once(RUN).unwrap_or_else(|| panic!("{} has no run", case.display()));
    let mut fresh = source.to_owned();
    for options in runs.split(RUN).map(|run| run.lines().next().unwrap()) {
        fresh += &format!("{RUN}{options}\n");
        fresh.extend(verified_listing(case, options).lines().map(|line| format!("# {line}\n")));
    }
    fresh
}

#[test]
fn each_case_gives_its_listings() {
    let entries = WalkDir::new(bundled("tests/text")).sort_by_file_name().into_iter();
    let cases: Vec<_> =
        entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()).collect();
    assert!(!cases.is_empty());
    let mut changed = String::new();
    for case in cases {
        let text = fs::read_to_string(&case).unwrap().replace("\r\n", "\n");
        let fresh = refreshed(&case, &text);
        if std::env::var_os("ROGUEOPT_BLESS").is_some() {
            fs::write(case, fresh).unwrap();
        } else if fresh != text {
            changed += &format!("{} now gives:\n{fresh}\n", case.display());
        }
    }
    assert!(changed.is_empty(), "{changed}ROGUEOPT_BLESS=1 cargo test rewrites the listings");
}

//! Other compilers' binaries are the answer key.

use std::fs;

use crate::isa::{Census, Forms, assemble, decode, encode, forms_by_group, listing};
use crate::testing::corpus_files;

const MESA_26: [&str; 3] = ["bxs-4-64/straight", "bxs-4-64/branching", "axe-1-16m"];

#[test]
#[ignore = "needs the corpus"]
fn every_binary_is_attested_and_survives_encoding_and_text() {
    for path in [corpus_files(&MESA_26, "bin"), corpus_files(&["rogue-ir"], "bin")].concat() {
        let binary = fs::read(&path).unwrap();
        let groups = decode(&binary).unwrap();
        assert_eq!(encode(&groups).unwrap(), binary, "{path:?}");
        for group in &groups {
            assert_eq!(group.check(Forms::attested()), Ok(()), "{path:?}: {group}");
        }
        let used: Forms = forms_by_group(&groups).into_iter().collect();
        let is_older_compiler = path.parent().unwrap().ends_with("rogue-ir");
        assert!(used.is_empty() || is_older_compiler, "{path:?} uses {used}");
        let text = listing(&groups);
        let assembled = assemble(&text, false).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        assert_eq!(encode(&assembled.groups).unwrap(), binary, "{path:?}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_census_agrees_with_mesas_statistics() {
    for path in corpus_files(&MESA_26, "bin") {
        let census = Census::of(&decode(&fs::read(&path).unwrap()).unwrap());
        let log = fs::read_to_string(path.with_extension("log")).unwrap();
        let size = format!(" {} code size,", census.bytes);
        let groups = format!(
            " {} inst group count, {} main inst group count, {} bitwise inst group count, {} control inst",
            census.groups, census.main_groups, census.bitwise_groups, census.control_groups
        );
        assert!(log.contains(&size) && log.contains(&groups), "{path:?}: {census:?}");
    }
}

//! Mesa's logs: the bundled ones and the corpus.

use crate::testing::{bundled_files, corpus_files, samples};

#[test]
fn the_bundled_logs_read() {
    let logs = [bundled_files("bench", "log"), bundled_files("tests", "log")].concat();
    assert!(logs.len() >= 12);
    for sample in logs.iter().flat_map(|path| samples(path)) {
        assert!(sample.mesa.is_some_and(|mesa| mesa.groups.is_some()), "{}", sample.name);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_reads_and_its_hex_dumps_are_its_binaries() {
    for path in corpus_files(&["bxs-4-64/straight", "bxs-4-64/branching", "axe-1-16m"], "log") {
        let mesa = samples(&path).remove(0).mesa.unwrap_or_else(|| panic!("{path:?} has no binary"));
        assert_eq!(mesa.binary, std::fs::read(path.with_extension("bin")).unwrap(), "{path:?}");
        assert!(mesa.temps.is_some() && mesa.groups.is_some(), "{path:?}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn raw_logs_give_every_shader() {
    let logs = corpus_files(&["raw-logs"], "log");
    let with_binaries = |path| samples(path).iter().filter(|sample| sample.mesa.is_some()).count();
    assert_eq!(logs.iter().map(|path| with_binaries(path)).collect::<Vec<_>>(), [1, 1, 2, 1, 45]);
}

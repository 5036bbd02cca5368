//! Helpers that the unit tests share.

use std::path::PathBuf;

/// The files with this extension in these folders of the corpus, in order. There is at least one.
pub fn corpus_files(folders: &[&str], extension: &str) -> Vec<PathBuf> {
    let corpus =
        PathBuf::from(std::env::var_os("ROGUEOPT_CORPUS").expect("ROGUEOPT_CORPUS names the corpus"));
    let entries =
        folders.iter().flat_map(|folder| corpus.join(folder).read_dir().expect("the corpus is there"));
    let paths = entries.map(|entry| entry.unwrap().path());
    let mut files: Vec<PathBuf> =
        paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect();
    files.sort();
    assert!(!files.is_empty(), "no .{extension} file in {folders:?}");
    files
}

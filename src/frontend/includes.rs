//! Gathers a GLSL file and all that it includes, so that glslang can be given a clean copy of each.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::Source;
use crate::error::{Error, Result};
use crate::read;

pub struct File {
    /// What messages and source lines call it.
    pub name: String,
    pub text: String,
    /// The same lines, in which each `#include` names a [copy](copy_name).
    pub code: String,
}

/// What the copy of a file is called, by its place among the files.
pub fn copy_name(place: usize) -> String {
    format!(".rogueopt-{place}")
}

/// The source comes first. An `#include` that is not found stays as it is, since an `#if` may skip it.
pub fn gather(source: &Source<'_>, folders: &[PathBuf]) -> Result<Vec<File>> {
    let own = source.path.unwrap_or(Path::new(""));
    // By its canonical path, the one by which a file was first found.
    let mut paths = IndexMap::from([(own.canonicalize().unwrap_or_default(), own.to_owned())]);
    let mut files: Vec<File> = Vec::new();
    while let Some(path) = paths.get_index(files.len()).map(|(_, path)| path.clone()) {
        let name = if files.is_empty() { source.name.to_owned() } else { path.display().to_string() };
        let text = if files.is_empty() {
            plain_text(source.bytes)
        } else {
            fs::read(&path)
                .map_err(|error| Error::new(error.to_string()))
                .and_then(|bytes| plain_text(&bytes))
        };
        let text = text.map_err(|error| error.in_file(&name))?;
        let mut place_of = |included: &str| {
            let searched = [path.parent(), own.parent()].map(|folder| folder.unwrap_or(Path::new("")));
            let searched = searched.into_iter().chain(folders.iter().map(PathBuf::as_path));
            let found = searched.map(|folder| folder.join(included)).find(|path| path.is_file())?;
            let entry = paths.entry(found.canonicalize().ok()?);
            let place = entry.index();
            entry.or_insert_with(|| found.strip_prefix(".").unwrap_or(&found).to_owned());
            Some(place)
        };
        let code = text
            .lines()
            .map(|line| redirect(line, &mut place_of).unwrap_or(line.to_owned()) + "\n")
            .collect();
        files.push(File { name, text, code });
    }
    Ok(files)
}

/// glslang refuses a byte order mark and a web page's spaces, and does not count a line that ends in CR alone.
fn plain_text(bytes: &[u8]) -> Result<String> {
    let text = read::text(bytes)?;
    Ok(text.trim_start_matches('\u{feff}').replace('\u{a0}', " ").replace("\r\n", "\n").replace('\r', "\n"))
}

/// What a directive that names a file or a line becomes. A comment after it stays, since it may go on below.
fn redirect(line: &str, place_of: impl FnOnce(&str) -> Option<usize>) -> Option<String> {
    let directive = line.trim_start().strip_prefix('#')?.trim_start();
    // Costs and errors are shown beside the file's own lines, so those must keep their numbers.
    if directive.split_whitespace().next() == Some("line") {
        return Some(line.find("/*").map_or("", |comment| &line[comment..]).to_owned());
    }
    let operand = directive.strip_prefix("include")?.trim_start();
    let (name, rest) = operand.strip_prefix(['"', '<'])?.split_once(['"', '>'])?;
    Some(format!("#include \"{}\"{rest}", copy_name(place_of(name)?)))
}

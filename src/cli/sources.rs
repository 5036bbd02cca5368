//! Finds the files of shaders under the paths that a command is given.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::Diagnostic;
use crate::error::{Error, Result};
use crate::frontend;

/// The files that a folder is searched for.
const EXTENSIONS: [&str; 4] = ["log", "ir", "pco", "rogue"];

/// A file, and the name that its shaders go by.
pub struct Source {
    pub name: String,
    pub path: PathBuf,
}

/// Each file once. A name is the path below the folder that was given, so that a baseline holds wherever
/// that folder lies. Files that would share a name keep their whole paths.
pub fn find(paths: &[PathBuf]) -> Result<Vec<Source>> {
    let mut found = indexmap::IndexMap::new();
    for path in paths {
        let root = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        for file in files(path)? {
            let name = file.strip_prefix(root).unwrap_or(&file).display().to_string();
            found.entry(file).or_insert(name);
        }
    }
    let mut uses = HashMap::new();
    found.values().for_each(|name| *uses.entry(name.clone()).or_insert(0) += 1);
    let source = |(path, name): (PathBuf, String)| Source {
        name: if uses[&name] > 1 { path.display().to_string() } else { name },
        path,
    };
    Ok(found.into_iter().map(source).collect())
}

/// The file itself, or the shaders below a folder.
pub fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let walk = walkdir::WalkDir::new(path).sort_by_file_name().into_iter();
    let files = walk.map(|entry| entry.map(walkdir::DirEntry::into_path)).collect::<Result<Vec<_>, _>>();
    let mut files =
        files.map_err(|error| Error::new(format!("cannot search {}: {error}", path.display())))?;
    files.retain(|file| file.is_file());
    // Where both are, the logs are most likely those of the sources, and they need no driver.
    let is_ir = |file: &Path| {
        file.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
    };
    let (logs, mut sources): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| is_ir(file));
    sources.retain(|file| frontend::has_source_name(file));
    if !logs.is_empty() {
        warn_of_sources_left_out(&sources, &logs);
        return Ok(logs);
    }
    if sources.is_empty() {
        let error = Error::new(format!("found no shader in {}", path.display()));
        return Err(error.help(format!(
            "a folder is searched for files that end in .{}, or else in .vert, .frag, .comp or .spv",
            EXTENSIONS.join(", .")
        )));
    }
    Ok(sources)
}

/// A gate must not pass in silence over a shader that has no log.
fn warn_of_sources_left_out(sources: &[PathBuf], logs: &[PathBuf]) {
    let logged: HashSet<PathBuf> = logs.iter().map(|log| log.with_extension("")).collect();
    let has_log = |source: &Path| logged.contains(source) || logged.contains(&source.with_extension(""));
    let mut left_out = sources.iter().filter(|source| !has_log(source));
    let Some(first) = left_out.next() else { return };
    let others = match left_out.count() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let (first, log) = (first.display(), logs[0].display());
    let warning = Error::new(format!(
        "left out {first}{others}: where a folder has logs, such as {log}, only those are read"
    ));
    Diagnostic::from(warning.help("give GLSL and SPIR-V by name, or in a folder of their own"))
        .print_warning();
}

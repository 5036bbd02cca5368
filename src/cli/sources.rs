//! Finds the files of shaders under the paths that a command is given.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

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
    let has_ir = files.iter().any(|file| is_ir(file));
    files.retain(|file| if has_ir { is_ir(file) } else { crate::frontend::has_source_name(file) });
    if files.is_empty() {
        let error = Error::new(format!("found no shader in {}", path.display()));
        return Err(error.help(format!(
            "a folder is searched for files that end in .{}, or else in .vert, .frag, .comp or .spv",
            EXTENSIONS.join(", .")
        )));
    }
    Ok(files)
}

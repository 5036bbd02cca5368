//! Where rules come from: the executable, or a user's files.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use super::Rule;
use super::load::{MAX_FILE_BYTES, RuleSet, SHIPPED};
use crate::error::{Error, Result};

impl RuleSet {
    /// The rules that are built into the compiler. `build.rs` has parsed them.
    pub fn shipped() -> Arc<Self> {
        static RULES: LazyLock<Arc<RuleSet>> = LazyLock::new(|| {
            let parsed = include_bytes!(concat!(env!("OUT_DIR"), "/rules.postcard"));
            Arc::new(postcard::from_bytes(parsed).expect("the build wrote these from the same types"))
        });
        Arc::clone(&RULES)
    }

    /// Reads every `.rules` file in a directory, in the order of their names, or a single file.
    pub fn load(path: &Path) -> Result<Self> {
        let unreadable = |path: &Path, error| Error::new(format!("cannot read {}: {error}", path.display()));
        let mut files = vec![path.to_owned()];
        if path.is_dir() {
            files = fs::read_dir(path)
                .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
                .map_err(|error| unreadable(path, error))?;
            files.retain(|file| file.extension().is_some_and(|extension| extension == "rules"));
            files.sort();
        }
        let mut set = Self::default();
        for file in &files {
            let mut bytes = Vec::new();
            File::open(file)
                .and_then(|opened| opened.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
                .map_err(|error| unreadable(file, error))?;
            let name = file.display().to_string();
            crate::read::refuse_utf16(&bytes).map_err(|error| error.in_file(&name))?;
            set.extend(Self::parse(&name, &String::from_utf8_lossy(&bytes))?)?;
        }
        if set == Self::default() {
            let error = Error::new(format!("found no rule in {}", path.display()));
            return Err(error.help("rules go in files whose names end in `.rules`"));
        }
        Ok(set)
    }

    /// The rules that are not built in. A selection rule comes as a rewrite of its left side to itself.
    pub fn added(&self) -> Vec<Rule> {
        let is_added = |file: &str| !SHIPPED.contains(&file);
        let selection =
            self.selection.rules.iter().filter(|rule| is_added(&rule.name.file) && rule.root().is_some());
        let selection = selection.map(|rule| {
            rule.equation(rule.variables.clone(), [rule.left.clone(), rule.left.clone()], rule.guards.clone())
        });
        self.rules.iter().filter(|rule| is_added(&rule.file)).cloned().chain(selection).collect()
    }
}

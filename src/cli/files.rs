//! Keeps a command from writing over a file that it has read or written.
//!
//! [`Input::read`](super::input::Input::read) and the writers of [`output`](super::output) record each file here, so
//! a command that uses them is safe with no more ado. Files are known by identity, since links give one file many names.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

/// A regular file. Pipes and devices have no contents to lose, and so no identity.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity(#[cfg(unix)] (u64, u64), #[cfg(not(unix))] std::path::PathBuf);

impl Identity {
    pub fn of(path: &Path) -> Option<Self> {
        let file = fs::metadata(path).ok().filter(Metadata::is_file);
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        #[cfg(unix)]
        return file.map(|file| Self((file.dev(), file.ino())));
        #[cfg(not(unix))]
        return file.and(path.canonicalize().ok()).map(Self);
    }
}

/// What each file is to this process, in the words of a message.
static USES: Mutex<BTreeMap<Identity, String>> = Mutex::new(BTreeMap::new());

fn record(path: &Path, role: String) {
    if let Some(file) = Identity::of(path) {
        USES.lock().unwrap_or_else(PoisonError::into_inner).entry(file).or_insert(role);
    }
}

/// Records a file that has been read under this name.
pub fn record_input(path: &Path, name: &str) {
    // An empty file has nothing to lose. The shell makes one for `compare . > report.log`.
    if fs::metadata(path).is_ok_and(|file| file.len() > 0) {
        record(path, format!("it is the input {name}"));
    }
}

/// Records a file that other code reads, or all those directly in a folder that have this extension.
pub fn record_inputs(path: &Path, extension: &str) {
    let files = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let files = files.filter(|file| file.extension().is_some_and(|found| found == extension));
    files.chain([path.to_owned()]).for_each(|file| record_input(&file, &file.display().to_string()));
}

pub fn record_output(path: &Path) {
    record(path, format!("it is also the output {}", path.display()));
}

/// Why the file must not be written, if it must not.
pub fn conflict(path: &Path) -> Option<String> {
    let file = Identity::of(path)?;
    USES.lock().unwrap_or_else(PoisonError::into_inner).get(&file).cloned()
}

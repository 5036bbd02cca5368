//! Keeps answers on disk from one run to the next.
//!
//! An entry is a file, named for the request, the settings and our build. Its first line has a checksum of that name
//! and of the rest, so an entry that is damaged or misplaced is only a miss. Files appear whole, by renaming, and
//! any process may delete one at any time, so there is no lock. A cache that cannot be written is no error.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use super::answer::Answer;
use super::{digest_of, replace_file};

const SIGNATURE: &str = "rogueopt-cache 1";
/// What a file takes on disk at the least.
const BLOCK: u64 = 4096;
/// A run trims the cache whenever it has added this part of the limit, and at its end.
const SLACK: u64 = 8;

pub struct Cache {
    folder: PathBuf,
    limit: u64,
    /// The digest of the compiler and its settings.
    compiler: String,
    /// The bytes written since the last trim.
    added: AtomicU64,
}

impl Cache {
    pub fn new(folder: &Path, limit: u64, compiler: String) -> Self {
        Self { folder: folder.join("shaders"), limit, compiler, added: AtomicU64::new(0) }
    }

    fn key(&self, request: &str) -> String {
        digest_of([&self.compiler, request])
    }

    pub fn get(&self, request: &str) -> Option<Answer> {
        let key = self.key(request);
        let path = self.folder.join(&key);
        fs::metadata(&path).ok().filter(|file| file.is_file() && file.len() <= self.limit)?;
        let text = fs::read_to_string(&path).ok()?;
        let (_, json) = text.split_once('\n').filter(|&(first, json)| first == first_line(&key, json))?;
        // The time of the last use decides what is dropped first.
        File::open(&path).and_then(|file| file.set_modified(SystemTime::now())).ok();
        serde_json::from_str(json).ok()
    }

    pub fn put(&self, request: &str, answer: &Answer) {
        let (key, Ok(json)) = (self.key(request), serde_json::to_string(answer)) else { return };
        let text = format!("{}\n{json}", first_line(&key, &json));
        let size = (text.len() as u64).next_multiple_of(BLOCK);
        let is_written = size <= self.limit && replace_file(&self.folder.join(key), text.as_bytes()).is_ok();
        if is_written && self.added.fetch_add(size, Ordering::Relaxed) + size > self.limit / SLACK {
            self.trim();
        }
    }

    /// If anything was added, drops the entries that have gone unused the longest, until the rest fit the limit.
    pub fn trim(&self) {
        if self.added.swap(0, Ordering::Relaxed) == 0 {
            return;
        }
        let mut entries = entries(&self.folder);
        entries.sort_by(|first, second| second.cmp(first));
        let mut total = 0;
        for (_, size, path) in entries {
            total += size;
            if total > self.limit {
                fs::remove_file(path).ok();
            }
        }
    }

    /// How many entries a cache has, and their bytes.
    pub fn census(folder: &Path) -> (usize, u64) {
        let entries = entries(&folder.join("shaders"));
        (entries.len(), entries.iter().map(|(_, size, _)| size).sum())
    }
}

fn first_line(key: &str, json: &str) -> String {
    format!("{SIGNATURE} {}", digest_of([key, json]))
}

/// The last use, the size and the path of each file. Drafts that a killed process has left are among them.
fn entries(folder: &Path) -> Vec<(SystemTime, u64, PathBuf)> {
    let describe = |entry: fs::DirEntry| {
        let file = entry.metadata().ok()?;
        Some((file.modified().ok()?, file.len().next_multiple_of(BLOCK), entry.path()))
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(describe).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::driver::answer::Cause;

    fn put(cache: &Cache, request: &str) -> PathBuf {
        cache.put(request, &Answer::without_code(Cause::Refused, request));
        cache.folder.join(cache.key(request))
    }

    fn get(cache: &Cache, request: &str) -> Option<String> {
        Some(cache.get(request)?.fallback?.reason)
    }

    #[test]
    fn an_entry_serves_only_its_own_request_and_compiler() {
        let folder = tempfile::tempdir().unwrap();
        let [cache, other] = ["one", "other"].map(|build| Cache::new(folder.path(), 1 << 20, build.into()));
        let path = put(&cache, "a");
        fs::copy(path, cache.folder.join(cache.key("b"))).unwrap();
        assert_eq!([get(&cache, "a"), get(&cache, "b"), get(&other, "a")], [Some("a".into()), None, None]);
    }

    #[test]
    fn no_damaged_entry_is_used() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path(), 1 << 20, String::new());
        let path = put(&cache, "a");
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped, &whole[..at]] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(get(&cache, "a"), None, "byte {at}");
            }
        }
        put(&cache, "a");
        assert_eq!(get(&cache, "a").as_deref(), Some("a"));
    }

    #[test]
    fn the_entry_that_has_gone_unused_the_longest_is_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path(), 2 * BLOCK, String::new());
        for (request, age) in [("a", 200), ("b", 100)] {
            let written = SystemTime::now() - Duration::from_secs(age);
            File::open(put(&cache, request)).unwrap().set_modified(written).unwrap();
        }
        get(&cache, "a").unwrap();
        put(&cache, "c");
        assert_eq!(["a", "b", "c"].map(|request| get(&cache, request).is_some()), [true, false, true]);
        assert_eq!(Cache::census(folder.path()), (2, 2 * BLOCK));
    }
}

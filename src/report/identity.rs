//! Which shader is which. Within a log, a name says only in which order the application made its pipelines.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::isa::Core;
use crate::read::Entry;

/// Two shaders with one identity are duplicates.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Identity {
    /// Mesa's hash of the SPIR-V.
    pub source: String,
    /// A hash of the IR, which tells apart what one source becomes in different pipelines.
    pub variant: String,
}

impl Identity {
    pub fn of(entry: &Entry, core: Core) -> Option<Self> {
        let (source, text) = (entry.source_hash.clone()?, entry.shader.as_ref().ok()?.to_string());
        let mut hasher = Sha256::new_with_prefix(core.to_string());
        text.lines().filter(|line| !line.starts_with("name ")).for_each(|line| hasher.update(line));
        Some(Self { source, variant: format!("{:.16x}", hasher.finalize()) })
    }
}

/// What a shader is known by, in a baseline or now.
#[derive(Clone, Copy)]
pub struct Label<'a> {
    pub name: &'a str,
    pub stage: &'a str,
    pub identity: Option<&'a Identity>,
}

/// A way to tell that two shaders are the same: they have the same key.
type Key = for<'a> fn(Label<'a>) -> Option<[&'a str; 3]>;

/// From the surest.
const KEYS: [Key; 5] = [
    |shader| Some([&shader.identity?.source, &shader.identity?.variant, shader.name]),
    |shader| Some([&shader.identity?.source, &shader.identity?.variant, ""]),
    // The pipeline's state or Mesa has changed.
    |shader| Some([&shader.identity?.source, shader.stage, shader.name]),
    |shader| Some([&shader.identity?.source, shader.stage, ""]),
    // The source was edited, or its hash is not known.
    |shader| Some([shader.name, "", ""]),
];

/// The stage and the application of a shader whose name may change with an edit: its log, or its folder of captures.
fn family(shader: Label<'_>) -> Option<[&str; 3]> {
    let (path, captured_as) =
        (Path::new(shader.name), format!("{}-{:.8}-", shader.stage, shader.identity?.source));
    let application = match shader.name.rsplit_once(':') {
        Some((log, _)) => log,
        None if path.file_name()?.to_str()?.starts_with(&captured_as) => path.parent()?.to_str()?,
        None => return None,
    };
    Some([application, shader.stage, ""])
}

/// For each of `now`, its place in `earlier`.
pub fn pair(earlier: &[Label<'_>], now: &[Label<'_>]) -> Vec<Option<usize>> {
    let (mut partners, mut is_taken) = (vec![None; now.len()], vec![false; earlier.len()]);
    let rounds = KEYS.into_iter().map(|key| (key, false)).chain([(family as Key, true)]);
    for (key, must_be_alone) in rounds {
        let mut unpaired = BTreeMap::<_, [Vec<usize>; 2]>::new();
        let old = (0..earlier.len()).filter(|&at| !is_taken[at]).map(|at| (0, at, earlier[at]));
        let new = (0..now.len()).filter(|&at| partners[at].is_none()).map(|at| (1, at, now[at]));
        for (side, at, label) in old.chain(new) {
            key(label).into_iter().for_each(|key| unpaired.entry(key).or_default()[side].push(at));
        }
        // If a family has lost one shader and gained one, that is an edit. With more, it cannot be told which is which.
        for [old, new] in
            unpaired.into_values().filter(|[old, new]| !must_be_alone || old.len() * new.len() == 1)
        {
            for (old, new) in old.into_iter().zip(new) {
                (partners[new], is_taken[old]) = (Some(old), true);
            }
        }
    }
    partners
}

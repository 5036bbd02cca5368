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

impl<'a> Label<'a> {
    /// This one, and one for each of its duplicates.
    pub fn with_duplicates(self, names: &'a [String]) -> impl Iterator<Item = Self> {
        [self].into_iter().chain(names.iter().map(move |name| Self { name, ..self }))
    }
}

/// How two shaders were found to be the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    Hash,
    Name,
    /// The source has changed, and only its place in an application suggests that this is an edit.
    Guess,
}

/// Shaders with the same key are paired, in their order.
type Key = for<'a> fn(Label<'a>) -> Option<[&'a str; 3]>;

/// From the surest.
const ROUNDS: [(Evidence, Key); 7] = [
    (Evidence::Hash, |shader| Some([&shader.identity?.source, &shader.identity?.variant, shader.name])),
    (Evidence::Hash, |shader| Some([&shader.identity?.source, &shader.identity?.variant, ""])),
    // Only comments or debug information have changed.
    (Evidence::Hash, |shader| Some([&shader.identity?.variant, "", ""])),
    // The pipeline's state or Mesa has changed.
    (Evidence::Hash, |shader| Some([&shader.identity?.source, shader.stage, shader.name])),
    (Evidence::Hash, |shader| Some([&shader.identity?.source, shader.stage, ""])),
    (Evidence::Guess, family),
    (Evidence::Name, |shader| Some([shader.name, "", ""])),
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

/// Whether what a family has lost and gained can be paired: a log's shaders are in order, but captures are not.
fn are_edits(lost: usize, gained: &[usize], now: &[Label<'_>]) -> bool {
    lost == gained.len() && (lost == 1 || gained.iter().all(|&at| now[at].name.contains(':')))
}

/// For each of `now`, its place in `earlier`.
pub fn pair(earlier: &[Label<'_>], now: &[Label<'_>]) -> Vec<Option<(usize, Evidence)>> {
    let (mut partners, mut is_taken) = (vec![None; now.len()], vec![false; earlier.len()]);
    for (evidence, key) in ROUNDS {
        let mut unpaired = BTreeMap::<_, [Vec<usize>; 2]>::new();
        let old = (0..earlier.len()).filter(|&at| !is_taken[at]).map(|at| (0, at, earlier[at]));
        let new = (0..now.len()).filter(|&at| partners[at].is_none()).map(|at| (1, at, now[at]));
        for (side, at, label) in old.chain(new) {
            key(label).into_iter().for_each(|key| unpaired.entry(key).or_default()[side].push(at));
        }
        unpaired.retain(|_, [old, new]| evidence != Evidence::Guess || are_edits(old.len(), new, now));
        for (old, new) in unpaired.into_values().flat_map(|[old, new]| old.into_iter().zip(new)) {
            let is_by_place =
                evidence == Evidence::Name && family(earlier[old]).and(family(now[new])).is_some();
            (partners[new], is_taken[old]) =
                (Some((old, if is_by_place { Evidence::Guess } else { evidence })), true);
        }
    }
    partners
}

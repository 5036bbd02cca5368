//! Runs an application on a patched Mesa, whose shaders then get our code.
//!
//! ```text
//! application ─ Mesa and our hook ──socket──▶ session ──▶ cache
//!                                                    └──▶ worker process: compile, check, weigh against PCO
//! ```
//!
//! [`Setup`] builds that Mesa, with the files in `mesa/`. The hook sends each shader to the [`Session`] in the
//! process that has started the application, and keeps PCO's code unless a whole reply comes in time. The compiler
//! runs in processes of its own, so that a crash or an endless search costs one shader's gain and no more.

mod answer;
mod backlog;
mod bisect;
mod cache;
mod device;
mod home;
mod launch;
pub mod patches;
mod report;
mod selection;
mod session;
mod setup;
mod wire;
mod workers;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use sha2::{Digest, Sha256};

pub use self::answer::Policy;
pub use self::bisect::{Culprit, bisect};
pub use self::cache::Cache;
pub use self::device::Device;
pub use self::home::{Home, write_json};
pub use self::launch::{Ending, Signals};
pub use self::report::Report;
pub use self::selection::Selection;
pub use self::session::Session;
pub use self::setup::Setup;
pub use self::workers::{Compiler, work};
use crate::error::Error;

/// The SHA-256 of a list, in hexadecimal. Each item's length counts, so no two lists run together alike.
pub fn digest_of(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    for item in items {
        hasher.update((item.as_ref().len() as u64).to_le_bytes());
        hasher.update(item);
    }
    format!("{:x}", hasher.finalize())
}

/// Writes one of our own files so that no reader ever sees a part of it, and makes its folder.
fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
    draft.write_all(bytes)?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}

pub fn failed_to<'a>(action: &'a str, path: &'a Path) -> impl Fn(io::Error) -> Error + 'a {
    move |error| Error::new(format!("cannot {action} {}: {error}", path.display()))
}

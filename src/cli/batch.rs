//! Work on many shaders at once.

use std::panic::{AssertUnwindSafe, catch_unwind};

use indicatif::{ProgressBar, ProgressFinish};
use rayon::prelude::{IndexedParallelIterator, IntoParallelRefIterator, ParallelIterator};

use super::Diagnostic;
use crate::error::Error;

/// Does a job for each item on all cores, with a progress bar at a terminal. Results keep the items' order.
pub fn each<'a, T: Sync, R: Send>(
    items: &'a [T],
    job: impl Fn(&'a T) -> Result<R, Diagnostic> + Sync,
) -> Vec<Result<R, Diagnostic>> {
    // A bug that one shader meets must not cost the results of the rest.
    let job = |item| {
        let bug = || Error::new("rogueopt stopped on a bug of its own, at the place printed above").into();
        catch_unwind(AssertUnwindSafe(|| job(item))).unwrap_or_else(|_| Err(bug()))
    };
    if let [only] = items {
        return vec![job(only)];
    }
    crate::stack::start_pool();
    let progress = ProgressBar::new(items.len() as u64).with_finish(ProgressFinish::AndClear);
    items.par_iter().with_max_len(1).map(job).inspect(|_| progress.inc(1)).collect()
}
